import io
from datetime import time

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.formats.labels.columns import is_header
from earmark.formats.labels.entries import Rejection
from earmark.formats.labels.reading import NoLabelsError, read_labels
from earmark.formats.table import TableError, find_tables

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def read(text, **options):
    sheet = read_labels(text if isinstance(text, bytes) else text.encode(), **options)
    assert sheet.rejected == []
    return [(e.file, e.start_s, e.end_s, e.class_name) for e in sheet.entries]


def test_audacity_with_decimal_commas_frequency_rows_and_points():
    text = '1,500000\t2,750000\t"big frog\r\n\\\t100,0\t900,0\r\n4,000000\t4,000000\tcrow, far\r\n'
    assert read(text) == [("", 1.5, 2.75, '"big frog'), ("", 4, 4, "crow, far")]


def test_a_spreadsheets_quotes_hold_tabs_and_line_breaks():
    assert read('1\t2\t"big\n\tfrog"\n3\t4\tcrow') == [("", 1, 2, "big frog"), ("", 3, 4, "crow")]


def test_labels_without_text_take_the_default_class():
    assert read("1\t2\t\n3\t4\n", default_class="owl") == [("", 1, 2, "owl"), ("", 3, 4, "owl")]


def test_raven_selections_count_once_whatever_their_label_column_is_called():
    text = (
        f"{RAVEN}\tPeak Power (dB)\tCall type\tNotes\n"
        "1\tWaveform 1\t1\t1.5\t2.5\t0\t900\t\tcroak\tfaint\n"
        "1\tSpectrogram 1\t1\t1.5\t2.5\t0\t900\t61.2\tcroak\tfaint\n"
    )
    assert read(text) == [("", 1.5, 2.5, "croak")]


def test_a_raven_view_is_the_same_selection_in_digits_of_any_width():
    views = (
        "1\tWaveform 1\t1\t1\t2\t0\t9\tfrog\n",
        "\uff11\tSpectrogram 1\t1\t\uff11\t2\t0\t9\tfrog",
    )
    assert read(f"{RAVEN}\tSpecies\n{''.join(views)}") == [("", 1, 2, "frog")]


def test_raven_times_in_several_files_come_from_the_offsets():
    text = (
        f"{RAVEN}\tBegin File\tFile Offset (s)\tSpecies\n"
        "1\tSpectrogram 1\t1\t1.5\t2.5\t0\t900\ta.wav\t1.5\tfrog\n"
        "2\tSpectrogram 1\t1\t63\t65\t0\t900\tb.wav\t3\tcrow\n"
    )
    assert read(text) == [("a.wav", 1.5, 2.5, "frog"), ("b.wav", 3, 5, "crow")]
    without_offsets = read_labels(text.replace("File Offset (s)", "Other").encode())
    assert without_offsets.entries == []
    assert "File Offset (s)" in without_offsets.rejected[0].reason


def test_two_possible_label_columns_are_not_guessed_between():
    text = f"{RAVEN}\tCaller\tCall\n1\tSpectrogram 1\t1\t1\t2\t0\t900\tmale\tcroak\n"
    with pytest.raises(TableError, match='"caller", "call"'):
        read(text)
    assert read(text, class_column="CALL") == [("", 1, 2, "croak")]


@pytest.mark.parametrize(
    "text",
    [
        "filename\tonset\toffset\tevent_label\nx/a.wav\t90.5\t92\tfrog\nquiet.wav\t\t\t\n",
        "x/a.wav\t90.5\t92\tfrog\nquiet.wav\n",
        "x/a.wav\tpond\t90.5\t92\tfrog\tmixture\ta001\n",
        "file,start,end,class\nx/a.wav,90.5,92,frog",
        'recording_id,t_min,t_max,species,note\nx/a.wav,90.5,92,frog,"far;"',
        "\ufeffA, B\r\n\r\nClass;FILE;Start Time;End Time\r\n;;;\r\nfrog;x/a.wav;90,5;92\r\n",
        "sep=;\nfile;start;end;label\nx/a.wav;0:01:30.5;0:01:32;frog\n",
        'Path, Start (ms), Duration (ms), Species\n"x/a.wav", 90500, 1500, frog\n',
        "file,start,end,class\rx/a.wav,1:30.5,1:32,frog\rfile,start,end,class\r",
        "file\tstart\tfinish\tclass\r\nx/a.wav\t90.5\t92\tfrog\r\n",
    ],
)
def test_every_kind_of_table_gives_the_same_label(text):
    assert read(text) == [("x/a.wav", 90.5, 92, "frog")]


@pytest.mark.parametrize("row", ["3\t4\tNA", "3\t4\t#REF!", "3\t4\t0.9\tcrow"])
def test_a_missing_value_or_a_score_does_not_become_a_class(row):
    found = read_labels(f"-0.000000\t2\tfrog\t0.8\n{row}".encode())
    assert [(each.start_s, each.class_name) for each in found.entries] == [(0, "frog")]
    assert [each.line for each in found.rejected] == [2]


