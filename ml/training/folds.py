"""Grouped cross-validation."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

import numpy as np

FOLDS = 5


def assign_folds(
    labelled: Iterable[tuple[str, Collection[str]]], seed: int, count: int = FOLDS
) -> dict[str, int]:
    """A fold for each group, from (group, classes) pairs. Each class is dealt out evenly."""
    classes: dict[str, set[str]] = defaultdict(set)
    for group, labels in labelled:
        classes[group].update(labels)
    counts = Counter(name for labels in classes.values() for name in labels)
    groups = sorted(classes)
    np.random.default_rng(seed).shuffle(groups)
    groups.sort(key=lambda g: min(((counts[name], name) for name in classes[g]), default=(0, "")))
    return {group: index % count for index, group in enumerate(groups)}
