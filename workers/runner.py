"""One worker process: it claims jobs until none is due, and keeps their leases alive."""

import itertools
import logging
import os
import socket
import threading
import time
from contextlib import suppress

import psutil
import psycopg
from sqlalchemy import ColumnElement, exc

from earmark.ml.errors import EarmarkError
from earmark.store import jobs, logs
from earmark.store.database import Store
from earmark.store.discovery import import_all
from earmark.store.errors import UnavailableError
from earmark.store.jobs import MAX_ATTEMPTS, Claim, LeaseLostError, NewJob, Priority
from earmark.store.learning.models import active_model_id
from earmark.store.storage.files import is_disk_full
from earmark.store.tables.jobs import Job
from earmark.workers.guard import Guard
from earmark.workers.loading import Models
from earmark.workers.registry import KINDS
from earmark.workers.work import Postponed, Work

HEARTBEAT_S = 2
OUTAGE_DELAY_S = 3
DISK_FULL_DELAY_S = 15
CRASHED = "The worker crashed each time that it tried this."
DISK_FULL = "The disk is full. Work goes on when there is room."
DATABASE_DOWN = (exc.OperationalError, psycopg.OperationalError)

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, store: Store) -> None:
        import_all("earmark.workers.jobs")
        self.store = store
        self.name = f"{socket.gethostname()}/{os.getppid()}/{os.getpid()}"
        self.models = Models(store)
        self.guard = Guard()
        self.stopping = False
        self._running: tuple[Work, ...] = ()
        self._settling = threading.Lock()

    def start(self) -> None:
        self._settling.acquire()
        for task in self.guard.patrol, self._beat, self._settle_in:
            threading.Thread(target=task, daemon=True).start()

    def drain(self, *conditions: ColumnElement[bool]) -> None:
        with self._settling:  # so that a crash in loading the model counts against no job
            pass
        while not self.stopping:
            with self.store.transaction() as session:
                claim = jobs.claim(session, self.name, KINDS, *conditions)
            if not claim:
                return
            self._run(Work(self, claim))

    def make_way(self, claim: Claim) -> None:
        """Run the quick jobs that wait, in the middle of a long one.

        A crash counts against both, so only first attempts share the process. A job that is
        inside a transaction may hold locks that the quick one needs."""
        is_idle = not self.store.engine.pool.checkedout()  # type: ignore[attr-defined]
        if claim.priority > Priority.QUICK and claim.attempts == 1 and is_idle:
            with self.guard.resting():
                self.drain(Job.priority == Priority.QUICK, Job.attempts == 0)

    def _run(self, work: Work) -> None:
        claim, started = work.claim, time.monotonic()
        fields = {"job_id": claim.id, "job": claim.kind, "upload_id": claim.upload_id}
        token = logs.context.set(fields | {"attempt": claim.attempts})
        outer, self._running = self._running, (*self._running, work)
        try:
            self._attempt(work)
            level = logging.DEBUG if KINDS[claim.kind].every_s else logging.INFO
            log.log(level, "Finished in %.3f s", time.monotonic() - started)
        except Exception as error:
            with suppress(LeaseLostError):
                self._recover(work, error)
        finally:
            self._running = outer
            logs.context.reset(token)

    def _attempt(self, work: Work) -> None:
        kind = KINDS[work.claim.kind]
        if work.claim.attempts > MAX_ATTEMPTS:
            raise EarmarkError(work.claim.error or CRASHED)
        kind.run(work)
        if not work.finished:
            with work.finish():
                pass

    def _recover(self, work: Work, error: Exception) -> None:
        """A job is blamed only for its own faults, and never for the machine's."""
        cause = error.orig if isinstance(error, exc.StatementError) and error.orig else error
        if isinstance(cause, LeaseLostError):
            log.info("Stopped, as the job was cancelled, paused or given to another worker")
        elif isinstance(cause, Postponed):
            log.info("Put off for %g s", cause.delay_s)
            self._release(work, cause.delay_s, None, counted=False)
        elif is_disk_full(cause):
            log.error(DISK_FULL)
            self._release(work, DISK_FULL_DELAY_S, DISK_FULL, counted=False)
        elif isinstance(cause, UnavailableError) or _is_outage(cause):
            log.warning("Put off: %s", cause)
            self._release(work, OUTAGE_DELAY_S, str(cause), counted=False)
        elif isinstance(cause, EarmarkError):
            log.error("Failed: %s", cause)
            with work.finish(str(cause)) as session:
                if give_up := KINDS[work.claim.kind].give_up:
                    give_up(session, work.claim, str(cause))
        else:
            log.error("Failed unexpectedly", exc_info=error)
            reason = f"Unexpected {type(cause).__name__}. The worker's log has the cause."
            self._release(work, work.claim.attempts - 1, reason, counted=True)

    def _release(self, work: Work, delay_s: float, error: str | None, *, counted: bool) -> None:
        """Waits for the database: a lease that ran out instead would count as a crash."""
        while True:
            try:
                with self.store.transaction() as session:
                    return jobs.release(
                        session, work.claim, delay_s=delay_s, error=error, counted=counted
                    )
            except DATABASE_DOWN:
                if self.stopping:
                    return None
                time.sleep(1)

    def _beat(self) -> None:
        while True:
            try:
                with self.store.transaction() as session:
                    for work in self._running:
                        work.lost = not jobs.beat(session, work.claim)
                    jobs.report_worker(session, self.name, self.models.device)
            except Exception as error:  # this thread must outlive any outage
                log.warning("The heartbeat failed: %s", error)
            time.sleep(HEARTBEAT_S)

    def _settle_in(self) -> None:
        """Free the jobs of dead processes, add the recurring ones, and load the active model."""
        for attempt in itertools.count():
            try:
                self._free_jobs_of_the_dead()
                with self.store.transaction() as session:
                    recurring = [name for name, kind in KINDS.items() if kind.every_s]
                    jobs.enqueue(session, *(NewJob(name, key=name) for name in recurring))
                    model_id = active_model_id(session)
                self.models.get(model_id)
                return
            except Exception as error:
                log.warning("Not ready yet: %s", error)
            finally:
                if not attempt:
                    self._settling.release()
            time.sleep(OUTAGE_DELAY_S)

    def _free_jobs_of_the_dead(self) -> None:
        """A process that died alone may have been crashed by its job; one whose parent went with
        it was not. Other machines' jobs come back when their leases run out."""
        with self.store.transaction() as session:
            for name in filter(None, jobs.lease_holders(session, f"{socket.gethostname()}/")):
                parent_id, process_id = map(int, name.split("/")[-2:])
                if not _is_alive(process_id):
                    jobs.release_all(session, name, counted=_is_alive(parent_id))
                    jobs.wake_after_commit(session, 1)


def _is_outage(error: BaseException) -> bool:
    """A lost connection or a deadlock, and not a statement that is too much for the server."""
    excessive = psycopg.errors.QueryCanceled, psycopg.errors.ProgramLimitExceeded
    return isinstance(error, psycopg.OperationalError) and not isinstance(error, excessive)


def _is_alive(process_id: int) -> bool:
    try:
        return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
