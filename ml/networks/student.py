"""The small network inside the standard encoder. It learns from `training.teachers`."""

import torch
from torch import Tensor, nn

from earmark.ml.networks.layers import Standardise


class Layer(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1)
    ) -> None:
        super().__init__()
        padding = ((kernel[0] - stride[0] + 1) // 2, (kernel[1] - stride[1] + 1) // 2)
        if kernel[0] == 1:
            padding = (0, 0)
        self.conv: nn.Module = nn.Conv2d(inputs, outputs, kernel, stride, padding)
        self.residual = inputs == outputs and stride == (1, 1)

    def forward(self, cells: Tensor) -> Tensor:
        found = nn.functional.relu6(self.conv(cells))  # Bounded, so that it fits eight bits.
        return cells + found if self.residual else found


class Student(nn.Module):
    """The trunk runs once on each block. The rest joins two blocks and their segment's texture."""

    def __init__(self, textures: int, outputs: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            Layer(1, 48, (8, 8), (4, 4)),
            Layer(48, 80, (3, 3), (2, 2)),
            Layer(80, 128, (3, 3), (1, 2)),
            Layer(128, 128, (3, 3)),
            Layer(128, 384, (1, 5)),
            Layer(384, 384, (3, 1)),
            Layer(384, 384, (3, 1)),
            Layer(384, 512, (1, 1)),
        )
        self.texture = Standardise(textures)
        self.block = nn.Linear(2 * 512, 512)
        self.level = nn.Linear(2, 512)
        self.segment = nn.Linear(2 * 512 + textures, 768)
        self.output = nn.Linear(768, outputs)

    def steps(self, blocks: Tensor) -> Tensor:
        """(blocks, frames, bands) relative levels to (blocks, units, steps)."""
        return self.trunk(blocks[:, None] / 2 + 1.75).squeeze(3)

    def embed(self, steps: Tensor, peaks: Tensor, first: Tensor, texture: Tensor) -> Tensor:
        described = self.block(torch.cat([steps.mean(2), steps.amax(2)], 1))
        rise = peaks[first + 1] - peaks[first]
        halves = []
        for index, below in ((first, rise), (first + 1, -rise)):
            level = torch.stack([below.clamp(0.0, 2.0), below.clamp(0.0, 8.0) / 2], 1)
            halves.append((described[index] + self.level(level)).relu())
        joined = torch.cat([halves[0] + halves[1], (halves[0] - halves[1]).abs(), texture], 1)
        return self.output(nn.functional.silu(self.segment(joined)))

    def forward(self, blocks: Tensor, peaks: Tensor, first: Tensor, texture: Tensor) -> Tensor:
        """Features of the segments that start at the blocks `first`. `peaks` are the levels that
        the blocks are relative to."""
        texture = self.texture(texture)
        return torch.cat([self.embed(self.steps(blocks), peaks, first, texture), texture], 1)
