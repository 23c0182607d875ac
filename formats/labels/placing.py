"""Giving each entry of a label file its recording and a time range that lies inside it."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import PureWindowsPath

from earmark.formats.labels.entries import Entry, LabelFile, Rejection
from earmark.formats.labels.names import Named, Names, UnplacedError
from earmark.formats.table import MAX_ROWS
from earmark.ml.learning.marks import Mark, NamedLabel


@dataclass(frozen=True)
class Placed:
    """`listed` are the recordings that the file speaks of, even if it gives them no label."""

    labels: list[NamedLabel] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    listed: set[Named] = field(default_factory=set)


def place(read: LabelFile, names: Names, *, path: str = "", only: Named | None = None) -> Placed:
    """`path` is the label file's own. With `only`, rows about other recordings are rejected."""
    files = {entry.file for entry in read.entries + read.empty}
    namesakes = Counter(PureWindowsPath(file).name for file in files)

    def find(file: str, collection: str) -> Named:
        beside = only.name if only else path
        try:
            return names.find(file, sheet=beside, collection=collection)
        except UnplacedError:
            # The folders of another machine say nothing, unless they tell files apart.
            elsewhere = PureWindowsPath(file)
            if not elsewhere.root or namesakes[elsewhere.name] > 1:
                raise
            return names.find(elsewhere.name, sheet=beside, collection=collection)

    @cache
    def look_up(file: str, collection: str) -> Named | str:
        try:
            if only and len(files) == 1 and not names.knows(file):
                return only  # it has been renamed since it was labelled
            if not file:
                return only or names.find_for_sheet(path)
            found = find(file, collection)
        except UnplacedError as error:
            return str(error)
        if only and found.content_id != only.content_id:
            return f'It is about "{file}", not "{only.name}".'
        return found

    placed = Placed(rejected=list(read.rejected), listed={only} if only else set())
    for entry in read.entries + read.empty:
        found = look_up(entry.file, entry.collection)
        if isinstance(found, str):
            placed.rejected.append(Rejection.of(entry.line, entry.sheet, found))
        elif entry.start_s >= found.duration_s and entry.start_s > 0:
            length = f'"{found.name}" lasts {found.duration_s:g} s'
            reason = f"It starts at {entry.start_s:g} s, but {length}."
            placed.rejected.append(Rejection.of(entry.line, entry.sheet, reason))
        else:
            placed.listed.add(found)
            if entry.class_name:
                placed.labels.extend(_cut(entry, found, look_up))
    placed.rejected.sort(key=lambda rejection: rejection.line)
    return placed


def completions(placed: Placed, default_class: str | None) -> list[NamedLabel]:
    """Labels that mark each listed recording as fully labelled for each of the file's classes."""
    if placed.rejected:
        first = placed.rejected[0]
        raise UnplacedError(
            f"Nothing was imported: `complete` would make the time of rejected rows negative. "
            f"Line {first.line}: {first.reason}"
        )
    classes = {label.class_name for label in placed.labels} | {default_class or ""}
    classes.discard("")
    if len(classes) * len(placed.listed) > MAX_ROWS:
        raise UnplacedError(f"`complete` would add over {MAX_ROWS:,} labels. Divide the file.")
    return [_rest_of(recording, name) for recording in placed.listed for name in classes]


def _rest_of(recording: Named, class_name: str) -> NamedLabel:
    """The label that says that a recording is fully labelled for a class."""
    mark = Mark(0, recording.duration_s, present=False, rest=True)
    return NamedLabel(recording.content_id, class_name, mark)


def _cut(
    entry: Entry, recording: Named, look_up: Callable[[str, str], Named | str]
) -> Iterator[NamedLabel]:
    if entry.rest:
        yield _rest_of(recording, entry.class_name)
        return
    end_s = recording.duration_s if entry.end_s is None else entry.end_s
    mark = Mark(entry.start_s, min(end_s, recording.duration_s), entry.present)
    yield NamedLabel(recording.content_id, entry.class_name, mark)
    if end_s > recording.duration_s and entry.end_file:
        following = look_up(entry.end_file, entry.collection)
        if isinstance(following, Named) and following.content_id != recording.content_id:
            mark = Mark(0, min(end_s - recording.duration_s, following.duration_s), entry.present)
            yield NamedLabel(following.content_id, entry.class_name, mark)
