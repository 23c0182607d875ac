"""Times in a recording, as people write them: `90.5`, `90,5`, `1:30.5`, `0:01:30`, `1m30s`."""

import re
import unicodedata
from collections.abc import Iterable

from earmark.ml.errors import EarmarkError

MAX_LENGTH = 40

_FRACTION = r"(?:[.,]\d+)?"
_CLOCK = re.compile(rf"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d{_FRACTION})")
_UNITS = re.compile(rf"(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:(\d+{_FRACTION}) ?s(?:ec)?)?")
_NUMBER = re.compile(r"(?:\+|-(?=[0.,]+$))?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?")
_GROUPED = re.compile(r"([1-9]\d{0,2}([., '\u2019])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
# Either a fraction or thousands: only the file's other numbers can tell.
_TWO_WAYS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_UNIT_S = {"": 1.0, "s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3}
_UNIT_S |= dict.fromkeys(["h mm ss", "hh mm ss", "mm ss", "m ss"], 1.0)


class TimeError(EarmarkError):
    """Text that is no time, or that could be two different ones."""


def time_headings(*words: str) -> dict[str, float]:
    """Each spelling of a time's heading, with the seconds that one of its units lasts."""
    return {
        f"{word}{time} {unit}".strip(): seconds
        for word in words
        for time in ("", " time", "time")
        for unit, seconds in _UNIT_S.items()
    }


def decimal_mark(texts: Iterable[str], separator: str) -> str:
    """The mark that all the times of one file use, or an empty string if they do not show it."""
    marks, doubtful = set(), set()
    for text in texts:
        if both := _TWO_WAYS.fullmatch(text):
            doubtful.add(both[1])
        elif len(text) <= MAX_LENGTH and (last := re.search(r"([.,])\d+$", text)):
            marks.add(last[1])
    if len(marks) == 1:
        return marks.pop()
    # Spreadsheets separate with semicolons where the comma is taken.
    return "," if not marks and separator == ";" and doubtful == {","} else ""


def parse_seconds(text: str, mark: str = "") -> float:
    """Two fields are minutes and seconds, as on a player. `mark` is the file's `decimal_mark`."""
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if 0 < len(plain) <= MAX_LENGTH:
        if both := _TWO_WAYS.fullmatch(plain):
            if not mark and both[1] == ",":
                raise TimeError(
                    f'"{text}" could be a fraction or thousands. '
                    f"Write {plain.replace(',', '.')} or {plain.replace(',', '')}."
                )
            return float(plain.replace(both[1], "." if mark in ("", both[1]) else ""))
        if _NUMBER.fullmatch(plain):
            return abs(float(plain.replace(",", ".")))  # Audacity may write -0.000000
        if grouped := _GROUPED.fullmatch(plain):
            return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
        if fields := _CLOCK.fullmatch(plain) or _UNITS.fullmatch(plain):
            hours, minutes, seconds = (float(f.replace(",", ".")) for f in fields.groups("0"))
            return round(hours * 3600 + minutes * 60 + seconds, 9)
    raise TimeError(f'"{text[:MAX_LENGTH]}" is not a time. Write seconds, or h:mm:ss.')
