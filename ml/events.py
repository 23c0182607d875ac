"""From a class's score track to the stretches where it is heard."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.ml.segments import HOP_S, WINDOW_S

THRESHOLD = 0.5
MAX_GAP_S = 2.5
# A segment passes the threshold when the sound fills only part of it, so an event starts this
# far into its first segment and ends this far before the end of its last.
EDGE_S = 1.25


@dataclass(frozen=True)
class Events:
    """One class's events in one recording, in order of time. A score is the best segment's."""

    starts_s: NDArray[np.float64]
    ends_s: NDArray[np.float64]
    scores: NDArray[np.float64]


def find_events(
    scores: NDArray[np.floating],
    duration_s: float,
    *,
    threshold: float = THRESHOLD,
    max_gap_s: float = MAX_GAP_S,
    min_duration_s: float = 0.0,
) -> Events:
    """Join the segments that reach the threshold. Each one missing between them is a 2.5 s gap."""
    hits = np.flatnonzero(scores >= threshold)
    if not hits.size:
        return Events(np.empty(0), np.empty(0), np.empty(0))
    breaks = np.flatnonzero((np.diff(hits) - 1) * HOP_S > max_gap_s) + 1
    openings = np.r_[0, breaks]
    first, last = hits[openings], hits[np.r_[breaks - 1, -1]]
    starts = np.where(first == 0, 0.0, first * HOP_S + EDGE_S)
    ends = np.where(last == len(scores) - 1, duration_s, last * HOP_S + WINDOW_S - EDGE_S)
    best = np.maximum.reduceat(scores[hits], openings).astype(np.float64)
    kept = ends - starts >= min_duration_s
    return Events(starts[kept], ends[kept], best[kept])
