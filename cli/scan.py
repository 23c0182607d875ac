"""`earmark scan`: the workers' pipeline, without a server."""

import csv
import json
import os
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from threading import Thread
from typing import Any, Literal

import click
import numpy as np
from joblib import Parallel, cpu_count, delayed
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

BATCH_FILES, BATCH_BYTES = 32, 1 << 20  # small files go to a process together
EVENT_COLUMNS = ["class", "start", "end", "score"]

Rows = Iterable[Sequence[Any]]
State = Literal["Scanned", "Skipped", "Failed"]


@dataclass(frozen=True)
class Item:
    """A file to analyse, or the reason why there is none."""

    name: str
    path: Path | Exception
    is_copy: bool = False


@dataclass(frozen=True)
class Outcome:
    name: str
    state: State
    messages: Sequence[str]
    rows: Rows = ()


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--model", type=click.Path(path_type=Path), help="A model folder; else the starter.")
@click.option("--threads", type=click.IntRange(1), help="How many cores to use; else all.")
@options.device
@click.option("--format", "form", type=click.Choice(["csv", "jsonl"], False), default="csv")
@click.option("--segments", is_flag=True, help="Print every class's score for every segment.")
@click.option("--min-score", type=options.SHARE, default=THRESHOLD, show_default=True)
def scan(
    paths: tuple[Path, ...],
    model: Path | None,
    threads: int | None,
    form: str,
    segments: bool,
    min_score: float,
) -> None:
    """Print the events in audio files, folders and archives. Needs no server."""
    threads, states = threads or cpu_count(), Counter[str]()
    # joblib would complain of the work that is dropped when a reader such as `head` leaves.
    warnings.filterwarnings("ignore", module="joblib")
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        batches = _batches(_items(paths, Path(scratch)))
        first = list(islice(batches, threads))
        jobs = max(1, len(first))
        which = model or STARTER, Settings.from_env().device, threads // jobs
        loaded = _load(*which)
        names = ["start", "end", *loaded.spec.classes] if segments else EVENT_COLUMNS
        write = _writer(form, ["file", *names])
        # Threads would queue for Python's lock on short files, but they can share a GPU.
        prefer = "processes" if loaded.device == "cpu" else "threads"
        tasks = (
            delayed(_scan)(batch, which, segments, min_score) for batch in chain(first, batches)
        )
        initializer = partial(_end_with, os.getpid())
        pool = Parallel(
            jobs, prefer=prefer, batch_size=1, return_as="generator", initializer=initializer
        )
        with closing(pool(tasks)) as done:
            for outcome in chain.from_iterable(done):
                states[outcome.state] += 1
                write([outcome.name, *row] for row in outcome.rows)
                for message in outcome.messages:
                    click.echo(printable(f"{outcome.name}: {message}"), err=True)
    if states["Failed"] or not states["Scanned"]:
        raise click.ClickException(
            f"Files scanned: {states['Scanned']:,}. Files that failed: {states['Failed']:,}."
        )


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


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    batch, size_bytes = [], 0
    for item in items:
        batch.append(item)
        with suppress(OSError):
            size_bytes += item.path.stat().st_size if isinstance(item.path, Path) else 0
        if len(batch) == BATCH_FILES or size_bytes > BATCH_BYTES:
            yield batch
            batch, size_bytes = [], 0
    if batch:
        yield batch


def _end_with(parent_id: int) -> None:
    """The processes of a scan that was killed would otherwise go on for minutes."""

    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.2)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


@lru_cache(1)
def _load(folder: Path, device: str, threads: int) -> Model:
    return Model.load(folder, device=device, threads=threads)


def _scan(
    batch: list[Item], which: tuple[Path, str, int], segments: bool, min_score: float
) -> list[Outcome]:
    model, outcomes = _load(*which), []
    for item in batch:
        try:
            if isinstance(item.path, Exception):
                raise item.path
            found = analyse(item.path, model)
        except (ArchiveError, DecodeError, OSError) as error:
            is_skipped = isinstance(error, DecodeError) and not is_fault(error, item.name)
            state: State = "Skipped" if is_skipped else "Failed"
            reason = f"{error.strerror or error}." if isinstance(error, OSError) else error
            outcomes.append(Outcome(item.name, state, [f"{state}. {reason}"]))
        else:
            rows = _segments(found) if segments else _events(found, min_score)
            outcomes.append(Outcome(item.name, "Scanned", found.info.notes, rows))
        if item.is_copy and isinstance(item.path, Path):
            item.path.unlink()
    return outcomes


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
