import errno
import hashlib
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from earmark.formats import archives
from earmark.ml.errors import ModelError
from earmark.ml.model import Model
from earmark.ml.pipeline import analyse
from earmark.ml.spec import STARTER
from earmark.store import housekeeping
from earmark.store.jobs import MAX_ATTEMPTS
from earmark.store.storage.files import original_key
from earmark.store.uploading import ingest
from earmark.workers import intake
from earmark.workers.jobs import index
from tests.support import sounds
from tests.support.installation import states, wav, zipped

PDF = b"%PDF-1.4\n" + bytes(2000)


def is_stored(site, content):
    return site.store.files.exists(original_key(hashlib.sha256(content).hexdigest()))


def test_each_file_of_an_archive_gets_its_own_outcome(site):
    same, junk = wav(), np.random.default_rng(0).bytes(5000)
    files = {"a/one.wav": same, "notes.pdf": PDF, "bad.mp3": junk, "b/again.wav": same}
    files["claps.wav"] = wav(12, sounds.claps)
    upload = site.add(zipped(files), "mixed.zip", collection="mixed")
    assert upload["state"] == "done"
    assert list(states(upload).values()) == ["indexed", "skipped", "failed", "duplicate", "indexed"]
    assert all(file["message"] for file in upload["files"][1:4])
    assert upload["indexed_seconds"] == 24
    assert site.names("mixed").keys() == {"a/one.wav", "b/again.wav", "claps.wav"}
    hits = site.get("/segments", q="applause", collection="mixed", min_score=0.01)["items"]
    assert hits[0]["recording"] == "claps.wav"
    assert not is_stored(site, PDF)


def test_stored_scores_and_the_view_are_the_pipelines(site, tmp_path):
    (path := tmp_path / "a.wav").write_bytes(wav(131))
    recording_id = site.add(path.read_bytes())["files"][0]["recording_id"]
    expected = analyse(path, Model.load(STARTER)).scores
    answer = site.get(f"/recordings/{recording_id}/scores")
    assert (len(answer["starts"]), answer["starts"][-1], answer["ends"][-1]) == (52, 127.5, 131)
    assert answer["scores"].keys() == expected.keys()
    for name, scores in expected.items():
        assert answer["scores"][name] == pytest.approx(scores, abs=1e-4)
    where = f"recording_id = {recording_id} AND class = 'music' ORDER BY start_s"
    rows = site.sql(f"SELECT score FROM segment_scores WHERE {where}")
    assert [score for (score,) in rows] == pytest.approx(answer["scores"]["music"])
    only = site.get(f"/recordings/{recording_id}/scores", **{"class": "Music"})
    assert only["scores"] == {"music": answer["scores"]["music"]}


def test_content_is_stored_once_and_goes_with_its_last_recording(site):
    content = wav()
    sent = [site.add(content, name, collection="twins") for name in ["a.wav", "b.wav", "b.wav"]]
    first, second, repeat = (upload["files"][0] for upload in sent)
    assert (first["state"], second["state"]) == ("indexed", "duplicate")
    assert first["recording_id"] != second["recording_id"] == repeat["recording_id"]
    for file, is_kept in (first, True), (second, False):
        site.call("DELETE", f"/recordings/{file['recording_id']}", 204)
        site.work()
        assert is_stored(site, content) == is_kept


def test_content_sent_again_while_it_is_being_erased_survives(site):
    content = wav()
    site.call("DELETE", f"/recordings/{site.add(content)['files'][0]['recording_id']}", 204)
    upload = site.send(content)
    site.work("unpack")
    site.work("erase")
    site.work()
    assert states(site.get(upload)) == {"a.wav": "indexed"}


def test_sending_a_file_again_mends_a_lost_original(site):
    content = wav()
    clip = f"/recordings/{site.add(content)['files'][0]['recording_id']}/clip"
    site.store.files.delete(original_key(hashlib.sha256(content).hexdigest()))
    assert "missing from the file store" in site.get(clip, 404, start=0, end=1)["detail"]
    site.add(content)
    assert site.get(clip, start=0, end=1).startswith(b"RIFF")


