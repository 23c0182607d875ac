"""Changing the active model: score what its detectors lack, then move one pointer.

Every indexed content has a track for each detector of the active model. Indexing keeps that true
by committing under the shared lock, and the pointer moves only under the exclusive one."""

from collections.abc import Sequence

from sqlalchemy import Select, delete, exists, func, insert, literal, select, true, update
from sqlalchemy.orm import Session

from earmark.store.database import Lock, lock
from earmark.store.jobs import NewJob, Priority, enqueue
from earmark.store.learning.trainings import conclude_promotion, start_next
from earmark.store.tables.jobs import Job
from earmark.store.tables.models import ActiveModel, Detector, Model, ModelClass, SoundClass
from earmark.store.tables.recordings import Content
from earmark.store.tables.scores import Event, Track

ACTIVATE, RESCORE, PRUNE = "activate", "rescore", "prune_scores"
# Beside the active model's, the scores of this many earlier ones stay, for an instant rollback.
KEPT_EARLIER = 2
BATCH_CONTENTS, BATCH_S = 500, 20 * 3600
PRUNE_CONTENTS = 2000


def locked_pointer(session: Session) -> ActiveModel:
    lock(session, Lock.ACTIVE_MODEL)
    return session.get_one(ActiveModel, True, populate_existing=True)


def request_activation(session: Session, model_id: int) -> bool:
    """Activate a model now if nothing needs scoring (True), or else have the workers do it."""
    pointer = locked_pointer(session)
    if pointer.wanted_id == model_id:
        return False
    if pointer.wanted_id:
        _drop_wanted(session, pointer, f"Model {model_id} was chosen instead.")
    model = session.get_one(Model, model_id)
    model.error = None
    if model.origin == "import" and not model.activated_at:
        inherit_classes(session, model_id, pointer.model_id)
    # A worker loads a model before its first activation, which shows that it runs.
    if model.activated_at and not session.scalar(select(unscored(model_id).exists())):
        switch(session, pointer, model_id)
        return True
    pointer.wanted_id, pointer.wanted_contents = model_id, 0
    check_activation(session, model_id)
    return False


def inherit_classes(session: Session, model_id: int, from_model_id: int) -> None:
    """Give a new model the other's detector and report for each class that it lacks."""
    own = select(ModelClass.class_id).filter_by(model_id=model_id)
    columns = [ModelClass.class_id, ModelClass.detector_id, ModelClass.quality, ModelClass.report]
    others = select(literal(model_id), *columns).where(
        ModelClass.model_id == from_model_id, ModelClass.class_id.not_in(own)
    )
    session.execute(insert(ModelClass).from_select([ModelClass.model_id, *columns], others))


def check_activation(session: Session, model_id: int) -> None:
    enqueue(session, NewJob(ACTIVATE, {"model_id": model_id}, Priority.QUICK))


def new_detectors(model_id: int) -> Select[int]:
    """Those of the model's detectors that the active model does not have."""
    active = select(ModelClass.detector_id).join(
        ActiveModel, ActiveModel.model_id == ModelClass.model_id
    )
    return select(ModelClass.detector_id).where(
        ModelClass.model_id == model_id, ModelClass.detector_id.not_in(active.correlate(None))
    )


def unscored(model_id: int) -> Select[int, float | None]:
    """The id and duration of each indexed content that lacks a track of this model."""
    new = new_detectors(model_id).subquery()
    scored = exists().where(Track.content_id == Content.id, Track.detector_id == new.c.detector_id)
    return (
        select(Content.id, Content.duration_s)
        .join(new, true())
        .where(Content.indexed_at.is_not(None), ~scored)
        .distinct()
        .order_by(Content.id)
    )


def is_rescoring(session: Session) -> bool:
    return bool(session.scalar(select(exists().where(Job.kind == RESCORE))))


