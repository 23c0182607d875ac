"""What classifiers learn from: segments' features, and which classes are heard in them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

PRESENT, ABSENT, UNKNOWN = 1, 0, -1


@dataclass(frozen=True)
class Examples:
    """One row for each segment. Rows of a group share a source, and so must share a fold."""

    classes: tuple[str, ...]
    features: NDArray[np.float16]  # (rows, size)
    targets: NDArray[np.int8]  # (rows, classes): PRESENT, ABSENT or UNKNOWN
    groups: NDArray[np.int64]
    folds: NDArray[np.int64]  # from 0 to FOLDS - 1
    weights: NDArray[np.float32]  # 1 is an ordinary row's

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: NDArray[Any] | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def __add__(self, other: Self) -> Self:
        assert self.classes == other.classes
        joined = {n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in _COLUMNS}
        return replace(self, **joined)  # type: ignore[arg-type]


_COLUMNS = [field.name for field in fields(Examples)[1:]]


def target_row(
    classes: Sequence[str], labels: Collection[str], unknown: Collection[str]
) -> NDArray[np.int8]:
    row = [
        PRESENT if name in labels else UNKNOWN if name in unknown else ABSENT for name in classes
    ]
    return np.array(row, np.int8)
