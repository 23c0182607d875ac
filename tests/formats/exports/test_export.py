"""Each export, read back by somebody else's parser."""

import io
import json
import zipfile
from dataclasses import replace
from datetime import datetime

import crowsetta
import iiif_prezi3
import opentimelineio
import pandas
import pytest
import webvtt

from earmark.formats.exports.export import export
from earmark.formats.exports.rows import Context, Origin, Row
from earmark.ml.errors import EarmarkError

GALA = Origin(1, 'Köln/gala, "live" 😀.wav', "concerts", 4000.5, 48000)
ODD = Origin(2, "=cmd|' calc'!A0\t.wav", "../@all", 30, 16000)
ROWS = [
    Row(GALA, 1.25, 8.75, "applause", 0.9, 0.9, False, datetime(2025, 1, 1, 20, 0, 1, 250000)),
    Row(GALA, 3698.75, 4000.5, "Käuzchen", 1, None, True, None),
    Row(ODD, 0, 3.75, '+a <b> --> "c"\nd', 0.5, 0.5, False, None),
]
TIMES = [(1.25, 8.75), (3698.75, 4000.5), (0, 3.75)]


def cut(origin, start_s, end_s):
    if origin == ODD:
        raise EarmarkError("It is gone.")
    yield f"{origin.id} {start_s} {end_s}".encode()


CONTEXT = Context("applause > 0.8", "http://e.test/api/v1/events?q=a", "http://e.test/api/v1", cut)


@pytest.fixture
def write(tmp_path):
    def write(form, rows=ROWS, only=None, **options):
        file = export(form, iter(rows), replace(CONTEXT, **options), only)
        (path := tmp_path / file.name).write_bytes(b"".join(file.chunks))
        return path

    return write


def times(table, start, end):
    return list(zip(table[start], table[end], strict=True))


def test_csv_keeps_every_value_and_holds_no_formula(write):
    table = pandas.read_csv(write("csv"))
    assert times(table, "start", "end") == TIMES
    assert list(table["recording"]) == [GALA.name, GALA.name, f"'{ODD.name}"]
    assert list(table["class"]) == ["applause", "Käuzchen", f"'{ROWS[2].name}"]
    assert list(table["model_score"].isna()) == list(table["confirmed"]) == [False, True, False]
    assert (table["collection"][0], table["recorded_at"][0]) == (
        "concerts",
        "2025-01-01T20:00:01.250",
    )


def test_json_lines(write):
    table = pandas.read_json(write("jsonl"), lines=True)
    assert times(table, "start", "end") == TIMES
    assert list(table["class"]) == [row.name for row in ROWS]


def test_dcase(write):
    table = pandas.read_csv(write("dcase"), sep="\t")
    assert list(table) == ["filename", "onset", "offset", "event_label"]
    assert times(table, "onset", "offset") == TIMES
    assert list(table["filename"]) == [GALA.name, GALA.name, "./=cmd|' calc'!A0 .wav"]


def test_raven_counts_on_through_the_files(write):
    raven = crowsetta.formats.bbox.Raven.from_file(write("raven"))
    boxes = [(box.onset, box.offset, box.high_freq) for box in raven.to_bbox()]
    assert boxes == [(1.25, 8.75, 24000), (3698.75, 4000.5, 24000), (4000.5, 4004.25, 8000)]
    assert list(raven.df["File Offset (s)"]) == [1.25, 3698.75, 0]
    assert raven.to_bbox()[1].label == "Käuzchen"


def test_audacity(write):
    labels = crowsetta.formats.seq.AudSeq.from_file(write("audacity", ROWS[:2], GALA))
    assert list(zip(labels.start_times, labels.end_times, strict=True)) == TIMES[:2]
    assert list(labels.labels) == ["applause", "Käuzchen"]


def test_webvtt(write):
    cues = webvtt.read(str(write("vtt", ROWS[:2], GALA)))
    assert [(cue.start, cue.end, cue.text) for cue in cues] == [
        ("00:00:01.250", "00:00:08.750", "[applause]"),
        ("01:01:38.750", "01:06:40.500", "[Käuzchen]"),
    ]
    [cue] = webvtt.read(str(write("vtt", ROWS[2:], ODD)))
    assert cue.raw_text == '[+a &lt;b&gt; --&gt; "c" d]'


