import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earmark.formats.manifest import read_manifest
from earmark.formats.table import TableError
from earmark.ml.clips import Clip


@pytest.fixture
def read(tmp_path):
    (tmp_path / "takes").mkdir()
    for name in "a.wav", "b.wav":
        (tmp_path / "takes" / name).touch()

    def read(text):
        (tmp_path / "manifest.csv").write_text(text)
        return read_manifest(tmp_path / "manifest.csv")

    return read


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(",;\t"),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["", "\ufeff", "My clips\n\n"]),
    st.sampled_from(["90.5", "90,5", "1:30.5", "0:01:30,5"]),
    st.sampled_from([";", "; ", ", "]),
    st.sampled_from("/\\"),
)
def test_a_manifest_reads_the_same_however_it_is_saved(
    read, tmp_path, separator, case, above, end, joint, slash
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [
            map(case, ["path", "labels", "split", "start", "end"]),
            [f"takes{slash}a.wav", case(f"dog{joint}sea waves"), case("test"), "", end],
            [""] * 5,
            [f"takes{slash}b.wav", "", "", "3", ""],
        ]
    )
    a, b = (tmp_path.resolve() / "takes" / name for name in ("a.wav", "b.wav"))
    assert read(above + text.getvalue()) == [
        Clip(a, frozenset({"dog", "sea waves"}), str(a), split="test", end_s=90.5),
        Clip(b, frozenset(), str(b), start_s=3),
    ]


def test_two_spellings_of_a_class_are_one_class(read):
    clips = read("path,labels\ntakes/a.wav,Sea Waves\ntakes/b.wav,sea_waves")
    assert [clip.labels for clip in clips] == [{"sea waves"}] * 2


def test_times_are_found_under_a_heading_with_a_unit(read):
    (clip,) = read("path,labels,Start (s),end_ms\ntakes/a.wav,dog,1.5,2500")
    assert (clip.start_s, clip.end_s) == (1.5, 2.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,class\ntakes/a.wav,dog", '"path", "labels"'),
        ("path,labels\n", "no clips"),
        ("path,labels\ntakes/c.wav,dog", "Line 2: There is no file"),
        ("path;labels\ntakes/a.wav;dog;cat", "Line 2: There are more cells"),
        ("path,labels,split\ntakes/a.wav,dog,later", "train or test"),
        ("path,labels,start,end\ntakes/a.wav,dog,5,2", "does not end after"),
        ("path,labels,start\ntakes/a.wav,dog,soon", "not a time"),
        ("path,labels,group,split\ntakes/a.wav,dog,G,train\ntakes/b.wav,,g,test", "in both"),
        ("path,labels,group,split\ntakes/a.wav,dog,1,train\ntakes/a.wav,,2,test", "in both"),
    ],
)
def test_a_fault_is_named(read, text, cause):
    with pytest.raises(TableError, match=cause):
        read(text)


def test_only_a_licence_that_says_so_allows_commercial_use(read):
    free = ["CC0", "cc-by", "CC BY-SA 3.0", "Public Domain", "GPL-2+"]
    others = ["", "unknown", "CC-BY-NC", "Attribution-NonCommercial", "Creative Commons"]
    rows = "".join(f"takes/a.wav,dog,{licence}\n" for licence in free + others)
    clips = read("path,labels,License\n" + rows)
    assert [clip.licence for clip in clips if clip.allows_commercial_use] == free


@pytest.mark.parametrize("on_disk", ["\u00e9", "e\u0301"])
@pytest.mark.parametrize("typed", ["\u00e9", "e\u0301"])
def test_an_accent_is_the_same_in_either_spelling(read, tmp_path, on_disk, typed):
    (tmp_path / f"caf{on_disk}.wav").touch()
    (clip,) = read(f"path,labels\ncaf{typed}.wav,Caf{typed}")
    assert clip.path.samefile(tmp_path / f"caf{on_disk}.wav")
    assert clip.labels == {"caf\u00e9"}
