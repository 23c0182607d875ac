"""One table for all recordings: CSV, JSON Lines, Raven and DCASE."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from earmark.formats.exports.rows import Context, Row, by_recording, inert, one_line

FIELDS = (
    *("collection", "recording_id", "recording", "class", "start", "end"),
    *("score", "model_score", "confirmed", "recorded_at"),
)
RAVEN_FIELDS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Begin File", "Begin Path", "File Offset (s)"),
    *("Annotation", "Score"),
)


class _Echo:
    """Makes a CSV writer return each line."""

    def write(self, line: str) -> str:
        return line


def csv_lines(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Safe to open in a spreadsheet."""
    writer = csv.writer(_Echo())
    # Excel takes a file without this mark for a legacy encoding.
    yield "\N{BYTE ORDER MARK}" + writer.writerow(headings)
    for row in rows:
        yield writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row])


def write_csv(rows: Iterable[Row], context: Context) -> Iterator[str]:
    return csv_lines(FIELDS, map(_values, rows))


def write_jsonl(rows: Iterable[Row], context: Context) -> Iterator[str]:
    for row in rows:
        yield json.dumps(dict(zip(FIELDS, _values(row), strict=True))) + "\n"


def write_dcase(rows: Iterable[Row], context: Context) -> Iterator[str]:
    writer = csv.writer(_Echo(), delimiter="\t", lineterminator="\n")
    yield writer.writerow(("filename", "onset", "offset", "event_label"))
    for row in rows:
        times = f"{row.start_s:.3f}", f"{row.end_s:.3f}"
        yield writer.writerow((_path(row.origin.name), *times, inert(one_line(row.name))))


def write_raven(rows: Iterable[Row], context: Context) -> Iterator[str]:
    """Raven lays the files end to end: `Begin Time` counts on through those that have rows."""
    writer = csv.writer(_Echo(), delimiter="\t")
    yield writer.writerow(RAVEN_FIELDS)
    number, elapsed_s = 0, 0.0
    for origin, own in by_recording(rows):
        band = "0.0", f"{origin.sample_rate / 2:.1f}"
        files = inert(one_line(PurePosixPath(origin.name).name)), _path(origin.name)
        for row in own:
            number += 1
            times = f"{elapsed_s + row.start_s:.6f}", f"{elapsed_s + row.end_s:.6f}"
            notes = f"{row.start_s:.6f}", inert(one_line(row.name)), f"{row.score:.4f}"
            yield writer.writerow((number, "Spectrogram 1", 1, *times, *band, *files, *notes))
        elapsed_s += origin.duration_s


def _values(row: Row) -> tuple[Any, ...]:
    return (
        *(row.origin.collection, row.origin.id, row.origin.name, row.name, row.start_s, row.end_s),
        *(row.score, row.model_score, row.confirmed),
        row.recorded_at.isoformat(timespec="milliseconds") if row.recorded_at else None,
    )


def _path(name: str) -> str:
    """Still a path to the same file, and no formula."""
    return inert(one_line(name), "./")
