"""Labelled stretches of audio files, as a manifest lists them."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    """`labels` are heard in the clip, `unknown` classes may be, and any other class is absent.

    Clips of one `group` share a source, and never stand on both sides of a split.
    """

    path: Path
    labels: frozenset[str]
    group: str
    unknown: frozenset[str] = frozenset()
    split: str = ""
    start_s: float = 0.0
    end_s: float | None = None
