"""What one class's labels on one recording say about its segments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.ml.segments import segment_bounds, segment_count, segments_about

PRESENT, ABSENT, UNDECIDED = 1, 0, -1
# Every label has a segment that shares this much of it, or of which it covers this much.
CLEAR_SHARE = 0.75

States = NDArray[np.int8]


class Mark(NamedTuple):
    """A label. With `rest`, it holds only where no other does."""

    start_s: float
    end_s: float
    present: bool
    rest: bool = False


class NamedLabel(NamedTuple):
    """A label on its way from a file into the store."""

    content_id: int
    class_name: str
    mark: Mark


def decide(marks: Sequence[Mark], duration_s: float) -> States:
    """Each segment's state for search. `marks` go from oldest to newest, and the newest wins."""
    states = np.full(segment_count(duration_s), UNDECIDED, np.int8)
    for mark in sorted(marks, key=lambda mark: not mark.rest):
        states[segments_about(mark.start_s, mark.end_s, duration_s)] = mark.present
    return states


def teach(marks: Sequence[Mark], duration_s: float) -> States:
    """Each segment's state for training: as for search, less the segments that leave a doubt.

    A segment that is half inside a label may hold the sound only in its other half."""
    decided = decide(marks, duration_s)
    starts, ends = segment_bounds(duration_s)
    states = np.full_like(decided, UNDECIDED)
    touches_sound = np.zeros(len(decided), bool)
    for mark in sorted(marks, key=lambda mark: not mark.rest):
        first = np.searchsorted(ends, mark.start_s)
        near = slice(first, np.searchsorted(starts, mark.end_s, side="right"))
        shared = np.minimum(ends[near], mark.end_s) - np.maximum(starts[near], mark.start_s)
        shorter = np.minimum(ends[near] - starts[near], mark.end_s - mark.start_s)
        is_clear = shared >= CLEAR_SHARE * shorter - 1e-9
        states[near][is_clear] = mark.present
        if mark.present:
            touches_sound[near] |= shared > 0
        else:
            touches_sound[near] &= ~is_clear
    is_doubtful = (states != decided) | ((states == ABSENT) & touches_sound)
    return np.where(is_doubtful, np.int8(UNDECIDED), states)