@pytest.mark.parametrize("content", [b"", b"RIFF", b"PK\3\4" + bytes(100)])
def test_an_upload_that_gives_nothing_fails_and_says_why(site, content):
    upload = site.add(content, "broken.wav")
    assert upload["state"] == "failed"
    assert upload["error"] or upload["files"][0]["message"]


def test_an_archive_that_is_cut_off_keeps_the_files_before_the_cut(site):
    upload = site.add(zipped({"a.wav": wav(), "b.wav": wav()})[:-100_000], "cut.zip")
    assert (upload["state"], states(upload)) == ("done", {"a.wav": "indexed", "b.wav": "failed"})
    assert "cut off" in upload["error"]


def test_unpacking_goes_on_where_it_was_interrupted(site, monkeypatch):
    monkeypatch.setattr(intake, "BATCH_FILES", 2)
    put, batches = ingest.put_originals, []

    def fail_once(files, found):
        batches.append([file.name for file in found])
        if len(batches) == 2:
            raise OSError(errno.EIO, "Input/output error")
        put(files, found)

    monkeypatch.setattr(ingest, "put_originals", fail_once)
    upload = site.add(zipped({f"{n}.wav": wav(1) for n in range(5)}), "five.zip")
    assert batches == [["0.wav", "1.wav"], ["2.wav", "3.wav"], ["2.wav", "3.wav"], ["4.wav"]]
    assert [file["state"] for file in upload["files"]] == ["indexed"] * 5


