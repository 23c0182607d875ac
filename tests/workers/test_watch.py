import os
import shutil

import numpy as np
import pytest

from earmark.store.watching.reconcile import EARLIER
from tests.support import sounds
from tests.support.installation import states, wav

LABEL = {"class": "music", "start": 1, "end": 3}


class Watched:
    def __init__(self, site, path):
        self.site, self.path = site, path

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)

    def start(self, files, **options):
        for name, content in files.items():
            self.write(name, content)
        folder = self.site.call("POST", "/folders", 201, json={"path": str(self.path), **options})
        self.address = f"/folders/{folder['id']}"
        self.site.work()
        return self.names()

    def scan(self, **options):
        assert self.site.call("POST", f"{self.address}/scan", 202, json=options)["scanning"]
        self.site.work()
        assert not self.status()["scanning"]
        return self.names()

    def status(self):
        return self.site.get(self.address)

    def names(self):
        return self.site.names(self.path.name)

    def label(self, name):
        self.site.call("POST", "/labels", 201, json={"recording_id": self.names()[name], **LABEL})

    def labelled(self):
        return [
            each["recording"]
            for each in self.site.get("/labels", collection=self.path.name)["items"]
        ]

    def clip(self, name, status=200):
        return self.site.get(f"/recordings/{self.names()[name]}/clip", status, start=0, end=1)


@pytest.fixture
def folder(site, root, tmp_path):
    (root / tmp_path.name).mkdir()
    yield (watched := Watched(site, root / tmp_path.name))
    for each in site.get("/folders")["items"]:
        site.call("DELETE", f"/folders/{each['id']}", 204, force=True)
    assert all(name.endswith(EARLIER) for name in watched.names())


def test_a_folder_is_indexed_where_it_lies_and_read_once(site, folder):
    originals = {e.key for e in site.store.files.entries() if e.key.startswith("originals/")}
    files = {"a.wav": wav(), "sub/B.WAV": wav(), "a.txt": b"1\t2\tmusic\n", "cover.jpg": b"x"}
    names = folder.start(files | {".trash/c.wav": wav(), os.fsdecode(b"caf\xe9.wav"): wav()})
    assert names.keys() == {"a.wav", "sub/B.WAV", "caf\ufffd.wav"}
    assert all(folder.clip(name).startswith(b"RIFF") for name in names)
    assert folder.labelled() == ["a.wav"]
    assert originals == {
        e.key for e in site.store.files.entries() if e.key.startswith("originals/")
    }
    before = folder.status()
    assert folder.scan() == names
    assert (folder.status()["upload_id"], before["files"]) == (before["upload_id"], 3)


def test_the_schedule_finds_new_and_deleted_files(site, folder):
    folder.start({"a.wav": wav(), "b.wav": wav()}, every_minutes=10)
    folder.write("c.wav", wav())
    (folder.path / "a.wav").unlink()
    for age, expected in [(9, {"a.wav", "b.wav"}), (11, {"b.wav", "c.wav"})]:
        site.sql(f"UPDATE watched_folders SET scanned_at = now() - interval '{age} minutes'")
        site.sql(
            "INSERT INTO jobs (kind, payload, priority, turn) VALUES ('scan_schedule', '{}', 1, 0)"
        )
        site.work()
        site.sql("DELETE FROM jobs WHERE kind = 'scan_schedule'")
        assert folder.names().keys() == expected
    assert states(site.get(f"/uploads/{folder.status()['upload_id']}")) == {"c.wav": "indexed"}


def test_moved_and_touched_files_keep_their_recordings(folder):
    before = folder.start({"old/a.wav": wav(), "b.wav": wav()})
    folder.label("old/a.wav")
    (folder.path / "old").rename(folder.path / "new")
    os.utime(folder.path / "b.wav", (1, 1))
    assert folder.scan() == {"new/a.wav": before["old/a.wav"], "b.wav": before["b.wav"]}
    assert (folder.labelled(), folder.status()["missing"]) == (["new/a.wav"], 0)


def test_files_that_swap_names_take_their_labels_along(folder):
    one, other = wav(), wav(7)
    before = folder.start({"a.wav": one, "b.wav": other})
    folder.label("a.wav")
    folder.write("a.wav", other)
    folder.write("b.wav", one)
    assert folder.scan() == {"a.wav": before["b.wav"], "b.wav": before["a.wav"]}
    assert (folder.labelled(), folder.status()["files"]) == (["b.wav"], 2)


@pytest.mark.parametrize(("seed", "name"), [(1, "a.wav"), (2, "Artist/01 Title.wav")])
def test_a_retagged_file_keeps_its_labels(folder, seed, name):
    folder.start({"a.wav": wav(seed=seed), "other.wav": wav()})
    folder.label("a.wav")
    (folder.path / "a.wav").unlink()
    folder.write("0 same length.wav", wav())
    folder.write(name, wav(seed=seed, title="Title"))
    assert folder.scan().keys() == {name, "other.wav", "0 same length.wav"}
    assert folder.labelled() == [name]


