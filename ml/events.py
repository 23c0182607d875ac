"""From a class's score track to the stretches where it is heard."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.ml.segments import HOP_S, WINDOW_S

THRESHOLD = 0.5
MAX_GAP_S = 2.5
# A segment passes the threshold when the sound fills only part of it, so an event starts this
# far into its first segment and ends this far before the end of its last.
EDGE_S = 1.25


@dataclass(frozen=True)
class Runs:
    """Events in order of time. A score is the best segment's. `owners` numbers the recording that
    each lies in; `firsts` and `lasts` number its segments, counting on through the recordings."""

    owners: NDArray[np.intp]
    firsts: NDArray[np.intp]
    lasts: NDArray[np.intp]
    starts_s: NDArray[np.float64]
    ends_s: NDArray[np.float64]
    scores: NDArray[Any]

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, which: NDArray[Any] | slice) -> "Runs":
        return Runs(*(column[which] for column in vars(self).values()))


def find_events(
    scores: NDArray[np.floating],
    duration_s: float,
    *,
    threshold: float = THRESHOLD,
    max_gap_s: float = MAX_GAP_S,
    min_duration_s: float = 0.0,
) -> Runs:
    """One class's events in one recording."""
    offsets, durations_s = np.array([0, len(scores)]), np.array([duration_s])
    found = find_runs(
        scores.astype(np.float64), offsets, durations_s, threshold=threshold, max_gap_s=max_gap_s
    )
    return found[found.ends_s - found.starts_s >= min_duration_s]


def find_runs(
    scores: NDArray[Any],
    offsets: NDArray[np.intp],
    durations_s: NDArray[np.float64],
    *,
    threshold: float,
    max_gap_s: float,
) -> Runs:
    """Join the segments that reach the threshold. Each one missing between them is a 2.5 s gap.

    Many recordings' tracks lie end to end: number k is `scores[offsets[k]:offsets[k + 1]]`."""
    hits = scores >= threshold
    opens, closes = hits.copy(), hits.copy()
    opens[1:] &= ~hits[:-1]
    closes[:-1] &= ~hits[1:]
    heads, tails = offsets[:-1], offsets[1:] - 1
    opens[heads], closes[tails] = hits[heads], hits[tails]
    firsts, lasts = np.flatnonzero(opens), np.flatnonzero(closes)
    owners = np.repeat(np.arange(len(heads)), np.diff(np.searchsorted(firsts, offsets)))

    is_break = np.ones(len(firsts) + 1, bool)
    is_break[1:-1] = ((firsts[1:] - lasts[:-1] - 1) * HOP_S > max_gap_s) | (np.diff(owners) > 0)
    breaks = np.flatnonzero(is_break)
    owners, firsts, lasts = owners[breaks[:-1]], firsts[breaks[:-1]], lasts[breaks[1:] - 1]

    head = heads[owners]
    starts = np.where(firsts == head, 0.0, (firsts - head) * HOP_S + EDGE_S)
    ends = (lasts - head) * HOP_S + WINDOW_S - EDGE_S
    ends = np.where(lasts == tails[owners], durations_s[owners], ends)
    return Runs(owners, firsts, lasts, starts, ends, np.maximum.reduceat(scores, firsts))
