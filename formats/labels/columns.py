"""Which column of a label table holds what. Spellings are in the form of `table.heading`."""

import re
from dataclasses import dataclass, replace

from earmark.formats.table import Table, TableError, column_named, heading
from earmark.formats.times import time_headings

START = time_headings("start", "begin", "onset", "from", "in", "tmin", "t min")
END = time_headings("end", "offset", "stop", "finish", "until", "to", "out", "tmax", "t max")
DURATION = time_headings("duration", "delta", "length")
FILE = ["begin path", "path", "file path", "filepath", "file", "filename", "file name"]
FILE += ["begin file", "recording", "audio file", "audiofilename", "sound file", "audio", "fname"]
FILE += ["recording id"]
CLASS = ["class", "class name", "label", "event label", "labels", "event labels", "classes"]
CLASS += ["annotation", "species", "common name", "sound", "event", "category", "tag", "tags"]
PRESENT = ["present", "is present", "presence", "correct", "positive"]
FLAGS = dict.fromkeys(["true", "yes", "y", "1", "1.0", "present", "pos", "positive", "x"], True)
FLAGS |= dict.fromkeys(["false", "no", "n", "0", "0.0", "absent", "neg", "negative"], False)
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
    present: str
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
    # Times under an unknown heading must not pass for a whole recording, or for a point.
    lacking = r"\b(end|stop|dur|len)" if found.start else "time|start|begin|onset"
    if not (found.end or (found.start and found.duration)) and any(
        re.search(lacking, column) for column in table.columns
    ):
        raise TableError('Name the columns of times "start" and "end", in seconds or as h:mm:ss.')
    if chosen:
        if heading(chosen) not in table.columns:
            raise TableError(f'There is no column "{chosen}", only {_list(table.columns)}.')
        return replace(found, class_name=heading(chosen))
    filled = {column for row in table.rows for column in row.cells}
    if name := column_named(filled, CLASS):
        return replace(found, class_name=name)
    if has_default or not table.rows:
        return found
    worded = {c for row in table.rows for c, text in row.cells.items() if _is_word(text)}
    worded -= {*found.times, *FILE, found.present, "rest", "collection"}
    others = [name for name in table.columns if name in worded and not _NOT_A_CLASS.fullmatch(name)]
    if len(others) > 1:
        raise TableError(f"The classes could be in {_list(others)}. Say which with `column`.")
    return replace(found, class_name=others[0]) if others else found


def _find(headings: list[str]) -> Columns:
    few_shot = ["q"] if "audiofilename" in headings else []  # DCASE's: POS, NEG or UNK
    return Columns(
        file=column_named(headings, FILE),
        start=column_named(headings, START),
        end=column_named(headings, END),
        duration=column_named(headings, DURATION),
        file_offset=column_named(headings, [_RAVEN_OFFSET]),
        present=column_named(headings, PRESENT + few_shot),
    )


def _is_word(text: str) -> bool:
    return bool(re.search(r"[^\W\d]", text)) and text.casefold() not in FLAGS


def _list(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names if name)
