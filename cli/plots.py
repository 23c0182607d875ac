"""The pictures that `earmark evaluate` draws."""

from collections.abc import Mapping, Sequence
from itertools import cycle, product
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from earmark.ml.training.metrics import Curve

_TICKS = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80])


def draw_det(lines: Mapping[str, Sequence[Curve]], path: Path) -> None:
    """Misses against false alarms, on normal-deviate axes. A line is the mean of its curves."""
    ticks = ndtri(_TICKS / 100)
    deviates, points = np.linspace(ticks[0], ticks[-1], 200), {}
    for name, curves in lines.items():
        recalls = [np.interp(ndtr(deviates), c.false_alarm, c.recall) for c in curves]
        points[name] = deviates, ndtri(np.clip(1 - np.mean(recalls, 0), _TICKS[0] / 100, 0.99))
    axes = Figure(figsize=(6, 6)).add_subplot(xlabel="False alarms, %", ylabel="Misses, %")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(ticks, [f"{tick:g}" for tick in _TICKS])
    axes.axline((0, 0), slope=1, color="0.8", linewidth=1)
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    _draw(axes, points, "", path)


def draw_accuracy(systems: Mapping[str, Mapping[str, float]], path: Path) -> None:
    points = {n: (list(at), [100 * share for share in at.values()]) for n, at in systems.items()}
    axes = Figure().add_subplot(xlabel="Signal to noise", ylabel="Accuracy, %", ylim=(0, 101))
    _draw(axes, points, "o", path)


def _draw(
    axes: Axes, lines: Mapping[str, tuple[ArrayLike, ArrayLike]], marker: str, path: Path
) -> None:
    styles = cycle(product(["-", "--", ":", "-."], range(10)))
    drawn = [
        axes.plot(x, y, f"C{colour}{marker}{dashes}")[0]
        for (x, y), (dashes, colour) in zip(lines.values(), styles, strict=False)
    ]
    axes.grid(alpha=0.3)
    with rc_context({"text.parse_math": False}):  # A class may have a $ in its name.
        columns = 1 + len(lines) // 25
        axes.legend(drawn, list(lines), loc="upper left", bbox_to_anchor=(1.02, 1), ncols=columns)
        assert isinstance(axes.figure, Figure)
        axes.figure.savefig(path, bbox_inches="tight", dpi=120)
