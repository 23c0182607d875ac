"""The job ledger. A finished job's row is deleted; its outcome lives with what it worked on."""

from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from earmark.store.tables.base import Base, Id, Now


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        Index(None, "priority", "turn", "id", postgresql_where=text("NOT paused")),
        Index(None, "upload_id", "last"),
    )

    id: Mapped[Id]
    kind: Mapped[str]
    payload: Mapped[dict[str, Any]]
    priority: Mapped[int]
    # Orders jobs of one priority. Counting from 0 in each upload makes uploads take turns.
    turn: Mapped[int]
    key: Mapped[str | None] = mapped_column(unique=True)  # at most one job has each key
    upload_id: Mapped[int | None] = mapped_column(ForeignKey("uploads.id", ondelete="CASCADE"))
    last: Mapped[bool] = mapped_column(server_default="false")  # waits for its upload's other jobs
    paused: Mapped[bool] = mapped_column(server_default="false")
    attempts: Mapped[int] = mapped_column(server_default="0")
    # When it may be claimed: at once, after a pause, or when its lease runs out.
    due_at: Mapped[Now]
    lease: Mapped[UUID | None]
    worker: Mapped[str | None]
    error: Mapped[str | None]
    created_at: Mapped[Now]


class Worker(Base):
    """A worker process, as it last reported itself."""

    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    device: Mapped[str]
    seen_at: Mapped[datetime]
