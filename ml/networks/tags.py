"""The run that makes a tagger's own classes searchable."""

import torch
from torch import Tensor, nn


class Tags(nn.Module):
    """The first features are the tagger's logits, standardised."""

    mean: Tensor
    spread: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(classes))
        self.register_buffer("spread", torch.ones(classes))

    def forward(self, features: Tensor) -> Tensor:
        logits = features[:, : len(self.mean)] * self.spread + self.mean
        return torch.stack([logits.sigmoid(), logits, logits])
