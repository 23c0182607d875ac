"""How much of each sound the recordings hold."""

from collections.abc import Iterable, Iterator
from typing import Literal

from flask import Response
from pydantic import Field

from earmark.formats.exports.export import Export, encode
from earmark.formats.exports.tables import csv_lines
from earmark.server.api import Schema, route, store
from earmark.server.exporting import download
from earmark.server.paging import Page, PageQuery
from earmark.server.searching import InRecording, SearchQuery, recording_fields
from earmark.store.classes import named_class
from earmark.store.search import rankings, totals
from earmark.store.search.filters import Filters
from earmark.store.search.groups import Grouping

COLUMNS = ("group", "class", "seconds", "share", "events", "recordings", "duration")


class RankingsQuery(SearchQuery):
    sort: rankings.Measure = "seconds"


class Ranking(InRecording):
    duration: float
    seconds: float
    """How long its events last in all."""
    share: float
    """Of its duration, or of the part that the filters' times take in; from 0 to 1."""
    events: int


class TotalsQuery(PageQuery, Filters):
    by: Grouping = "all"
    classes: list[str] = Field(default=[], alias="class")
    """Only these classes. Repeat it for each."""
    format: Literal["csv"] | None = None
    """Download every group, with a row for each class that is heard in it or asked for."""


class Amount(Schema):
    seconds: float
    events: int
    recordings: int


class Total(Schema):
    group: str
    """A collection, a folder, COLLECTION/NAME, or the day or hour of recording. Empty for all,
    for no folder and for no date."""
    recordings: int
    """Those with the same content count once."""
    duration: float
    classes: dict[str, Amount]
    """Those that are heard, longest first."""


@route("GET", "/rankings", role="viewer")
def rank_recordings(query: RankingsQuery) -> Page[Ranking]:
    """List recordings by how much they hold of what a query finds."""
    after = query.after(tuple[float, int])
    with store().snapshot() as session:
        found = rankings.rank_recordings(
            store(), session, query.search(session), query.sort, limit=query.limit + 1, after=after
        )
    return query.page(found, _ranking, lambda each: each.rank)


@route("GET", "/totals", role="viewer", produces=["text/csv"])
def add_up(query: TotalsQuery) -> Page[Total] | Response:
    """Add up each class's events: over all recordings, or by their names or their times."""
    limit, after = (None, None) if query.format else (query.limit + 1, query.after(str))
    with store().snapshot() as session:
        wanted = list(dict.fromkeys(named_class(session, name).name for name in query.classes))
        found = totals.add_up(
            store(), session, query, query.by, only=wanted, limit=limit, after=after
        )
    if query.format:
        lines = csv_lines(COLUMNS, _rows(found, wanted))
        return download(Export(f"totals by {query.by}.csv", "text/csv", encode(lines)))
    return query.page(list(found), _total, lambda total: total.group)


def _rows(found: Iterable[totals.Total], wanted: list[str]) -> Iterator[tuple[object, ...]]:
    for total in found:
        for name in wanted or total.classes:
            seconds, *counts = total.classes.get(name, (0, 0, 0))
            amount = round(seconds, 3), round(seconds / total.duration_s, 4), *counts
            yield total.group, name, *amount, round(total.duration_s, 3)


def _ranking(holding: rankings.Holding) -> Ranking:
    return Ranking(
        **recording_fields(holding.source),
        duration=holding.source.duration_s,
        seconds=holding.seconds,
        share=holding.share,
        events=holding.events,
    )


def _total(total: totals.Total) -> Total:
    classes = {
        name: Amount(seconds=seconds, events=events, recordings=recordings)
        for name, (seconds, events, recordings) in total.classes.items()
    }
    return Total(
        group=total.group, recordings=total.recordings, duration=total.duration_s, classes=classes
    )
