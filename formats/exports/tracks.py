"""One file for each recording: Audacity labels, WebVTT and Praat TextGrid."""

import html
from collections.abc import Iterable, Iterator

from praatio.utilities.textgrid_io import getTextgridAsStr

from earmark.formats.exports.rows import Origin, Row, one_line


def write_audacity(origin: Origin, rows: Iterable[Row]) -> Iterator[str]:
    for row in rows:
        yield f"{row.start_s:.6f}\t{row.end_s:.6f}\t{one_line(row.name)}\n"


def write_vtt(origin: Origin, rows: Iterable[Row]) -> Iterator[str]:
    yield "WEBVTT\n"
    for row in rows:
        text = html.escape(one_line(row.name), quote=False)
        yield f"\n{_clock(row.start_s)} --> {_clock(row.end_s)}\n[{text}]\n"


def write_textgrid(origin: Origin, rows: Iterable[Row]) -> Iterator[str]:
    """A tier for each class. Intervals may not overlap, so a segment ends where the next starts."""
    tiers: dict[str, list[tuple[float, float, str]]] = {}
    for row in rows:
        name = one_line(row.name)
        intervals = tiers.setdefault(name, [])
        if intervals and intervals[-1][1] > row.start_s:
            start_s, *_ = intervals.pop()
            intervals += [(start_s, row.start_s, name)] if start_s < row.start_s else []
        intervals.append((row.start_s, row.end_s, name))
    whole = {"xmin": 0, "xmax": origin.duration_s}
    grid = [
        {"class": "IntervalTier", "name": name, "entries": intervals, **whole}
        for name, intervals in (tiers or {"events": []}).items()  # Praat needs a tier
    ]
    yield getTextgridAsStr({"tiers": grid, **whole}, "long_textgrid", includeBlankSpaces=True)


def _clock(time_s: float) -> str:
    seconds, milliseconds = divmod(round(time_s * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"
