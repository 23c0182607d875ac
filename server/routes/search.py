"""Searching for segments and events, as pages or as an export."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from flask import Response
from pydantic import Field

from earmark.formats.exports.export import BY_RECORDING, MEDIA_TYPES, Format
from earmark.server.api import route, store
from earmark.server.exporting import stream_export
from earmark.server.paging import Page
from earmark.server.searching import SearchQuery, Stretch, stretch_fields
from earmark.store.search.hits import Finder, Hit, Order
from earmark.store.search.language import class_names


class SegmentsQuery(SearchQuery):
    sort: Order | None = None
    """`score`, best first, unless `between` is set. `time` goes by time of recording, with
    undated recordings last, and then by start."""
    format: Format | None = None
    """Download every hit, or the first `limit` if that is given."""
    fps: float = Field(25, ge=1, le=99)
    """Frames a second for `edl`, such as 24 or 29.97."""
    pad: float = Field(0, ge=0, le=600)
    """Seconds to add before and after each of the `clips`."""


class EventsQuery(SegmentsQuery):
    min_duration: float = Field(0, ge=0)
    """The shortest hit, in seconds."""
    between: bool = False
    """Give the stretches before, between and after the events."""


class HitOut(Stretch):
    name: str = Field(alias="class")
    """What is heard: a class, or the combination that was asked for."""
    score: float
    """From 0 to 1. Labels go before the model."""
    model_score: float | None
    """The model's score alone. Null if a class has no detector yet."""
    confirmed: bool
    """Labels alone make it a hit."""


class Hits(Page[HitOut]):
    query: str
    """The query as it was understood."""
    classes: list[str]
    """The classes that it names."""


@route("GET", "/segments", role="viewer", produces=MEDIA_TYPES)
def search_segments(query: SegmentsQuery) -> Hits | Response:
    """Find the 5 s segments that match a query."""
    return _answer(query, unit="segments", order=query.sort or "score")


@route("GET", "/events", role="viewer", produces=MEDIA_TYPES)
def search_events(query: EventsQuery) -> Hits | Response:
    """Find the stretches that match a query."""
    unit, order = ("between", "time") if query.between else ("events", "score")
    return _answer(query, unit=unit, order=query.sort or order, min_duration_s=query.min_duration)


def _answer(query: SegmentsQuery, **options: Any) -> Hits | Response:
    after = query.after(tuple[int, int, float, int])
    with ExitStack() as held:
        session = held.enter_context(store().snapshot())
        search = query.search(session, **options)
        understood = "*" if query.q.strip() == "*" else ", ".join(map(str, search.terms))
        if query.format is None:
            found = Finder(store(), session, search).page(query.limit + 1, after)
            page = query.page(found, _show, lambda hit: hit.place)
            return Hits(**dict(page), query=understood, classes=class_names(search.terms))

        hits: Iterable[Hit]
        # An edit list plays in order of time, unless another order is asked for.
        in_time = query.format in BY_RECORDING or (query.format == "edl" and not query.sort)
        if "limit" in query.model_fields_set or after:
            hits = Finder(store(), session, search).page(query.limit, after)
            if in_time:
                hits.sort(key=lambda hit: (hit.source.id, hit.start_s))
        else:
            search = replace(search, order="time") if in_time else search
            hits = Finder(store(), session, search).stream()
        return stream_export(
            held,
            session,
            search,
            hits,
            query.format,
            title=f"between {understood}" if search.unit == "between" else understood,
            fps=query.fps,
            pad_s=query.pad,
        )


def _show(hit: Hit) -> HitOut:
    scores = {"score": hit.score, "model_score": hit.model_score, "confirmed": hit.confirmed}
    place = stretch_fields(hit.source, hit.start_s, hit.end_s)
    return HitOut.model_validate(place | scores | {"class": hit.name})
