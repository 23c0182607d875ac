"""How much of each sound the recordings hold."""

from pydantic import Field

from earmark.server.api import Schema, route, store
from earmark.server.paging import Page, PageQuery
from earmark.server.searching import InRecording, SearchQuery, recording_fields
from earmark.store.classes import named_class
from earmark.store.search import totals
from earmark.store.search.filters import Filters
from earmark.store.search.vocabulary import read_vocabulary


class RankingsQuery(SearchQuery):
    sort: totals.Measure = "seconds"


class Ranking(InRecording):
    duration: float
    seconds: float
    """How long its events last in all."""
    share: float
    """Of its duration, from 0 to 1."""
    events: int


class TotalsQuery(PageQuery, Filters):
    by: totals.Grouping = "all"
    classes: list[str] = Field(default=[], alias="class")
    """Only these classes. Repeat it for each."""


class Amount(Schema):
    seconds: float
    events: int
    recordings: int


class Total(Schema):
    group: str
    """A collection, a folder or a day of recording. Empty for all, no folder or no date."""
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
        found = totals.rank_recordings(
            store(), session, query.search(session), query.sort, limit=query.limit + 1, after=after
        )
    return query.page(found, _ranking, lambda each: each.rank)


@route("GET", "/totals", role="viewer")
def add_up(query: TotalsQuery) -> Page[Total]:
    """Add up each class's events: over all recordings, or by collection, folder or day."""
    with store().snapshot() as session:
        wanted = {named_class(session, name).name for name in query.classes}
        sounds, after = read_vocabulary(session).sounds, query.after(str)
        found = totals.add_up(
            store(), session, sounds, query, query.by, limit=query.limit + 1, after=after
        )
    return query.page(found, lambda total: _total(total, wanted), lambda total: total.group)


def _ranking(holding: totals.Holding) -> Ranking:
    return Ranking(
        **recording_fields(holding.source),
        duration=holding.source.duration_s,
        seconds=holding.seconds,
        share=holding.seconds / holding.source.duration_s,
        events=holding.events,
    )


def _total(total: totals.Total, wanted: set[str]) -> Total:
    classes = {
        name: Amount(seconds=seconds, events=events, recordings=recordings)
        for name, (seconds, events, recordings) in total.classes.items()
        if name in wanted or not wanted
    }
    return Total(
        group=total.group, recordings=total.recordings, duration=total.duration_s, classes=classes
    )
