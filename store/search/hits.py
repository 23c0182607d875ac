"""A page of hits: exact, in one total order, with one hit for a content however many names it has.

Contents are read in the order of the best place that they could take, until none can improve the
page. By score, that place follows from each content's peak, which a first quick pass finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from earmark.ml.events import MAX_GAP_S, THRESHOLD, Runs
from earmark.ml.segments import HOP_S, WINDOW_S
from earmark.store.database import Store
from earmark.store.search.catalogue import Ints, open_catalogue
from earmark.store.search.filters import Filters
from earmark.store.search.matching import MISS, Matcher, blend
from earmark.store.search.sources import Source, read_sources
from earmark.store.search.terms import Lasting, Sound, Term, sounds_in, subject
from earmark.store.search.tracks import BATCH_SEGMENTS, Batch, Tracks
from earmark.store.tables.scores import SCALE, Packed

FIRST_BATCH_SEGMENTS = 1 << 15
STREAM_PAGE = 50_000
UNDATED = 2**53  # later than any time of recording, in milliseconds

Unit = Literal["segments", "events", "between"]
Order = Literal["score", "time"]
# By score: minus the score, and the content. By time: when it was made, and the recording.
# Then, in both, the start and the number of the term.
Place = tuple[int, int, float, int]

PLACE = [("major", "i8"), ("minor", "i8"), ("start_s", "f8"), ("term", "i8")]
FOUND = np.dtype(
    [*PLACE, ("end_s", "f8"), ("score", "i2"), ("chosen", "i8"), ("first", "i8"), ("last", "i8")]
)
Found = NDArray[np.void]


@dataclass(frozen=True)
class Search:
    terms: Sequence[Term]
    filters: Filters
    unit: Unit = "events"
    order: Order = "score"
    min_score: float = THRESHOLD
    max_gap_s: float = MAX_GAP_S
    min_duration_s: float = 0


@dataclass(frozen=True, slots=True)
class Hit:
    source: Source
    start_s: float
    end_s: float
    name: str
    score: float
    model_score: float | None  # what it would score with no labels; None without a detector
    confirmed: bool  # labels alone make it a hit
    place: Place


class Finder:
    def __init__(self, store: Store, session: Session, search: Search) -> None:
        self._session = session
        self._search = search
        self._catalogue = open_catalogue(store, session)
        self._selection = self._catalogue.select(session, search.filters)
        if search.order == "time" or search.filters.is_timed:
            self._recorded_s = self._catalogue.recorded_s(session, self._selection.recording_ids)
        self._tracks = Tracks(session, self._catalogue)
        self._matcher = Matcher(self._tracks, search.min_score, search.max_gap_s)
        self._terms = list(search.terms)
        if search.unit == "events" and search.min_duration_s:
            self._terms = [Lasting(term, search.min_duration_s) for term in search.terms]
        self._hopes = [self._best_places(term) for term in self._terms]

    def page(self, limit: int, after: Place | None = None) -> list[Hit]:
        return list(self._describe(self._best(limit, after)))

    def stream(self) -> Iterator[Hit]:
        """Every hit, in constant memory. The time limit holds for each stretch of work."""
        after = None
        while True:
            self._tracks.deadline.restart()
            found = self._best(STREAM_PAGE, after)
            yield from self._describe(found)
            if len(found) < STREAM_PAGE:
                return
            after = found[-1].item()[:4]

    def _best_places(self, term: Term) -> tuple[Ints, Ints, Ints]:
        """The selection's members that may hold hits, with the first half of the best place that
        each could take, in that order."""
        rows = self._selection.rows
        chosen = np.arange(len(rows))
        if self._search.order == "time":
            major = np.nan_to_num(self._recorded_s * 1000, nan=UNDATED)
            minor = self._selection.recording_ids
        else:
            parts = [self._matcher.peaks(term, batch) for batch in self._tracks.batches(rows)]
            peaks = np.concatenate([np.empty(0, np.int16), *parts])
            if self._search.unit == "between":
                peaks[peaks == MISS] = SCALE
            chosen = np.flatnonzero(peaks != MISS)
            major, minor = -peaks[chosen], self._catalogue.content_ids[rows[chosen]]
        order = np.lexsort((minor, major))
        return chosen[order], major[order].astype(np.int64), minor[order]

    def _best(self, limit: int, after: Place | None) -> Found:
        best = np.empty(0, FOUND)
        for number, (chosen, major, minor) in enumerate(self._hopes):
            ends = np.cumsum(self._catalogue.counts[self._selection.rows[chosen]])
            at, size = 0, FIRST_BATCH_SEGMENTS
            if after and self._search.order == "time":
                at = int(np.sum((major < after[0]) | ((major == after[0]) & (minor < after[1]))))
            while at < len(chosen):
                worst = best[-1].item()[:4] if len(best) == limit else None
                if worst and (major[at], minor[at]) > worst[:2]:
                    break
                stop = int(np.searchsorted(ends, ends[at] + size, "right"))
                rising = at + np.argsort(chosen[at:stop])
                places = chosen[rising], major[rising], minor[rising]
                best = np.concatenate([best, self._found(number, *places, limit, after, worst)])
                best = best[np.lexsort([best[name] for name, _ in reversed(PLACE)])[:limit]]
                at, size = stop, min(2 * size, 4 * BATCH_SEGMENTS)
        return best

    def _found(
        self,
        number: int,
        chosen: Ints,
        major: Ints,
        minor: Ints,
        limit: int,
        after: Place | None,
        worst: Place | None,
    ) -> Found:
        """One term's first hits after `after`, in these members of the selection."""
        batch = Batch(self._catalogue, self._selection.rows[chosen])
        by_score = self._search.order == "score"
        lowest = -worst[0] if worst and by_score else 0
        highest = -after[0] if after and by_score else SCALE
        runs = self._runs(self._terms[number], batch, lowest, highest)
        if self._search.filters.is_timed:
            began_s = self._recorded_s[chosen][runs.owners] + runs.starts_s
            runs = runs[self._search.filters.admits(began_s, runs.ends_s - runs.starts_s)]
        majors = -runs.scores.astype(np.int64) if by_score else major[runs.owners]
        kept = np.arange(len(runs))
        if after:
            kept = np.flatnonzero(
                _later((majors, minor[runs.owners], runs.starts_s, number), after)
            )
        # The runs are in order of content and start already, which a stable sort keeps.
        if by_score:
            first_key = -runs.scores[kept]
        else:
            first_key = np.argsort(np.lexsort((minor, major)))[runs.owners[kept]]
        kept = kept[np.argsort(first_key, kind="stable")[:limit]]
        runs, found = runs[kept], np.empty(len(kept), FOUND)
        found["major"], found["minor"], found["term"] = majors[kept], minor[runs.owners], number
        found["start_s"], found["end_s"], found["score"] = runs.starts_s, runs.ends_s, runs.scores
        found["chosen"], offsets = chosen[runs.owners], batch.offsets[runs.owners]
        found["first"], found["last"] = runs.firsts - offsets, runs.lasts - offsets
        return found

    def _runs(self, term: Term, batch: Batch, lowest: int, highest: int) -> Runs:
        """It may leave out those whose scores cannot be on the page."""
        if self._search.unit == "segments":
            return _segments(self._matcher.track(term, batch), batch, lowest, highest)
        runs = self._matcher.events(term, batch)
        if self._search.unit == "between":
            runs = _between(runs, batch)
            lengths_s = runs.ends_s - runs.starts_s
            return runs[(lengths_s > 0) & (lengths_s >= self._search.min_duration_s)]
        return runs[runs.scores >= lowest]

    def _describe(self, found: Found) -> Iterator[Hit]:
        names = [subject(term) for term in self._search.terms]
        if self._search.unit == "between":
            names = [f"between {name}" for name in names]
        for start in range(0, len(found), 2000):
            self._tracks.deadline.restart()
            part = found[start : start + 2000]
            recording_ids = self._selection.recording_ids[part["chosen"]].tolist()
            sources = read_sources(self._session, recording_ids)
            origins = self._origins(part)
            for row, source_id, origin in zip(part.tolist(), recording_ids, origins, strict=True):
                _, _, start_s, number, end_s, score, *_ = row
                source, name = sources[source_id], names[number]
                yield Hit(source, start_s, end_s, name, score / SCALE, *origin, row[:4])

    def _origins(self, found: Found) -> list[tuple[float | None, bool]]:
        """Each hit's score from the model alone, and whether labels alone make it a hit."""
        origins: list[tuple[float | None, bool]]
        origins = [(score / SCALE, False) for score in found["score"].tolist()]
        rows = self._selection.rows[found["chosen"]]
        for number in np.unique(found["term"]).tolist():
            term = self._terms[number]
            sounds = set(sounds_in(term))
            touched = found["term"] == number
            if is_modelled := all(sound.detector_id for sound in sounds):
                touched &= np.isin(rows, np.concatenate([*map(self._tracks.labelled_rows, sounds)]))
            for batch in self._tracks.batches(np.unique(rows[touched])):
                modelled, confirmed = self._apart(term, batch)
                for at in np.flatnonzero(touched & np.isin(rows, batch.rows)).tolist():
                    offset = batch.offsets[np.searchsorted(batch.rows, rows[at])]
                    span = slice(offset + found["first"][at], offset + found["last"][at] + 1)
                    score = int(modelled[span].max()) / SCALE if is_modelled else None
                    origins[at] = score, bool(confirmed[span].any())
        return origins

    def _apart(self, term: Term, batch: Batch) -> tuple[Packed, Packed]:
        def modelled(sound: Sound, negated: bool) -> Packed:
            scores = self._tracks.modelled(sound, batch)
            return SCALE - scores if negated else scores

        def confirmed(sound: Sound, negated: bool) -> Packed:
            return (self._tracks.labelled(sound, batch) == (0 if negated else SCALE)).astype("i2")

        never = np.zeros(batch.size, np.int16)
        return blend(term, modelled, never + SCALE), blend(term, confirmed, never)


