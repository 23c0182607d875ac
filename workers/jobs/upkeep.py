"""Deleting what is no longer needed."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from earmark.store.contents import ERASE, erase_files
from earmark.store.database import Lock, try_shared_lock
from earmark.store.jobs import forget_dead_workers
from earmark.workers.registry import job
from earmark.workers.work import Work

BACKUP_WAIT_S = 30


@contextmanager
def erasing(work: Work) -> Iterator[Session]:
    """The last transaction of a job that deletes files. It is put off while a backup runs."""
    with work.finish() as session:
        if not try_shared_lock(session, Lock.ERASING):
            work.postpone(BACKUP_WAIT_S)
        yield session


@job(ERASE)
def erase(work: Work) -> None:
    with erasing(work) as session:
        erase_files(session, work.store.files, work.payload["sha256s"])
        for key in work.payload["keys"]:
            work.store.files.delete(key)


@job("tidy", every_s=600)
def tidy(work: Work) -> None:
    work.store.files.tidy()
    with work.finish() as session:
        forget_dead_workers(session)
