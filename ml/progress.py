"""How long work tells its caller where it is."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, steps: Sequence[T], description: str, /) -> Iterable[T]:
        """Yields the steps. It may draw a bar, send a heartbeat, or raise to stop the work."""


def silently(steps: Sequence[T], description: str, /) -> Iterable[T]:
    return steps
