"""Retraining on the labels, on demand and on a schedule."""

from datetime import datetime

from pydantic import Field

from earmark.server.api import Schema, route, store
from earmark.server.paging import Page, PageQuery
from earmark.store.learning import schedule, trainings
from earmark.store.learning.activation import rescoring_progress
from earmark.store.tables.trainings import Schedule, Training, TrainingState, Trigger


class Outcome(Schema):
    class_name: str = Field(alias="class")
    promoted: bool
    reason: str


class TrainingOut(Schema):
    id: int
    state: TrainingState
    """`done` means that search already reflects the outcome."""
    trigger: Trigger
    stage: str | None
    progress: float | None
    """How far the stage has got, from 0 to 1."""
    model_id: int | None
    """The new model. Null if no class passed the gate."""
    promoted: bool
    reason: str | None
    classes: list[Outcome]
    """What the gate decided for each class that was trained."""
    created_at: datetime
    finished_at: datetime | None


class NewTraining(Schema):
    force: bool = False
    """Train every class that has labels, even if they have not changed."""
    encoder: str | None = None
    """Train the taught classes on the encoder with this key. Built-in classes keep theirs."""


class ScheduleOut(Schema):
    cron: str
    timezone: str
    enabled: bool
    next_run_at: datetime | None


class ScheduleChange(Schema):
    cron: str | None = Field(None, max_length=200)
    """Minute, hour, day, month and weekday."""
    timezone: str | None = Field(None, max_length=200)
    """A name such as `Europe/Berlin`."""
    enabled: bool | None = None


@route("POST", "/trainings", role="editor", status=202)
def start_training(body: NewTraining) -> TrainingOut:
    """Retrain the classes whose labels have changed, and promote those that pass the gate."""
    with store().transaction() as session:
        force = body.force or bool(body.encoder)
        queued = trainings.request_training(
            session, "manual", force=force, encoder_key=body.encoder
        )
        return TrainingOut.model_validate(trainings.get_training(session, queued.id))


@route("GET", "/trainings", role="viewer")
def list_trainings(query: PageQuery) -> Page[TrainingOut]:
    """List the trainings, newest first."""
    with store().snapshot() as session:
        rows = trainings.list_trainings(session, before=query.after(int), limit=query.limit + 1)
        rescored = rescoring_progress(session)
    return query.page(rows, lambda row: _show(row, rescored), lambda row: row.id)


@route("GET", "/trainings/<int:training_id>", role="viewer")
def get_training(training_id: int) -> TrainingOut:
    """Show how far a training has got, or how it ended."""
    with store().snapshot() as session:
        return _show(trainings.get_training(session, training_id), rescoring_progress(session))


@route("GET", "/schedule", role="viewer")
def get_schedule() -> ScheduleOut:
    """Show when retraining runs by itself."""
    with store().transaction() as session:
        return _show_schedule(schedule.locked_schedule(session))


@route("PUT", "/schedule", role="admin")
def change_schedule(body: ScheduleChange) -> ScheduleOut:
    """Change when retraining runs by itself. What is left out stays as it is."""
    with store().transaction() as session:
        return _show_schedule(schedule.change_schedule(session, **body.model_dump()))


def _show(training: Training, rescored: float) -> TrainingOut:
    shown = TrainingOut.model_validate(training)
    if training.state == "running" and training.model_id:
        shown.stage, shown.progress = "Rescoring", rescored
    return shown


def _show_schedule(row: Schedule) -> ScheduleOut:
    next_run_at = row.next_run_at if row.enabled else None
    return ScheduleOut(
        cron=row.cron, timezone=row.timezone, enabled=row.enabled, next_run_at=next_run_at
    )
