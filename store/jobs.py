"""The job ledger: add work, claim it under a lease, and commit only while the lease holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from enum import IntEnum
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, and_, delete, exists, func, or_, select, text, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, aliased

from earmark.store.tables.jobs import Job, Worker

LEASE_S = 20
MAX_ATTEMPTS = 4
WORKER_LIFETIME = timedelta(minutes=5)


class Priority(IntEnum):
    """Lower goes first."""

    QUICK = 0  # a second or two of work that someone waits for: long jobs make way for it
    NORMAL = 1
    BULK = 2


class LeaseLostError(Exception):
    """The job was cancelled or paused, or is now another worker's."""


@dataclass(frozen=True)
class NewJob:
    """One whose `key` is already in the ledger is not added. The other fields are `Job`'s."""

    kind: str
    payload: dict[str, Any] = field(default_factory=dict)
    priority: int = Priority.NORMAL
    turn: int = 0
    key: str | None = None
    delay_s: float = 0
    upload_id: int | None = None
    last: bool = False


@dataclass(frozen=True)
class Claim:
    """A job in one worker's hands. `attempts` counts this one; `error` is the last one's."""

    id: int
    kind: str
    payload: dict[str, Any]
    priority: int
    turn: int
    upload_id: int | None
    attempts: int
    error: str | None
    lease: UUID


_other = aliased(Job)
IS_DUE = and_(
    ~Job.paused,
    Job.due_at <= func.now(),
    or_(~Job.last, ~exists().where(_other.upload_id == Job.upload_id, ~_other.last)),
)


def enqueue(session: Session, *jobs: NewJob) -> None:
    for first in range(0, len(jobs), 1000):
        rows = [dict(vars(job)) for job in jobs[first : first + 1000]]
        for row in rows:
            row["due_at"] = func.now() + timedelta(seconds=row.pop("delay_s"))
        session.execute(insert(Job).values(rows).on_conflict_do_nothing())
    wake_after_commit(session, len(jobs))


def wake_after_commit(session: Session, count: int) -> None:
    session.info["new_jobs"] = session.info.get("new_jobs", 0) + count


def claim(
    session: Session, worker: str, kinds: Iterable[str], *conditions: ColumnElement[bool]
) -> Claim | None:
    """Lease the first job that is due, which includes any whose worker has gone silent."""
    # A claim that a crash forgets is made again, so it need not wait for the disk.
    session.execute(text("SET LOCAL synchronous_commit = off"))
    first = (
        select(Job.id)
        .where(IS_DUE, Job.kind.in_(list(kinds)), *conditions)
        .order_by(Job.priority, Job.turn, Job.id)
        .limit(1)
        .with_for_update(skip_locked=True, of=Job)
        .correlate(None)
    )
    row = session.execute(
        update(Job)
        .where(Job.id == first.scalar_subquery())
        .values(
            lease=func.gen_random_uuid(),
            worker=worker,
            due_at=_after(LEASE_S),
            attempts=Job.attempts + 1,
        )
        .returning(*(getattr(Job, name) for name in Claim.__dataclass_fields__)),
        execution_options={"synchronize_session": False},
    ).first()
    return Claim(*row) if row else None


def renew(session: Session, job: Claim, *, progressed: bool = False) -> None:
    """Extend the lease, and fence this transaction: nobody can take the job before it ends.

    A job that has saved progress is not stuck, so its earlier attempts are forgiven."""
    _change(session, job, due_at=_after(LEASE_S), attempts=1 if progressed else Job.attempts)


def beat(session: Session, job: Claim) -> bool:
    """Extend the lease without waiting for the job's own transaction. False if it is lost."""
    unlocked = select(Job.id).where(*_held(job)).with_for_update(skip_locked=True)
    session.execute(update(Job).where(Job.id.in_(unlocked)).values(due_at=_after(LEASE_S)))
    return bool(session.scalar(select(exists().where(*_held(job)))))


def finish(session: Session, job: Claim) -> None:
    """Remove the job, in the transaction that saves its results."""
    if not session.scalar(delete(Job).where(*_held(job)).returning(Job.id)):
        raise LeaseLostError(job.id)


def recur(session: Session, job: Claim, every_s: float, error: str | None = None) -> None:
    """Finish this round of a recurring job."""
    _change(session, job, lease=None, worker=None, due_at=_after(every_s), error=error, attempts=0)


def release(
    session: Session, job: Claim, *, delay_s: float = 0, error: str | None = None, counted: bool
) -> None:
    """Hand the job back. An attempt is not `counted` when the job was not at fault."""
    attempts = Job.attempts if counted else Job.attempts - 1
    due_at = _after(delay_s)
    _change(session, job, lease=None, worker=None, due_at=due_at, error=error, attempts=attempts)
    wake_after_commit(session, not delay_s)


def lease_holders(session: Session, prefix: str) -> Sequence[str | None]:
    query = select(Job.worker).where(Job.worker.startswith(prefix, autoescape=True))
    return session.scalars(query.distinct()).all()


def release_all(session: Session, worker: str, *, counted: bool) -> None:
    """Hand back the jobs of a worker that is known to be dead, without waiting for their leases."""
    attempts = Job.attempts if counted else Job.attempts - 1
    values = {"lease": None, "worker": None, "due_at": func.now(), "attempts": attempts}
    session.execute(update(Job).filter_by(worker=worker).values(values))
    session.execute(delete(Worker).filter_by(name=worker))


def count_due(session: Session, limit: int) -> int:
    return len(session.scalars(select(Job.id).where(IS_DUE).limit(limit)).all())


def report_worker(session: Session, name: str, device: str) -> None:
    seen = {"device": device, "seen_at": func.now()}
    session.execute(
        insert(Worker)
        .values(name=name, **seen)
        .on_conflict_do_update(index_elements=[Worker.name], set_=seen)
    )


def live_workers(session: Session) -> Sequence[Worker]:
    recent = Worker.seen_at > func.now() - timedelta(seconds=LEASE_S)
    return session.scalars(select(Worker).where(recent).order_by(Worker.name)).all()


def forget_dead_workers(session: Session) -> None:
    session.execute(delete(Worker).where(Worker.seen_at < func.now() - WORKER_LIFETIME))


def _change(session: Session, job: Claim, **values: Any) -> None:
    if not session.scalar(update(Job).where(*_held(job)).values(values).returning(Job.id)):
        raise LeaseLostError(job.id)


def _held(job: Claim) -> tuple[ColumnElement[bool], ...]:
    return Job.id == job.id, Job.lease == job.lease


def _after(seconds: float) -> ColumnElement[Any]:
    return func.clock_timestamp() + timedelta(seconds=seconds)