def _later(columns: Sequence[Any], place: Place) -> NDArray[np.bool_]:
    """Tuples held as columns, compared with one tuple."""
    later = columns[-1] > place[-1]
    for column, value in zip(columns[-2::-1], place[-2::-1], strict=True):
        later = (column > value) | ((column == value) & later)
    return later


def _segments(scores: Packed, batch: Batch, lowest: int, highest: int) -> Runs:
    at = np.flatnonzero((scores >= lowest) & (scores <= highest))
    owners = np.repeat(np.arange(len(batch.rows)), np.diff(np.searchsorted(at, batch.offsets)))
    starts_s = (at - batch.offsets[owners]).astype(np.float64) * HOP_S
    ends_s = np.minimum(starts_s + WINDOW_S, batch.durations_s[owners])
    return Runs(owners, at, at, starts_s, ends_s, scores[at])


def _between(events: Runs, batch: Batch) -> Runs:
    """The stretch before each event, and the one after a content's last. Each stands on the
    weaker of the events that bound it, and takes its score. A content's edges are certain, so one
    with no event is a single stretch."""
    heads, ends_s = batch.offsets[:-1], batch.durations_s
    certain = np.full(len(heads), SCALE, np.int16)
    edges = Runs(np.arange(len(heads)), heads, batch.offsets[1:] - 1, ends_s, ends_s * 0, certain)
    walls = Runs(
        *map(np.concatenate, zip(vars(events).values(), vars(edges).values(), strict=True))
    )
    walls = walls[np.argsort(walls.owners, kind="stable")]
    # The edge that ends one content, at its duration, begins the next, at 0.
    numbers, before = np.arange(len(walls)), np.arange(len(walls)) - 1
    is_first, is_last = walls.ends_s[before] == 0, walls.ends_s == 0
    is_earlier = ~is_first & (is_last | (walls.scores[before] < walls.scores))
    return replace(
        walls[numbers - is_earlier], starts_s=walls.ends_s[before], ends_s=walls.starts_s
    )
