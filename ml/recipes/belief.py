"""Both papers' DNN: sigmoid layers that are pre-trained as RBMs, and then fine-tuned together."""

from collections.abc import Callable, Iterator

import torch
from pydantic import Field
from torch import Tensor, nn

from earmark.ml.networks.papers import Perceptron
from earmark.ml.options import Options
from earmark.ml.training.arithmetic import mixed_precision

BATCH = 256
RBM_UPDATES = 200
_GAUSSIAN_RATE, _BINARY_RATE, _MOMENTUM = 0.01, 0.1, 0.8
_FINE_TUNING_RATE = 3e-3
_FEWEST_UPDATES = 150


def _batches(rows: int, updates: int) -> Iterator[Tensor]:
    return iter(torch.randint(rows, (updates, min(rows, BATCH))))


@torch.no_grad()
def train_rbm(
    layer: nn.Linear,
    inputs: Tensor,
    *,
    gaussian: bool,
    scale_factors: bool = False,
    updates: int = RBM_UPDATES,
) -> float:
    """Contrastive divergence, eq. 1 to 8 of Kons and Toledo-Ronen. Returns the mean squared error
    of the reconstruction. Gaussian inputs must be standardised."""
    weights, bias = layer.weight.normal_(0, 0.01), layer.bias.zero_()
    offsets, scales = torch.zeros(layer.in_features), torch.ones(layer.out_features)
    if not gaussian:
        offsets += inputs[:4096].mean(0).logit(1e-3)
    # The more inputs a unit has, the more each step moves it.
    rate = _GAUSSIAN_RATE * min(1, 200 / layer.in_features) if gaussian else _BINARY_RATE
    learned = [weights, bias, offsets, scales]
    speeds = [torch.zeros_like(each) for each in learned]

    def reconstruct(visible: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        chances = layer(visible).sigmoid()
        hidden = (torch.rand_like(chances) < chances).float()
        estimate = torch.addmm(offsets, hidden * scales, weights)
        return chances, hidden, estimate if gaussian else estimate.sigmoid()

    for rows in _batches(len(inputs), updates):
        chances, hidden, estimate = reconstruct(visible := inputs[rows])
        again, error = layer(estimate).sigmoid(), visible - estimate
        slopes = [chances.T @ visible - again.T @ estimate, (chances - again).sum(0), error.sum(0)]
        if scale_factors:
            slopes.append((hidden * (error @ weights.T)).sum(0))
        for each, speed, slope in zip(learned, speeds, slopes, strict=False):
            each += speed.mul_(_MOMENTUM).add_(slope, alpha=rate / len(rows))
    sample = inputs[:: 1 + len(inputs) // 4096]
    return float((sample - reconstruct(sample)[2]).square().mean())


class Belief(Options):
    width: int = Field(default=200, ge=1)
    layers: int = Field(default=3, ge=1)
    epochs: int = Field(default=40, ge=1)
    dropout: float = Field(default=0.0, ge=0, lt=1)
    pretrain: bool = True
    scale_factors: bool = True

    def fit_network(
        self, features: Tensor, outputs: int, loss: Callable[[Tensor, Tensor], Tensor]
    ) -> Perceptron:
        """`loss` takes a batch's logits and the numbers of its rows."""
        network = Perceptron([features.shape[1], *[self.width] * self.layers, outputs])
        network.scaling.fit(features.mean(0), features.std(0, correction=0))
        inputs = network.scaling(features)
        if self.pretrain:
            self._pretrain(network, inputs)
        updates = max(_FEWEST_UPDATES, self.epochs * len(inputs) // BATCH)
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, _FINE_TUNING_RATE, updates, pct_start=0.1, cycle_momentum=False
        )
        for rows in _batches(len(inputs), updates):
            with mixed_precision("cpu"):
                logits = network.logits(inputs[rows], self.dropout)
            optimiser.zero_grad()
            loss(logits.float(), rows).backward()
            optimiser.step()
            schedule.step()
        return network

    @torch.no_grad()
    def _pretrain(self, network: Perceptron, units: Tensor) -> None:
        *hidden, _ = network.layers
        for layer in hidden:
            assert isinstance(layer, nn.Linear)
            first = layer is hidden[0]
            train_rbm(layer, units, gaussian=first, scale_factors=first and self.scale_factors)
            units = layer(units).sigmoid()
