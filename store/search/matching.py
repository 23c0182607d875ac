"""What a term means: a track of packed scores, with MISS where a segment does not match.

A miss is below every score, so `and` is the minimum and `or` the maximum, whatever threshold
each side had to reach. `not` is pushed down to the classes, where it is one minus the score."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from earmark.ml.events import MAX_GAP_S, THRESHOLD, Runs, find_runs
from earmark.store.search.catalogue import Ints
from earmark.store.search.filters import Floats
from earmark.store.search.terms import And, Compared, Lasting, Not, Or, Sound, Term, Then
from earmark.store.search.tracks import Batch, Tracks
from earmark.store.tables.scores import SCALE, Packed

MISS = -1


@dataclass(frozen=True)
class Matcher:
    tracks: Tracks
    min_score: float = THRESHOLD
    max_gap_s: float = MAX_GAP_S

    def track(self, term: Term, batch: Batch, *, negated: bool = False) -> Packed:
        match term:
            case Sound():
                scores = self.tracks.searched(term, batch)
                return _at_least(SCALE - scores if negated else scores, _reaching(self.min_score))
            case Compared(sound, comparison, threshold):
                scores = self.tracks.searched(sound, batch)
                # `>` and `<=` part the scores just above the threshold; `>=` and `<` at it.
                lowest_high = _reaching(threshold) + (comparison in (">", "<="))
                if comparison.startswith(">") != negated:
                    return _at_least(scores, lowest_high)
                return _at_least(SCALE - scores, SCALE - lowest_high + 1)
            case Not(inner):
                return self.track(inner, batch, negated=not negated)
            case And(terms) | Or(terms):
                parts = (self.track(each, batch, negated=negated) for each in terms)
                return reduce(np.minimum if isinstance(term, And) != negated else np.maximum, parts)
        scores = self.track(term.term, batch)
        outside = _outside(self._kept(term, self._join(scores, batch), batch), batch.size)
        return _at_least(outside & SCALE, SCALE) if negated else scores | outside

    def events(self, term: Term, batch: Batch) -> Runs:
        if isinstance(term, Lasting | Then):
            return self._kept(term, self.events(term.term, batch), batch)
        return self._join(self.track(term, batch), batch)

    def stretches(self, term: Term, rows: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
        """The events in rising rows, batch by batch: their places in `rows`, starts and ends."""
        done = 0
        for batch in self.tracks.batches(rows):
            events = self.events(term, batch)
            yield events.owners + done, events.starts_s, events.ends_s
            done += len(batch.rows)

    def peaks(self, term: Term, batch: Batch) -> Packed:
        """Each content's best score, or MISS."""
        if isinstance(term, Sound):
            peaks = np.maximum.reduceat(self.tracks.searched(term, batch), batch.offsets[:-1])
            return _at_least(peaks, _reaching(self.min_score))
        if isinstance(term, Lasting | Then):
            events, peaks = self.events(term, batch), np.full(len(batch.rows), MISS, np.int16)
            np.maximum.at(peaks, events.owners, events.scores)
            return peaks
        return np.maximum.reduceat(self.track(term, batch), batch.offsets[:-1])

    def _join(self, scores: Packed, batch: Batch) -> Runs:
        return find_runs(
            scores, batch.offsets, batch.durations_s, threshold=0, max_gap_s=self.max_gap_s
        )

    def _kept(self, term: Lasting | Then, events: Runs, batch: Batch) -> Runs:
        if isinstance(term, Lasting):
            return events[events.ends_s - events.starts_s >= term.duration_s]
        if not len(events) or not len(earlier := self.events(term.before, batch)):
            return events[:0]
        # Events of one term do not overlap, so the last to start before is the last to end.
        last = np.searchsorted(earlier.firsts, events.firsts) - 1
        is_near = events.starts_s <= earlier.ends_s[last] + term.within_s
        return events[(last >= 0) & (earlier.owners[last] == events.owners) & is_near]


def blend(
    term: Term, read: Callable[[Sound, bool], Packed], unheard: Packed, *, negated: bool = False
) -> Packed:
    """The term's score in every segment, with no thresholds, from `read(sound, negated)`.

    `unheard` is the score of not being in an event."""
    match term:
        case Sound():
            return read(term, negated)
        case Compared(sound, comparison):
            return read(sound, comparison.startswith("<") != negated)
        case Not(inner):
            return blend(inner, read, unheard, negated=not negated)
        case And(terms) | Or(terms):
            parts = (blend(each, read, unheard, negated=negated) for each in terms)
            return reduce(np.minimum if isinstance(term, And) != negated else np.maximum, parts)
    return unheard if negated else blend(term.term, read, unheard)


def _reaching(threshold: float) -> int:
    """The lowest packed score that reaches it."""
    return math.ceil(round(threshold * SCALE, 6))


def _at_least(scores: Packed, lowest: int) -> Packed:
    # The sign of the difference, spread over all bits, is MISS. It is ten times np.where's speed.
    return scores | ((scores - np.int16(lowest)) >> 15)


def _outside(events: Runs, size: int) -> NDArray[np.int16]:
    """MISS outside the events, and 0 within them."""
    edges = np.column_stack([events.firsts, events.lasts + 1]).ravel()
    lengths = np.diff(edges, prepend=0, append=size)
    return np.repeat(np.resize(np.array([MISS, 0], np.int16), len(lengths)), lengths)
