"""`earmark add`, against a real server."""

import io
import os
import subprocess
import tarfile

import httpx
import pytest

from earmark.cli import client, parcels
from earmark.cli.tus import Transfer
from tests.support import sounds
from tests.support.relay import Relay
from tests.support.stack import EARMARK, wait_for


def recordings(stack, collection):
    answer = stack.client.get("/api/v1/recordings", params={"collection": collection})
    return {each["name"]: each for each in answer.raise_for_status().json()["items"]}


def kill_at(relay, sent_bytes, stack, *arguments):
    """Run a command through the relay, and kill it when it has sent so much."""
    with subprocess.Popen([*EARMARK, *arguments, "--url", relay.url], env=stack.env) as process:
        relay.break_at, relay.on_break = sent_bytes, process.kill
    relay.on_break = lambda: None
    assert process.returncode < 0


def test_a_folder_keeps_its_paths_and_each_bad_file_is_named(stack, tmp_path):
    (tmp_path / "día 1").mkdir()
    first = sounds.write(tmp_path / "día 1/🎙.wav", sounds.noise(3, seed=601))
    (tmp_path / "copy.wav").write_bytes(first.read_bytes())
    (tmp_path / "copy.txt").write_text("0.5\t2.0\train\n")
    inner = sounds.write(tmp_path / "inner.flac", sounds.noise(3, seed=602))
    sounds.write_zip(tmp_path / "tapes.zip", {"side a/inner.flac": inner.read_bytes()})
    inner.unlink()
    (tmp_path / "notes\x1b[2J.pdf").write_bytes(b"%PDF-1.7\n" + b" " * 100)
    (tmp_path / "gone.wav").symlink_to("nowhere")
    (tmp_path / "día 1/loop").symlink_to(tmp_path)

    result = stack.run("add", tmp_path, "--collection", "add a folder")

    assert result.returncode == 1
    assert "3 indexed, 1 duplicate, 1 skipped, 1 failed" in result.stdout
    assert "gone.wav: No such file" in result.stderr and "skipped: notes" in result.stderr
    assert "\x1b" not in result.stderr
    found = recordings(stack, "add a folder")
    assert set(found) == {"día 1/🎙.wav", "copy.wav", "side a/inner.flac"}
    labels = stack.client.get("/api/v1/labels", params={"recording_id": found["copy.wav"]["id"]})
    [label] = labels.json()["items"]
    assert (label["class"], label["start"], label["end"]) == ("rain", 0.5, 2)
    stack.client.delete(f"/api/v1/labels/{label['id']}").raise_for_status()


def test_adding_nothing_is_a_failure(stack, tmp_path):
    assert "There are no files" in stack.run("add", tmp_path).stderr
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7\n" + b" " * 99)
    assert stack.run("add", tmp_path, "-c", "add nothing").returncode == 1
    assert stack.run("add", tmp_path / "missing.wav").returncode == 2


def test_a_killed_command_and_a_broken_connection_both_resume(stack, tmp_path):
    path = sounds.write(tmp_path / "long.wav", sounds.noise(40, 192_000, seed=603), 192_000)
    size = path.stat().st_size
    with Relay(stack.port) as relay:
        kill_at(relay, size * 0.4, stack, "add", path, "-c", "add resumed")
        relay.break_at = size * 0.8
        result = stack.run("add", path, "-c", "add resumed", "--url", relay.url)
    assert (result.returncode, relay.break_at) == (0, None)
    assert relay.sent < size * 1.3
    # Only the very same bytes are a duplicate.
    again = stack.upload_and_wait(path, collection="add resumed")
    assert again["files"][0]["state"] == "duplicate"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_rerun_skips_what_arrived_unless_it_has_been_deleted(stack, tmp_path, is_deleted):
    collection = f"add rerun {is_deleted}"
    for seed, name in enumerate("ab", 604 + 2 * is_deleted):
        path = sounds.write(tmp_path / f"{name}.wav", sounds.noise(12, 192_000, seed), 192_000)
    size = path.stat().st_size
    assert size > parcels.SMALL_BYTES
    with Relay(stack.port) as relay:
        kill_at(relay, size * 1.1, stack, "add", tmp_path, "-c", collection)
        first = wait_for(lambda: recordings(stack, collection))["a.wav"]
        if is_deleted:
            stack.client.delete(f"/api/v1/recordings/{first['id']}").raise_for_status()
        assert stack.run("add", tmp_path, "-c", collection, "--url", relay.url).returncode == 0
    assert round(relay.sent / size) == 2 + is_deleted
    assert set(recordings(stack, collection)) == {"a.wav", "b.wav"}


def test_small_files_travel_together_and_always_as_the_same_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "PARCEL_FILES", 4)
    contents = {f"{number:02}.wav": os.urandom(number) for number in range(9)}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)

    def packed():
        return parcels.pack(parcels.find_sources([tmp_path], pytest.fail), "clips")

    before = packed()
    assert [each.name for each in before] == ["clips (1 of 3).tar", "clips (2 of 3).tar", "08.wav"]
    with before[1].open(pytest.fail) as one, packed()[1].open(pytest.fail) as other:
        assert one.getvalue() == other.getvalue()
        one.seek(0)
        with tarfile.open(fileobj=one) as archive:
            members = {member.name: archive.extractfile(member).read() for member in archive}
    assert members == dict(list(contents.items())[4:8])

    (tmp_path / "05.wav").write_bytes(b"edited")
    unchanged = [
        a.fingerprint("") == b.fingerprint("") for a, b in zip(before, packed(), strict=True)
    ]
    assert unchanged == [True, False, True]


@pytest.mark.parametrize(
    ("paths", "keep_folders", "names"),
    [
        (["frog"], False, ["1.wav"]),
        (["frog", "crow/2.wav"], False, ["1.wav", "2.wav"]),
        (["frog", "crow"], False, ["frog/1.wav", "crow/1.wav", "crow/2.wav"]),
        (["frog/1.wav", "crow/1.wav"], False, ["frog/1.wav", "crow/1.wav"]),
        (["crow/../frog", "crow/2.wav"], True, ["frog/1.wav", "crow/2.wav"]),
    ],
)
def test_folders_stay_in_names_that_need_them(tmp_path, paths, keep_folders, names):
    for name in "frog/1.wav", "crow/1.wav", "crow/2.wav":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    given = [tmp_path / path for path in paths]
    found = parcels.find_sources(given, pytest.fail, keep_folders=keep_folders)
    assert [source.name for source in found] == names


def test_a_file_that_vanishes_does_not_take_its_pack_along(tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name)
    [parcel], errors = parcels.pack(parcels.find_sources([tmp_path], pytest.fail), "clips"), []
    (tmp_path / "b").unlink()
    with parcel.open(errors.append) as file:
        file.seek(0)
        assert tarfile.TarFile(fileobj=file).getnames() == ["a", "c"]
    assert [error.filename for error in errors] == [str(tmp_path / "b")]


def test_sending_gives_up_when_no_piece_ever_arrives(stack, tmp_path, monkeypatch):
    def break_off(_share):
        raise httpx.WriteError("reset by a proxy")

    monkeypatch.setattr(client, "PATIENCE_S", 0)
    api = client.Client(httpx.URL(stack.url), stack.token)
    transfer = Transfer(api, io.BytesIO(b"sound"), {}, tmp_path / "bookmark", break_off)
    monkeypatch.setattr(transfer, "_blocks", lambda *_: map(break_off, [0]))
    with pytest.raises(client.UnreachableError, match="reset by a proxy"):
        transfer.send()
