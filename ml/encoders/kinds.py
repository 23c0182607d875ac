"""What an encoder is, and the kinds that there are."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import Protocol

import numpy as np
import soxr
from numpy.typing import NDArray

from earmark.ml.errors import ModelError
from earmark.ml.networks.weights import Weights

# Named rather than imported, as some need torch. Each takes (weights, device, threads).
KINDS = {
    "standard": "standard:StandardEncoder",
    "pretrained": "pretrained:Pretrained.load",
    "kons": "kons:Kons.load",
    "sif": "contexts:Sif.load",
    "mfcc": "contexts:Mfcc.load",
    "sai": "sai:Sai.load",
}


class Encoder(Protocol):
    @property
    def sample_rate(self) -> int: ...

    def encode(self, chunks: Iterable[NDArray[np.float32]]) -> Iterator[NDArray[np.float32]]:
        """One recording's mono samples to batches of (segments, size) standardised features."""


def load_encoder(name: str, weights: Weights, device: str, threads: int) -> Encoder:
    if name not in KINDS:
        raise ModelError(f"This Earmark has no encoder called {name!r}. Upgrade it.")
    try:
        return resolve_name(f"{__package__}.{KINDS[name]}")(weights, device, threads)
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"The weights are not those of a {name} encoder: {error}") from error


def resampled(samples: NDArray[np.float32], rate: int, wanted: int) -> NDArray[np.float32]:
    return samples if rate == wanted else soxr.resample(samples, rate, wanted)


def encode_samples(encoder: Encoder, samples: NDArray[np.float32]) -> NDArray[np.float16]:
    """The features, as they are stored, of a recording that is in memory."""
    return np.concatenate(list(encoder.encode([samples]))).astype(np.float16)
