"""Sounds like this."""

from typing import Self

from pydantic import Field, model_validator
from sqlalchemy.orm import Session

from earmark.server.api import Id, route, store
from earmark.server.paging import Page, PageQuery
from earmark.server.receiving import FILE_TYPES, receive
from earmark.server.searching import Stretch, stretch_fields
from earmark.store.search.clips import submit_clip, wait_for_clip
from earmark.store.search.filters import Filters
from earmark.store.search.similar import Example, Likeness, example_at, find_similar

MAX_CLIP_BYTES = 1 << 30


class ClipQuery(PageQuery, Filters):
    per_recording: int | None = Field(None, ge=1, le=1000)
    """The most hits from one recording. It is 3, or more where few recordings are searched."""
    in_recording: Id | None = None
    """Search only this recording."""


class ExampleQuery(ClipQuery):
    recording_id: Id | None = None
    """The recording that holds the example."""
    start: float = Field(0, ge=0)
    end: float | None = None
    """Without it, the example is the segment at `start`."""
    example_id: Id | None = None
    """In place of `recording_id`: a clip that was sent in the last day."""
    elsewhere: bool = False
    """Leave out the example's own recording."""

    @model_validator(mode="after")
    def _has_one_example(self) -> Self:
        if (self.recording_id is None) == (self.example_id is None):
            raise ValueError("Give the example as recording_id and start, or else as example_id")
        if self.end is not None and self.end <= self.start:
            raise ValueError("end must be after start")
        return self


class LikenessOut(Stretch):
    score: float
    """The cosine between its features and the example's, from -1 to 1."""


class Likenesses(Page[LikenessOut]):
    example_id: int | None
    """For a clip: pass it to `GET /similar` for further pages."""


@route("GET", "/similar", role="viewer")
def find_like_example(query: ExampleQuery) -> Likenesses:
    """Find the segments that sound like a segment or a time range, nearest first."""
    if query.example_id:
        return _like_clip(query, query.example_id, None)
    with store().snapshot() as session:
        example = example_at(store(), session, query.recording_id or 0, query.start, query.end)
        return _answer(session, query, example, query.in_recording, elsewhere=query.elsewhere)


@route("POST", "/similar", role="viewer", accepts=FILE_TYPES)
def find_like_clip(query: ClipQuery) -> Likenesses:
    """Find the segments that sound like a clip, which is not added to the archive."""
    with receive(store().files, MAX_CLIP_BYTES) as received:
        clip_id = submit_clip(store(), received.draft)
    return _like_clip(query, clip_id, query.recording_id)


def _like_clip(query: ClipQuery, clip_id: int, recording_id: int | None) -> Likenesses:
    example = wait_for_clip(store(), clip_id)
    with store().snapshot() as session:
        answer = _answer(session, query, example, query.in_recording or recording_id)
    answer.example_id = clip_id
    return answer


def _answer(
    session: Session,
    query: ClipQuery,
    example: Example,
    within: int | None,
    elsewhere: bool = False,
) -> Likenesses:
    found = find_similar(
        store(),
        session,
        example,
        query.model_copy(update={"recording_id": within}),
        limit=query.limit + 1,
        after=query.after(tuple[float, int, int]),
        per_recording=query.per_recording,
        elsewhere=elsewhere,
    )
    return Likenesses(**dict(query.page(found, _show, lambda each: each.place)), example_id=None)


def _show(each: Likeness) -> LikenessOut:
    place = stretch_fields(each.source, each.start_s, each.end_s)
    return LikenessOut(**place, score=round(each.cosine, 4))
