import numpy as np
import pytest
import torch
from sklearn.svm import SVC, LinearSVC
from torch import nn

from earmark.ml.networks.papers import Part, Voting
from earmark.ml.recipes import kons, mcloughlin
from earmark.ml.recipes.belief import train_rbm
from earmark.ml.training.examples import UNKNOWN, Examples


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def examples_of(features, targets):
    rows, targets = np.arange(len(features)), np.array(targets, np.int8).T
    names = tuple("abc"[: targets.shape[1]])
    return Examples(names, features.astype(np.float16), targets, rows, rows % 5, np.ones(len(rows)))


@torch.no_grad()
def scores_of(system, features):
    return system(torch.tensor(features).float())[0].numpy()


def test_the_rbf_svm_is_libsvms_on_unit_inputs_and_ignores_unknown_rows():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(200, 6)) * [1, 2, 5, 10, 20, 50]).astype(np.float16).astype(float)
    truth = features[:, 0] + rng.normal(0, 0.3, 200) > 0
    known = np.arange(200) % 4 > 0
    system = kons.Svm().fit(examples_of(features, [np.where(known, truth, UNKNOWN)]), 1)
    unit = (features - features.min(0)) / np.ptp(features, axis=0)
    theirs = SVC(gamma=0.2).fit(unit[known], truth[known]).decision_function(unit)
    assert np.corrcoef(scores_of(system, features)[:, 0], theirs)[0, 1] > 0.999


def test_mixtures_get_enough_gaussians_for_a_class_of_several_clusters():
    rng = np.random.default_rng(0)
    cells = rng.integers(3, size=(900, 2))
    features, truth = cells + rng.normal(0, 0.05, (900, 2)), cells.sum(1) % 2 == 0
    scores = scores_of(kons.Gmm().fit(examples_of(features, [truth]), 1), features)[:, 0]
    assert np.mean((scores > 0) == truth) > 0.95


def test_mixtures_learn_from_fewer_rows_than_components():
    truth = np.arange(80) % 2 == 0
    features = np.random.default_rng(0).normal(size=(80, 192)) + truth[:, None]
    system = kons.Gmm().fit(examples_of(features[:30], [truth[:30]]), 1)
    assert np.mean((scores_of(system, features[30:])[:, 0] > 0) == truth[30:]) > 0.9


def test_a_rare_class_weighs_as_much_as_the_rest_in_the_dnn():
    """Nothing tells the rows apart, so the best answer is 0.5, not the class's share."""
    features = np.zeros((256, 4))
    system = kons.Dnn(width=8).fit(examples_of(features, [np.arange(256) < 26]), 1)
    assert np.abs(scores_of(system, features)).max() < 0.3


def test_scale_factors_cut_the_gaussian_layers_error():
    inputs = torch.randn(512, 4) @ torch.randn(4, 24)
    inputs /= inputs.std(0)
    plain, scaled = (
        train_rbm(nn.Linear(24, 48), inputs, gaussian=True, scale_factors=on, updates=1000)
        for on in (False, True)
    )
    assert scaled < 0.95 * plain < 0.6


def test_each_machine_of_the_pair_svm_is_liblinears():
    truth = torch.arange(300) % 3
    inputs = torch.randn(300, 5) + torch.eye(3, 5)[truth]
    svm = mcloughlin.Svm().fit_contexts(inputs, truth, 3)
    scaled, pair = svm.scaling(inputs), truth != 1
    theirs = LinearSVC(C=32).fit(scaled[pair], truth[pair] == 0).decision_function(scaled)
    np.testing.assert_allclose(
        (svm.project(scaled) @ svm.margins[0, 2]).detach(), theirs, atol=0.03
    )


def test_the_three_decisions_weigh_the_same_contexts_differently():
    class Echo(Part):
        def forward(self, values):
            return values

    # Three faint and unsure contexts, a loud and unsure one, a faint and sure one, and padding
    contexts = [[1, 0.9, 0.9, 0.1]] * 3 + [[0, 0.1, 0, 1], [0, 0, 9, 0.1]] + [[0, 9, 0, 0]] * 5
    voting = Voting(Echo(), None, len(contexts), 3, "energy")
    answers = voting(torch.tensor(contexts).reshape(1, -1))[:, 0].argmax(1).tolist()
    assert dict(zip(voting.variants, answers, strict=True)) == {"energy": 1, "vote": 0, "mean": 2}
