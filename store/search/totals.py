"""How much of each class there is in groups of recordings, at the default threshold and gap."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from earmark.store.database import Store
from earmark.store.search.catalogue import SHARD_CONTENTS, Ints, Shard, open_catalogue, ranges
from earmark.store.search.filters import Filters
from earmark.store.search.groups import Grouping, Members, Pieces, find_groups
from earmark.store.search.matching import Matcher
from earmark.store.search.terms import Sound
from earmark.store.search.tracks import Tracks
from earmark.store.search.vocabulary import read_vocabulary
from earmark.store.tables.labels import Verdict
from earmark.store.tables.scores import Event

TOTALS_KEY = "totals"
# How much of one sound its owner holds: a content, or a group. What is not heard has no entry.
AMOUNT = np.dtype([("owner", "<i8"), ("sound", "<i8"), ("seconds", "<f8"), ("events", "<i8")])
Entries = NDArray[np.void]


@dataclass(frozen=True)
class Total:
    """`classes` has the seconds, events and recordings of each class that is heard, most first."""

    group: str
    recordings: int
    duration_s: float
    classes: dict[str, tuple[float, int, int]]


class Amounts:
    """What each whole content holds, kept in the mirror."""

    def __init__(self, tracks: Tracks, sounds: Sequence[Sound]) -> None:
        self._tracks, self._sounds, self._catalogue = tracks, sounds, tracks.catalogue
        self._classes = hashlib.sha256(repr(sounds).encode()).hexdigest()[:16]

    def of_rows(self, rows: Ints) -> Entries:
        """For rising rows. The owners are places in `rows`."""
        parts, done = [np.empty(0, AMOUNT)], 0
        for shard, own in self._catalogue.by_shard(rows):
            copy, inside = self.of_shard(shard), own - shard.first
            owners, at = ranges(*np.searchsorted(copy["owner"], [inside, inside + 1]))
            parts.append(copy.take(at))
            parts[-1]["owner"], done = owners + done, done + len(own)
        return np.concatenate(parts)

    def of_shard(self, shard: Shard) -> Entries:
        """The owners are places in the shard, rising."""
        stamp = self._stamps.get(int(self._catalogue.content_ids[shard.first]) // SHARD_CONTENTS)
        name = f"{TOTALS_KEY}.{self._classes}{stamp or ''}"
        return self._catalogue.mirror.read(shard.name, name, AMOUNT, partial(self._build, shard))

    @cached_property
    def _stamps(self) -> dict[int, int]:
        """For each shard's number, a value that any change to its verdicts changes."""
        number = (Verdict.content_id // SHARD_CONTENTS).label("number")
        digest = func.sum(func.hash_record_extended(text(Verdict.__tablename__), 0))
        return dict(self._tracks.session.execute(select(number, digest).group_by(number)).all())

    def _build(self, shard: Shard) -> Entries:
        """From the stored events, which are found anew where there are labels."""
        self._tracks.deadline.check()
        ids = self._catalogue.content_ids[shard.first : shard.stop].tolist()
        places = {content_id: at for at, content_id in enumerate(ids)}
        columns = {sound.detector_id: at for at, sound in enumerate(self._sounds)}
        seconds, events = np.zeros((2, len(ids), len(self._sounds)))
        keys = Event.content_id, Event.detector_id
        stored = select(*keys, func.sum(Event.end_s - Event.start_s), func.count()).group_by(*keys)
        for content_id, detector_id, heard_s, count in self._tracks.session.execute(
            stored.where(Event.content_id.between(ids[0], ids[-1]))
        ):
            if detector_id in columns and content_id in places:
                at = places[content_id], columns[detector_id]
                seconds[at], events[at] = heard_s, count
        for column, sound in enumerate(self._sounds):
            rows = self._tracks.labelled_rows(sound)
            rows = rows[(rows >= shard.first) & (rows < shard.stop)]
            seconds[rows - shard.first, column] = events[rows - shard.first, column] = 0
            for owners, starts_s, ends_s in Matcher(self._tracks).stretches(sound, rows):
                np.add.at(seconds[:, column], rows[owners] - shard.first, ends_s - starts_s)
                np.add.at(events[:, column], rows[owners] - shard.first, 1.0)
        heard = np.nonzero(events)
        return _entries(*heard, seconds[heard], events[heard])


def add_up(
    store: Store,
    session: Session,
    filters: Filters,
    by: Grouping,
    *,
    only: Collection[str] = (),
    limit: int | None = None,
    after: str | None = None,
) -> Iterator[Total]:
    """In order of name, for the classes in `only` or for all. Iterating needs no session."""
    catalogue, sounds = open_catalogue(store, session), read_vocabulary(session).sounds
    wanted = [number for number, sound in enumerate(sounds) if sound.name in only or not only]
    names, members = find_groups(session, catalogue, filters, by, limit, after)
    pieces, tracks = members.whole(), Tracks(session, catalogue)
    # Most members lie wholly in one group, and what they hold is known.
    is_whole = pieces.seconds > members.durations_s[pieces.members] - 1e-3
    is_whole &= np.bincount(pieces.members)[pieces.members] == 1
    whole, split = pieces.members[is_whole], np.unique(pieces.members[~is_whole])
    amounts = Amounts(tracks, sounds)
    known = amounts.of_rows(members.rows[whole])
    known["owner"] = pieces.groups[is_whole][known["owner"]]
    parts, heard = [known[np.isin(known["sound"], wanted)]], amounts.of_rows(members.rows[split])
    for number in np.intersect1d(heard["sound"], wanted).tolist():
        some = members[split[heard["owner"][heard["sound"] == number]]]
        parts += _of_pieces(Matcher(tracks), sounds[number], number, some)
    return _totals(names, sounds, pieces, np.concatenate(parts))


def _of_pieces(matcher: Matcher, sound: Sound, number: int, members: Members) -> Iterator[Entries]:
    """An entry for each member in each group. An event counts in each that it reaches into."""
    for stretches in matcher.stretches(sound, members.rows):
        cut = members.cut(*stretches)
        is_first = (np.diff(cut.members, prepend=-1) != 0) | (np.diff(cut.groups, prepend=0) != 0)
        firsts = np.flatnonzero(is_first)
        seconds, events = (
            np.add.reduceat(cut.seconds, firsts),
            np.diff(firsts, append=len(is_first)),
        )
        yield _entries(cut.groups[firsts], number, seconds, events)


def _totals(
    names: dict[int, str], sounds: Sequence[Sound], pieces: Pieces, entries: Entries
) -> Iterator[Total]:
    numbers = np.array(list(names), np.int64)
    listed = np.isin(pieces.groups, numbers)
    groups = np.searchsorted(numbers, pieces.groups[listed])
    recordings = np.bincount(groups, minlength=len(names)).tolist()
    durations_s = np.bincount(groups, pieces.seconds[listed], len(names)).tolist()

    entries = entries[np.isin(entries["owner"], numbers)]
    keys = np.searchsorted(numbers, entries["owner"]) * len(sounds) + entries["sound"]
    keys, cells, holders = np.unique(keys, return_inverse=True, return_counts=True)
    seconds, events = (np.bincount(cells, entries[name]) for name in ("seconds", "events"))
    groups, heard = np.divmod(keys, max(1, len(sounds)))
    order = np.lexsort((-seconds, groups))
    columns = heard, seconds, events.astype(np.int64), holders
    rows = list(zip(*(column[order].tolist() for column in columns), strict=True))
    bounds = np.searchsorted(groups, np.arange(len(names) + 1)).tolist()
    for at, name in enumerate(names.values()):
        classes = {sounds[row[0]].name: row[1:] for row in rows[bounds[at] : bounds[at + 1]]}
        yield Total(name, recordings[at], durations_s[at], classes)


def _entries(owners: Ints, *others: Any) -> Entries:
    entries = np.empty(len(owners), AMOUNT)
    for name, column in zip(AMOUNT.names or (), (owners, *others), strict=True):
        entries[name] = column
    return entries
