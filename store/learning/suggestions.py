"""What to review next for a class. Nothing here changes a model."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from earmark.ml.events import THRESHOLD
from earmark.ml.learning.places import Labelled, Places, join_places, place_of
from earmark.ml.learning.ranking import MOST_ROWS, PRESUMED_ROWS, Ranker, evenly
from earmark.ml.learning.suggesting import Suggestion, choose
from earmark.ml.learning.whitening import Whitening
from earmark.store.classes import active_members
from earmark.store.database import Store
from earmark.store.errors import ConflictError
from earmark.store.learning.examples import contents_at, gather_features, labelled_segments
from earmark.store.learning.models import encoder_spec, read_rehearsal_of, teaching_encoder
from earmark.store.search.filters import Filters
from earmark.store.search.nearest import Scanner
from earmark.store.storage.features import read_features
from earmark.store.tables.labels import Verdict
from earmark.store.tables.models import Encoder, SoundClass
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.scores import SCALE, Track

CANDIDATES = 3000
MOST_EACH = 200  # candidates from one recording
TRACKS = 100

Candidates = tuple[Places, NDArray[np.floating]]


def suggest(
    store: Store, session: Session, sound_class: SoundClass, filters: Filters, count: int
) -> list[Suggestion]:
    """A taught class is ranked by its labels as they are now, and any other by its detector."""
    members = active_members(session)
    member = members.get(sound_class.id)
    labelled = labelled_segments(session, sound_class.id)
    decided = _decided(session, sound_class.id)
    if labelled.present.any() and (not member or member.detector.is_taught):
        encoder = member.detector.run.encoder if member else teaching_encoder(session, store.files)
        if all(each.detector.run.encoder is not encoder for each in members.values()):
            raise ConflictError(
                "The active model's encoders cannot learn, so there is nothing to rank by yet. "
                "Start a training: it extracts the features that suggestions need."
            )
        places, scores = _by_labels(store, session, labelled, encoder, filters, len(decided))
    elif member:
        places, scores = _by_detector(session, member.detector_id, sound_class.id, filters)
    else:
        raise ConflictError(f'Label a few places where "{sound_class.name}" is heard first.')
    return choose(places, scores, decided, count)


def oldest_recordings(
    session: Session, content_ids: Collection[int], filters: Filters
) -> dict[int, Recording]:
    """The recording that shows each content, by the content's id."""
    query = (
        select(Recording).join(Content).where(Content.id.in_(content_ids), *filters.conditions())
    )
    return {each.content_id: each for each in session.scalars(query.order_by(Recording.id.desc()))}


def _decided(session: Session, class_id: int) -> Places:
    verdicts = select(Verdict.content_id, Verdict.present + Verdict.absent)
    rows = session.execute(verdicts.where(Verdict.class_id == class_id))
    return join_places([place_of(content_id, segments) for content_id, segments in rows])


def _by_labels(
    store: Store,
    session: Session,
    labelled: Labelled,
    encoder: Encoder,
    filters: Filters,
    decided: int,
) -> Candidates:
    spec, some = encoder_spec(encoder), labelled.at_most(MOST_ROWS)
    contents = contents_at(session, some.places)
    features = gather_features(
        some.places, spec.size, lambda id_: read_features(store.files, spec, contents[id_].sha256)
    )
    whiten, presumed = _prepared(store, encoder.key)
    ranker = Ranker.fit(whiten(features), some.present, presumed)
    # Labelled segments are among the nearest, and must not crowd the others out.
    spare = min(decided, 3 * CANDIDATES)
    found = Scanner(store, session, encoder, filters).nearest(
        whiten.matrix @ ranker.direction, count=CANDIDATES + spare, most_each=MOST_EACH + spare
    )
    return place_of(found.content_ids, found.segments), ranker.score(whiten(found.features))


@lru_cache(maxsize=2)
def _prepared(store: Store, encoder_key: str) -> tuple[Whitening, NDArray[np.float16]]:
    """The whitening, and some whitened sounds of all kinds."""
    rehearsal = read_rehearsal_of(store.files, encoder_key)
    whiten = Whitening.fit(rehearsal)
    return whiten, whiten(evenly(rehearsal.examples.features, PRESUMED_ROWS))


def _by_detector(session: Session, detector_id: int, class_id: int, filters: Filters) -> Candidates:
    """From the tracks that peak highest or nearest the threshold, with and without labels."""
    within = select(Recording.content_id).join(Content).where(*filters.conditions())
    tracks = select(Track.content_id, Track.scores).where(
        Track.detector_id == detector_id, Track.content_id.in_(within)
    )
    reviewed = exists().where(Verdict.class_id == class_id, Verdict.content_id == Track.content_id)
    found = {
        content_id: packed
        for condition in (reviewed, ~reviewed)
        for order in (Track.peak.desc(), func.abs(Track.peak - THRESHOLD * SCALE))
        for content_id, packed in session.execute(
            tracks.where(condition).order_by(order, Track.content_id).limit(TRACKS)
        )
    }
    places = [place_of(content_id, np.arange(len(track))) for content_id, track in found.items()]
    return join_places(places), np.concatenate([np.empty(0), *found.values()]) / SCALE
