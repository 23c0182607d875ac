"""Writing and reading a content's score tracks."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from earmark.ml.events import THRESHOLD, find_events
from earmark.store.database import copy_rows
from earmark.store.tables.models import ActiveModel, ModelClass, SoundClass
from earmark.store.tables.scores import SCALE, Packed, Track

KEY_TYPES = {"content_id": "int8", "detector_id": "int8"}
TRACK_TYPES = KEY_TYPES | {"peak": "int2", "scores": "int2[]"}
EVENT_TYPES = KEY_TYPES | {"start_s": "float8", "end_s": "float8", "score": "int2"}


def pack(scores: NDArray[np.floating]) -> Packed:
    return np.rint(scores * SCALE).astype(np.int16)


def unpack(packed: Packed) -> NDArray[np.float64]:
    return packed / SCALE


def write_tracks(
    session: Session, content_id: int, duration_s: float, scores: Mapping[int, NDArray[np.floating]]
) -> None:
    """Add each detector's track, by the detector's id, with its events."""
    tracks, events = [], []
    for detector_id, track in scores.items():
        packed = pack(track)
        peak = int(packed.max())
        tracks.append((content_id, detector_id, peak, packed))
        if peak / SCALE >= THRESHOLD:
            # From the rounded scores, so that stored events equal those found at query time.
            found = find_events(unpack(packed), duration_s)
            columns = found.starts_s.tolist(), found.ends_s.tolist(), pack(found.scores).tolist()
            events += [(content_id, detector_id, *event) for event in zip(*columns, strict=True)]
    copy_rows(session, "tracks", TRACK_TYPES, ((*row, packed.tolist()) for *row, packed in tracks))
    if events:
        copy_rows(session, "events", EVENT_TYPES, events)


def read_tracks(session: Session, content_id: int) -> dict[str, NDArray[np.float64]]:
    """The active model's scores for each segment, by class name."""
    rows = session.execute(
        select(SoundClass.name, Track.scores)
        .join(ModelClass, ModelClass.class_id == SoundClass.id)
        .join(ActiveModel, ActiveModel.model_id == ModelClass.model_id)
        .join(Track, Track.detector_id == ModelClass.detector_id)
        .where(Track.content_id == content_id)
        .order_by(SoundClass.key)
    )
    return {name: unpack(packed) for name, packed in rows}