def test_textgrid_has_a_tier_for_each_class_and_no_overlaps(write):
    rows = [ROWS[0], replace(ROWS[0], start_s=5, end_s=10), ROWS[1]]
    grid = crowsetta.formats.seq.TextGrid.from_file(write("textgrid", rows, GALA), keep_empty=True)
    assert grid.tier_names == ["applause", "Käuzchen"]
    assert [(each.xmin, each.xmax, each.text) for each in grid["applause"].intervals] == [
        *[(0, 1.25, ""), (1.25, 5, "applause"), (5, 10, "applause"), (10, 4000.5, "")]
    ]
    empty = crowsetta.formats.seq.TextGrid.from_file(write("textgrid", [], GALA))
    assert (empty.xmax, len(empty.tier_names)) == (4000.5, 1)


def test_iiif(write):
    manifest = iiif_prezi3.Manifest(**json.loads(write("iiif").read_text()))
    gala, odd = json.loads(manifest.jsonld())["items"]
    assert (gala["duration"], odd["label"]) == (4000.5, {"none": [ODD.name]})
    assert [
        (each["target"], each["body"]["value"]) for each in gala["annotations"][0]["items"]
    ] == [
        (f"{gala['id']}#t=1.250,8.750", "applause"),
        (f"{gala['id']}#t=3698.750,4000.500", "Käuzchen"),
    ]
    assert [each["body"]["duration"] for each in gala["items"][0]["items"]] == [3600, 400.5]


@pytest.mark.parametrize("fps", [24, 25, 30000 / 1001, 24000 / 1001])
def test_an_edl_lays_the_hits_end_to_end(write, fps):
    text = write("edl", fps=round(fps, 2)).read_text()
    timeline = opentimelineio.adapters.read_from_string(text, "cmx_3600", rate=fps)
    for clip, (start_s, end_s) in zip(timeline.tracks[0], TIMES, strict=True):
        assert 0 <= start_s - clip.source_range.start_time.to_seconds() < 1 / fps
        assert 0 <= clip.source_range.end_time_exclusive().to_seconds() - end_s < 1 / fps
    assert timeline.tracks[0][0].name == 'gala, "live" 😀.wav'


@pytest.mark.parametrize(("row", "counts"), [(ROWS[0], [999, 1]), (ROWS[1], [286, 286, 286, 142])])
def test_more_than_one_edl_holds_comes_as_a_zip_of_several(write, row, counts):
    with zipfile.ZipFile(write("edl", [row] * 1000)) as lists:
        assert [lists.read(name).count(b"FROM CLIP") for name in lists.namelist()] == counts


def test_many_recordings_come_as_a_zip_with_safe_and_distinct_names(write):
    twin = replace(ROWS[0], origin=replace(GALA, id=3, name=GALA.name.replace(".wav", ".mp3")))
    with zipfile.ZipFile(write("audacity", [*ROWS, twin])) as files:
        assert files.namelist() == [
            "concerts/Köln/gala, _live_ 😀.txt",
            "_@all/=cmd_' calc'!A0.txt",
            "concerts/Köln/gala, _live_ 😀 (3).txt",
        ]
        assert [len(files.read(name).splitlines()) for name in files.namelist()] == [2, 1, 1]


def test_clips_are_padded_within_the_recording_and_a_lost_one_leaves_a_note(write):
    with zipfile.ZipFile(write("clips", pad_s=2)) as clips:
        names = clips.namelist()
        assert [clips.read(n) for n in names] == [
            b"1 0 10.75",
            b"1 3696.75 4000.5",
            b"It is gone.\n",
        ]
    assert names[0] == "applause/0001 gala, _live_ 😀 0.00-10.75.wav"
    assert names[2].endswith("is missing.txt")


def test_no_hits_give_files_that_still_open(write):
    assert pandas.read_csv(write("csv", [])).empty
    assert json.loads(write("iiif", []).read_text())["items"] == []
    assert write("edl", []).read_text().startswith("TITLE: applause > 0.8\n")
    assert zipfile.ZipFile(io.BytesIO(write("vtt", []).read_bytes())).namelist() == []
