"""Layers that several networks use."""

import torch
from torch import Tensor, nn


class Standardise(nn.Module):
    """To a mean of 0 and a spread of 1. Outliers are cut off, so that none outvotes the rest."""

    mean: Tensor
    spread: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def fit(self, values: Tensor) -> None:
        self.mean.copy_(values.mean(0))
        self.spread.copy_(values.std(0, correction=0).clamp(min=1e-3))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.spread).clamp(-5.0, 5.0)
