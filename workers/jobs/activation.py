"""Activating a model: rescore the archive from its features, move the pointer, prune old scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from earmark.store.contents import lock_contents
from earmark.store.database import among
from earmark.store.jobs import Claim
from earmark.store.learning import activation
from earmark.store.learning.models import (
    describe,
    erase_unneeded_features,
    erase_unneeded_runs,
    pin_active_model,
)
from earmark.store.scores import write_tracks
from earmark.store.tables.models import ActiveModel, ModelClass
from earmark.store.tables.recordings import Content
from earmark.store.tables.scores import Track
from earmark.workers.jobs.upkeep import erasing
from earmark.workers.registry import job
from earmark.workers.scoring import open_model, score_contents
from earmark.workers.work import Work

# What was indexed during the rescoring is scored while indexing waits, if it is no more than this.
# Otherwise steady uploads could put the switch off for ever.
LAST_STEP_S = 3600

Scored = dict[Content, dict[int, NDArray[np.float32]]]  # tracks by detector id


def give_up(session: Session, claim: Claim, reason: str) -> None:
    activation.abandon_activation(session, claim.payload["model_id"], reason)


@job(activation.ACTIVATE, give_up=give_up)
def activate(work: Work) -> None:
    """Runs when a model is first wanted, and again after each batch of its rescoring."""
    model_id = work.payload["model_id"]
    with work.store.snapshot() as session:
        pointer = session.get_one(ActiveModel, True)
        members = _new_members(session, model_id)
    if pointer.wanted_id == model_id and not pointer.wanted_contents:
        with open_model(work, describe(members)) as model:
            model.warm()
    with work.finish() as session:
        pointer = activation.locked_pointer(session)
        if pointer.wanted_id != model_id or activation.is_rescoring(session):
            return
        left = session.execute(activation.unscored(model_id)).all()
        if left and (not pointer.wanted_contents or sum(s or 0 for _, s in left) > LAST_STEP_S):
            activation.queue_rescoring(session, pointer, left)
            return
        _save(session, _score(work, model_id, [content_id for content_id, _ in left]))
        activation.switch(session, pointer, model_id)


@job(activation.RESCORE, give_up=give_up)
def rescore(work: Work) -> None:
    model_id = work.payload["model_id"]
    scored = _score(work, model_id, work.payload["content_ids"])
    with work.finish() as session:
        pin_active_model(session)
        wanted_id = session.get_one(ActiveModel, True).wanted_id
        if wanted_id == model_id:
            _save(session, scored)
        if wanted_id:
            activation.check_activation(session, wanted_id)


@job(activation.PRUNE)
def prune(work: Work) -> None:
    while True:
        work.checkpoint()
        with work.save() as session:
            if not activation.prune_scores(session):
                break
    with erasing(work) as session:
        erase_unneeded_runs(session, work.store.files)
        if last_id := erase_unneeded_features(session, work.store.files, work.payload["after_id"]):
            activation.prune_later(session, after_id=last_id)


def _new_members(session: Session, model_id: int) -> Sequence[ModelClass]:
    is_new = ModelClass.detector_id.in_(activation.new_detectors(model_id).correlate(None))
    return session.scalars(select(ModelClass).filter_by(model_id=model_id).where(is_new)).all()


def _score(work: Work, model_id: int, content_ids: Sequence[int]) -> Scored:
    with work.store.snapshot() as session:
        members = _new_members(session, model_id)
        contents = session.scalars(select(Content).where(among(Content.id, content_ids))).all()
    with open_model(work, describe(members)) as model:
        tracks = score_contents(work, model, contents)
    return {
        content: {m.detector_id: tracks[content.id][m.sound_class.name] for m in members}
        for content in contents
        if content.id in tracks
    }


def _save(session: Session, scored: Scored) -> None:
    """Add the tracks that are not there yet, to the contents that are still there."""
    lock_contents(session, [content.sha256 for content in scored])
    ids = [content.id for content in scored]
    still_there = set(session.scalars(select(Content.id).where(among(Content.id, ids))))
    detector_ids = {detector_id for tracks in scored.values() for detector_id in tracks}
    known = select(Track.content_id, Track.detector_id).where(
        among(Track.content_id, ids), Track.detector_id.in_(detector_ids)
    )
    there = set(session.execute(known))
    for content, tracks in scored.items():
        new = {id_: track for id_, track in tracks.items() if (content.id, id_) not in there}
        if new and content.id in still_there:
            write_tracks(session, content.id, content.duration_s or 0, new)
