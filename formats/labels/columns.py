"""Which column of a label table holds what. Spellings are in the form of `table.heading`."""

import re
from dataclasses import dataclass, replace

from earmark.formats.table import Table, TableError, column_named, heading

_UNITS = {"": 1.0, "s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3}
_UNITS |= dict.fromkeys(["h mm ss", "hh mm ss", "mm ss", "m ss"], 1.0)


def _timed(*words: str) -> dict[str, float]:
    """Each spelling of a time's heading, with the seconds that one of its units lasts."""
    return {
        f"{word}{time} {unit}".strip(): seconds
        for word in words
        for time in ("", " time", "time")
        for unit, seconds in _UNITS.items()
    }


START = _timed("start", "begin", "onset", "from", "in")
END = _timed("end", "offset", "stop", "to", "out")
DURATION = _timed("duration", "delta", "length")
FILE = ["begin path", "path", "file path", "filepath", "file", "filename", "file name"]
FILE += ["begin file", "recording", "audio file", "audiofilename", "sound file", "audio", "fname"]
CLASS = ["class", "class name", "label", "event label", "labels", "event labels", "classes"]
CLASS += ["annotation", "species", "common name", "sound", "event", "category", "tag", "tags"]
_RAVEN_OFFSET = "file offset s"
_NOT_A_CLASS = re.compile(
    r"selection|view|channel|notes?|comments?|remarks?|author|(begin|end) .*|.* (hz|s|db|db fs)"
)


@dataclass(frozen=True)
class Columns:
    """Each is a heading, or empty where the table has no such column."""

    file: str
    start: str
    end: str
    duration: str
    file_offset: str
    class_name: str = ""

    @property
    def times(self) -> list[str]:
        return [name for name in (self.start, self.end, self.duration, self.file_offset) if name]


def is_header(headings: list[str]) -> bool:
    found = _find(headings)
    is_timed = found.start and (found.end or found.duration or column_named(headings, CLASS))
    return bool(is_timed or (found.file and column_named(headings, CLASS)))


def find_columns(table: Table, chosen: str, *, has_default: bool) -> Columns:
    """`chosen` names the column of classes. With a default class, the table needs none."""
    found = _find(table.columns)
    if found.end and not found.start:
        raise TableError('The table has end times but no column "start".')
    if not found.start and any(re.search("time|start|begin|onset", c) for c in table.columns):
        raise TableError('Name the columns of times "start" and "end", in seconds or as h:mm:ss.')
    if chosen:
        if heading(chosen) not in table.columns:
            raise TableError(f'There is no column "{chosen}", only {_list(table.columns)}.')
        return replace(found, class_name=heading(chosen))
    filled = [c for c in table.columns if c and any(row.cells[c] for row in table.rows)]
    if name := column_named(filled, CLASS):
        return replace(found, class_name=name)
    if has_default or not table.rows:
        return found
    taken = {*found.times, *FILE, "present", "rest", "collection"}
    others = [
        name
        for name in filled
        if name not in taken
        and not _NOT_A_CLASS.fullmatch(name)
        and any(re.search(r"[^\W\d]", row.cells[name]) for row in table.rows)
    ]
    if len(others) > 1:
        raise TableError(f"The classes could be in {_list(others)}. Say which with `column`.")
    return replace(found, class_name=others[0]) if others else found


def _find(headings: list[str]) -> Columns:
    return Columns(
        file=column_named(headings, FILE),
        start=column_named(headings, START),
        end=column_named(headings, END),
        duration=column_named(headings, DURATION),
        file_offset=column_named(headings, [_RAVEN_OFFSET]),
    )


def _list(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names if name)
