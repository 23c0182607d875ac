"""Trainings, and the schedule that starts them."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import CheckConstraint, ForeignKey, Text
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import Mapped, mapped_column

from earmark.store.tables.base import Base, Id, Now

TrainingState = Literal["queued", "running", "done", "failed"]
Trigger = Literal["manual", "schedule"]


class Training(Base):
    __tablename__ = "trainings"

    id: Mapped[Id]
    state: Mapped[TrainingState] = mapped_column(Text, index=True)
    trigger: Mapped[Trigger] = mapped_column(Text)
    force: Mapped[bool]  # also the classes whose labels have not changed
    encoder_key: Mapped[str | None] = mapped_column(ForeignKey("encoders.key"))
    stage: Mapped[str | None]
    progress: Mapped[float | None]
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id", ondelete="SET NULL"))
    promoted: Mapped[bool] = mapped_column(server_default="false")
    reason: Mapped[str | None]
    classes: Mapped[list[dict[str, Any]]] = mapped_column(JSONB, server_default="[]")
    created_at: Mapped[Now]
    finished_at: Mapped[datetime | None]


class Schedule(Base):
    __tablename__ = "schedule"
    __table_args__ = (CheckConstraint("one", name="one"),)

    one: Mapped[bool] = mapped_column(primary_key=True, server_default="true")
    cron: Mapped[str]
    timezone: Mapped[str]
    enabled: Mapped[bool]
    next_run_at: Mapped[datetime]
