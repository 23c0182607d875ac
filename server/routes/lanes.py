"""A recording's scores, reduced for drawing."""

import numpy as np
from pydantic import Field

from earmark.ml.errors import EarmarkError
from earmark.ml.events import THRESHOLD
from earmark.server.api import Schema, route, store
from earmark.server.routes.media import Strip
from earmark.store.recordings import get_recording
from earmark.store.search.lanes import read_lanes


class LanesQuery(Strip):
    min_score: float = Field(THRESHOLD, ge=0, le=1)
    """Only the classes that reach this somewhere in the recording."""
    top: int | None = Field(None, ge=1)
    """Only so many classes."""


class Lanes(Schema):
    start: float
    end: float
    lanes: dict[str, list[float]]
    """Each column's best score, with labels applied. The class that is heard most comes first."""


@route("GET", "/recordings/<int:recording_id>/lanes", role="viewer")
def get_lanes(recording_id: int, query: LanesQuery) -> Lanes:
    """Where each class is heard in any stretch of a recording."""
    with store().snapshot() as session:
        content = get_recording(session, recording_id).content
        end_s = query.end or content.duration_s or 0
        if end_s <= query.start:
            raise EarmarkError("start must be before end, and before the recording's end.")
        edges_s = np.linspace(query.start, end_s, query.width + 1)
        found = read_lanes(session, content, edges_s, query.min_score)
    lanes = {name: scores.tolist() for name, scores in list(found.items())[: query.top]}
    return Lanes(start=query.start, end=end_s, lanes=lanes)
