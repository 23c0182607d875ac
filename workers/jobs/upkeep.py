"""Deleting what is no longer needed."""

from earmark.store.contents import ERASE, erase_files
from earmark.store.database import Lock, try_shared_lock
from earmark.store.jobs import forget_dead_workers
from earmark.workers.registry import job
from earmark.workers.work import Work

BACKUP_WAIT_S = 30


@job(ERASE)
def erase(work: Work) -> None:
    with work.finish() as session:
        if not try_shared_lock(session, Lock.ERASING):
            work.postpone(BACKUP_WAIT_S)
        erase_files(session, work.store.files, work.payload["sha256s"])
        for key in work.payload.get("keys", ()):
            work.store.files.delete(key)


@job("tidy", every_s=600)
def tidy(work: Work) -> None:
    work.store.files.tidy()
    with work.finish() as session:
        forget_dead_workers(session)
