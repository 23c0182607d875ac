"""What the workers are doing, and how much there is."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import and_, func, select
from sqlalchemy.orm import Session

from earmark.store.jobs import live_workers
from earmark.store.storage.files import Files
from earmark.store.tables.jobs import Job
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.uploads import UploadFile

SPEED_WINDOW = timedelta(minutes=1)
SHOWN = 20


@dataclass(frozen=True)
class WorkerState:
    name: str
    device: str
    seen_at: datetime
    jobs: list[str]


@dataclass(frozen=True)
class QueueState:
    kind: str
    waiting: int
    running: int
    paused: int


@dataclass(frozen=True)
class Disk:
    free_bytes: int
    total_bytes: int


@dataclass(frozen=True)
class Failure:
    upload_id: int
    name: str
    message: str | None


@dataclass(frozen=True)
class Stall:
    kind: str
    error: str | None


def workers(session: Session) -> list[WorkerState]:
    held = session.execute(select(Job.worker, Job.kind).where(Job.worker.is_not(None))).all()
    return [
        WorkerState(w.name, w.device, w.seen_at, [kind for name, kind in held if name == w.name])
        for w in live_workers(session)
    ]


def queue(session: Session) -> list[QueueState]:
    """Recurring jobs count only while they are due or running."""
    running = and_(Job.lease.is_not(None), Job.due_at > func.now())
    resting = and_(
        Job.key.is_not_distinct_from(Job.kind), Job.lease.is_(None), Job.due_at > func.now()
    )
    counts = [func.count().filter(each) for each in (~running & ~Job.paused, running, Job.paused)]
    query = select(Job.kind, *counts).where(~resting).group_by(Job.kind).order_by(Job.kind)
    return [QueueState(kind, *map(int, numbers)) for kind, *numbers in session.execute(query)]


def count_files(session: Session, *states: str) -> int:
    """Of those that still hold a content."""
    query = select(func.count()).where(UploadFile.content_id.is_not(None))
    return session.scalar(query.where(UploadFile.state.in_(states))) or 0


def count_recordings(session: Session) -> int:
    return session.scalar(select(func.count(Recording.id))) or 0


def indexed_seconds(session: Session) -> float:
    return session.scalar(select(func.sum(Content.duration_s))) or 0


def speed(session: Session) -> float:
    """Seconds of audio for each second, over the files that finished within the window."""
    recent = select(func.sum(Content.duration_s)).where(
        Content.indexed_at > func.now() - SPEED_WINDOW
    )
    return (session.scalar(recent) or 0) / SPEED_WINDOW.total_seconds()


def disk(files: Files) -> Disk:
    usage = shutil.disk_usage(files.drafts)
    return Disk(usage.free, usage.total)


def failures(session: Session) -> Sequence[Failure]:
    query = (
        select(UploadFile.upload_id, UploadFile.name, UploadFile.message)
        .filter_by(state="failed")
        .order_by(UploadFile.upload_id.desc(), UploadFile.position.desc())
    )
    return [Failure(*row) for row in session.execute(query.limit(SHOWN))]


def stalls(session: Session) -> Sequence[Stall]:
    """Why jobs that will be tried again did not succeed."""
    query = select(Job.kind, Job.error).where(Job.error.is_not(None)).distinct()
    return [Stall(*row) for row in session.execute(query.limit(SHOWN))]
