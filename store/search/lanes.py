"""One recording's scores as search sees them, reduced to as many bins as a picture has."""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from earmark.ml.segments import HOP_S, segment_count
from earmark.store.scores import read_tracks
from earmark.store.search.filters import Floats
from earmark.store.tables.labels import Verdict
from earmark.store.tables.models import SoundClass
from earmark.store.tables.recordings import Content


def read_lanes(
    session: Session, content: Content, edges_s: Floats, min_score: float
) -> dict[str, Floats]:
    """Each bin's best score, for the classes that reach `min_score` anywhere; most heard first.

    Bins past the recording's end are 0."""
    count = segment_count(content.duration_s or 0)
    tracks = read_tracks(session, content.id)
    for name, present, absent in session.execute(
        select(SoundClass.name, Verdict.present, Verdict.absent)
        .join_from(Verdict, SoundClass)
        .where(Verdict.content_id == content.id)
    ):
        track = tracks.setdefault(name, np.zeros(count))
        track[present], track[absent] = 1, 0

    # A moment shows the segment whose middle is nearest.
    firsts = np.clip(np.floor(edges_s / HOP_S - 0.5), 0, count - 1).astype(np.int64)
    lasts = np.clip(np.ceil(edges_s[1:] / HOP_S - 1.5), 0, count - 1).astype(np.int64)
    heard = {name: np.count_nonzero(track >= min_score) for name, track in tracks.items()}
    return {
        name: np.maximum(np.maximum.reduceat(tracks[name], firsts)[:-1], tracks[name][lasts])
        * (edges_s[:-1] < (content.duration_s or 0))
        for name in sorted(filter(heard.get, heard), key=lambda name: -heard[name])
    }
