"""What a label file says, as plain values."""

from dataclasses import dataclass, field
from typing import Self


@dataclass(frozen=True, slots=True)
class Entry:
    """One label. `file` is empty where the row names none; `end_s` is None for "to the end"."""

    line: int
    file: str
    class_name: str
    start_s: float
    end_s: float | None
    present: bool = True
    rest: bool = False  # the class is absent wherever no other label speaks
    collection: str = ""
    end_file: str = ""  # where a Raven selection runs on into another file
    sheet: str = ""  # its name, in a workbook that has several


@dataclass(frozen=True, slots=True)
class Rejection:
    line: int
    reason: str

    @classmethod
    def of(cls, line: int, sheet: str, reason: str) -> Self:
        return cls(line, f'In the sheet "{sheet}": {reason}' if sheet else reason)


@dataclass
class LabelFile:
    entries: list[Entry] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    # Files that are listed with no label, as DCASE lists those in which nothing happens.
    empty: list[Entry] = field(default_factory=list)
    has_scores: bool = False  # as a detector's output has
