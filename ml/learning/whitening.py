"""The space in which a class is learned from few examples.

It shrinks the directions in which sounds of one kind differ anyway, so that five examples need
not show them. The rehearsal examples tell which those are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earmark.ml.training.examples import PRESENT
from earmark.ml.training.rehearsal import Rehearsal

# Directions with less variance than this share of the mean are left nearly as they are.
SHRINKAGE = 1.0
ROWS_AT_ONCE = 8192

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    matrix: Floats

    @classmethod
    def fit(cls, rehearsal: Rehearsal) -> Self:
        examples = rehearsal.examples[~rehearsal.nothing]
        mean = examples.features.mean(0, dtype=np.float32)
        centred, kinds = examples.features - mean, (examples.targets == PRESENT).astype(np.float32)
        usual = np.linalg.solve(kinds.T @ kinds + np.eye(kinds.shape[1]), kinds.T @ centred)
        rest = centred - kinds @ usual.astype(np.float32)
        variances, axes = np.linalg.eigh(rest.T @ rest / len(rest))
        matrix = axes / np.sqrt(variances + SHRINKAGE * variances.mean() + 1e-9) @ axes.T
        return cls(mean, matrix / (centred[::4] @ matrix).std())

    def __call__(self, features: NDArray[np.floating]) -> NDArray[np.float16]:
        """Centred, with a spread of 1 in the mean."""
        batches = np.split(features, range(ROWS_AT_ONCE, len(features), ROWS_AT_ONCE))
        return np.concatenate([((b - self.mean) @ self.matrix).astype(np.float16) for b in batches])
