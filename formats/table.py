"""Rows of text from a CSV, TSV or Excel file, as people save them."""

import csv
import io
import re
import zipfile
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import chain, count, islice
from typing import Any

from earmark.ml.errors import EarmarkError

SEPARATORS = "\t;,|"
MAX_BYTES = 64 << 20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 256
HEADER_WITHIN_ROWS = 50
_LAST_LINE = "\uffff"  # put below a text: a cell that takes it in has opened a quote for good

Line = tuple[int, list[str]]  # a line's number, from 1, and its cells


class TableError(EarmarkError):
    """A file that cannot be read as a table."""


class Cells(dict[str, str]):
    """The filled cells, by heading. Empty ones take no memory, however wide the header is."""

    def __missing__(self, column: str) -> str:
        return ""


@dataclass(frozen=True, slots=True)
class Row:
    """`overflows`: there were cells beyond the header's."""

    line: int
    cells: Cells
    overflows: bool = False


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    separator: str  # empty for Excel
    sheet: str = ""  # its name, in a workbook that has several

    def __post_init__(self) -> None:
        if self.rows and any(_LAST_LINE in text for text in self.rows[-1].cells.values()):
            raise TableError(f"Line {self.rows[-1].line} opens a quote that is not closed.")


@dataclass(frozen=True)
class Reading:
    """One way to read a text, or one sheet of a workbook. Empty lines are left out."""

    lines: Iterator[Line]
    separator: str = ""
    sheet: str = ""


def heading(text: str) -> str:
    """The form in which headings are compared: `Begin_Time (s)` is `begin time s`."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def find_tables(data: bytes, is_header: Callable[[list[str]], bool]) -> Iterator[Table]:
    """The rows below the first line that `is_header` accepts: a text's, or each sheet's."""
    for reading in readings(data):
        for _, cells in islice(reading.lines, HEADER_WITHIN_ROWS):
            if is_header(columns := [heading(cell) for cell in cells]):
                rows = _rows(columns, reading.lines)
                yield Table(columns, rows, reading.separator, reading.sheet)
                if reading.separator:
                    return
                break


def cells_of(columns: list[str], texts: list[str]) -> Cells:
    """Where a heading repeats, its first filled cell counts."""
    pairs = [pair for pair in zip(columns, texts, strict=False) if all(pair)]
    return Cells(reversed(pairs))


def column_named(columns: Collection[str], spellings: Iterable[str]) -> str:
    """The first of the spellings that is among the columns, or an empty string."""
    return next((name for name in spellings if name in columns), "")


def readings(data: bytes) -> Iterator[Reading]:
    if len(data) > MAX_BYTES:
        raise TableError(f"The file is over {MAX_BYTES >> 20} MB. Divide it into several.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError("This is an old or encrypted Excel file. Save it as .xlsx or as CSV.")
    if data.startswith(b"PK\x03\x04"):
        yield from _sheets(data)
    else:
        text = _decode(data)
        for separator in SEPARATORS:
            yield Reading(_filled(_split(text, separator), count()), separator)


def _decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise TableError(
            f'Line {line} is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in Excel).'
        ) from None


def _rows(columns: list[str], lines: Iterator[Line]) -> list[Row]:
    return [
        Row(line, cells_of(columns, cells), overflows=any(cells[len(columns) :]))
        for line, cells in lines
        # Files that were joined end to end repeat their header.
        if heading(cells[0]) != columns[0] or [heading(cell) for cell in cells] != columns
    ]


def _filled(lines: Iterator[Line], counter: Iterator[int]) -> Iterator[Line]:
    for line, cells in lines:
        # Twice the limit leaves room for a sheet that is formatted down to its last row.
        if next(counter) > 2 * MAX_ROWS:
            raise TableError(f"The file has over {MAX_ROWS:,} rows. Divide it into several.")
        stripped = [cell.strip() for cell in cells[:MAX_COLUMNS]]
        if any(stripped):
            yield line, stripped


def _split(text: str, separator: str) -> Iterator[Line]:
    # Audacity and Raven quote nothing, so their stray quotes must not swallow the lines below.
    is_plain = separator == "\t" and not _quotes_pair_up(text)
    reader = csv.reader(
        chain(io.StringIO(text, newline=""), [_LAST_LINE]),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
    )
    line = 1
    try:
        for cells in reader:
            if cells != [_LAST_LINE]:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise TableError(f"Line {line} is too long, or opens a quote that is not closed.") from None


def _quotes_pair_up(text: str) -> bool:
    try:
        deque(csv.reader(io.StringIO(text, newline=""), delimiter="\t", strict=True), maxlen=0)
    except csv.Error:
        return False
    return True


def _sheets(data: bytes) -> Iterator[Reading]:
    import openpyxl  # slow to import, and seldom needed

    def lines(sheet: Any) -> Iterator[Line]:
        sheet.reset_dimensions()  # some programs state them wrongly
        try:
            for line, row in enumerate(sheet.iter_rows(), 1):
                yield line, [_shown(cell) for cell in row[:MAX_COLUMNS]]
        except Exception as error:  # openpyxl raises many kinds for a damaged file
            raise TableError("The Excel workbook is damaged. Save it again.") from error

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size_bytes = sum(member.file_size for member in archive.infolist())
        if size_bytes > 4 * MAX_BYTES:
            raise TableError("The Excel workbook is too large. Save the sheet as CSV.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except TableError:
        raise
    except Exception as error:
        raise TableError("This is no Excel workbook. Save it as .xlsx or as CSV.") from error
    counter = count()
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield Reading(
                _filled(lines(sheet), counter), sheet=sheet.title * (len(book.worksheets) > 1)
            )


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        # Excel takes a typed 1:30 for hours and minutes, but shows it as it was typed.
        has_seconds = seconds or "s" in cell.number_format.lower()
        return f"{clock}:{seconds:06.3f}" if has_seconds else clock
    return "" if value is None else str(value)
