import numpy as np
import pytest

from earmark.ml.networks.runtime import load_network
from earmark.ml.networks.weights import read_weights
from earmark.ml.training.examples import UNKNOWN, Examples
from earmark.ml.training.fit import fit_run
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.metrics import Judged

CLASSES = ("ring", "half known", "chance", "one take")


@pytest.fixture(scope="module")
def examples():
    rng = np.random.default_rng(0)
    features, rows = rng.normal(size=(1000, 8)), np.arange(1000)
    one_take = (rows % FOLDS == 0) & (rows < 40)
    features[one_take] = features[one_take] / 3 + 2
    truths = [np.hypot(*features.T[:2]) < 0.9, features[:, 2] > 0.5, rng.random(1000) < 0.3]
    targets = np.stack([*truths, one_take], 1).astype(np.int8)
    targets[500:, 1] = UNKNOWN
    weights = np.ones(1000, np.float32)
    return Examples(CLASSES, features.astype(np.float16), targets, rows, rows % FOLDS, weights)


@pytest.fixture(scope="module")
def fit(examples):
    return fit_run(examples)


def held_out(fit, examples, part, name):
    column = CLASSES.index(name)
    return Judged.of(fit.held_out[part, :, column], examples.targets[:, column], examples.groups)


@pytest.mark.parametrize("part", range(3))
def test_each_classifier_learns_a_curved_boundary_and_nothing_from_chance(fit, examples, part):
    assert held_out(fit, examples, part, "ring").curve().eer < 0.2
    assert held_out(fit, examples, part, "chance").curve().eer > 0.44


def test_scores_are_probabilities(fit, examples):
    assert held_out(fit, examples, 0, "ring").calibration_error() < 0.1
    assert fit.held_out[0, :, 2].mean() == pytest.approx(0.3, abs=0.04)


def test_unknown_rows_are_not_taken_for_absent_ones(fit, examples):
    unknown = examples.features[500:]
    assert np.mean((fit.score(unknown)[:, 1] > 0.5) == (unknown[:, 2] > 0.5)) > 0.93


def test_a_class_heard_in_one_fold_is_learned_but_not_judged(fit, examples):
    assert held_out(fit, examples, 0, "one take") is None
    scores, present = fit.score(examples.features)[:, 3], examples.targets[:, 3] == 1
    assert np.median(scores[present]) > 0.5 > scores[~present].max()


def test_a_saved_run_scores_the_same_and_names_no_path(fit, examples, tmp_path):
    expected = fit.score(examples.features)
    fit.save(tmp_path / "run")
    network = load_network(read_weights(tmp_path / "run"), "cpu", 1)
    assert network(examples.features.astype(np.float32))[0] == pytest.approx(expected, abs=0.02)
    assert b"heads.py" not in (tmp_path / "run").read_bytes()
