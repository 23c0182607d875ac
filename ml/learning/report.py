"""What a model's report says about one class, beside its `Quality`."""

from earmark.ml.spec import Spec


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
