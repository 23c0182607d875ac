"""What a job's function is handed."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, NoReturn

from sqlalchemy.orm import Session

from earmark.store import jobs
from earmark.store.jobs import Claim, LeaseLostError
from earmark.workers.loading import Loaded
from earmark.workers.registry import KINDS

if TYPE_CHECKING:
    from earmark.workers.runner import Runner

MAKE_WAY_INTERVAL_S = 1

log = logging.getLogger(__name__)


class Postponed(Exception):
    """The job goes back to the ledger, and this attempt does not count."""

    def __init__(self, delay_s: float) -> None:
        self.delay_s = delay_s


class Work:
    def __init__(self, runner: "Runner", claim: Claim) -> None:
        self.store = runner.store
        self.claim = claim
        self.payload = claim.payload
        self.finished = False
        self.lost = False  # set by the heartbeat
        self._runner = runner
        self._thread = threading.current_thread()
        self._made_way_at = time.monotonic()

    @property
    def device(self) -> str:
        return self._runner.models.device

    def model(self, model_id: int) -> Loaded:
        with self._runner.guard.resting():
            return self._runner.models.get(model_id)

    def checkpoint(self) -> None:
        """Call this often. It raises if the job must stop. In the job's own thread, it also lets
        quick jobs pass."""
        self._runner.guard.progress()
        if self.lost:
            raise LeaseLostError(self.claim.id)
        if self._runner.stopping:
            self.postpone(0)
        is_due = time.monotonic() - self._made_way_at > MAKE_WAY_INTERVAL_S
        if is_due and threading.current_thread() is self._thread:
            self._runner.make_way(self.claim)
            self._made_way_at = time.monotonic()

    def postpone(self, delay_s: float) -> NoReturn:
        raise Postponed(delay_s)

    def guarded(self, patience_s: int = 0) -> AbstractContextManager[None]:
        """For reading users' files: a stall between checkpoints, or too much memory, ends the
        process and counts against the job. `patience_s` allows a longer stall."""
        return self._runner.guard.watching(self._blame, patience_s)

    @contextmanager
    def save(self) -> Iterator[Session]:
        """A transaction that commits only if the job is still this worker's."""
        with self.store.transaction() as session:
            jobs.renew(session, self.claim, progressed=True)
            yield session

    @contextmanager
    def finish(self, error: str | None = None) -> Iterator[Session]:
        """The job's last transaction: its results appear as it leaves the ledger."""
        with self.store.transaction() as session:
            if every_s := KINDS[self.claim.kind].every_s:
                jobs.recur(session, self.claim, every_s, error)
            else:
                jobs.finish(session, self.claim)
            yield session
        self.finished = True

    def _blame(self, reason: str) -> None:
        log.error("Job %s ends this process: %s", self.claim.id, reason)
        with self.store.transaction() as session:
            jobs.release(session, self.claim, error=reason, counted=True)
