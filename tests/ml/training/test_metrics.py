import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from earmark.ml.training.examples import UNKNOWN
from earmark.ml.training.folds import FOLDS, assign_folds
from earmark.ml.training.metrics import Judged


def judged(scores, targets, groups=None):
    groups = range(len(scores)) if groups is None else groups
    return Judged.of(np.array(scores, float), np.array(targets, np.int8), np.array(groups))


def test_two_normal_distributions_have_their_known_equal_error_rate():
    targets = np.arange(40_000) % 2
    scores = np.random.default_rng(0).normal(2 * targets)
    assert judged(scores, targets).curve().eer == pytest.approx(0.1587, abs=0.005)
    assert judged(targets, targets).curve().eer == 0
    assert judged(0 * targets, targets).curve().eer == pytest.approx(0.5)


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_is_scikit_learns_with_ties_and_groups(seed):
    rng = np.random.default_rng(seed)
    found = judged(rng.integers(9, size=200), rng.integers(2, size=200), rng.integers(30, size=200))
    expected = average_precision_score(found.present, found.scores, sample_weight=found.weights)
    assert found.curve().average_precision == pytest.approx(expected)


def test_a_long_recording_counts_once_and_an_unknown_one_not_at_all():
    scores, targets = [0.9] * 50 + [0.2, 0.8, 0.1, 0.99], [1] * 51 + [0, 0, UNKNOWN]
    quality = judged(scores, targets, [0] * 50 + [1, 2, 3, 4]).quality()
    assert (quality.precision, quality.recall, quality.positive_groups) == (0.5, 0.5, 2)
    assert judged([0.9, 0.1], [1, UNKNOWN]) is None


def test_calibration_error_is_the_gap_between_scores_and_outcomes():
    targets = [1] * 6 + [0] * 14
    assert judged([0.6] * 10 + [0.01] * 10, targets).calibration_error() == pytest.approx(0)
    assert judged([0.9] * 10 + [0.01] * 10, targets).calibration_error() == pytest.approx(0.3)


def test_a_rare_class_reaches_every_fold():
    labelled = [(f"g{n}", ["rare" if n % 20 == 0 else "common"]) for n in range(20 * FOLDS)]
    folds = assign_folds(labelled, 3)
    assert {folds[group] for group, labels in labelled if "rare" in labels} == set(range(FOLDS))