def queue_rescoring(
    session: Session, pointer: ActiveModel, contents: Sequence[tuple[int, float | None]]
) -> None:
    """In batches, which the workers share and which take turns with uploads."""
    batches: list[list[int]] = [[]]
    seconds = 0.0
    for content_id, duration_s in contents:
        if len(batches[-1]) == BATCH_CONTENTS or seconds >= BATCH_S:
            batches.append([])
            seconds = 0
        batches[-1].append(content_id)
        seconds += duration_s or 0
    pointer.wanted_contents = max(pointer.wanted_contents, len(contents))
    jobs = (
        NewJob(RESCORE, {"model_id": pointer.wanted_id, "content_ids": batch}, turn=turn)
        for turn, batch in enumerate(batches)
    )
    enqueue(session, *jobs)


def rescoring_progress(session: Session) -> float:
    """The share of the wanted model's rescoring that is done."""
    sizes = func.jsonb_array_length(Job.payload["content_ids"])
    left = session.scalar(select(func.sum(sizes)).where(Job.kind == RESCORE)) or 0
    total = session.get_one(ActiveModel, True).wanted_contents
    return max(0.0, 1 - left / total) if total else 0.0


def switch(session: Session, pointer: ActiveModel, model_id: int) -> None:
    """Move the locked pointer to a model that has no `unscored` contents."""
    model = session.get_one(Model, model_id)
    if model.origin != "training" and not model.activated_at:
        _train_again(session, pointer.model_id, model_id)
    pointer.model_id, pointer.wanted_id = model_id, None
    model.activated_at = session.scalar(select(func.clock_timestamp()))
    conclude_promotion(session, model_id)
    start_next(session)
    prune_later(session)


def abandon_activation(session: Session, model_id: int, reason: str) -> None:
    pointer = locked_pointer(session)
    if pointer.wanted_id == model_id:
        session.get_one(Model, model_id).error = reason
        _drop_wanted(session, pointer, reason, failed=True)
        start_next(session)
        prune_later(session)
    elif pointer.wanted_id:
        check_activation(session, pointer.wanted_id)


def prune_later(session: Session, *, after_id: int = 0) -> None:
    enqueue(session, NewJob(PRUNE, {"after_id": after_id}, Priority.BULK))


def prune_scores(session: Session) -> bool:
    """Delete a batch of the scores that no model in recent use needs. False if there were none."""
    lock(session, Lock.ACTIVE_MODEL, mode="shared")
    pointer = session.get_one(ActiveModel, True)
    recent = select(Model.id).where(Model.activated_at.is_not(None))
    kept = session.scalars(recent.order_by(Model.activated_at.desc()).limit(1 + KEPT_EARLIER))
    needed = select(ModelClass.detector_id).where(
        ModelClass.model_id.in_([*kept, pointer.model_id, pointer.wanted_id or pointer.model_id])
    )
    for detector_id in session.scalars(select(Detector.id).where(Detector.id.not_in(needed))).all():
        tracked = select(Track.content_id).filter_by(detector_id=detector_id)
        if content_ids := session.scalars(tracked.limit(PRUNE_CONTENTS)).all():
            for table in (Event, Track):
                session.execute(
                    delete(table).where(
                        table.detector_id == detector_id, table.content_id.in_(content_ids)
                    )
                )
            return True
    return False


def _train_again(session: Session, old_id: int, new_id: int) -> None:
    """A model from elsewhere has not learned from the labels, although they are unchanged."""
    members = select(ModelClass.class_id, ModelClass.detector_id)
    same = members.filter_by(model_id=old_id).intersect(members.filter_by(model_id=new_id))
    replaced = SoundClass.id.not_in(select(same.subquery().c.class_id))
    session.execute(
        update(SoundClass).where(replaced, SoundClass.trained_on.is_not(None)).values(trained_on="")
    )


def _drop_wanted(
    session: Session, pointer: ActiveModel, reason: str, *, failed: bool = False
) -> None:
    # A job that is saving holds its row and may be waiting for our lock. It stops by itself.
    idle = select(Job.id).where(Job.kind == RESCORE).with_for_update(skip_locked=True)
    session.execute(delete(Job).where(Job.id.in_(idle)))
    conclude_promotion(session, pointer.wanted_id, instead=reason, failed=failed)
    pointer.wanted_id = None
