import json
import logging

import pytest

from earmark.ml.errors import EarmarkError
from earmark.store import jobs
from earmark.store.jobs import LeaseLostError, NewJob, Priority
from earmark.store.logs import JsonFormatter
from earmark.store.uploading import ingest, uploads
from earmark.workers import work as working
from earmark.workers.registry import KINDS, job
from tests.support.installation import wav, zipped


@pytest.fixture
def define(site):
    """Registers a function as a kind of job for this test, and queues one."""
    known = set(KINDS)

    def defining(run, priority=Priority.NORMAL, **options):
        job(run.__name__, **options)(run)
        with site.store.transaction() as session:
            jobs.enqueue(session, NewJob(run.__name__, priority=priority, key=run.__name__))

    yield defining
    for name in KINDS.keys() - known:
        site.sql(f"DELETE FROM jobs WHERE kind = '{name}'")
        del KINDS[name]


def claim(site, worker, kind):
    with site.store.transaction() as session:
        return jobs.claim(session, worker, [kind])


def order_of_indexing(site, paths):
    site.work("unpack")
    site.work()
    owners = {f["recording_id"]: name for name, p in paths.items() for f in site.get(p)["files"]}
    return "".join(owners[recording_id] for recording_id in sorted(owners))


def test_a_job_has_one_holder_and_only_the_latest_can_commit(site, define):
    define(print)
    define(print)  # the same key adds nothing
    first = claim(site, "first", "print")
    assert claim(site, "second", "print") is None
    site.hurry()
    second = claim(site, "second", "print")
    assert (second.id, second.attempts) == (first.id, 2)
    with site.store.transaction() as session:
        assert (jobs.beat(session, first), jobs.beat(session, second)) == (False, True)
        with pytest.raises(LeaseLostError):
            jobs.finish(session, first)
        jobs.finish(session, second)


def test_a_refusal_is_final_and_a_postponement_is_not_an_attempt(site, define):
    seen = []

    def fickle(work):
        seen.append(work.claim.attempts)
        if len(seen) < 6:
            work.postpone(0)
        raise EarmarkError("No.")

    define(fickle, give_up=lambda session, claim, reason: seen.append(reason))
    site.work()
    assert seen == [1] * 6 + ["No."]


def test_a_recurring_job_waits_for_its_next_round(site, define):
    rounds = []
    define(rounds.append, every_s=3600)
    site.work()
    site.work()
    assert (len(rounds), site.get("/system")["queue"]) == (1, [])
    site.hurry()
    site.work()
    assert len(rounds) == 2


def test_a_long_job_makes_way_for_a_short_upload(site, define, monkeypatch):
    monkeypatch.setattr(working, "MAKE_WAY_INTERVAL_S", 0)
    seen = []

    def long(work):
        upload = site.send(wav())
        work.checkpoint()
        seen.append(site.get(upload)["state"])

    define(long)
    site.work()
    assert seen == ["done"]


def test_a_stopping_worker_hands_its_job_back_uncounted(site, define, monkeypatch):
    def endless(work):
        monkeypatch.setattr(site.runner, "stopping", True)
        work.checkpoint()
        raise AssertionError

    define(endless)
    site.runner.drain()
    assert [(each.attempts, each.lease, each.error) for each in site.jobs()] == [(0, None, None)]
    monkeypatch.undo()


def test_large_uploads_take_turns_and_a_small_one_goes_first(site, monkeypatch):
    monkeypatch.setattr(ingest, "JOB_FILES", 1)
    monkeypatch.setattr(uploads, "QUICK_BYTES", 50_000)
    paths = {
        name: site.send(zipped({f"{n}.wav": wav(1) for n in range(count)}), collection=name)
        for name, count in [("A", 5), ("B", 2), ("c", 1)]
    }
    assert order_of_indexing(site, paths) == "cABABAAA"


def test_one_senders_many_small_uploads_do_not_hold_up_anothers(site):
    paths = {name: site.send(wav(1), collection="flood") for name in "abcde"}
    paths["X"] = site.send(wav(1), collection="other")
    assert order_of_indexing(site, paths) == "aXbcde"


def test_a_jobs_log_lines_are_json_and_carry_its_id(site, define, caplog, monkeypatch):
    def talkative(work):
        logging.getLogger("earmark.test").warning("job %s\nspeaks", work.claim.id)

    monkeypatch.setattr(caplog.handler, "formatter", JsonFormatter())
    define(talkative)
    site.work()
    line = json.loads(caplog.text.splitlines()[0])
    assert (line["job"], line["message"]) == ("talkative", f"job {line['job_id']}\nspeaks")
