"""What encoders that look at one whole segment at a time have in common."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from earmark.ml.encoders.kinds import Encoder
from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.networks.weights import Weights
from earmark.ml.options import Options
from earmark.ml.segments import HOP_S

BATCH = 16


def windows(chunks: Iterable[Floats], sample_rate: int) -> Iterator[Floats]:
    """The samples of each segment of a stream. Only the last can be short."""
    hop = round(HOP_S * sample_rate)
    pending = np.empty(0, np.float32)
    for chunk in chunks:
        pending = np.concatenate([pending, chunk])
        while len(pending) > 2 * hop:
            yield pending[: 2 * hop]
            pending = pending[hop:]
    yield pending


def batches(rows: Iterator[Floats]) -> Iterator[Floats]:
    while batch := list(islice(rows, BATCH)):
        yield np.stack(batch)


def fit_scale(features: NDArray[np.floating]) -> dict[str, Floats]:
    """What `Standardised` needs. A feature that hardly varied is not blown up."""
    sample = features[:: 1 + len(features) // 2000].astype(np.float32)
    spread = sample.std(0)
    return {"mean": sample.mean(0), "spread": np.hypot(spread, 0.2 * np.median(spread) + 1e-2)}


class Standardised:
    """Another encoder's features, brought to a mean of 0 and a spread of about 1."""

    def __init__(self, raw: Encoder, weights: Weights) -> None:
        self.raw, self.sample_rate = raw, raw.sample_rate
        self.mean, self.spread = weights.tensors["mean"], weights.tensors["spread"]

    def encode(self, chunks: Iterable[Floats]) -> Iterator[Floats]:
        return (np.clip((b - self.mean) / self.spread, -6e4, 6e4) for b in self.raw.encode(chunks))


class FrontEnd(Options):
    """An encoder that is all signal processing. Its stored form is `Standardised`."""

    name: ClassVar[str]
    sample_rate: ClassVar[int] = SAMPLE_RATE

    @classmethod
    def load(cls, weights: Weights, device: str, threads: int) -> Encoder:
        return Standardised(cls(**weights.settings), weights)

    @property
    def contexts(self) -> int:
        """How many vectors of one size a segment's features are made of."""
        return 1

    def encode(self, chunks: Iterable[Floats]) -> Iterator[Floats]:
        return batches(self.describe(windows(chunks, self.sample_rate)))

    @abstractmethod
    def describe(self, segments: Iterator[Floats]) -> Iterator[Floats]:
        """From the samples of each of a recording's segments to its features."""
