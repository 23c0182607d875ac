"""The queue of trainings: one runs at a time, and at most one more of each kind waits."""

from collections.abc import Sequence

from sqlalchemy import Text, cast, exists, func, select, update
from sqlalchemy.dialects.postgresql import aggregate_order_by
from sqlalchemy.orm import Session

from earmark.store.database import Lock, lock
from earmark.store.errors import NotFoundError
from earmark.store.jobs import NewJob, enqueue
from earmark.store.tables.jobs import Job
from earmark.store.tables.labels import Label
from earmark.store.tables.models import ActiveModel, Detector, ModelClass, Run, SoundClass
from earmark.store.tables.trainings import Training, Trigger

TRAIN = "train"


def request_training(
    session: Session, trigger: Trigger, *, force: bool = False, encoder_key: str | None = None
) -> Training:
    """Queue a training, or return the one that already waits to do the same."""
    lock(session, Lock.ACTIVE_MODEL)
    users = select(ModelClass).join(Detector).join(Run).filter_by(encoder_key=encoder_key)
    if encoder_key and not session.scalar(select(users.exists())):
        raise NotFoundError(f'No model has the encoder "{encoder_key}".')
    wish = {"state": "queued", "force": force, "encoder_key": encoder_key}
    training = session.scalars(select(Training).filter_by(**wish)).first()
    if not training:
        training = Training(trigger=trigger, **wish)
        session.add(training)
        session.flush()
    start_next(session)
    return training


def start_next(session: Session) -> None:
    """Give the oldest waiting training to the workers, unless the model is about to change.

    Whatever ends a training's job or an activation calls this, under the active model's lock."""
    is_busy = exists().where(Job.kind == TRAIN) | exists().where(ActiveModel.wanted_id.is_not(None))
    waiting = select(Training.id).filter_by(state="queued").order_by(Training.id)
    if training_id := session.scalars(waiting.where(~is_busy).limit(1)).first():
        enqueue(session, NewJob(TRAIN, {"training_id": training_id}))


def end_training(session: Session, training_id: int, reason: str, *, failed: bool = False) -> None:
    """End a training that changes no model."""
    lock(session, Lock.ACTIVE_MODEL)
    session.execute(
        update(Training).filter_by(id=training_id).values(reason=reason, **_ended(failed))
    )
    start_next(session)


def conclude_promotion(
    session: Session, model_id: int | None, *, instead: str | None = None, failed: bool = False
) -> None:
    """End the training whose model has become active, or `instead` says why it has not."""
    outcome = {"reason": f"It was not activated. {instead}"} if instead else {"promoted": True}
    training = session.scalar(
        update(Training)
        .filter_by(model_id=model_id, state="running")
        .values(**outcome, **_ended(failed))
        .returning(Training)
    )
    if training and failed:  # the next training tries these labels again
        class_ids = [outcome["class_id"] for outcome in training.classes]
        session.execute(
            update(SoundClass).where(SoundClass.id.in_(class_ids)).values(trained_on="")
        )


def get_training(session: Session, training_id: int) -> Training:
    if training := session.get(Training, training_id, populate_existing=True):
        return training
    raise NotFoundError(f"There is no training {training_id}.")


def list_trainings(session: Session, *, before: int | None, limit: int) -> Sequence[Training]:
    """Newest first."""
    query = select(Training) if before is None else select(Training).where(Training.id < before)
    return session.scalars(query.order_by(Training.id.desc()).limit(limit)).all()


def label_fingerprints(session: Session) -> dict[int, str]:
    """A digest of what each class's labels say, by class id. A class without labels has none."""
    said = cast(
        func.row(Label.content_id, Label.start_s, Label.end_s, Label.present, Label.rest), Text
    )
    in_order = aggregate_order_by(cast("", Text), Label.content_id, Label.change_id, Label.id)
    digest = func.sha256(func.convert_to(func.string_agg(said, in_order), "UTF8"))
    rows = session.execute(select(Label.class_id, digest).group_by(Label.class_id))
    return {class_id: digested.hex() for class_id, digested in rows}


def _ended(failed: bool) -> dict[str, object]:
    state = "failed" if failed else "done"
    return {"state": state, "stage": None, "progress": None, "finished_at": func.clock_timestamp()}
