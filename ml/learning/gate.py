"""The gate: a class's new detector goes live only if nothing shows that it is worse."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.ml.events import THRESHOLD
from earmark.ml.learning.evidence import Incumbent, Lesson, Rehearsed, Scores, Trial
from earmark.ml.learning.places import Labelled
from earmark.ml.learning.ranking import unit
from earmark.ml.learning.report import Curves, curves_of, judge_rehearsal
from earmark.ml.spec import Quality
from earmark.ml.training.examples import ABSENT, PRESENT
from earmark.ml.training.metrics import Judged

FEWEST_SEGMENTS = 8  # present, and absent, for a comparison between them to mean anything
# How often a held-out present segment must outscore an absent one: with many labels, and with few.
NEEDED_AGREEMENT = 2 / 3, 0.9
SURE, CONTRADICTING_SHARE = 0.8, 0.15
# With up to so many labels, a class may show instead that chance is this unlikely to explain it.
FEW_LABELS, SHUFFLES, CHANCE = 300, 1000, 0.01
NOTHING_SHARE = 0.02
# What a candidate may lose, on the labels beyond their own noise.
ERROR_MARGIN, RANKING_MARGIN = 0.03, 0.02
RECALL_MARGIN, PRECISION_MARGIN, AVERAGE_PRECISION_MARGIN = 0.03, 0.03, 0.015


@dataclass(frozen=True)
class Ruling:
    promoted: bool
    reason: str
    quality: Quality | None = None
    curves: Curves | None = None


def rule(
    lesson: Lesson, trial: Trial, incumbent: Incumbent | None, *, needs_proof: bool = False
) -> Ruling:
    """With `needs_proof` the candidate would replace a detector that it owes nothing to."""
    objection = (
        _hears_nothing(trial)
        or _is_guessing(lesson, trial)
        or (has_forgotten(trial.rehearsed) if trial.rehearsed else _misses_examples(lesson, trial))
        or (incumbent and _is_worse(lesson, trial, incumbent))
    )
    if objection:
        return Ruling(False, objection)
    labelled, rehearsed = lesson.labelled, trial.rehearsed
    judged, reason = None, "Unmeasured: there are too few labels to judge it."
    if lesson.is_spread and _is_enough(labelled.present[~np.isnan(trial.held_out)]):
        judged = Judged.of(trial.held_out, labelled.present.astype(np.int8), labelled.groups)
        reason = "Measured on held-out labels."
    elif needs_proof:
        return Ruling(False, "There are too few labels to show that a new detector is as good.")
    elif rehearsed and rehearsed.groups is not None:
        judged = judge_rehearsal(rehearsed.after, rehearsed.targets, rehearsed.groups)
        reason = "Measured on the starter's examples: there are too few labels to judge it by."
    reason += " It passes the silence and noise checks."
    return Ruling(True, reason, *((judged.quality(), curves_of(judged)) if judged else ()))


def _hears_nothing(trial: Trial) -> str:
    fires = trial.nothing >= THRESHOLD
    if trial.rehearsed:
        fires &= trial.rehearsed.nothing_before < THRESHOLD
    if np.isnan(trial.nothing).any() or fires.sum() > NOTHING_SHARE * len(fires):
        return f"It hears the class in {fires.mean():.0%} of the silence and noise checks."
    return ""


def _is_guessing(lesson: Lesson, trial: Trial) -> str:
    known = ~np.isnan(trial.held_out)
    present = lesson.labelled.present[known]
    if not _is_enough(present) or trial.is_coherent:
        return ""
    if trial.original is not None:
        # Reviewers are shown what the detector is unsure of. Nothing ranks those well, so labels
        # are doubted only where they contradict what it is sure of.
        contradicts = np.abs(trial.original - lesson.labelled.present) > SURE
        if contradicts.mean() <= CONTRADICTING_SHARE:
            return ""
    agreement = 1 - _misranked(trial.held_out[known], present)[present].mean()
    # The spread of that figure under chance (Mann and Whitney)
    opens = lesson.labelled.openings()[known]
    ayes, noes = (opens & present).sum(), (opens & ~present).sum()
    beyond_chance = 0.5 + 1.65 * np.sqrt((ayes + noes + 1) / max(1, 12 * ayes * noes))
    if agreement < np.clip(beyond_chance, *NEEDED_AGREEMENT):
        return (
            f"Held-out labels are ranked rightly only {agreement:.0%} of the time, and chance "
            "gives 50%. Check the labels for mistakes, or add more."
        )
    return ""


def is_coherent(labelled: Labelled, features: NDArray[np.floating]) -> bool:
    """Whether the present segments of different recordings are more alike than after a shuffle.

    A reviewer is shown what is most like the examples, so honest rejections can outscore them."""
    if (rows := labelled.openings()).sum() > FEW_LABELS:
        return False
    points, groups = unit(features[rows]), labelled.groups[rows]
    likeness = points @ points.T * (groups[:, None] != groups)
    choices = np.tile(labelled.present[rows].astype(np.float32), (1 + SHUFFLES, 1))
    choices[1:] = np.random.default_rng(0).permuted(choices[1:], axis=1)
    pairs = np.vecdot(choices @ (groups[:, None] != groups), choices)
    means = np.vecdot(choices @ likeness, choices) / np.maximum(pairs, 1)
    return bool((means[1:] >= means[0]).mean() < CHANCE)


def _misses_examples(lesson: Lesson, trial: Trial) -> str:
    recall = (trial.learned[lesson.labelled.present] >= THRESHOLD).mean()
    if recall < 0.5:
        return (
            f"It finds only {recall:.0%} of its own examples: they sound like silence, noise, or "
            "what is labelled absent."
        )
    return ""


def has_forgotten(rehearsed: Rehearsed) -> str:
    """What a correction has cost on the starter's examples, if that is too much."""
    present, absent = rehearsed.targets == PRESENT, rehearsed.targets == ABSENT
    found = [scores >= THRESHOLD for scores in (rehearsed.before, rehearsed.after)]
    right, wrong = ([hits[rows].sum() for hits in found] for rows in (present, absent))
    # A few examples more or less are no evidence.
    if right[0] - right[1] > max(2, RECALL_MARGIN * present.sum()):
        before, after = (count / present.sum() for count in right)
        return f"Its recall on the starter's examples falls from {before:.0%} to {after:.0%}."
    gained = max(0, right[1] - right[0])
    if wrong[1] - wrong[0] - gained > max(3, PRECISION_MARGIN * present.sum()):
        return f"Its false alarms on the starter's examples rise from {wrong[0]} to {wrong[1]}."
    rows = np.arange(len(present))
    judged = [Judged.of(s, rehearsed.targets, rows) for s in (rehearsed.before, rehearsed.after)]
    before, after = (each.curve().average_precision if each else 0 for each in judged)
    if before - after > AVERAGE_PRECISION_MARGIN:
        change = f"from {before:.3f} to {after:.3f}"
        return f"Its average precision on the starter's examples falls {change}."
    return ""


