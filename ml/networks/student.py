"""The small network inside the standard encoder. It learns from `training.teachers`."""

import torch
from torch import Tensor, nn

from earmark.ml.networks.layers import Standardise

Pair = tuple[int, int]  # bands, frames


class Layer(nn.Module):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: Pair,
        stride: Pair = (1, 1),
        padding: Pair | None = None,
    ) -> None:
        super().__init__()
        padding = padding or (kernel[0] // 2, kernel[1] // 2)
        self.conv: nn.Module = nn.Conv2d(inputs, outputs, kernel, stride, padding)
        self.residual = inputs == outputs and stride == (1, 1)

    def forward(self, cells: Tensor) -> Tensor:
        found = nn.functional.relu6(self.conv(cells))  # Bounded, so that it fits eight bits.
        return cells + found if self.residual else found


class Student(nn.Module):
    """Describes a block by a direction, from its spectrogram and its texture."""

    def __init__(self, textures: int, outputs: int, size: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            Layer(4, 48, (8, 2), (4, 1), (2, 0)),
            Layer(48, 80, (3, 3), (2, 2)),
            Layer(80, 128, (3, 3), (2, 1)),
            Layer(128, 128, (3, 3)),
            Layer(128, 384, (5, 1), padding=(0, 0)),
            Layer(384, 384, (1, 3)),
            Layer(384, 384, (1, 3)),
            Layer(384, 512, (1, 1)),
        )
        self.texture = Standardise(textures)
        self.hidden = nn.Linear(2 * 512 + textures, 768)
        self.output = nn.Linear(768, outputs)
        self.whiten = nn.Linear(outputs + textures, size)

    def steps(self, blocks: Tensor) -> Tensor:
        """(blocks, bands, frames) relative levels to (blocks, units, steps)."""
        # Four frames at a time make the channels, as a convolution is slow on only one.
        cells = (blocks / 2 + 1.75).unflatten(2, (-1, 4)).permute(0, 3, 1, 2)
        return self.trunk(cells).squeeze(2)

    def imitate(self, steps: Tensor, texture: Tensor) -> Tensor:
        """What the teachers would say."""
        joined = torch.cat([steps.mean(2), steps.amax(2), self.texture(texture)], 1)
        return self.output(nn.functional.silu(self.hidden(joined)))

    def describe(self, blocks: Tensor, texture: Tensor) -> Tensor:
        return torch.cat([self.imitate(self.steps(blocks), texture), self.texture(texture)], 1)

    def forward(self, blocks: Tensor, texture: Tensor) -> Tensor:
        """A row for each block, with a root mean square of 1."""
        white = self.whiten(self.describe(blocks, texture))
        return white * white.square().mean(1, keepdim=True).rsqrt()
