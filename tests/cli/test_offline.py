"""`scan`, `train` and `evaluate`."""

import csv
import io
import json
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner

from earmark.cli.main import main
from tests.support import sounds


def earmark(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


@pytest.fixture
def show(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts = [sounds.melody(15) / 2, sounds.claps(15), sounds.silence(7)]
    return sounds.write(tmp_path / "=show.flac", np.concatenate(parts))


def test_scan_prints_events_and_keeps_names_from_running_as_formulas(show):
    result = earmark("scan", show.name)
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, "file,class,start,end,score")
    (event,) = [row for row in rows(result) if row["class"] == "applause"]
    assert event["file"] == "'=show.flac"
    assert [float(event["start"]), float(event["end"])] == pytest.approx([15, 30], abs=2.5)


def test_scan_refuses_a_threshold_that_is_no_number(show):
    assert earmark("scan", show.name, "--min-score", "nan").exit_code == 2


def test_scan_prints_segments(show):
    lines = earmark("scan", show.name, "--segments", "--format", "jsonl").stdout.splitlines()
    segments = [json.loads(line) for line in lines]
    assert list(segments[0])[:4] == ["file", "start", "end", "applause"]
    assert [(s["start"], s["end"]) for s in segments[-2:]] == [(30, 35), (32.5, 37)]
    assert segments[-1]["silence"] > 0.5 > segments[0]["silence"]


def test_scan_goes_through_folders_and_archives_and_past_bad_files(show, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/broken.mp3").write_bytes(b"no sound here" * 99)
    (tmp_path / "in/notes.pdf").write_bytes(b"%PDF-1.7\n")
    with zipfile.ZipFile(tmp_path / "in/tapes.zip", "w") as archive:
        for number in range(6):
            archive.write(show, f"side/{number}.flac")
    result = earmark("scan", "in", "--threads", 2)
    names = [row["file"] for row in rows(result) if row["class"] == "applause"]
    assert names == [f"in/tapes.zip/side/{number}.flac" for number in range(6)]
    assert "in/broken.mp3: Failed" in result.stderr
    assert "in/notes.pdf: Skipped" in result.stderr
    assert result.exit_code == 1
    assert result.stdout == earmark("scan", "in", "--threads", 1).stdout


def test_a_trained_model_is_evaluated_and_scans_and_never_hears_the_test_split(tmp_path):
    lines = ["path,labels,split"]
    for name, make in ("plucks", sounds.melody), ("patter", sounds.claps):
        for seed in range(6):
            sounds.write(tmp_path / f"{name}{seed}.wav", make(6, 16_000, seed), 16_000)
            split, extra = ("test", ";secret") if seed > 3 else ("train", "")
            lines.append(f"{name}{seed}.wav,{name}{extra},{split}")
    manifest, out = tmp_path / "manifest.csv", tmp_path / "model"
    manifest.write_text("\n".join(lines))
    assert earmark("train", manifest, "--out", out).exit_code == 0
    classes = json.loads((out / "model.json").read_text())["classes"]
    assert set(classes) == {"plucks", "patter", "silence"}

    report = json.loads(earmark("evaluate", manifest, "--model", out, "--format", "json").stdout)
    perfect = {"eer": 0, "average_precision": 1, "precision": 1, "recall": 1, "positive_groups": 2}
    assert report["classes"] == {"patter": perfect, "plucks": perfect}
    found = rows(earmark("scan", tmp_path / "plucks5.wav", "--model", out))
    assert [row["class"] for row in found] == ["plucks"]

    again = earmark("train", manifest, "--out", out)
    assert (again.exit_code, "not empty" in again.stderr) == (2, True)
