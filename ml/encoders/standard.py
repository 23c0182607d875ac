"""The default encoder: a small network, distilled from two large ones, describes each block.

A segment is the mean of its two blocks. So a sound that fills only one of them keeps its direction,
whatever the other holds, and a few examples are enough to find it again.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from earmark.ml.encoders import mel
from earmark.ml.encoders.mel import Floats
from earmark.ml.encoders.texture import texture
from earmark.ml.networks.runtime import load_network
from earmark.ml.networks.weights import Weights

BATCH = 64
# A block starts to count for less at the first of these levels below the other, 20 dB, and counts
# for nothing at the second.
_FADING = 2.0, 5.0
# The level of a segment's loudest cell at which it starts to count as quiet: about -65 dBFS.
_QUIET = -5.0


def segments(chunks: Iterable[Floats], describe: Callable[[Floats], Floats]) -> Iterator[Floats]:
    """Batches of features: what `describe` makes of the blocks' relative levels, and then how
    quiet the segment is. Nothing else depends on gain."""
    blocks = map(mel.block_mel, mel.blocks(chunks))
    last = None
    while batch := list(islice(blocks, BATCH)):
        levels = np.stack(batch)
        rows = np.column_stack([describe(mel.relative(levels)), levels.max(axis=(1, 2))])
        rows = rows if last is None else np.vstack([last, rows])
        last = rows[-1]
        yield _joined(rows[:, :-1], rows[:, -1:])


def _joined(described: Floats, peaks: Floats) -> Floats:
    loudest = np.maximum(peaks[:-1], peaks[1:])
    first, second = np.interp(loudest - [peaks[:-1], peaks[1:]], _FADING, (1, 0)).astype(np.float32)
    mean = (first * described[:-1] + second * described[1:]) / (first + second)
    return np.hstack([mean, 4 * np.clip(_QUIET - loudest, 0, 3)])


class StandardEncoder:
    sample_rate = mel.SAMPLE_RATE

    def __init__(self, weights: Weights, device: str, threads: int) -> None:
        self.network = load_network(weights, device, threads)

    def encode(self, chunks: Iterable[Floats]) -> Iterator[Floats]:
        for features in segments(chunks, lambda blocks: self.network(blocks, texture(blocks))):
            direction = features[:, :-1]
            direction /= np.sqrt(np.square(direction).mean(axis=1, keepdims=True))
            yield features
