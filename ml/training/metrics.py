"""How good one class's scores are. Each group counts equally, however many segments it has."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.ml.events import THRESHOLD
from earmark.ml.spec import Quality
from earmark.ml.training.examples import PRESENT, UNKNOWN

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Curve:
    """What each threshold gives, from infinity down to the lowest score."""

    thresholds: Doubles
    recall: Doubles
    false_alarm: Doubles
    precision: Doubles

    @property
    def eer(self) -> float:
        return float(np.interp(1, self.recall + self.false_alarm, self.false_alarm))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision[1:])

    def precision_at(self, recall: float) -> float:
        return float(self.precision[self.recall >= recall][0])


@dataclass(frozen=True)
class Judged:
    """The segments whose truth and score are both known."""

    scores: Doubles
    present: NDArray[np.bool_]
    groups: NDArray[np.int64]
    weights: Doubles

    @classmethod
    def of(
        cls, scores: NDArray[np.floating], targets: NDArray[np.int8], groups: NDArray[np.int64]
    ) -> Self | None:
        """None unless the class is both present and absent somewhere."""
        known = (targets != UNKNOWN) & ~np.isnan(scores)
        present, groups = targets[known] == PRESENT, groups[known]
        if present.all() or not present.any():
            return None
        _, index, counts = np.unique(2 * groups + present, return_inverse=True, return_counts=True)
        return cls(scores[known].astype(np.float64), present, groups, 1 / counts[index])

    def curve(self) -> Curve:
        negated, index = np.unique(-self.scores, return_inverse=True)
        hits, misfires = (
            np.r_[0, np.bincount(index, self.weights * rows).cumsum()]
            for rows in (self.present, ~self.present)
        )
        precision = np.r_[1, hits[1:] / np.maximum(hits[1:] + misfires[1:], 1e-12)]
        return Curve(np.r_[np.inf, -negated], hits / hits[-1], misfires / misfires[-1], precision)

    def quality(self) -> Quality:
        curve = self.curve()
        at = np.count_nonzero(curve.thresholds >= THRESHOLD) - 1
        return Quality(
            eer=round(curve.eer, 4),
            average_precision=round(curve.average_precision, 4),
            precision=round(curve.precision[at], 4) if at else 0.0,
            recall=round(curve.recall[at], 4),
            positive_groups=len(np.unique(self.groups[self.present])),
        )

    def calibration_error(self) -> float:
        """How far scores above 0.1 are from the share that is right, in bins of 0.1."""
        weights = self.weights * (self.scores > 0.1)
        bins = np.minimum(self.scores * 10, 9).astype(int)
        gaps = np.bincount(bins, weights * (self.scores - self.present))
        return float(np.abs(gaps).sum() / max(weights.sum(), 1e-12))
