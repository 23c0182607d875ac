"""Reading a label file of any kind. All are tables, with a header or in a fixed order."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import PurePosixPath

from earmark.formats.labels.columns import (
    DURATION,
    END,
    FLAGS,
    START,
    Columns,
    find_columns,
    is_header,
)
from earmark.formats.labels.entries import Entry, LabelFile, Rejection
from earmark.formats.table import (
    HEADER_WITHIN_ROWS,
    MAX_ROWS,
    Row,
    Table,
    TableError,
    cells_of,
    column_named,
    find_tables,
    readings,
)
from earmark.formats.times import TimeError, decimal_mark, parse_seconds
from earmark.ml.errors import EarmarkError
from earmark.ml.learning.names import ClassNameError, clean_name, fold

SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".ann", ".lab")
# Files with no header: Audacity's, then DCASE's without and with the scene.
LAYOUTS = (
    ["start", "end", "class"],
    ["file", "start", "end", "class"],
    ["file", "scene", "start", "end", "class", "mixture", "source"],
)
SCORES = {"score", "confidence", "probability"}
# What R, pandas and spreadsheets write where there is no value.
NO_VALUE = re.compile(r"NA|<NA>|N/A|NaN|nan|NULL|#N/A|#[A-Z/0]+[!?]")


class NoLabelsError(TableError):
    """A file that is no label file at all."""


class RowError(EarmarkError):
    """Why one row gives no label."""


def is_label_file(name: str) -> bool:
    """Whether a file of this name is worth reading for labels."""
    path = PurePosixPath(name)
    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$"))


def read_labels(data: bytes, *, default_class: str = "", class_column: str = "") -> LabelFile:
    """Raises NoLabelsError if this is no label file, and TableError if it cannot be read."""
    tables = list(find_tables(data, is_header)) or list(_without_header(data))
    if not tables and any(next(reading.lines, None) for reading in readings(data)):
        raise NoLabelsError(
            "This is no Audacity, Raven or DCASE file. No row at the top of the file names the "
            'columns "file", "start", "end" and "class".'
        )
    # Beside sheets with times, one without them is a summary.
    tables = [table for table in tables if column_named(table.columns, START)] or tables
    found = LabelFile()
    for table in tables:
        columns = find_columns(table, class_column, has_default=bool(default_class))
        _Reader(table, columns, default_class).read_into(found)
    return found


class _Reader:
    def __init__(self, table: Table, columns: Columns, default_class: str) -> None:
        self.table, self.columns, self.default_class = table, columns, default_class
        times = [text for row in table.rows for name in columns.times if (text := row.cells[name])]
        self.mark = decimal_mark(times, table.separator)
        self.is_list = columns.class_name.endswith(("labels", "classes", "tags"))
        # A manifest leaves out the times of a whole file. Elsewhere they have been forgotten.
        self.needs_times = bool(times) and not self.is_list
        # Where some rows say "present", an empty cell may mean "absent" or "not checked yet".
        self.needs_flag = any(FLAGS.get(r.cells[columns.present].casefold()) for r in table.rows)
        # Raven counts its times through all the files of a table.
        self.lacks_offsets = (
            columns.file.startswith("begin")
            and not columns.file_offset
            and len({self._file(row) for row in table.rows}) > 1
        )

    def read_into(self, found: LabelFile) -> None:
        table = self.table
        scores = (row.cells[name] for name in SCORES & set(table.columns) for row in table.rows)
        found.has_scores |= any(re.match(r"0?[.,]\d", score) for score in scores)
        for row in _one_view(table):
            try:
                if self._lists_only_a_file(row):
                    found.empty.append(self._entry(row, "", 0, None))
                else:
                    found.entries.extend(self._entries(row))
            except (RowError, TimeError, ClassNameError) as error:
                found.rejected.append(Rejection.of(row.line, table.sheet, str(error)))
            if len(found.entries) > MAX_ROWS:
                raise TableError(f"The file has over {MAX_ROWS:,} labels. Divide it into several.")

    def _file(self, row: Row) -> str:
        return _unescaped(row.cells[self.columns.file])

    def _lists_only_a_file(self, row: Row) -> bool:
        others = [*self.columns.times, self.columns.class_name]
        return (
            bool(self.columns.class_name)
            and not any(row.cells[name] for name in others)
            and bool(self._file(row))
        )

    def _entries(self, row: Row) -> list[Entry]:
        if row.overflows:
            raise RowError("It has more cells than the header. Quote text that holds a separator.")
        if self.lacks_offsets:
            raise RowError('A Raven table of several files needs the column "File Offset (s)".')
        if self.columns.file and not self._file(row):
            raise RowError("It names no file.")
        start_s, end_s = self._times(row)
        text = _unescaped(row.cells[self.columns.class_name]) or self.default_class
        names = [name.strip() for name in (re.split("[;,]", text) if self.is_list else [text])]
        if not any(names) or NO_VALUE.fullmatch(text):
            raise RowError("It names no class. Fill it in, or give one for such rows with `class`.")
        if self.needs_flag and not row.cells[self.columns.present]:
            raise RowError(f'"{self.columns.present}" is empty. Write true or false.')
        return [self._entry(row, clean_name(name), start_s, end_s) for name in names if name]

    def _entry(self, row: Row, class_name: str, start_s: float, end_s: float | None) -> Entry:
        return Entry(
            row.line,
            self._file(row),
            class_name,
            start_s,
            end_s,
            present=_flag(row, self.columns.present, default=True),
            rest=_flag(row, "rest", default=False),
            collection=_unescaped(row.cells["collection"]),
            end_file=row.cells["end path"] or row.cells["end file"],
            sheet=self.table.sheet,
        )

    def _times(self, row: Row) -> tuple[float, float | None]:
        columns = self.columns
        if not columns.start or not any(row.cells[name] for name in columns.times):
            if columns.start and self.needs_times:
                raise RowError("It has no start and no end, although other rows have.")
            return 0.0, None
        start_s = end_s = self._seconds(row, columns.start, START)
        if row.cells[columns.end]:
            end_s = self._seconds(row, columns.end, END)
        elif row.cells[columns.duration]:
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
        if row.cells["view"] and (selection := row.cells["selection"]):
            begins = (text for name, text in row.cells.items() if name.startswith("begin"))
            if (key := tuple(map(fold, (selection, *begins)))) in seen:
                continue
            seen.add(key)
        yield row


def _without_header(data: bytes) -> Iterator[Table]:
    for reading in readings(data):
        separator, lines = reading.separator, reading.lines
        top = list(islice(lines, HEADER_WITHIN_ROWS))
        for skipped, (_, cells) in enumerate(top):
            if layout := next((each for each in LAYOUTS if _fits(cells, each)), None):
                # Above the first label, a line of one cell is a title; others are reported.
                above = [line for line in top[:skipped] if any(line[1][1:])]
                rows = [
                    Row(
                        line,
                        cells_of(layout, cells),
                        overflows=_overflows(cells, layout, separator),
                    )
                    for line, cells in chain(above, top[skipped:], lines)
                    if cells[0] != "\\"  # Audacity's frequency range of the label above
                ]
                yield Table(layout, rows, separator, reading.sheet)
                if separator:
                    return
                break


def _fits(cells: list[str], layout: list[str]) -> bool:
    start = layout.index("start")
    is_named = start == 0 or bool(re.search(r"\.\w{2,4}$", cells[0]))
    times = cells[start : start + 2]
    return is_named and len(times) == 2 and all(map(_is_time, times))


def _overflows(cells: list[str], layout: list[str], separator: str) -> bool:
    """Further cells do no harm, unless a decimal comma or a score may have moved the class."""
    return any(cells[len(layout) :]) and (
        separator == "," or _is_time(cells[layout.index("class")])
    )


def _is_time(text: str) -> bool:
    try:
        parse_seconds(text, ",")
    except TimeError:
        return False
    return True


def _flag(row: Row, column: str, *, default: bool) -> bool:
    text = row.cells[column].casefold()
    if text and text not in FLAGS:
        raise RowError(f'"{column}" must be true or false, not "{row.cells[column][:40]}".')
    return FLAGS.get(text, default)


def _unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return text[1:] if re.match(r"'\s*[=+\-@]", text) else text
