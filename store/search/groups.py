"""The groups that totals are given for: by name, or by time of recording."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sqlalchemy import ColumnElement, func, literal, select
from sqlalchemy.orm import Session

from earmark.store.search.catalogue import Catalogue, Ints, ranges
from earmark.store.search.filters import DAY_S, Filters, Floats
from earmark.store.tables.recordings import Collection, Content, Recording

Grouping = Literal["all", "collection", "folder", "recording", "day", "hour"]

NAMES: dict[Grouping, ColumnElement[Any]] = {
    "all": literal(""),
    "collection": Collection.name.expression,
    "folder": func.left(Recording.name, -func.strpos(func.reverse("/" + Recording.name), "/")),
    "recording": Collection.name + "/" + Recording.name,
}
PERIODS_S = {"day": DAY_S, "hour": 3600}
TAIL_S = 1  # a logger's file of an hour runs a little over, which makes no part of the next
UNDATED = -(2**40)  # a period before any time of recording


@dataclass(frozen=True)
class Pieces:
    """Parts of stretches, each of one member and in one group."""

    members: Ints
    groups: Ints
    seconds: Floats


@dataclass(frozen=True)
class Members:
    """Recordings, by rising row. A content is in a named group once, however many names it has
    there, and in the periods once for each time at which it was recorded."""

    rows: Ints
    durations_s: Floats
    began_s: Floats
    groups: Ints  # of those that are not split into periods
    filters: Filters
    period_s: int | None = None

    def __getitem__(self, which: Ints) -> "Members":
        arrays = self.rows[which], self.durations_s[which], self.began_s[which], self.groups[which]
        return Members(*arrays, self.filters, self.period_s)

    def cut(self, members: Ints, starts_s: Floats, ends_s: Floats) -> Pieces:
        """Split stretches where a period ends, and keep what the filters' times take in."""
        began_s, groups = self.began_s[members], self.groups[members]
        if self.period_s:
            last_s = ends_s - TAIL_S * (ends_s == self.durations_s[members])
            firsts = (began_s + starts_s) // self.period_s
            lasts = np.maximum(firsts, np.ceil((began_s + last_s) / self.period_s) - 1)
            firsts, lasts = np.nan_to_num([firsts, lasts], nan=UNDATED).astype(np.int64)
            at, groups = ranges(firsts, lasts + 1)
            members, began_s = members[at], began_s[at]
            opens_s = groups * self.period_s - began_s
            starts_s = np.where(groups == firsts[at], starts_s[at], opens_s)
            ends_s = np.where(groups == lasts[at], ends_s[at], opens_s + self.period_s)
        seconds = self.filters.seconds_within(began_s, starts_s, ends_s)
        return Pieces(members[seconds > 0], groups[seconds > 0], seconds[seconds > 0])

    def whole(self) -> Pieces:
        count = len(self.rows)
        return self.cut(np.arange(count), np.zeros(count), self.durations_s)


def find_groups(
    session: Session,
    catalogue: Catalogue,
    filters: Filters,
    by: Grouping,
    limit: int | None,
    after: str | None,
) -> tuple[dict[int, str], Members]:
    """The first groups whose names follow `after`, by rising number, and who is in them."""
    named = (
        select(NAMES.get(by, NAMES["all"]).label("name"), Recording.id)
        .join_from(Recording, Content)
        .join_from(Recording, Collection)
        .where(*filters.conditions())
        .subquery()
    )
    query = select(named.c.name, func.array_agg(named.c.id)).group_by(named.c.name)
    if after is not None and by in NAMES:
        query = query.where(named.c.name > after)
    found = session.execute(query.order_by(named.c.name).limit(limit)).all()
    ids = np.array([each for _, own in found for each in own], np.int64)
    groups = np.repeat(np.arange(len(found)), [len(own) for _, own in found])
    rows = catalogue.recording_rows[np.searchsorted(catalogue.recording_ids, ids)]
    began_s = np.zeros(len(ids))
    if filters.is_timed or by in PERIODS_S:
        began_s = catalogue.recorded_s(session, ids, to_the_hour=by == "hour")

    apart = groups if by in NAMES else np.nan_to_num(began_s, nan=UNDATED)
    order = np.lexsort((ids, apart, rows))
    oldest = order[
        (np.diff(rows[order], prepend=-1) != 0) | (np.diff(apart[order], prepend=0) != 0)
    ]
    members = Members(
        rows, catalogue.durations_s[rows], began_s, groups, filters, PERIODS_S.get(by)
    )[oldest]
    if by in NAMES:
        return dict(enumerate(name for name, _ in found)), members

    pieces = members.whole()
    periods = np.unique(pieces.groups)
    starts = (periods * PERIODS_S[by]).astype("datetime64[s]")
    texts = np.where(
        periods == UNDATED, "", np.datetime_as_string(starts, "D" if by == "day" else "m")
    )
    page = np.flatnonzero(texts > after if after is not None else periods >= UNDATED)[:limit]
    names = dict(zip(periods[page].tolist(), texts[page].tolist(), strict=True))
    return names, members[np.unique(pieces.members[np.isin(pieces.groups, periods[page])])]
