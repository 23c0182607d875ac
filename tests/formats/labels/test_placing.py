import pytest

from earmark.formats.labels.names import Named, Names, UnplacedError
from earmark.formats.labels.placing import completions, place
from earmark.formats.labels.reading import read_labels

PATHS = ["may/pond/a.wav", "may/wood/a.wav", "may/audio/b.flac", "june/audio/b.flac", "Café.mp3"]
RECORDINGS = [Named(path, "survey", number, 60) for number, path in enumerate(PATHS)]
NAMES = Names(RECORDINGS)


def placed(text, **options):
    return place(read_labels(text.encode()), NAMES, **options)


@pytest.mark.parametrize(
    ("file", "sheet", "expected"),
    [
        ("may/pond/a.wav", "", 0),
        ("wood/a.wav", "", 1),
        ("a.wav", "may/wood/labels.csv", 1),
        ("../pond/a.wav", "may/wood/labels.csv", 0),
        ("audio/b.flac", "june/meta/labels.csv", 3),
        (r"D:\Survey\MAY\Pond\A.WAV", "", 0),
        ("may/audio/b.wav", "", 2),
        ("cafe\u0301", "", 4),
    ],
)
def test_a_row_finds_its_recording_by_path(file, sheet, expected):
    assert NAMES.find(file, sheet=sheet) == RECORDINGS[expected]


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        ("may/wood/a.txt", 1),
        ("may/wood/a.wav.txt", 1),
        ("may/pond/a.Table.1.selections.txt", 0),
        ("may/pond/labels/a.txt", 0),
        ("labels/wood/a_labels.txt", 1),
        ("june/labels/b.txt", 3),
    ],
)
def test_a_label_file_finds_the_recording_that_it_is_named_after(sheet, expected):
    assert NAMES.find_for_sheet(sheet) == RECORDINGS[expected]


@pytest.mark.parametrize(
    ("file", "cause"),
    [("a.wav", "could be"), ("lake/a.wav", "nearest is"), ("c.wav", "no recording")],
)
def test_a_name_is_never_guessed(file, cause):
    with pytest.raises(UnplacedError, match=cause):
        NAMES.find(file)


def test_a_row_stays_in_the_collection_that_it_names_if_that_is_here():
    names = Names([Named("a.wav", "pond", 1, 60), Named("b.wav", "wood", 2, 60)])
    assert names.find("a.wav", collection="another server's").content_id == 1
    with pytest.raises(UnplacedError, match="in wood"):
        names.find("a.wav", collection="wood")


def test_labels_are_cut_at_the_end_and_those_beyond_it_are_named():
    result = placed("55\t70\tfrog\n61\t62\tfrog\n", only=RECORDINGS[0])
    assert [label.mark[:2] for label in result.labels] == [(55, 60)]
    assert [(r.line, "lasts 60 s" in r.reason) for r in result.rejected] == [(2, True)]


def test_rows_about_another_recording_do_not_land_on_the_named_one():
    result = placed("pond/a.wav\t1\t2\tfrog\nwood/a.wav\t3\t4\tfrog\n", only=RECORDINGS[0])
    assert [(label.content_id, label.mark.start_s) for label in result.labels] == [(0, 1)]
    assert [rejection.line for rejection in result.rejected] == [2]


def test_a_raven_selection_runs_on_into_the_next_file():
    header = "Begin Time (s)\tEnd Time (s)\tBegin File\tEnd File\tFile Offset (s)\tAnnotation\n"
    result = placed(header + "118\t123\tpond/a.wav\twood/a.wav\t58\tfrog\n")
    assert [(each.content_id, *each.mark[:2]) for each in result.labels] == [(0, 58, 60), (1, 0, 3)]


def test_complete_covers_files_listed_without_events_but_never_a_rejected_row():
    text = "filename\tonset\toffset\tevent_label\npond/a.wav\t1\t2\tfrog\nwood/a.wav\t\t\t\n"
    rests = completions(placed(text), None)
    assert {(label.content_id, label.mark.rest) for label in rests} == {(0, True), (1, True)}
    with pytest.raises(UnplacedError, match="Line 4"):
        completions(placed(text + "pond/a.wav\tsoon\t9\tfrog\n"), None)