def test_a_loggers_next_quiet_take_does_not_inherit_labels(folder):
    def click_then_hush(*arguments):
        return np.r_[np.ones(50), 0.01 * sounds.noise(*arguments)[50:]]

    folder.start({"monday.wav": wav(sound=click_then_hush)})
    folder.label("monday.wav")
    (folder.path / "monday.wav").unlink()
    folder.write("tuesday.wav", wav(sound=click_then_hush))
    assert folder.scan().keys() == {"monday.wav", "tuesday.wav"}
    assert folder.labelled() == ["monday.wav"]


def test_a_file_that_was_uploaded_too_outlives_its_copy_in_the_folder(site, folder):
    folder.start({"a.wav": (content := wav()), "b.wav": wav()})
    site.add(content, "a.wav", collection=folder.path.name)
    (folder.path / "a.wav").unlink()
    assert "a.wav" in folder.scan()
    assert folder.clip("a.wav").startswith(b"RIFF")


def test_a_label_file_waits_for_the_recording_that_is_copied_after_it(folder):
    folder.start({"a.labels.txt": b"1\t2\tmusic\n"})
    folder.write("a.WAV", wav())
    folder.scan()
    assert folder.labelled() == ["a.WAV"]


def test_an_editor_cannot_end_a_watch_by_deleting_its_collection(site, folder):
    folder.start({"a.wav": wav()})
    [own] = [each for each in site.get("/collections")["items"] if each["name"] == folder.path.name]
    assert "watched folder" in site.call("DELETE", f"/collections/{own['id']}", 409)["detail"]


def test_labels_outlive_a_file_that_is_replaced_or_deleted(folder):
    deleted = wav()
    before = folder.start({"a.wav": wav(), "b.wav": deleted, "c.wav": wav()})
    folder.label("a.wav")
    folder.label("b.wav")
    folder.write("a.wav", wav())
    (folder.path / "b.wav").unlink()
    assert "has changed" in folder.clip("a.wav", 404)["detail"]
    assert folder.scan().keys() == {"a.wav", f"a.wav{EARLIER}", "b.wav", "c.wav"}
    assert (folder.labelled(), folder.status()["missing"]) == (["b.wav", f"a.wav{EARLIER}"], 1)
    folder.write("back/b.wav", deleted)
    assert folder.scan()["back/b.wav"] == before["b.wav"]
    assert folder.site.call("DELETE", folder.address, 409)["labels"] == 1


@pytest.mark.parametrize("share", [".", "share"])
@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_an_unmounted_share_deletes_nothing(folder, tmp_path, share, leaves_mount_point):
    before = folder.start({"a.wav": wav(), "share/deep/b.wav": wav()})
    point = (folder.path / share).resolve()
    shutil.move(point, tmp_path / "away")
    if leaves_mount_point:
        point.mkdir()
    elif share == "share":
        point.symlink_to(tmp_path / "nowhere")
    assert folder.scan() == before
    assert folder.status()["error" if share == "." else "missing"]
    if point.is_symlink():
        point.unlink()
    (tmp_path / "away").replace(point)
    assert folder.scan() == before
    assert (folder.status()["error"], folder.status()["missing"]) == (None, 0)


def test_a_folder_that_was_really_emptied_can_be_forgotten(folder):
    folder.start({"a.wav": wav()})
    (folder.path / "a.wav").unlink()
    assert folder.scan() != {}
    assert folder.scan(forget_missing=True) == {}


@pytest.mark.parametrize("interruption", ["unmounted", "cancelled"])
def test_the_next_scan_takes_up_what_was_interrupted(site, folder, tmp_path, interruption):
    folder.start({"a.wav": wav()})
    folder.write("b.wav", wav())
    site.call("POST", f"{folder.address}/scan", 202)
    site.work("scan", "survey")
    shutil.move(folder.path, tmp_path / "away")
    if interruption == "cancelled":
        site.call("POST", f"/uploads/{folder.status()['upload_id']}/cancel")
    site.work()
    shutil.move(tmp_path / "away", folder.path)
    assert folder.names().keys() == {"a.wav"}
    assert folder.scan().keys() == {"a.wav", "b.wav"}


def test_nothing_outside_the_roots_can_be_named_or_reached(site, folder, root, tmp_path):
    (tmp_path / "secret.wav").write_bytes(wav())
    (folder.path / "link.wav").symlink_to(tmp_path / "secret.wav")
    (folder.path / "out").symlink_to(tmp_path)
    os.mkfifo(folder.path / "pipe.wav")
    for path in [tmp_path, f"{root}/..", f"{root}2", folder.path / "out", "s3://other", "\0"]:
        assert "roots" in site.call("POST", "/folders", 400, json={"path": str(path)})["detail"]
        site.get("/roots", 400, path=str(path))
    site.call("POST", "/folders", 400, json={"path": f"{root}/absent"})
    assert folder.start({"sub/a.wav": wav()}).keys() == {"sub/a.wav"}
    assert site.get("/roots")["items"] == [{"path": str(root)}]
    assert site.get("/roots", path=str(folder.path))["items"] == [{"path": f"{folder.path}/sub"}]
