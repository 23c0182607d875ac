"""Where a recording's segments lie: window k runs from 2.5k s to 2.5k + 5 s, cut at the end."""

import math

import numpy as np
from numpy.typing import NDArray

HOP_S = 2.5
WINDOW_S = 2 * HOP_S
PEAKS_PER_S = 50


def segment_count(duration_s: float) -> int:
    return max(1, math.ceil(duration_s / HOP_S) - 1)


def segment_bounds(duration_s: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The start and the end of every segment, in seconds."""
    starts = np.arange(segment_count(duration_s), dtype=np.float64) * HOP_S
    return starts, np.minimum(starts + WINDOW_S, duration_s)


def segments_about(start_s: float, end_s: float, duration_s: float) -> NDArray[np.intp]:
    """The segments that a label speaks of: it covers half of one, or has half of itself in it."""
    first = max(0, math.floor(start_s / HOP_S) - 1)
    near = np.arange(first, min(segment_count(duration_s), math.floor(end_s / HOP_S) + 1))
    starts = near * HOP_S
    ends = np.minimum(starts + WINDOW_S, duration_s)
    end_s = min(end_s, duration_s)
    shared = np.minimum(ends, end_s) - np.maximum(starts, start_s)
    return near[2 * shared >= np.maximum(0, np.minimum(ends - starts, end_s - start_s))]
