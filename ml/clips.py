"""Labelled stretches of audio files, as a manifest lists them."""

import re
from dataclasses import dataclass
from pathlib import Path

TRAIN, TEST = "train", "test"

_FREE = re.compile(
    r"\b(CC0|Creative Commons 0|CC[ -]BY|Attribution|public domain|GPL|MIT|Apache|Drascula)\b", re.I
)
_NON_COMMERCIAL = re.compile(r"\b(NC|non-?commercial)\b", re.I)


@dataclass(frozen=True)
class Clip:
    """`labels` are heard in the clip, `unknown` classes may be, and any other class is absent.

    Clips of one `group` share a source, and never stand on both sides of a split.
    """

    path: Path
    labels: frozenset[str]
    group: str
    unknown: frozenset[str] = frozenset()
    split: str = TRAIN
    start_s: float = 0.0
    end_s: float | None = None
    licence: str = ""

    @property
    def allows_commercial_use(self) -> bool:
        """False too where the licence is unknown."""
        return bool(_FREE.search(self.licence)) and not _NON_COMMERCIAL.search(self.licence)
