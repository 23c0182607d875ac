"""The classifiers of Kons and Toledo-Ronen (2013), sections 3.2 to 3.4, and their fusion."""

import warnings
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from earmark.ml.networks.papers import (
    Alone,
    Mixtures,
    Perceptron,
    RbfSvm,
    Summed,
    System,
    squared_distances,
)
from earmark.ml.options import Options
from earmark.ml.recipes.belief import Belief
from earmark.ml.recipes.papers import fit_sigmoid
from earmark.ml.training.arithmetic import principal_axes
from earmark.ml.training.examples import ABSENT, PRESENT, UNKNOWN, Examples
from earmark.ml.training.metrics import Judged

GAMMA = 0.2
# The kernel matrix of this many rows takes 0.8 GB. Rows of rare classes are the last to go.
MOST_SVM_ROWS = 10_000
COMPONENTS = 50
GAUSSIANS = (1, 2, 4, 8, 16, 32)
_ROWS_PER_GAUSSIAN = 10


class Dnn(Belief):
    def fit(self, examples: Examples, contexts: int) -> System:
        return Alone(self.balanced_network(examples))

    def balanced_network(self, examples: Examples) -> Perceptron:
        """A class's present rows together count as much as its absent ones."""
        targets = torch.tensor(examples.targets)
        present, absent = (targets == PRESENT).float(), (targets == ABSENT).float()
        costs = present / present.mean(0).clamp(min=1e-9) + absent / absent.mean(0).clamp(min=1e-9)

        def loss(logits: Tensor, rows: Tensor) -> Tensor:
            return binary_cross_entropy_with_logits(logits, present[rows], costs[rows])

        return self.fit_network(torch.tensor(examples.features).float(), targets.shape[1], loss)


class Fused(Dnn):
    def fit(self, examples: Examples, contexts: int) -> System:
        return Summed(self.balanced_network(examples), _fit_svm(examples))


class Svm(Options):
    def fit(self, examples: Examples, contexts: int) -> System:
        return Alone(_fit_svm(examples))


def _halves(examples: Examples) -> list[NDArray[np.bool_]]:
    """Two sides for cross-validation, which divide no group."""
    odd = np.unique(examples.folds, return_inverse=True)[1] % 2 == 1
    return [odd, ~odd]


def _machines(kernel: NDArray[np.float64], targets: NDArray[np.int8]) -> NDArray[np.float64]:
    """(rows + 1, classes): each row's dual coefficient, and then the bias."""
    found = np.zeros((len(kernel) + 1, targets.shape[1]))
    for column, target in zip(found.T, targets.T, strict=True):
        if PRESENT in target and ABSENT in target:
            # An unknown row gets no say, which spares each class a copy of the kernel.
            weights = np.where(target == UNKNOWN, 1e-9, 1)
            svm = SVC(kernel="precomputed").fit(kernel, target == PRESENT, weights)
            column[svm.support_], column[-1] = svm.dual_coef_[0], svm.intercept_[0]
        else:
            column[-1] = 1 if PRESENT in target else -1
    return found