def test_a_file_that_breaks_the_pipeline_fails_alone_and_can_be_tried_again(site, monkeypatch):
    cursed, tries = wav(), []

    def fussy(path, *args, **options):
        if path.read_bytes() == cursed:
            raise ZeroDivisionError(tries.append(path))
        return analyse(path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(index, "analyse", fussy)
        upload = site.add(zipped({"a.wav": wav(), "b.wav": cursed, "c.wav": wav()}), "x.zip")
    assert states(upload) == {"a.wav": "indexed", "b.wav": "failed", "c.wav": "indexed"}
    assert len(tries) == 1 + MAX_ATTEMPTS
    assert site.get("/system")["failures"][0]["name"] == "b.wav"

    path = f"/uploads/{upload['id']}"
    assert site.call("POST", f"{path}/retry", 202)["state"] == "indexing"
    site.work()
    assert set(states(site.get(path)).values()) == {"indexed"}
    site.call("POST", f"{path}/retry", 409)


def test_a_card_is_fed_from_several_recordings_at_once(site, monkeypatch):
    files, meeting = {f"{n}.wav": wav(3 + 4 * n) for n in range(3)}, threading.Barrier(4)
    expected = {}

    def side_by_side(path, *args, **options):
        meeting.wait(60)
        found = analyse(path, *args, **options)
        expected[path.read_bytes()] = found.scores["music"]
        return found

    site.add(wav())  # loads the model while the device is still the CPU
    monkeypatch.setattr(index, "analyse", side_by_side)
    monkeypatch.setattr(site.runner.models, "device", "cuda")
    *sounds, junk = site.add(zipped(files | {"junk.mp3": b"?" * 99}), "x.zip")["files"]
    assert junk["state"] == "failed"
    for file in sounds:
        scores = site.get(f"/recordings/{file['recording_id']}/scores")["scores"]["music"]
        assert scores == pytest.approx(expected[files[file["name"]]], abs=1e-3)


def test_an_archive_that_breaks_unpacking_is_kept_and_can_be_tried_again(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archives, "members", lambda *_: 1 / 0)
        upload = site.add(zipped({"a.wav": wav()}), "x.zip")
    assert (upload["state"], "ZeroDivisionError" in upload["error"]) == ("failed", True)
    site.call("POST", f"/uploads/{upload['id']}/retry", 202)
    site.work()
    assert states(site.get(f"/uploads/{upload['id']}")) == {"a.wav": "indexed"}


def test_files_wait_while_the_model_cannot_be_loaded(site, monkeypatch):
    def unloadable(_):
        raise ModelError("There is no GPU.")

    with monkeypatch.context() as patch:
        patch.setattr(site.runner.models, "get", unloadable)
        assert states(site.add(wav())) == {"a.wav": "queued"}
    assert "no GPU" in site.get("/system")["stalled"][0]["error"]


def test_forgetting_an_upload_deletes_its_failed_files_and_keeps_its_recordings(site):
    junk = np.random.default_rng(1).bytes(5000)
    upload = site.add(zipped({"a.wav": wav(), "b.mp3": junk}), "x.zip", collection="forgotten")
    assert is_stored(site, junk)
    site.call("DELETE", f"/uploads/{upload['id']}", 204)
    site.work()
    assert not is_stored(site, junk)
    assert site.names("forgotten").keys() == {"a.wav"}


@pytest.mark.parametrize("stage", ["nothing", "unpack"])
def test_a_paused_upload_waits_and_holds_up_no_other(site, stage):
    content = wav()
    paused = site.send(zipped({"a.wav": content, "b.wav": wav()}), "x.zip")
    site.work(stage)
    assert site.call("POST", f"{paused}/pause")["paused"]
    assert site.add(content)["state"] == "done"
    assert states(site.get(paused)).get("b.wav", "queued") == "queued"
    assert not site.call("POST", f"{paused}/resume")["paused"]
    site.work()
    assert states(site.get(paused))["b.wav"] == "indexed"


@pytest.mark.parametrize("action", ["pause", "cancel"])
def test_a_file_that_is_under_way_is_not_committed(site, monkeypatch, action):
    content = wav()
    upload = site.send(content, collection=action)

    def interrupted(*args, **options):
        site.call("POST", f"{upload}/{action}")
        return analyse(*args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(index, "analyse", interrupted)
        site.work()
    assert site.names(action) == {}
    assert is_stored(site, content) == (action == "pause")
    site.call("POST", f"{upload}/resume")
    site.work()
    assert states(site.get(upload)) == {"a.wav": {"pause": "indexed", "cancel": "skipped"}[action]}


def test_deleting_a_collection_takes_along_an_upload_that_arrives_meanwhile(site, monkeypatch):
    site.add(wav(), collection="doomed")
    [doomed] = [each for each in site.get("/collections")["items"] if each["name"] == "doomed"]
    forget, late = housekeeping.forget, []

    def forget_while_one_arrives(session, upload):
        if not late:
            with ThreadPoolExecutor() as pool:
                late.append(pool.submit(site.send, wav(), collection="doomed").result())
        forget(session, upload)

    monkeypatch.setattr(housekeeping, "forget", forget_while_one_arrives)
    site.call("DELETE", f"/collections/{doomed['id']}", 204)
    site.get(late[0], 404)


def test_a_full_disk_refuses_uploads_and_puts_work_off(site, monkeypatch):
    waiting, before = site.send(wav()), site.get("/uploads")["items"][0]
    usage = shutil.disk_usage("/")._replace(free=1 << 20)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: usage)
        assert "disk is full" in site.call("POST", "/uploads", 507, data=wav())["detail"]
        for _ in range(MAX_ATTEMPTS + 1):
            site.hurry()
            site.work()
        assert "disk is full" in site.get("/system")["stalled"][0]["error"]
        assert site.get("/uploads")["items"][0] == before
    site.hurry()
    site.work()
    assert states(site.get(waiting)) == {"a.wav": "indexed"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("stage", ["receive", "unpack", "index"])
def test_a_disk_that_fills_in_the_middle_of_a_write_damages_nothing(site, monkeypatch, stage):
    archive, files = zipped({"a.wav": wav()}), site.store.files
    upload, draft = site.send(archive, "x.zip"), files.draft

    @contextmanager
    def full():
        with draft() as path:
            path.symlink_to("/dev/full")
            yield path

    site.work("unpack" if stage == "index" else "nothing")
    with monkeypatch.context() as patch:
        patch.setattr(files, "draft", full)
        if stage == "receive":
            site.call("POST", "/uploads", 507, data=archive)
        else:
            site.work()
    assert site.get(upload)["state"] in ("queued", "indexing")
    assert list(files.drafts.iterdir()) == []
    site.hurry()
    site.work()
    assert states(site.get(upload)) == {"a.wav": "indexed"}
