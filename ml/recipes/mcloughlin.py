"""The classifiers of McLoughlin et al. (2015), sections III-C and III-D. They pick one class for
each context, and the contexts vote."""

import warnings
from abc import abstractmethod
from typing import Literal

import torch
from pydantic import Field
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch.nn.functional import cross_entropy

from earmark.ml.encoders.sai import MARGINALS
from earmark.ml.networks.papers import (
    AUDIBLE,
    PairSvm,
    Part,
    SparseCode,
    System,
    Voting,
    split_contexts,
)
from earmark.ml.options import Options
from earmark.ml.recipes.belief import Belief
from earmark.ml.training.arithmetic import principal_axes
from earmark.ml.training.examples import PRESENT, Examples

COST = 32  # The SVM's C
RANK = 400  # The SVM sees this many principal components.
_SAMPLE = 4096  # Contexts that the components and the codebooks are found from
_SVM_STEPS = 40


class Voter(Options):
    """`codebook` is the number of entries for each rectangle of an auditory image, or 0."""

    decision: Literal["energy", "vote", "mean"] = "energy"
    codebook: int = Field(default=0, ge=0, le=1024)

    def fit(self, examples: Examples, contexts: int) -> System:
        """A context is an example of each of its segment's classes, or else of one more: none."""
        features = torch.tensor(examples.features)
        code = self._fit_code(features, contexts) if self.codebook else None
        split = [split_contexts(rows.float(), contexts, code) for rows in features.split(64)]
        present = torch.tensor(examples.targets == PRESENT)
        if not present.any(1).all():
            present = torch.column_stack([present, ~present.any(1)])
        inputs, truth = [], []
        for (values, energy), heard in zip(split, present.split(64), strict=True):
            segment, context, label = (heard[:, None] & (energy > AUDIBLE)[..., None]).nonzero().T
            inputs.append(values[segment, context])
            truth.append(label)
        del split
        classifier = self.fit_contexts(torch.cat(inputs), torch.cat(truth), present.shape[1])
        return Voting(classifier, code, contexts, len(examples.classes), self.decision)

    @abstractmethod
    def fit_contexts(self, inputs: Tensor, truth: Tensor, classes: int) -> Part: ...

    def _fit_code(self, features: Tensor, contexts: int) -> SparseCode:
        values, energy = split_contexts(features, contexts, None)
        points = _sample(values[energy > AUDIBLE]).float().unflatten(1, (-1, MARGINALS))
        code = SparseCode(points.shape[1], min(self.codebook, len(points)), MARGINALS)
        for book, rectangle in zip(code.codebooks, points.transpose(0, 1), strict=True):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                means = KMeans(len(book), init="random", n_init=1, max_iter=10, random_state=0)
                book.copy_(torch.tensor(means.fit(rectangle.numpy()).cluster_centers_).half())
        return code


class Dnn(Voter, Belief):
    layers: int = Field(default=2, ge=1)
    epochs: int = Field(default=10, ge=1)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    scale_factors: bool = False

    def fit_contexts(self, inputs: Tensor, truth: Tensor, classes: int) -> Part:
        return self.fit_network(
            inputs, classes, lambda said, rows: cross_entropy(said, truth[rows])
        )


class Svm(Voter):
    """Linear and one against one. libsvm would take hours over 1,225 pairs of classes, so they are
    all solved at once, in the primal and with the squared hinge."""

    @torch.no_grad()
    def fit_contexts(self, inputs: Tensor, truth: Tensor, classes: int) -> Part:
        rank = min(RANK, inputs.shape[1])
        svm = PairSvm(inputs.shape[1], rank, classes)
        low, high = inputs.aminmax(dim=0)
        svm.scaling.fit(inputs.mean(0), (high - low) / 2)
        sample = svm.scaling(_sample(inputs))
        axes = principal_axes(sample, rank, whitening=0)
        # Each axis is scaled by its curvature, so that a few steps find the optimum.
        penalty = 1 / (2 * COST * 2 * len(inputs) / classes)
        lengths = ((sample @ axes.T).square().mean(0) + penalty).rsqrt()
        svm.project.weight.zero_()[:rank] = (axes * lengths[:, None]).half()
        svm.project.bias.zero_()[rank] = 1
        penalties = torch.cat([penalty * lengths.square(), torch.zeros(1)])
        points = [svm.project(svm.scaling(inputs[truth == label])) for label in range(classes)]
        svm.margins.copy_(_solve_pairs(points, penalties))
        return svm


def _sample(rows: Tensor) -> Tensor:
    return rows[torch.randperm(len(rows))[:_SAMPLE]]


def _solve_pairs(points: list[Tensor], penalties: Tensor) -> Tensor:
    """From each class's points to (classes, classes, rank) weights, by L-BFGS."""
    classes, rows = len(points), 2 * sum(map(len, points)) / len(points)
    first, second = torch.triu_indices(classes, classes, 1)
    free = torch.zeros(len(first), len(penalties), requires_grad=True)
    weights = torch.zeros(classes, classes, len(penalties))

    def spread() -> Tensor:
        weights[first, second], weights[second, first] = free, -free
        return weights

    @torch.no_grad()
    def loss() -> Tensor:
        total, slopes = (penalties * free.square()).sum(), []
        for label, (own, machines) in enumerate(zip(points, spread(), strict=True)):
            shortfall = (1 - own @ machines.T).clamp_(min=0)
            shortfall[:, label] = 0
            total += shortfall.square().sum() / rows
            slopes.append(shortfall.T @ own / rows)
        pulls = torch.stack(slopes)
        free.grad = penalties * free - pulls[first, second] + pulls[second, first]
        return total / 2

    if len(first):
        torch.optim.LBFGS(
            [free], max_iter=_SVM_STEPS, history_size=8, line_search_fn="strong_wolfe"
        ).step(loss)
    return spread()
