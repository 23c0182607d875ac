"""What an encoder is, and the kinds that there are."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from earmark.ml.errors import ModelError
from earmark.ml.networks.weights import Weights

# Named rather than imported, as some need torch. Each takes (weights, device, threads).
KINDS = {"standard": "earmark.ml.encoders.standard:StandardEncoder"}


class Encoder(Protocol):
    sample_rate: int

    def encode(self, chunks: Iterable[NDArray[np.float32]]) -> Iterator[NDArray[np.float32]]:
        """One recording's mono samples to batches of (segments, size) standardised features."""


def load_encoder(name: str, weights: Weights, device: str, threads: int) -> Encoder:
    if name not in KINDS:
        raise ModelError(f"This Earmark has no encoder called {name!r}. Upgrade it.")
    return resolve_name(KINDS[name])(weights, device, threads)


def encode_samples(encoder: Encoder, samples: NDArray[np.float32]) -> NDArray[np.float16]:
    """The features, as they are stored, of a recording that is in memory."""
    return np.concatenate(list(encoder.encode([samples]))).astype(np.float16)
