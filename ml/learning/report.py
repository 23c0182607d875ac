"""What a model's report says about one class, beside its `Quality`."""

import numpy as np
from numpy.typing import NDArray

from earmark.ml.spec import Spec
from earmark.ml.training.metrics import Judged
from earmark.ml.training.rehearsal import Rehearsal

CURVE_POINTS = 60


class Curves(Spec):
    """Points by falling threshold: precision against recall, and misses against false alarms."""

    threshold: list[float]
    precision: list[float]
    recall: list[float]
    false_alarm: list[float]
    miss: list[float]


class LabelCounts(Spec):
    present: int = 0
    absent: int = 0


class ClassReport(Spec):
    labels: LabelCounts = LabelCounts()
    curves: Curves | None = None
    note: str = ""


def starter_reports(rehearsal: Rehearsal) -> dict[str, ClassReport]:
    """From the scores that the starter gave its rehearsal examples while they were held out."""
    examples, reports = rehearsal.examples, {}
    for column, name in enumerate(examples.classes):
        scores, targets = rehearsal.held_out[:, column], examples.targets[:, column]
        if judged := judge_rehearsal(scores, targets, examples.groups):
            note = "Measured on held-out clips of the starter's corpus; the curves on a sample."
            reports[name] = ClassReport(curves=curves_of(judged), note=note)
    return reports


def judge_rehearsal(
    scores: NDArray[np.floating], targets: NDArray[np.int8], groups: NDArray[np.int64]
) -> Judged | None:
    """On real clips, as the starter's own figures are. Made-up examples have negative groups."""
    real = groups >= 0
    return Judged.of(scores[real], targets[real], groups[real]) or Judged.of(
        scores, targets, groups
    )


def curves_of(judged: Judged) -> Curves:
    curve = judged.curve()
    # Evenly along the way, so that neither the top of the list nor its tail is skipped.
    way = (curve.recall + curve.false_alarm + np.r_[0, np.abs(np.diff(curve.precision)).cumsum()])[
        1:
    ]
    at = 1 + np.unique(np.searchsorted(way, np.linspace(0, way[-1], CURVE_POINTS)))
    lines = {
        "threshold": curve.thresholds,
        "precision": curve.precision,
        "recall": curve.recall,
        "false_alarm": curve.false_alarm,
        "miss": 1 - curve.recall,
    }
    return Curves(**{name: line[at].round(4).tolist() for name, line in lines.items()})
