"""Choosing what to review next: likely hits and uncertain ones, spread over recordings."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from earmark.ml.events import THRESHOLD
from earmark.ml.learning.places import Places, content_of

NEIGHBOURS = 2  # segments on each side that overlap or touch a segment
# What a candidate's merit loses for each one already chosen from its recording.
CROWDING = 0.15
UNCERTAIN_EVERY = 3

Reason = Literal["likely", "uncertain"]


@dataclass(frozen=True)
class Suggestion:
    place: int
    score: float
    reason: Reason


def choose(
    places: Places, scores: NDArray[np.floating], decided: Places, count: int
) -> list[Suggestion]:
    """None overlaps another, or a segment that labels have `decided`."""
    is_open = ~np.isin(places, decided)
    contents, crowding = content_of(places), np.zeros(len(places))
    merits: dict[Reason, NDArray[np.floating]] = {
        "likely": scores,
        "uncertain": -np.abs(scores - THRESHOLD),
    }
    chosen: list[Suggestion] = []
    while len(chosen) < count and is_open.any():
        reason: Reason = "likely" if (len(chosen) + 1) % UNCERTAIN_EVERY else "uncertain"
        at = np.where(is_open, merits[reason] - crowding, -np.inf).argmax()
        score = float(np.clip(scores[at], 0, 1))
        chosen.append(Suggestion(int(places[at]), round(score, 4), reason))
        is_open &= np.abs(places - places[at]) > NEIGHBOURS
        crowding += CROWDING * (contents == contents[at])
    return chosen
