"""What classifiers learn from: segments' features, and which classes are heard in them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from earmark.ml.clips import Clip
from earmark.ml.learning.names import fold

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

    @classmethod
    def of_clips(
        cls,
        classes: tuple[str, ...],
        clips: Sequence[Clip],
        features: Sequence[NDArray[np.float16]],
        folds: Mapping[str, int],
    ) -> Self:
        """From each clip's features."""
        counts = list(map(len, features))
        targets, groups = spread_labels(classes, clips, counts)
        dealt = np.repeat([folds[clip.group] for clip in clips], counts)
        weights = np.ones(len(groups), np.float32)
        return cls(classes, np.concatenate(features), targets, groups, dealt, weights)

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
    said = {fold(name): UNKNOWN for name in unknown} | {fold(name): PRESENT for name in labels}
    return np.array([said.get(fold(name), ABSENT) for name in classes], np.int8)


def spread_labels(
    classes: Sequence[str], clips: Sequence[Clip], counts: Sequence[int]
) -> tuple[NDArray[np.int8], NDArray[np.int64]]:
    """Targets and groups for so many segments of each clip: all have the clip's labels."""
    targets = [target_row(classes, clip.labels, clip.unknown) for clip in clips]
    groups = np.unique([clip.group for clip in clips], return_inverse=True)[1]
    return np.repeat(targets, counts, axis=0), np.repeat(groups, counts)
