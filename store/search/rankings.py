"""Recordings, by how much they hold of what a search finds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from earmark.store.database import Store
from earmark.store.search.catalogue import open_catalogue
from earmark.store.search.hits import Search
from earmark.store.search.matching import Matcher
from earmark.store.search.sources import Source, read_sources
from earmark.store.search.tracks import Tracks

Measure = Literal["seconds", "share", "events"]
Rank = tuple[float, int]  # minus the measure, and the content


@dataclass(frozen=True)
class Holding:
    """Within the times that the filters ask for."""

    source: Source
    seconds: float
    share: float
    events: int
    rank: Rank


def rank_recordings(
    store: Store, session: Session, search: Search, by: Measure, *, limit: int, after: Rank | None
) -> list[Holding]:
    """The recordings that hold any of the search's events, most first."""
    catalogue, filters = open_catalogue(store, session), search.filters
    selection = catalogue.select(session, filters)
    rows, matcher = (
        selection.rows,
        Matcher(Tracks(session, catalogue), search.min_score, search.max_gap_s),
    )
    began_s = np.zeros(len(rows))
    if filters.is_timed:
        began_s = catalogue.recorded_s(session, selection.recording_ids)
    seconds, events = np.zeros(len(rows)), np.zeros(len(rows), np.int64)
    for term in search.terms:
        for owners, starts_s, ends_s in matcher.stretches(term, rows):
            lengths_s = filters.seconds_within(began_s[owners], starts_s, ends_s)
            np.add.at(seconds, owners, lengths_s)
            np.add.at(events, owners, (lengths_s > 0).astype(np.int64))
    share = seconds / filters.seconds_within(began_s, 0, catalogue.durations_s[rows]).clip(1e-9)

    keys = -{"seconds": seconds, "share": share, "events": events}[by]
    ids, wanted = catalogue.content_ids[rows], events > 0
    if after:
        wanted &= (keys > after[0]) | ((keys == after[0]) & (ids > after[1]))
    at = np.flatnonzero(wanted)
    at = at[np.argsort(keys[at], kind="stable")[:limit]]
    sources = read_sources(session, selection.recording_ids[at].tolist())
    columns = (each[at].tolist() for each in (selection.recording_ids, seconds, share, events))
    ranks = zip(keys[at].tolist(), ids[at].tolist(), strict=True)
    return [
        Holding(sources[recording_id], heard_s, part, count, rank)
        for recording_id, heard_s, part, count, rank in zip(*columns, ranks, strict=True)
    ]
