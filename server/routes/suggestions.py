"""What to review next, to teach a class or to correct one."""

from pydantic import Field

from earmark.ml.learning.places import SEGMENT_BITS
from earmark.ml.learning.suggesting import Reason
from earmark.ml.segments import HOP_S, WINDOW_S
from earmark.server.api import Id, Name, Schema, route, store
from earmark.server.paging import Page
from earmark.store.classes import named_class
from earmark.store.learning.suggestions import oldest_recordings, suggest
from earmark.store.recordings import get_recording
from earmark.store.search.filters import Filters


class SuggestionQuery(Schema):
    class_name: Name = Field(alias="class")
    limit: int = Field(20, ge=1, le=200)
    collection: str | None = Field(None, max_length=1000)
    recording_id: Id | None = None


class SuggestionOut(Schema):
    recording_id: int
    recording: str
    collection: str
    start: float
    end: float
    class_name: str = Field(serialization_alias="class")
    score: float
    """For a taught class this only ranks the suggestions, and is no probability."""
    reason: Reason


@route("GET", "/suggestions", role="viewer")
def list_suggestions(query: SuggestionQuery) -> Page[SuggestionOut]:
    """Propose unlabelled segments to review. Answer them with labels, then ask again."""
    filters = Filters(collection=query.collection, recording_id=query.recording_id)
    with store().snapshot() as session:
        if query.recording_id:
            get_recording(session, query.recording_id)
        sound_class = named_class(session, query.class_name)
        chosen = suggest(store(), session, sound_class, filters, query.limit)
        places = [divmod(each.place, 1 << SEGMENT_BITS) for each in chosen]
        recordings = oldest_recordings(session, {content_id for content_id, _ in places}, filters)
        items = [
            SuggestionOut(
                recording_id=(recording := recordings[content_id]).id,
                recording=recording.name,
                collection=recording.collection.name,
                start=segment * HOP_S,
                end=min(segment * HOP_S + WINDOW_S, recording.content.duration_s or 0),
                class_name=sound_class.name,
                score=each.score,
                reason=each.reason,
            )
            for each, (content_id, segment) in zip(chosen, places, strict=True)
        ]
    return Page(items=items, next=None)