def test_excel_times_are_read_as_they_are_shown():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (["Survey"], [], ["File", "Start", "End", "Class"]):
        sheet.append(row)
    sheet.append(["a.wav", time(0, 1, 30), 92.5, "frog"])
    sheet.append(["a.wav", time(1, 30), time(1, 45), "crow"])
    sheet["B4"].number_format = sheet["B5"].number_format = sheet["C5"].number_format = "h:mm"
    book.save(file := io.BytesIO())
    assert read(file.getvalue()) == [("a.wav", 90, 92.5, "frog"), ("a.wav", 90, 105, "crow")]


def test_every_sheet_of_labels_is_read_but_no_summary():
    book = openpyxl.Workbook()
    for title, *rows in [
        ("Summary", ["file", "class"], ["a.wav", "frog"]),
        ("Pond", ["file", "start", "end", "class"], ["a.wav", 1, 2, "frog"]),
        ("Wood", ["species", "file", "from", "to"], ["owl", "b.wav", 3, 4], ["owl", "b.wav", 5]),
    ]:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    found = read_labels(file.getvalue())
    assert [(each.class_name, each.end_s) for each in found.entries] == [("frog", 2), ("owl", 4)]
    assert found.rejected == [Rejection(3, 'In the sheet "Wood": It has a start but no end.')]


def test_a_row_without_times_is_about_the_whole_recording():
    expected = [("a.wav", 0, None, "frog"), ("a.wav", 0, None, "crow")]
    assert read("path,labels\na.wav,frog; crow\n") == expected


def test_forgotten_times_do_not_label_the_whole_recording():
    found = read_labels(b"file,start,end,class\na.wav,1,2,frog\na.wav,,,crow")
    assert [each.class_name for each in found.entries] == ["frog"]
    assert "no start and no end" in found.rejected[0].reason


@pytest.mark.parametrize("headings", ["timestamp,x", "start,end (min)", "start,dur"])
def test_times_under_unknown_headings_are_not_passed_over(headings):
    with pytest.raises(TableError, match='"start" and "end"'):
        read(f"file,{headings},class\na.wav,12,13,frog\n")


@pytest.mark.parametrize("heading", ["Present", "presence", "Correct?", "Q"])
def test_only_rows_that_say_so_are_present(heading):
    rows = "".join(f"a.wav,1,2,{flag}\n" for flag in ["POS", "NEG", "UNK", ""])
    text = f"Audiofilename,Starttime,Endtime,{heading}\n{rows}"
    found = read_labels(text.encode(), default_class="frog")
    assert [(each.line, each.present) for each in found.entries] == [(2, True), (3, False)]
    assert [rejection.line for rejection in found.rejected] == [4, 5]


def test_a_small_file_cannot_ask_for_much_memory(monkeypatch):
    header = ",".join(["file", "labels", *(f"c{number}" for number in range(250))])
    [table] = find_tables(f"{header}\na.wav".encode(), is_header)
    assert table.rows[0].cells == {"file": "a.wav"}
    monkeypatch.setattr("earmark.formats.labels.reading.MAX_ROWS", 2)
    with pytest.raises(TableError, match="over 2 labels"):
        read("file,labels\na.wav,frog;crow;owl")


def test_each_bad_row_is_named_and_the_others_are_read():
    rows = ["1,2,frog,", "soon,2,frog,", "5,2,frog,", "1,2,,", "1,2,frog,maybe", "1,5,2,5,frog,"]
    sheet = read_labels("\n".join(["start,end,class,present", *rows, "3,4,crow,No"]).encode())
    assert [(entry.line, entry.present) for entry in sheet.entries] == [(2, True), (8, False)]
    causes = ['"soon"', "before it starts", "no class", '"maybe"', "more cells"]
    assert [rejection.line for rejection in sheet.rejected] == [3, 4, 5, 6, 7]
    assert all(cause in r.reason for cause, r in zip(causes, sheet.rejected, strict=True))


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"Recorded at the pond.\nAll rights reserved.", NoLabelsError, "no Audacity"),
        ("1\t2\tfrog\n3\t4\tm\xe9sange".encode("cp1252"), TableError, "Line 2 is not UTF-8"),
        ("1\t2\tfrog".encode("utf-16"), TableError, "Line 1 is not UTF-8"),
        (b'start,end,class,note\n1,2,frog,"far\n3,4,crow,', TableError, "Line 2 opens a quote"),
        (b'1;2;frog\n3;4;"cro', TableError, "Line 2 opens a quote"),
        (b"PK\x03\x04 cut short", TableError, "no Excel workbook"),
        (b"\xd0\xcf\x11\xe0", TableError, r"Save it as \.xlsx"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(data, error, cause):
    with pytest.raises(error, match=cause):
        read_labels(data)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(["", "file,start,end,class\n", f"{RAVEN}\tAnnotation\n", "file;label\n"]),
    st.lists(st.sampled_from([*'\t\t,;\n"\\\0', "1", "2.5", "1:30", "a.wav", "frog", "-3"])),
)
def test_any_text_gives_sound_labels_or_a_message(header, pieces):
    try:
        sheet = read_labels((header + "".join(pieces)).encode())
    except TableError as error:
        assert str(error).endswith(".")
    else:
        assert all(e.class_name and 0 <= e.start_s <= (e.end_s or e.start_s) for e in sheet.entries)
