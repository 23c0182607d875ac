"""How much of a sound there is: in each recording, and in groups of recordings.

A content counts once in a group, however many names it has there."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from sqlalchemy import ColumnElement, Date, Text, cast, func, literal, select, text
from sqlalchemy.orm import Session

from earmark.store.database import Store
from earmark.store.search.catalogue import (
    SHARD_CONTENTS,
    TOTALS_KEY,
    Floats,
    Ints,
    Shard,
    open_catalogue,
)
from earmark.store.search.filters import Filters
from earmark.store.search.hits import Search
from earmark.store.search.matching import Matcher
from earmark.store.search.sources import Source, read_sources
from earmark.store.search.terms import Sound, Term
from earmark.store.search.tracks import Tracks
from earmark.store.tables.labels import Verdict
from earmark.store.tables.recordings import Collection, Content, Recording
from earmark.store.tables.scores import Event

Measure = Literal["seconds", "share", "events"]
Grouping = Literal["all", "collection", "folder", "day"]
Rank = tuple[float, int]  # minus the measure, and the content

GROUPS: dict[Grouping, ColumnElement[Any]] = {
    "all": literal(""),
    "collection": Collection.name.expression,
    "folder": func.left(Recording.name, -func.strpos(func.reverse("/" + Recording.name), "/")),
    "day": func.coalesce(cast(cast(Recording.recorded_at, Date), Text), ""),
}


@dataclass(frozen=True)
class Holding:
    source: Source
    seconds: float
    events: int
    rank: Rank


@dataclass(frozen=True)
class Total:
    """`classes` has the seconds, events and recordings of each class that is heard."""

    group: str
    recordings: int
    duration_s: float
    classes: dict[str, tuple[float, int, int]]


def rank_recordings(
    store: Store, session: Session, search: Search, by: Measure, *, limit: int, after: Rank | None
) -> list[Holding]:
    """The recordings that hold any of the search's events, most first."""
    catalogue = open_catalogue(store, session)
    selection = catalogue.select(session, search.filters)
    matcher = Matcher(Tracks(session, catalogue), search.min_score, search.max_gap_s)
    seconds, events = sum(_amounts(matcher, term, selection.rows) for term in search.terms).T  # type: ignore[union-attr]
    share = seconds / np.maximum(catalogue.durations_s[selection.rows], 1e-9)
    keys = -{"seconds": seconds, "share": share, "events": events}[by]
    ids = catalogue.content_ids[selection.rows]
    wanted = events > 0
    if after:
        wanted &= (keys > after[0]) | ((keys == after[0]) & (ids > after[1]))
    at = np.flatnonzero(wanted)
    at = at[np.argsort(keys[at], kind="stable")[:limit]]
    sources = read_sources(session, selection.recording_ids[at].tolist())
    columns = (
        column[at].tolist() for column in (selection.recording_ids, seconds, events, keys, ids)
    )
    return [
        Holding(sources[recording_id], heard_s, int(count), (key, content_id))
        for recording_id, heard_s, count, key, content_id in zip(*columns, strict=True)
    ]


def add_up(
    store: Store,
    session: Session,
    sounds: Sequence[Sound],
    filters: Filters,
    by: Grouping,
    *,
    limit: int,
    after: str | None,
) -> list[Total]:
    """Every class's events at the default threshold and gap, by group, in order of name."""
    catalogue = open_catalogue(store, session)
    members = (
        select(GROUPS[by].label("name"), Recording.content_id)
        .join_from(Recording, Content)
        .join_from(Recording, Collection)
        .where(*filters.conditions())
        .subquery()
    )
    query = select(members.c.name, func.array_agg(members.c.content_id)).group_by(members.c.name)
    if after is not None:
        query = query.where(members.c.name > after)
    groups = {
        name: np.searchsorted(catalogue.content_ids, np.unique(ids))
        for name, ids in session.execute(query.order_by(members.c.name).limit(limit))
    }
    if not groups:
        return []

    tracks, stamps = Tracks(session, catalogue), _verdict_stamps(session)
    amounts = np.empty((len(catalogue.counts), 2, len(sounds)))
    classes = hashlib.sha256(repr(sounds).encode()).hexdigest()[:16]
    for shard, _ in catalogue.by_shard(np.unique(np.concatenate(list(groups.values())))):
        stamp = stamps.get(int(catalogue.content_ids[shard.first]) // SHARD_CONTENTS, 0)
        build = partial(_shard_amounts, tracks, sounds, shard)
        copy = catalogue.mirror.read(shard.name, f"{TOTALS_KEY}.{classes}{stamp}", "<f8", build)
        amounts[shard.first : shard.stop] = copy.reshape(-1, 2, len(sounds))

    totals = []
    for name, rows in groups.items():
        own = amounts[rows]
        columns = *own.sum(axis=0).tolist(), np.count_nonzero(own[:, 1], axis=0).tolist()
        heard = sorted(zip(*columns, sounds, strict=True), key=lambda each: -each[0])
        found = {sound.name: (s, int(events), n) for s, events, n, sound in heard if events}
        totals.append(Total(name, len(rows), float(catalogue.durations_s[rows].sum()), found))
    return totals


def _amounts(matcher: Matcher, term: Term, rows: Ints) -> Floats:
    """Shape [rows, 2]: the seconds that the term's events last, and their number."""
    parts = [np.empty((0, 2))]
    for batch in matcher.tracks.batches(rows):
        events, size = matcher.events(term, batch), len(batch.rows)
        seconds = np.bincount(events.owners, events.ends_s - events.starts_s, size)
        parts.append(np.column_stack([seconds, np.bincount(events.owners, minlength=size)]))
    return np.concatenate(parts)


def _shard_amounts(tracks: Tracks, sounds: Sequence[Sound], shard: Shard) -> Floats:
    """Shape [contents, 2, sounds]: from the stored events, found anew where there are labels."""
    tracks.deadline.check()
    ids = tracks.catalogue.content_ids[shard.first : shard.stop]
    amounts = np.zeros((len(ids), 2, len(sounds)))
    places = {content_id: at for at, content_id in enumerate(ids.tolist())}
    stored = tracks.session.execute(
        select(
            Event.detector_id, Event.content_id, func.sum(Event.end_s - Event.start_s), func.count()
        )
        .where(Event.content_id.between(int(ids[0]), int(ids[-1])))
        .group_by(Event.content_id, Event.detector_id)
    )
    columns = {sound.detector_id: at for at, sound in enumerate(sounds)}
    for detector_id, content_id, seconds, count in stored:
        if detector_id in columns and content_id in places:
            amounts[places[content_id], :, columns[detector_id]] = seconds, count
    for column, sound in enumerate(sounds):
        rows = np.array(sorted(tracks.verdicts(sound).keys() & range(shard.first, shard.stop)))
        if rows.size:
            amounts[rows - shard.first, :, column] = _amounts(Matcher(tracks), sound, rows)
    return amounts


def _verdict_stamps(session: Session) -> dict[int, int]:
    """For each shard's number, a value that any change to its verdicts changes."""
    number = (Verdict.content_id // SHARD_CONTENTS).label("number")
    digest = func.sum(func.hash_record_extended(text(Verdict.__tablename__), 0))
    return {
        at: int(stamp) for at, stamp in session.execute(select(number, digest).group_by(number))
    }
