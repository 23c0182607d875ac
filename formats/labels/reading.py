"""Reading a label file of any kind. All are tables, with a header or in a fixed order."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePosixPath

from earmark.formats.labels.columns import DURATION, END, START, Columns, find_columns, is_header
from earmark.formats.labels.entries import Entry, Rejection, Sheet
from earmark.formats.table import (
    HEADER_WITHIN_ROWS,
    NoHeaderError,
    Row,
    Table,
    find_table,
    readings,
)
from earmark.formats.times import TimeError, decimal_mark, parse_seconds
from earmark.ml.errors import EarmarkError
from earmark.ml.learning.names import ClassNameError, clean_name

SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".ann", ".lab")
# Files with no header: Audacity's, then DCASE's without and with the scene.
LAYOUTS = (
    ["start", "end", "class"],
    ["file", "start", "end", "class"],
    ["file", "scene", "start", "end", "class", "mixture", "source"],
)
SCORES = {"score", "confidence", "probability"}
YES = {"true", "yes", "y", "1", "1.0", "present", "pos", "positive", "x"}
NO = {"false", "no", "n", "0", "0.0", "absent", "neg", "negative"}


class RowError(EarmarkError):
    """Why one row gives no label."""


def is_label_file(name: str) -> bool:
    """Whether a file of this name is worth reading for labels."""
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$"))


def read_labels(data: bytes, *, default_class: str = "", class_column: str = "") -> Sheet:
    """Raises NoHeaderError if this is no label file, and TableError if it cannot be read."""
    if not data.removeprefix(BOM_UTF8).strip():
        return Sheet()
    try:
        table = find_table(data, is_header, 'the columns "file", "start", "end" and "class"')
    except NoHeaderError as error:
        if not (headless := _without_header(data)):
            raise NoHeaderError(f"This is no Audacity, Raven or DCASE file. {error}") from None
        table = headless
    columns = find_columns(table, class_column, has_default=bool(default_class))
    reader = _Reader(table, columns, default_class)
    scores = (row.cells[name] for name in SCORES & set(table.columns) for row in table.rows)
    sheet = Sheet(has_scores=any(re.match(r"0?[.,]\d", score) for score in scores))
    for row in _one_view(table):
        try:
            if reader.lists_only_a_file(row):
                sheet.empty.append(Entry(row.line, reader.file(row), "", 0, None))
            else:
                sheet.entries.extend(reader.entries(row))
        except (RowError, TimeError, ClassNameError) as error:
            sheet.rejected.append(Rejection(row.line, str(error)))
    return sheet


class _Reader:
    def __init__(self, table: Table, columns: Columns, default_class: str) -> None:
        self.columns = columns
        self.default_class = default_class
        times = (row.cells[name] for row in table.rows for name in columns.times)
        self.mark = decimal_mark(times, table.separator)
        # Raven counts its times through all the files of a table.
        self.lacks_offsets = (
            columns.file.startswith("begin")
            and not columns.file_offset
            and len({self.file(row) for row in table.rows}) > 1
        )

    def file(self, row: Row) -> str:
        return _unescaped(row.cells.get(self.columns.file, ""))

    def lists_only_a_file(self, row: Row) -> bool:
        others = [*self.columns.times, self.columns.class_name]
        return (
            bool(self.columns.class_name)
            and not any(row.cells[name] for name in others)
            and bool(self.file(row))
        )

    def entries(self, row: Row) -> list[Entry]:
        if row.overflows:
            raise RowError("It has more cells than the header. Quote text that holds a separator.")
        if self.lacks_offsets:
            raise RowError('A Raven table of several files needs the column "File Offset (s)".')
        if self.columns.file and not self.file(row):
            raise RowError("It names no file.")
        start_s, end_s = self._times(row)
        text = _unescaped(row.cells.get(self.columns.class_name, "")) or self.default_class
        is_list = self.columns.class_name.endswith(("labels", "classes", "tags"))
        names = [name.strip() for name in (re.split("[;,]", text) if is_list else [text])]
        if not any(names):
            raise RowError("It names no class. Fill it in, or give one for such rows with `class`.")
        end_file = row.cells.get("end path") or row.cells.get("end file", "")
        return [
            Entry(
                row.line,
                self.file(row),
                clean_name(name),
                start_s,
                end_s,
                present=_flag(row, "present", default=True),
                rest=_flag(row, "rest", default=False),
                collection=_unescaped(row.cells.get("collection", "")),
                end_file=end_file,
            )
            for name in names
            if name
        ]

    def _times(self, row: Row) -> tuple[float, float | None]:
        columns = self.columns
        if not columns.start or not any(row.cells[name] for name in columns.times):
            return 0.0, None
        start_s = end_s = self._seconds(row, columns.start, START)
        if row.cells.get(columns.end):
            end_s = self._seconds(row, columns.end, END)
        elif row.cells.get(columns.duration):
            end_s += self._seconds(row, columns.duration, DURATION)
        elif columns.end or columns.duration:
            raise RowError("It has a start but no end.")
        if end_s < start_s:
            raise RowError(f"It ends at {end_s:g} s, before it starts at {start_s:g} s.")
        if columns.file_offset:
            offset_s = parse_seconds(row.cells[columns.file_offset], self.mark)
            return offset_s, offset_s + end_s - start_s
        return start_s, end_s

    def _seconds(self, row: Row, column: str, units: dict[str, float]) -> float:
        if not row.cells[column]:
            raise RowError("It has an end but no start.")
        return parse_seconds(row.cells[column], self.mark) * units[column]


def _one_view(table: Table) -> Iterator[Row]:
    """Raven writes a selection once for its waveform and once for its spectrogram."""
    seen = set()
    for row in table.rows:
        if "view" in row.cells and (selection := row.cells.get("selection")):
            begins = tuple(text for name, text in row.cells.items() if name.startswith("begin"))
            if (selection, begins) in seen:
                continue
            seen.add((selection, begins))
        yield row


def _without_header(data: bytes) -> Table | None:
    for separator, lines in readings(data):
        top = list(islice(lines, HEADER_WITHIN_ROWS))
        for skipped, (_, cells) in enumerate(top):
            if layout := next((each for each in LAYOUTS if _fits(cells, each)), None):
                # Above the first label, a line of one cell is a title; others are reported.
                above = [line for line in top[:skipped] if any(line[1][1:])]
                rows = [
                    Row(
                        line,
                        dict(zip(layout, chain(cells, [""] * len(layout)), strict=False)),
                        overflows=separator == "," and any(cells[len(layout) :]),
                    )
                    for line, cells in chain(above, top[skipped:], lines)
                    if cells[0] != "\\"  # Audacity's frequency range of the label above
                ]
                return Table(layout, rows, separator)
    return None


def _fits(cells: list[str], layout: list[str]) -> bool:
    start = layout.index("start")
    is_named = start == 0 or bool(re.search(r"\.\w{2,4}$", cells[0]))
    times = cells[start : start + 2]
    return is_named and len(times) == 2 and all(map(_is_time, times))


def _is_time(text: str) -> bool:
    try:
        parse_seconds(text, ",")
    except TimeError:
        return False
    return True


def _flag(row: Row, column: str, *, default: bool) -> bool:
    text = row.cells.get(column, "").casefold()
    if text and text not in YES | NO:
        raise RowError(f'"{column}" must be true or false, not "{row.cells[column][:40]}".')
    return text in YES if text else default


def _unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return text[1:] if re.match(r"'[=+\-@]", text) else text
