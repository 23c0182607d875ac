"""What the routes that search share: their parameters, and how a place in a recording is shown."""

from datetime import datetime
from typing import Any

from pydantic import Field
from sqlalchemy.orm import Session

from earmark.ml.events import MAX_GAP_S, THRESHOLD
from earmark.server.api import Schema
from earmark.server.paging import PageQuery
from earmark.store.search.filters import Filters
from earmark.store.search.hits import Search
from earmark.store.search.language import parse_query
from earmark.store.search.sources import Source
from earmark.store.search.vocabulary import read_vocabulary


class SearchQuery(PageQuery, Filters):
    q: str
    """Such as `applause and not music`, `rain > 0.8`, `music for 2min` or
    `speech then applause within 10s`. Commas part several searches, and `*` is every class."""
    min_score: float = Field(THRESHOLD, ge=0, le=1)
    """What a segment must reach, for each class that has no threshold of its own in `q`."""
    max_gap: float = Field(MAX_GAP_S, ge=0)
    """Events join across gaps of up to so many seconds."""

    def search(self, session: Session, **options: Any) -> Search:
        terms = parse_query(self.q, read_vocabulary(session))
        return Search(terms, self, min_score=self.min_score, max_gap_s=self.max_gap, **options)


class InRecording(Schema):
    recording_id: int
    recording: str
    """Of the recordings with this content, the oldest that passes the filters."""
    collection: str


class Stretch(InRecording):
    start: float
    end: float
    recorded_at: datetime | None
    """When `start` was recorded, by the recorder's own clock."""


def recording_fields(source: Source) -> dict[str, Any]:
    return {"recording_id": source.id, "recording": source.name, "collection": source.collection}


def stretch_fields(source: Source, start_s: float, end_s: float) -> dict[str, Any]:
    times = {"start": start_s, "end": end_s, "recorded_at": source.moment(start_s)}
    return recording_fields(source) | times
