"""The protocol of Kons and Toledo-Ronen: EERs over repeated 80/20 splits by recording.

The groups are dealt into 15 parts once, each class evenly, and a split tests on three of them.
So features, and scenes that stay within one part, are made only once for all the splits.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from earmark.ml.errors import ModelError
from earmark.ml.progress import silently
from earmark.ml.recipes.recipe import Encoded, Job, Recipe, encode_parts
from earmark.ml.training.examples import PRESENT, Examples
from earmark.ml.training.metrics import Curve, Judged
from earmark.ml.training.sounds import Sound
from earmark.ml.training.train import deal

PARTS = 15
TESTED = 0.2

# For each split, the curve of each class that it could both learn and judge
Curves = list[dict[str, Curve]]


@dataclass(frozen=True)
class Estimate:
    """A mean over splits. One split has no standard error."""

    eer: float
    standard_error: float | None
    splits: int

    def __str__(self) -> str:
        error = (
            "" if self.standard_error is None else f" \N{PLUS-MINUS SIGN} {self.standard_error:.4f}"
        )
        return f"{self.eer:.4f}{error}"


def draw_splits(parts: int, count: int, seed: int) -> list[tuple[int, ...]]:
    """The parts that each split tests on. No split comes twice, so there may be fewer."""
    every = list(combinations(range(parts), max(1, round(TESTED * parts))))
    return [every[k] for k in np.random.default_rng(seed).permutation(len(every))[:count]]


def prepare(recipe: Recipe, sounds: Sequence[Sound], classes: tuple[str, ...], job: Job) -> Encoded:
    parts = deal(sounds, job.seed, PARTS)
    if len(parts) < 2:
        raise ModelError("Splitting needs two or more groups of clips.")
    return encode_parts(sounds, recipe.encoder(sounds, job), classes, parts, job)


def run_splits(
    recipe: Recipe, lessons: Examples, segments: Examples, count: int, job: Job
) -> dict[str, Curves]:
    """For each variant of the recipe. The same seed gives every recipe the same splits."""
    found = defaultdict(list)
    splits = draw_splits(segments.folds.max() + 1, count, job.seed)
    for tested in job.progress(splits, "Splits"):
        learned = lessons[~np.isin(lessons.folds, tested)]
        test = segments[np.isin(segments.folds, tested)]
        known = (learned.targets == PRESENT).any(0)
        scorer = recipe.fit(learned, replace(job, progress=silently))
        for variant, scores in scorer(test.features).items():
            columns = zip(test.classes, known, scores.T, test.targets.T, strict=True)
            judged = {n: Judged.of(s, t, test.groups) for n, heard, s, t in columns if heard}
            found[variant].append({name: j.curve() for name, j in judged.items() if j})
    if not any(split for curves in found.values() for split in curves):
        raise ModelError("No split had a class that is present and absent on both of its sides.")
    return dict(found)


def class_estimates(curves: Curves) -> dict[str, Estimate]:
    names = dict.fromkeys(name for split in curves for name in split)
    return {n: estimate([split[n].eer for split in curves if n in split]) for n in names}


def mean_estimate(curves: Curves) -> Estimate:
    return estimate([mean_eer(split) for split in curves if split])


def mean_eer(split: Mapping[str, Curve]) -> float:
    return float(np.mean([curve.eer for curve in split.values()]))


def estimate(eers: Sequence[float]) -> Estimate:
    error = float(np.std(eers, ddof=1) / np.sqrt(len(eers))) if len(eers) > 1 else None
    return Estimate(float(np.mean(eers)), error, len(eers))
