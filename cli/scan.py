"""`earmark scan`: the workers' pipeline, without a server."""

import csv
import json
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from threading import Event
from typing import Any

import click
import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from earmark.cli import options
from earmark.cli.output import printable
from earmark.cli.parcels import find_sources, text_name
from earmark.cli.progress import bar
from earmark.formats.archives import ArchiveError, is_archive, members
from earmark.formats.exports.rows import inert
from earmark.ml.audio.suffixes import is_fault
from earmark.ml.errors import DecodeError, NotAudioError
from earmark.ml.events import THRESHOLD, find_events
from earmark.ml.model import Model
from earmark.ml.pipeline import Analysis, analyse
from earmark.ml.segments import segment_bounds
from earmark.ml.spec import STARTER
from earmark.store.settings import Settings

Rows = Iterable[Sequence[Any]]


@dataclass(frozen=True)
class Item:
    """A file to analyse, or the reason why there is none."""

    name: str
    path: Path | Exception
    is_copy: bool = False


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", type=click.Path(path_type=Path), help="A model folder; else the starter.")
@click.option("--threads", type=click.IntRange(1), help="Files at once; else one for each core.")
@options.device
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"], False), default="csv")
@click.option("--segments", is_flag=True, help="Print every class's score for every segment.")
@click.option("--min-score", type=click.FloatRange(0, 1), default=THRESHOLD, show_default=True)
def scan(
    paths: tuple[Path, ...],
    model: Path | None,
    threads: int | None,
    form: str,
    segments: bool,
    min_score: float,
) -> None:
    """Print the events in audio files, folders and archives. Needs no server."""
    loaded = Model.load(model or STARTER, device=Settings.from_env().device)
    classes = list(loaded.spec.classes)
    columns = ["start", "end", *classes] if segments else ["class", "start", "end", "score"]
    write = _writer(form, ["file", *columns])
    scanned = failed = 0
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        for name, found in _analysed(_items(paths, Path(scratch)), loaded, threads or cpu_count()):
            if isinstance(found, Analysis):
                scanned += 1
                rows = _segments(found) if segments else _events(found, min_score)
                write([name, *row] for row in rows)
                messages = found.info.notes
            else:
                has_failed = not isinstance(found, DecodeError) or is_fault(found, name)
                failed += has_failed
                messages = (f"{'Failed' if has_failed else 'Skipped'}. {found}",)
            for message in messages:
                click.echo(printable(f"{name}: {message}"), err=True)
    if failed or not scanned:
        raise click.ClickException(f"Files scanned: {scanned:,}. Files that failed: {failed:,}.")


def _items(paths: Sequence[Path], scratch: Path) -> Iterator[Item]:
    unreadable: list[OSError] = []
    files = [
        (source.path, str(given / source.name if given.is_dir() else given))
        for given in paths
        for source in find_sources([given], unreadable.append)
    ]
    yield from (Item(str(error.filename), error) for error in unreadable)
    for path, name in bar(files, "Scanning"):
        name = text_name(name)
        try:
            yield from _unpacked(path, name, scratch) if is_archive(path) else [Item(name, path)]
        except (ArchiveError, OSError) as error:
            yield Item(name, error)


def _unpacked(archive: Path, name: str, scratch: Path) -> Iterator[Item]:
    for member in members(archive, scratch=scratch):
        inner = f"{name}/{member.name}"
        if member.skipped:
            yield Item(inner, NotAudioError(member.skipped))
            continue
        try:
            with NamedTemporaryFile(dir=scratch, delete=False) as copy:
                copy.writelines(member.chunks)
        except ArchiveError as error:
            yield Item(inner, error)
        else:
            yield Item(inner, Path(copy.name), is_copy=True)


def _analysed(
    items: Iterable[Item], model: Model, threads: int
) -> Iterator[tuple[str, Analysis | Exception]]:
    """In order, and never far ahead of the reader."""
    stopped = Event()

    def go_on(*_: object) -> None:
        if stopped.is_set():
            raise CancelledError

    def work(item: Item) -> tuple[str, Analysis | Exception]:
        if isinstance(item.path, Exception):
            return item.name, item.path
        try:
            return item.name, analyse(item.path, model, on_features=go_on)
        except (DecodeError, OSError) as error:
            return item.name, error
        finally:
            if item.is_copy:
                item.path.unlink()

    pending: deque[Future[tuple[str, Analysis | Exception]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)
        finally:
            stopped.set()


def _events(found: Analysis, threshold: float) -> Rows:
    rows = []
    for name, scores in found.scores.items():
        if scores.max() >= threshold:
            events = find_events(scores, found.info.duration_s, threshold=threshold)
            columns = events.starts_s.round(3), events.ends_s.round(3), events.scores.round(4)
            rows += [(name, *row) for row in np.column_stack(columns).tolist()]
    return sorted(rows, key=lambda row: row[1:3])


def _segments(found: Analysis) -> Rows:
    columns: list[np.ndarray] = [*segment_bounds(found.info.duration_s), *found.scores.values()]
    return map(np.ndarray.tolist, np.column_stack(columns).round(4))


def _writer(form: str, columns: Sequence[str]) -> Callable[[Rows], None]:
    def write_jsonl(rows: Rows) -> None:
        for row in rows:
            print(json.dumps(dict(zip(columns, row, strict=True))))

    def write_csv(rows: Rows) -> None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(
            [inert(printable(cell)) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )

    if form == "jsonl":
        return write_jsonl
    write_csv([columns])
    return write_csv
