"""Manifests: tables of labelled clips, for training and evaluation."""

import re
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from earmark.formats.table import Row, TableError, column_named, find_tables
from earmark.formats.times import TimeError, decimal_mark, parse_seconds, time_headings
from earmark.ml.clips import TEST, TRAIN, Clip
from earmark.ml.learning.names import fold

_START, _END = time_headings("start", "begin"), time_headings("end", "stop")
_SPLITS = {
    "": TRAIN,
    "train": TRAIN,
    "training": TRAIN,
    "test": TEST,
    "testing": TEST,
    "eval": TEST,
    "evaluation": TEST,
    "val": TEST,
    "valid": TEST,
    "validation": TEST,
}


def read_manifest(path: Path) -> list[Clip]:
    """Raises TableError, with the file and the line, for any row that is not a clip."""
    try:
        tables = list(find_tables(path.read_bytes(), {"path", "labels"}.issubset))
        if not tables:
            raise TableError('No row at the top of the file names the columns "path", "labels".')
        if len(tables) > 1:
            sheets = " and ".join(f'"{table.sheet}"' for table in tables)
            raise TableError(f"The sheets {sheets} all list clips. Join them into one.")
        [table] = tables
        times = [column_named(table.columns, spellings) for spellings in (_START, _END)]
        mark = decimal_mark((row.cells[c] for row in table.rows for c in times), table.separator)
        clips = [_clip(row, path.parent, times, mark) for row in table.rows]
        if not clips:
            raise TableError("It lists no clips.")
        return _grouped(_spelled_alike(clips))
    except TableError as error:
        raise TableError(f"{path}: {error}") from error


def _clip(row: Row, folder: Path, times: list[str], mark: str) -> Clip:
    cells = row.cells
    try:
        if row.overflows:
            raise TableError(
                "There are more cells than columns. Quote a cell that has a separator."
            )
        if not cells["path"]:
            raise TableError("The path is empty.")
        path = _find(folder, cells["path"].replace("\\", "/"))
        split = _SPLITS.get(cells["split"].lower())
        if split is None:
            raise TableError(f'The split is "{cells["split"]}". Write train or test.')
        start, end = times
        start_s = parse_seconds(cells[start], mark) * _START[start] if cells[start] else 0.0
        end_s = parse_seconds(cells[end], mark) * _END[end] if cells[end] else None
        if end_s is not None and end_s <= start_s:
            raise TableError("The clip does not end after it starts.")
    except (TableError, TimeError) as error:
        raise TableError(f"Line {row.line}: {error}") from error
    return Clip(
        path=path.resolve(),
        labels=_names(cells["labels"]),
        group=_folded(cells["group"]),
        unknown=_names(cells["unknown"]),
        split=split,
        start_s=start_s,
        end_s=end_s,
        licence=cells["licence"] or cells["license"],
    )


def _find(folder: Path, name: str) -> Path:
    """Macs spell an accented letter with two characters, and other systems with one."""
    for spelling in (name, normalize("NFC", name), normalize("NFD", name)):
        if (folder / spelling).is_file():
            return folder / spelling
    raise TableError(f"There is no file {folder / name}.")


def _folded(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f]", " ", normalize("NFC", text.casefold())).split())


def _names(cell: str) -> frozenset[str]:
    return frozenset(map(_folded, re.split("[;,|]", cell))) - {""}


def _spelled_alike(clips: list[Clip]) -> list[Clip]:
    """`sea_waves` is `sea waves`, as on the server. Its first spelling stands for a class."""
    first: dict[str, str] = {}

    def alike(names: frozenset[str]) -> frozenset[str]:
        return frozenset(first.setdefault(fold(name), name) for name in sorted(names))

    return [replace(c, labels=alike(c.labels), unknown=alike(c.unknown)) for c in clips]


def _grouped(clips: list[Clip]) -> list[Clip]:
    """A clip without a group is grouped with the rest of its file. No source may be divided."""
    named = {clip.path: clip.group for clip in clips if clip.group}
    clips = [replace(c, group=c.group or named.get(c.path, str(c.path))) for c in clips]
    splits: dict[str | Path, str] = {}
    for clip in clips:
        for source in (clip.group, clip.path):
            if splits.setdefault(source, clip.split) != clip.split:
                raise TableError(
                    f'"{source}" is in both the train and the test split, which would flatter the '
                    "model. Keep each recording and each group on one side."
                )
    return clips
