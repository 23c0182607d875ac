import numpy as np
from sqlalchemy import delete, update

from earmark.store.jobs import NewJob, enqueue
from earmark.store.search import warming
from earmark.store.search.warming import Warmer
from earmark.store.tables.models import ActiveModel
from earmark.store.tables.scores import Track
from earmark.store.uploading.ingest import INDEX
from tests.support.archive import CLASSES, SIZE
from tests.support.sounds import noise, write
from tests.support.stack import wait_for


def copies(data):
    return {path: path.stat().st_ino for path in data.glob("cache/search/shards/*/*")}


def add(archive, count):
    """Seven lie in the first shard, and the next seven in the second."""
    rng = np.random.default_rng(0)
    return [
        archive.add(5, {"music": [0.6]}, features=rng.normal(size=(1, SIZE))) for _ in range(count)
    ]


def test_no_search_has_to_fill_a_warm_cache(archive):
    data, warmer = archive.store.settings.data, Warmer(archive.store)
    add(archive, 8)
    warmer.warm()
    assert not copies(data), "A shard that has just changed may change again."
    warmer.warm()
    warm = copies(data)
    assert len(warm) == 2 * (len(CLASSES) + 2)
    assert len(archive.get("events", q="*")["items"]) == 8
    assert len(archive.get("similar", recording_id=1)["items"]) == 7
    assert archive.get("totals")["items"][0]["classes"]["music"]["events"] == 8
    assert copies(data) == warm


def test_a_shard_rests_before_it_is_cached_while_files_are_being_indexed(archive, monkeypatch):
    data, warmer = archive.store.settings.data, Warmer(archive.store)
    add(archive, 1)
    with archive.store.transaction() as session:
        enqueue(session, NewJob(INDEX, {}))
    monkeypatch.setattr(warming, "SETTLING_S", 10_000)
    warmer.warm()
    warmer.warm()
    assert not copies(data)
    monkeypatch.setattr(warming, "SETTLING_S", 0)
    warmer.warm()
    assert copies(data)


def test_deleted_recordings_and_retired_detectors_leave_the_cache(archive):
    data, warmer = archive.store.settings.data, Warmer(archive.store)
    *_, last = add(archive, 8)
    warmer.warm()
    warmer.warm()
    archive.activate("second", lambda scores: scores / 2)
    archive.call("DELETE", f"recordings/{last.id}", status=204)
    warmer.warm()
    assert len({path.parent for path in copies(data)}) == 1
    assert {path.name.split("_")[0] for path in copies(data) if "_" in path.name} == {"second"}


def test_a_model_is_cached_as_far_as_it_has_rescored_the_archive(archive):
    data, warmer = archive.store.settings.data, Warmer(archive.store)
    *_, last = add(archive, 8)
    archive.activate("second", lambda scores: scores / 2)
    with archive.store.transaction() as session:
        session.execute(update(ActiveModel).values(model_id=1, wanted_id=2))
        is_new = Track.detector_id > len(CLASSES)
        session.execute(delete(Track).where(is_new, Track.content_id == last.content_id))
    warmer.warm()
    warmer.warm()
    [music] = (path for path in copies(data) if path.stem == "second_1")
    assert np.fromfile(music, "<i2").tolist() == [3000] * 7


def test_a_running_server_fills_its_cache_unasked(stack, tmp_path):
    before = {path.parent for path in copies(stack.data)}
    stack.upload_and_wait(write(tmp_path / "a.wav", noise(1, seed=9021)), collection="warming")

    def totals():
        return {path.parent for path in stack.data.glob("cache/search/shards/*/totals.*")}

    assert wait_for(lambda: totals() - before, "the cache to fill")
