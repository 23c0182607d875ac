"""Segments of an archive, each known by one number: its content's id, then its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

SEGMENT_BITS = 26  # five years of sound

Places = NDArray[np.int64]


def place_of(content_ids: ArrayLike, segments: ArrayLike) -> Places:
    return (np.asarray(content_ids, np.int64) << SEGMENT_BITS) + np.asarray(segments, np.int64)


def content_of(places: Places) -> NDArray[np.int64]:
    return places >> SEGMENT_BITS


def segment_of(places: Places) -> NDArray[np.int64]:
    return places & (1 << SEGMENT_BITS) - 1


def join_places(parts: Sequence[Places]) -> Places:
    return np.concatenate([np.empty(0, np.int64), *parts])


def split_places(places: Places) -> Iterator[tuple[int, slice, NDArray[np.int64]]]:
    """Each content of the sorted places: its id, where its places lie, and their segments."""
    ids, firsts = np.unique(content_of(places), return_index=True)
    for content_id, span in zip(ids.tolist(), pairwise([*firsts, len(places)]), strict=True):
        yield content_id, slice(*span), segment_of(places[slice(*span)])


@dataclass(frozen=True)
class Labelled:
    """One class's labelled segments, by rising place. A group is a recording, or one long take."""

    places: Places
    present: NDArray[np.bool_]
    groups: NDArray[np.int64]

    def openings(self) -> NDArray[np.bool_]:
        """The first of each stretch of adjoining segments, which is one piece of evidence."""
        return np.r_[True, (np.diff(self.places) > 1) | np.diff(self.present)]

    def at_most(self, count: int) -> Self:
        """No more than `count` present and `count` absent. Recordings with few keep them all."""
        rng = np.random.default_rng(0)
        kept = []
        for state in (True, False):
            rows = rng.permutation(np.flatnonzero(self.present == state))
            rows = rows[np.argsort(content_of(self.places[rows]), kind="stable")]
            contents = content_of(self.places[rows])
            turns = np.arange(len(rows)) - np.searchsorted(contents, contents)
            kept.append(rows[np.lexsort((rng.random(len(rows)), turns))[:count]])
        rows = np.sort(np.concatenate(kept))
        return type(self)(self.places[rows], self.present[rows], self.groups[rows])
