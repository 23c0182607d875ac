"""Detectors for classes that people have taught: their labels against the rehearsal examples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from earmark.ml.learning.evidence import Bank, Lesson, Trial
from earmark.ml.learning.gate import is_coherent
from earmark.ml.learning.ranking import PRESUMED_ROWS, Ranker, evenly
from earmark.ml.learning.whitening import Whitening
from earmark.ml.networks.heads import Heads
from earmark.ml.progress import Progress
from earmark.ml.training.examples import ABSENT, PRESENT, UNKNOWN, Examples
from earmark.ml.training.fit import Fit, fit_run
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.rehearsal import Rehearsal

# A rehearsal example is only presumed not to hold a new class, so it counts for less than a label.
LABEL_WEIGHT, PRESUMED_WEIGHT = 4.0, 0.5
# One that the ranker scores above this is too like the class to be presumed anything.
LOOKALIKE = 0.25


def teach(
    lessons: Sequence[Lesson], bank: Bank, rehearsal: Rehearsal, device: str, progress: Progress
) -> tuple[Fit, list[Trial]]:
    """One run, with an output for each lesson."""
    whiten = Whitening.fit(rehearsal)
    white_bank = Bank(bank.places, whiten(bank.features))
    known = replace(rehearsal.examples, features=whiten(rehearsal.examples.features))
    labelled, rows = _labelled_examples(lessons, white_bank)
    targets = [
        _presume(lesson, white_bank, known, rehearsal.nothing)
        for lesson in progress(lessons, "Choosing negatives")
    ]
    weights = np.full(len(known), PRESUMED_WEIGHT, np.float32)
    presumed = replace(
        known, classes=labelled.classes, targets=np.stack(targets, 1), weights=weights
    )
    fit = fit_run(labelled + presumed, device=device, progress=progress)
    learned, nothing = fit.score(labelled.features), fit.score(known.features[rehearsal.nothing])
    _absorb(fit.heads, whiten)
    trials = [
        Trial(
            fit.held_out[0, own, output],
            learned[own, output],
            nothing[:, output],
            is_coherent=is_coherent(lesson.labelled, labelled.features[own]),
        )
        for output, (lesson, own) in enumerate(zip(lessons, rows, strict=True))
    ]
    return fit, trials


@torch.no_grad()
def _absorb(heads: Heads, whiten: Whitening) -> None:
    """Make the whitening a part of the first layers, so that they take features as stored."""
    for layer in (heads.dnn.hidden, heads.svm.project):
        layer.weight.copy_((layer.weight @ torch.tensor(whiten.matrix).T).half())
        layer.bias.sub_(layer.weight @ torch.tensor(whiten.mean))


def _labelled_examples(
    lessons: Sequence[Lesson], bank: Bank
) -> tuple[Examples, list[NDArray[np.intp]]]:
    """A row for each segment and fold, and each lesson's rows. A label says nothing of other
    classes, so they are unknown there."""
    keys = [lesson.labelled.places * FOLDS + lesson.folds for lesson in lessons]
    joined = np.unique(np.concatenate(keys))
    rows = [np.searchsorted(joined, own) for own in keys]
    targets = np.full((len(joined), len(lessons)), UNKNOWN, np.int8)
    groups = np.empty(len(joined), np.int64)
    for output, (lesson, own) in enumerate(zip(lessons, rows, strict=True)):
        targets[own, output] = np.where(lesson.labelled.present, PRESENT, ABSENT)
        groups[own] = lesson.labelled.groups
    places, folds = np.divmod(joined, FOLDS)
    names = tuple(lesson.name for lesson in lessons)
    weights = np.full(len(joined), LABEL_WEIGHT, np.float32)
    return Examples(names, bank.at(places), targets, groups, folds, weights), rows


def _presume(
    lesson: Lesson, bank: Bank, known: Examples, nothing: NDArray[np.bool_]
) -> NDArray[np.int8]:
    """Each rehearsal example's target: absent, unless it may be the very sound that is taught."""
    labelled = lesson.labelled
    may_be = np.zeros(len(known), bool)
    if lesson.name in known.classes:
        may_be = known.targets[:, known.classes.index(lesson.name)] != ABSENT
    presumed = evenly(known.features[~may_be], PRESUMED_ROWS)
    ranker = Ranker.fit(bank.at(labelled.places), labelled.present, presumed)
    may_be |= ranker.score(known.features) > LOOKALIKE
    return np.where(may_be & ~nothing, UNKNOWN, ABSENT).astype(np.int8)
