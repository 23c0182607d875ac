"""The default encoder: texture statistics, beside a small network distilled from two large ones."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.ml.encoders import mel
from earmark.ml.encoders.mel import Floats
from earmark.ml.encoders.texture import texture
from earmark.ml.networks.runtime import load_network
from earmark.ml.networks.weights import Weights

BATCH = 48


def student_inputs(blocks: Floats, first: NDArray[np.int64]) -> tuple[NDArray[Any], ...]:
    """What the student takes for the segments that start at the blocks `first`."""
    segments = blocks[np.stack([first, first + 1], 1)].reshape(len(first), -1, mel.BANDS)
    return mel.relative(blocks), blocks.max(axis=(1, 2)), first, texture(segments)


class StandardEncoder:
    sample_rate = mel.SAMPLE_RATE

    def __init__(self, weights: Weights, device: str, threads: int) -> None:
        self.network = load_network(weights, device, threads)

    def encode(self, chunks: Iterable[Floats]) -> Iterator[Floats]:
        blocks = map(mel.block_mel, mel.blocks(chunks))
        shared = next(blocks)
        while batch := list(islice(blocks, BATCH)):
            yield self._segments(np.stack([shared, *batch]))
            shared = batch[-1]

    def _segments(self, blocks: Floats) -> Floats:
        try:
            return self.network(*student_inputs(blocks, np.arange(len(blocks) - 1)))
        except MemoryError:
            if len(blocks) == 2:
                raise
        middle = len(blocks) // 2
        return np.vstack([self._segments(blocks[: middle + 1]), self._segments(blocks[middle:])])
