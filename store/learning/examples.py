"""The segments that labels speak of, with their features and their scores."""

import posixpath
from collections.abc import Callable, Collection

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from earmark.ml.learning.marks import UNDECIDED, teach
from earmark.ml.learning.places import Labelled, Places, join_places, place_of, split_places
from earmark.store.database import among
from earmark.store.labels.verdicts import read_marks
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.scores import SCALE, Track

Features = NDArray[np.float16]


def labelled_segments(session: Session, class_id: int) -> Labelled:
    marked = read_marks(session, class_id)
    takes = _takes(session, marked)
    places, present, groups = [], [np.empty(0, bool)], [np.empty(0, np.int64)]
    for content_id, each in marked.items():
        states = teach(each.marks, each.duration_s)
        segments = np.flatnonzero(states != UNDECIDED)
        places.append(place_of(content_id, segments))
        present.append(states[segments].astype(bool))
        groups.append(np.full(len(segments), takes.get(content_id, content_id)))
    return Labelled(join_places(places), np.concatenate(present), np.concatenate(groups))


def contents_at(session: Session, places: Places) -> dict[int, Content]:
    ids = [content_id for content_id, _, _ in split_places(places)]
    return {
        each.id: each for each in session.scalars(select(Content).where(among(Content.id, ids)))
    }


def gather_features(places: Places, size: int, read: Callable[[int], Features]) -> Features:
    """A row for each of the sorted places. `read` gives all a content's features, by its id."""
    rows = np.empty((len(places), size), np.float16)
    for content_id, span, segments in split_places(places):
        rows[span] = read(content_id)[segments]
    return rows


def stored_scores(session: Session, detector_id: int, places: Places) -> NDArray[np.float64]:
    """What a detector of the active model scored each of the sorted places."""
    spans = {content_id: (span, segments) for content_id, span, segments in split_places(places)}
    scores = np.zeros(len(places))
    tracks = select(Track.content_id, Track.scores).where(
        Track.detector_id == detector_id, among(Track.content_id, spans)
    )
    for content_id, packed in session.execute(tracks.execution_options(yield_per=1000)):
        span, segments = spans[content_id]
        scores[span] = packed[segments] / SCALE
    return scores


def _takes(session: Session, content_ids: Collection[int]) -> dict[int, int]:
    """A number for each content, which the files of one folder and day share: a recorder cuts
    one long take into such files, so they must not stand on both sides of a split."""
    recordings = select(
        Recording.content_id, Recording.collection_id, Recording.name, Recording.recorded_at
    ).where(among(Recording.content_id, content_ids), Recording.has_time_of_day)
    numbers: dict[tuple[object, ...], int] = {}
    takes: dict[int, int] = {}
    for content_id, collection_id, name, at in session.execute(recordings.order_by(Recording.id)):
        if at and content_id not in takes:
            take = collection_id, posixpath.dirname(name), at.date()
            takes[content_id] = numbers.setdefault(take, content_id)
    return takes