@torch.no_grad()
def _fit_svm(examples: Examples) -> RbfSvm:
    """As libsvm does, it fits its probabilities to cross-validated margins."""
    if len(examples) > MOST_SVM_ROWS:
        present = examples.targets == PRESENT
        rarity = torch.tensor(present @ (1 / (present.sum(0) + 1)) + 1 / len(examples))
        examples = examples[torch.multinomial(rarity, MOST_SVM_ROWS).numpy()]
    features, targets = torch.tensor(examples.features).float(), examples.targets
    low, high = features.aminmax(dim=0)
    span = (high - low).clamp(min=1e-3)
    points = ((features - low) / span).half().float()  # As the support vectors are stored

    def kernel(first: Tensor, second: Tensor) -> NDArray[np.float64]:
        return squared_distances(first, second).mul_(-GAMMA).exp_().double().numpy()

    margins = np.empty(targets.shape)
    for side in _halves(examples):
        learned, rest = points[torch.tensor(side)], points[torch.tensor(~side)]
        duals = _machines(kernel(learned, learned), targets[side])
        margins[~side] = kernel(rest, learned) @ duals[:-1] + duals[-1]
    sigmoids = [
        fit_sigmoid(*pair, examples.groups) for pair in zip(margins.T, targets.T, strict=True)
    ]
    slopes, offsets = np.array(sigmoids).T
    duals = _machines(kernel(points, points), targets)
    used = np.abs(duals[:-1]).max(1) > 1e-6
    used[0] = True

    svm = RbfSvm(features.shape[1], int(used.sum()), targets.shape[1], GAMMA)
    svm.scaling.fit(low, span)
    svm.vectors.copy_(points[used])
    svm.margins.weight.copy_(torch.tensor(duals[:-1][used] * slopes).T)
    svm.margins.bias.copy_(torch.tensor(duals[-1] * slopes + offsets))
    return svm


class Gmm(Options):
    @torch.no_grad()
    def fit(self, examples: Examples, contexts: int) -> System:
        features = torch.tensor(examples.features).float()
        size, classes = features.shape[1], len(examples.classes)
        # Few rows cannot show the spread along many axes.
        rank = int(np.clip(len(features) // _ROWS_PER_GAUSSIAN, 2, COMPONENTS))
        mixtures = Mixtures(size, rank, classes, max(GAUSSIANS))
        mixtures.scaling.fit(features.mean(0), features.std(0, correction=0))
        scaled = mixtures.scaling(features)
        mixtures.project.weight.copy_(principal_axes(scaled, rank, whitening=0).half())
        points = mixtures.project(scaled).numpy()
        sizes = _choose_sizes(points, examples)

        means, precisions, constants = (
            buffer.unflatten(0, mixtures.shape)
            for buffer in (mixtures.means, mixtures.precisions, mixtures.constants)
        )
        constants.fill_(-1e9)  # A mixture with fewer Gaussians leaves the rest unused.
        background = cache(lambda count: _mixture(points, count))
        for column, count in enumerate(sizes):
            own = points[examples.targets[:, column] == PRESENT]
            pair = _mixture(own, count) if len(own) else background(count), background(count)
            for side, fitted in enumerate(pair):
                place = side, column, slice(count)
                means[place] = torch.tensor(fitted.means_)
                precisions[place] = torch.tensor(fitted.precisions_)
                constant = np.log(fitted.weights_) + np.log(fitted.precisions_).sum(1) / 2
                constants[place] = torch.tensor(constant)
        return Alone(mixtures)


def _mixture(points: NDArray[np.float32], count: int) -> GaussianMixture:
    mixture = GaussianMixture(
        count,
        covariance_type="diag",
        reg_covar=1e-2,
        tol=0.05,
        max_iter=20,
        init_params="k-means++",
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mixture.fit(np.resize(points, (max(2, len(points)), points.shape[1])))


def _choose_sizes(points: NDArray[np.float32], examples: Examples) -> list[int]:
    """For each class, the number of Gaussians with the lowest cross-validated EER."""
    present, sides = examples.targets == PRESENT, _halves(examples)
    fewest = np.min([present[side].sum(0) for side in sides], axis=0)
    errors = np.ones((len(GAUSSIANS), present.shape[1]))
    for row, count in zip(errors, GAUSSIANS, strict=True):
        columns = np.flatnonzero(fewest >= count * _ROWS_PER_GAUSSIAN)
        if not len(columns):
            break
        scores = np.empty(present.shape)
        for side in sides:
            background = _mixture(points[side], count).score_samples(points[~side])
            for column in columns:
                own = _mixture(points[side & present[:, column]], count)
                scores[~side, column] = own.score_samples(points[~side]) - background
        for column in columns:
            judged = Judged.of(scores[:, column], examples.targets[:, column], examples.groups)
            row[column] = judged.curve().eer if judged else 1
    return [GAUSSIANS[best] for best in errors.argmin(0)]