def _is_worse(lesson: Lesson, trial: Trial, incumbent: Incumbent) -> str:
    """On all the labels, and on the earlier ones alone: wrong new labels must not hide a loss."""
    known = ~np.isnan(trial.held_out + incumbent.scores)
    present, groups = lesson.labelled.present, lesson.labelled.groups
    for rows, which in ((known, "held-out"), (known & incumbent.is_old, "earlier held-out")):
        both = [scores[rows] for scores in (incumbent.scores, trial.held_out)]
        errors = [(scores - present[rows]) ** 2 for scores in both]
        if errors[1].sum() <= errors[0].sum():
            continue
        measures: list[tuple[str, Sequence[Scores], float]] = []
        # New corrections lie near the threshold, where their order is mostly noise.
        if _is_enough(present[rows]) and not (trial.rehearsed and rows is known):
            losses = [_misranked(scores, present[rows]) for scores in both]
            measures.append(("share of misranked pairs", losses, RANKING_MARGIN))
        if rows is known:
            measures.append(("squared error", errors, ERROR_MARGIN))
        for name, (before, after), margin in measures:
            if after.mean() - before.mean() > margin + 1.5 * _noise(after - before, groups[rows]):
                change = f"from {before.mean():.2f} to {after.mean():.2f}"
                return f"On the {which} labels, its {name} rises {change}."
    return ""


def _is_enough(present: NDArray[np.bool_]) -> bool:
    return min(present.sum(), (~present).sum()) >= FEWEST_SEGMENTS


def _misranked(scores: Scores, present: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each segment, the share of those of the other kind that are on its wrong side."""
    losses = np.empty(len(scores))
    for rows, sign in ((present, -1), (~present, 1)):
        others, own = np.sort(sign * scores[~rows]), sign * scores[rows]
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        losses[rows] = below / (2 * len(others))
    return losses


def _noise(differences: NDArray[np.floating], groups: NDArray[np.int64]) -> float:
    """The standard error of their mean, where those of one group go together."""
    _, index = np.unique(groups, return_inverse=True)
    sums = np.bincount(index, differences - differences.mean())
    return float(np.sqrt((sums**2).sum()) / len(differences))
