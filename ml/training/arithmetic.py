"""Numerical tools that several kinds of training share."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def mixed_precision(device: str) -> torch.autocast:
    """bfloat16, where the hardware has it."""
    cpu = torch.cpu.get_capabilities()
    native = device == "cuda" or (device == "cpu" and bool(cpu.get("avx512_bf16")))
    return torch.autocast(device, torch.bfloat16, enabled=native)


def principal_axes(centred: Tensor, rank: int, whitening: float) -> Tensor:
    """A (rank, size) projection. Each axis is divided by its spread to the power `whitening`."""
    _, spreads, axes = torch.svd_lowrank(centred, min(rank + 32, *centred.shape), niter=3)
    spreads = spreads[:rank] + spreads[0] * 1e-3 + 1e-9
    projection = axes[:, :rank].T / spreads[:, None] ** whitening
    return nn.functional.pad(projection, (0, 0, 0, rank - len(projection)))


class Muon(torch.optim.Optimizer):
    """Momentum, with each update made orthogonal. torch's own takes no convolutions, and
    insists on bfloat16."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.05)
            update = _orthogonal(weight.grad.lerp(momentum, 0.95).flatten(1))
            weight *= 1 - group["lr"] * group["weight_decay"]
            weight.sub_(update.view(weight.shape), alpha=group["lr"] * max(update.shape) ** 0.5 / 5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-9)
    with mixed_precision(matrix.device.type):
        for _ in range(5):
            gram = matrix @ matrix.T
            polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
            matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
