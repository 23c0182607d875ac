"""Reading recordings, their scores, and collections."""

from datetime import datetime

from pydantic import Field

from earmark.ml.segments import segment_bounds
from earmark.server.api import Schema, route, store
from earmark.server.paging import Page, PageQuery
from earmark.store import recordings
from earmark.store.classes import named_class
from earmark.store.scores import read_tracks
from earmark.store.search.filters import Filters
from earmark.store.tables.recordings import Recording


class RecordingOut(Schema):
    id: int
    name: str
    """Its path in the archive or folder that it came from."""
    collection: str
    duration: float
    size_bytes: int
    sha256: str
    codec: str
    sample_rate: int
    channels: int
    recorded_at: datetime | None
    """The recorder's own clock, without a zone, if the file or its name tells it."""
    utc_offset: int | None
    """That clock's offset in seconds, if the file states it."""
    created_at: datetime
    notes: list[str]
    """What was lost or mended in decoding."""


class Scores(Schema):
    starts: list[float]
    ends: list[float]
    scores: dict[str, list[float]]
    """For each class, the active model's score for each segment."""


class CollectionOut(Schema):
    id: int
    name: str
    recordings: int
    duration: float


class RecordingsQuery(PageQuery, Filters):
    order: recordings.Order = "oldest"


class ScoresQuery(Schema):
    classes: list[str] = Field(default=[], alias="class")
    """Only these classes. Repeat it for each."""


@route("GET", "/recordings", role="viewer")
def list_recordings(query: RecordingsQuery) -> Page[RecordingOut]:
    """List recordings."""
    with store().snapshot() as session:
        after = query.after(tuple[int, str] if query.order == "name" else tuple[int, float])
        rows = recordings.list_recordings(
            session, query.conditions(), query.order, after=after, limit=query.limit + 1
        )
        return query.page(rows, lambda row: show(row[0]), lambda row: (row[0].id, row[1]))


@route("GET", "/recordings/<int:recording_id>", role="viewer")
def get_recording(recording_id: int) -> RecordingOut:
    """Describe a recording."""
    with store().snapshot() as session:
        return show(recordings.get_recording(session, recording_id))


@route("GET", "/recordings/<int:recording_id>/scores", role="viewer")
def get_scores(recording_id: int, query: ScoresQuery) -> Scores:
    """Every segment of a recording, with each class's score."""
    with store().snapshot() as session:
        content = recordings.get_recording(session, recording_id).content
        tracks = read_tracks(session, content.id)
        wanted = [named_class(session, name).name for name in query.classes] or tracks
        starts, ends = segment_bounds(content.duration_s or 0)
    scores = {name: tracks[name].tolist() for name in wanted if name in tracks}
    return Scores.model_construct(starts=starts.tolist(), ends=ends.tolist(), scores=scores)


@route("GET", "/collections", role="viewer")
def list_collections(query: PageQuery) -> Page[CollectionOut]:
    """List collections, by name."""
    with store().snapshot() as session:
        after = query.after(str) or ""
        rows = recordings.list_collections(session, after=after, limit=query.limit + 1)
        return query.page(rows, CollectionOut.model_validate, lambda row: row.name)


def show(recording: Recording) -> RecordingOut:
    content = recording.content
    return RecordingOut.model_validate(
        {
            "id": recording.id,
            "name": recording.name,
            "collection": recording.collection.name,
            "duration": content.duration_s,
            "size_bytes": content.size_bytes,
            "sha256": content.sha256,
            "codec": content.codec,
            "sample_rate": content.sample_rate,
            "channels": content.channels,
            "recorded_at": recording.recorded_at,
            "utc_offset": content.utc_offset_s,
            "created_at": recording.created_at,
            "notes": content.notes,
        }
    )
