"""Trains all the RBF SVMs at once: squared hinge loss, in the primal, over shared landmarks."""

import torch
from torch import Tensor

from earmark.ml.networks.heads import Svm
from earmark.ml.progress import Progress
from earmark.ml.training.arithmetic import principal_axes
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.problem import Problem

GAMMA = 1.5  # The kernel of two typical segments is exp(-GAMMA).
PENALTY = 4e-5  # For each row, as many rows are mostly variations on the same sounds.
ROUNDS = 3
_CHUNK = 4096


def _place_landmarks(svm: Svm, problem: Problem) -> Tensor:
    """Half of them go to the classes' present rows, in equal shares. Returns their kernel."""
    features = problem.features
    sample = features[torch.randperm(len(features))[:10_000]]
    mean = sample.mean(0)
    axes = principal_axes(sample - mean, svm.project.out_features, whitening=0.0)
    axes *= (GAMMA / ((sample - mean) @ axes.T).square().sum(1).mean().clamp(min=1e-6)).sqrt()
    svm.project.weight.copy_(axes.half())
    svm.project.bias.copy_(-axes @ mean)
    shares = (problem.present / problem.present.sum(0).clamp(min=1)).mean(1) + 1 / len(features)
    chosen = features[torch.multinomial(shares, svm.landmarks.out_features)]
    points = svm.project(chosen).half().float()
    svm.landmarks.weight.copy_(points)
    svm.landmarks.bias.copy_(-points.square().sum(1) / 2)
    return (-torch.cdist(points.double(), points.double()).square() / 2).exp()


@torch.no_grad()
def fit_svm(svm: Svm, problem: Problem, progress: Progress) -> Tensor:
    """Returns each fold's machines' margins for all rows. Far from every landmark, a margin is -1:
    a sound unlike any that was learned belongs to no class."""
    among = _place_landmarks(svm, problem)
    among.diagonal().add_(1e-3)
    penalty = PENALTY * problem.weights.sum().clamp(min=1000) * among
    kernels = [svm.kernel(rows) for rows in problem.features.split(_CHUNK)]
    chunks = [slice(k * _CHUNK, (k + 1) * _CHUNK) for k in range(len(kernels))]
    # Most rows soon lie outside the margin, and stop adding to the curvature.
    some = torch.cat([kernel[:: 1 + len(kernels) // 3] for kernel in kernels]).double()
    curvature = some.T @ some * (0.05 * len(problem.features) / len(some)) + penalty
    conditioner = torch.linalg.inv(torch.linalg.cholesky(curvature)).T.float()
    penalty = penalty.float()
    signs = (2 * problem.present - 1)[:, None]
    free = penalty.new_zeros(len(among), FOLDS * signs.shape[2], requires_grad=True)

    def margins(kernel: Tensor, weights: Tensor) -> Tensor:
        return (kernel @ weights).unflatten(1, (FOLDS, -1)) - 1

    @torch.no_grad()
    def loss() -> Tensor:
        weights = conditioner @ free
        slope = penalty @ weights
        total = (slope * weights).sum()
        for kernel, rows in zip(kernels, chunks, strict=True):
            shortfall = (1 - signs[rows] * margins(kernel, weights)).clamp(min=0)
            pull = problem.member_costs(rows) * shortfall
            total += (pull * shortfall).sum()
            slope -= kernel.T @ (pull * signs[rows]).flatten(1)
        free.grad = conditioner.T @ slope
        return total / 2

    search = torch.optim.LBFGS([free], max_iter=10, history_size=10, line_search_fn="strong_wolfe")
    for _ in progress(range(ROUNDS), "Training the SVM"):
        search.step(loss)
    weights = conditioner @ free
    svm.margins.weight.copy_(weights.unflatten(1, (FOLDS, -1)).mean(1).T.half())
    svm.margins.bias.fill_(-1)
    return torch.cat([margins(kernel, weights) for kernel in kernels])
