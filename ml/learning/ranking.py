"""A classifier that fits in milliseconds, with numpy alone: a least-squares RBF SVM.

It ranks segments between trainings, and finds the rehearsal examples that may hold a new class."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

MOST_ROWS = 600  # of present, and of absent
PRESUMED_ROWS = 1000
GAMMA = 1.0
RIDGE = 0.1
# A presumed negative may be wrong, so the fit need not pass as near to it as to a label.
PRESUMED_RIDGE = 3.0

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Ranker:
    """A score is near 1 for sounds like the present ones, and near 0 for all others.

    All features are whitened ones."""

    points: Floats
    weights: Floats

    @classmethod
    def fit(
        cls,
        features: NDArray[np.floating],
        present: NDArray[np.bool_],
        presumed: NDArray[np.floating],
    ) -> Self:
        """`presumed` are sounds of all kinds, few of which are thought to hold the class."""
        parts = [evenly(rows, MOST_ROWS) for rows in (features[present], features[~present])]
        points = unit(np.concatenate([*parts, presumed]))
        counts = [*map(len, parts), len(presumed)]
        ridges = np.repeat(np.array([RIDGE, RIDGE, PRESUMED_RIDGE], np.float32), counts)
        truth = np.repeat(np.array([1, 0, 0], np.float32), counts)
        return cls(points, np.linalg.solve(_kernel(points, points) + np.diag(ridges), truth))

    def score(self, features: NDArray[np.floating]) -> Floats:
        return _kernel(unit(features), self.points) @ self.weights

    @property
    def direction(self) -> Floats:
        """The way in which the score rises, roughly: segments that point so are worth scoring."""
        return self.weights @ self.points


def evenly(rows: NDArray[np.floating], most: int) -> NDArray[np.floating]:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def unit(features: NDArray[np.floating]) -> Floats:
    rows = features.astype(np.float32)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)


def _kernel(first: Floats, second: Floats) -> Floats:
    return np.exp(2 * GAMMA * (first @ second.T - 1))
