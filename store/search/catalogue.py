"""Every indexed content as arrays, which a process keeps until a recording comes or goes."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Double, func, select
from sqlalchemy.orm import Session

from earmark.ml.segments import segment_count
from earmark.store.database import Store
from earmark.store.search.filters import RECORDED_S, Filters, Floats
from earmark.store.search.mirror import Mirror
from earmark.store.tables.recordings import Content, Recording

SHARD_CONTENTS = 256

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Shard:
    """The contents in rows `first` up to `stop`, whose ids are neighbours."""

    name: str
    first: int
    stop: int


@dataclass(frozen=True)
class Selection:
    """The rows that pass some filters, rising, each shown as the oldest recording that does."""

    rows: Ints
    recording_ids: Ints


class Catalogue:
    """A content's row is its place here, in order of id."""

    def __init__(self, session: Session, mirror: Mirror) -> None:
        self.mirror = mirror
        columns = (
            Recording.id,
            Content.id,
            Content.duration_s,
            func.date_part("epoch", Content.indexed_at, type_=Double),
        )
        query = select(*map(func.array_agg, columns)).join_from(Recording, Content)
        lists = [values or [] for values in session.execute(query).one()]
        by_age = np.argsort(lists[0])
        self.recording_ids, content_ids = (np.array(ids, np.int64)[by_age] for ids in lists[:2])
        self.content_ids, oldest, self.recording_rows = np.unique(
            content_ids, return_index=True, return_inverse=True
        )
        self.durations_s, indexed_s = (
            np.array(values, np.float64)[by_age][oldest] for values in lists[2:]
        )
        self.counts = np.array([segment_count(d) for d in self.durations_s.tolist()], np.int64)
        self.offsets = np.r_[0, np.cumsum(self.counts)]
        self.everything = Selection(np.arange(len(oldest)), self.recording_ids[oldest])

        _, firsts, self.shard_of = np.unique(
            self.content_ids // SHARD_CONTENTS, return_index=True, return_inverse=True
        )
        identity = np.column_stack([self.content_ids, self.durations_s, indexed_s])
        bounds = [*firsts.tolist(), len(oldest)]
        self.shards = [
            Shard(hashlib.sha256(identity[first:stop].tobytes()).hexdigest()[:32], first, stop)
            for first, stop in pairwise(bounds)
        ]

    def select(self, session: Session, filters: Filters) -> Selection:
        if not (conditions := filters.conditions()):
            return self.everything
        ids = select(func.array_agg(Recording.id)).join_from(Recording, Content).where(*conditions)
        chosen = np.flatnonzero(np.isin(self.recording_ids, session.scalar(ids) or []))
        rows, oldest = np.unique(self.recording_rows[chosen], return_index=True)
        return Selection(rows, self.recording_ids[chosen[oldest]])

    def recorded_s(
        self, session: Session, recording_ids: Ints, *, to_the_hour: bool = False
    ) -> Floats:
        """When each was made, in seconds from 1970; NaN if it does not say."""
        is_dated = Recording.has_time_of_day if to_the_hour else Recording.recorded_at.is_not(None)
        dated = select(func.array_agg(Recording.id), func.array_agg(RECORDED_S)).where(is_dated)
        ids, times_s = session.execute(dated).one()
        found = np.full(len(self.recording_ids), np.nan)
        found[np.searchsorted(self.recording_ids, ids or [])] = times_s or []
        return found[np.searchsorted(self.recording_ids, recording_ids)]

    def by_shard(self, rows: Ints) -> Iterator[tuple[Shard, Ints]]:
        """Rising rows, split by the shard that they lie in."""
        for part in np.split(rows, np.flatnonzero(np.diff(self.shard_of[rows])) + 1):
            if part.size:
                yield self.shards[self.shard_of[part[0]]], part


_latest: WeakKeyDictionary[Store, tuple[Any, Catalogue]] = WeakKeyDictionary()


def open_catalogue(store: Store, session: Session) -> Catalogue:
    """The catalogue as this snapshot sees it."""
    stamp = session.execute(
        select(
            func.count(),
            func.sum(Recording.id),
            func.sum(Recording.content_id),
            func.max(Recording.created_at),
        )
    ).one()
    known = _latest.get(store)
    if known and known[0] == stamp:
        return known[1]
    catalogue = Catalogue(session, Mirror(store.settings.data))
    _latest[store] = stamp, catalogue
    return catalogue


def ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Many ranges, end to end: which one each number is of, and the numbers."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(lengths))[owners]
