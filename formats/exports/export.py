"""Choosing a format's writer, and packing several files into one zip."""

import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import Literal

from stream_zip import ZIP_64, stream_zip

from earmark.formats.exports.edl import write_edls
from earmark.formats.exports.iiif import write_iiif
from earmark.formats.exports.rows import Context, Origin, Row, by_recording, file_name, stem_path
from earmark.formats.exports.tables import write_csv, write_dcase, write_jsonl, write_raven
from earmark.formats.exports.tracks import write_audacity, write_textgrid, write_vtt
from earmark.ml.errors import EarmarkError

Format = Literal[
    "csv", "jsonl", "audacity", "raven", "dcase", "vtt", "textgrid", "iiif", "edl", "clips"
]
ZIP = "application/zip"
TSV = "text/tab-separated-values"
LINES_AT_ONCE = 200

TABLES: dict[Format, tuple[Callable[[Iterable[Row], Context], Iterator[str]], str, str]] = {
    "csv": (write_csv, ".csv", "text/csv"),
    "jsonl": (write_jsonl, ".jsonl", "application/jsonl"),
    "raven": (write_raven, ".selections.txt", TSV),
    "dcase": (write_dcase, ".tsv", TSV),
    "iiif": (write_iiif, ".json", "application/ld+json"),
}
TRACKS: dict[Format, tuple[Callable[[Origin, Iterable[Row]], Iterator[str]], str, str]] = {
    "audacity": (write_audacity, ".txt", "text/plain"),
    "vtt": (write_vtt, ".vtt", "text/vtt"),
    "textgrid": (write_textgrid, ".TextGrid", "text/plain"),
}
# These need each recording's rows together, in order of time.
BY_RECORDING: set[Format] = {"raven", "iiif", *TRACKS}
MEDIA_TYPES = sorted({ZIP, *(kind for *_, kind in [*TABLES.values(), *TRACKS.values()])})

Member = tuple[str, Iterable[bytes]]


@dataclass(frozen=True)
class Export:
    name: str
    media_type: str
    chunks: Iterator[bytes]


def export(form: Format, rows: Iterable[Row], context: Context, only: Origin | None) -> Export:
    """`only` is the one recording that was searched, if the search named one."""
    title = file_name(context.title.replace("*", "all"))
    if form in TABLES:
        write, suffix, media_type = TABLES[form]
        return Export(title + suffix, media_type, encode(write(rows, context)))
    if form in TRACKS:
        write_track, suffix, media_type = TRACKS[form]
        if only:
            name = stem_path(only).rpartition("/")[2] + suffix
            return Export(name, media_type, encode(write_track(only, rows)))
        files = (
            (f"{path}{suffix}", encode(write_track(origin, own)))
            for path, origin, own in _with_paths(rows)
        )
        return Export(f"{title}.zip", ZIP, _zip(files))
    if form == "edl":
        lists = write_edls(rows, context)
        if len(first := list(islice(lists, 2))) == 1:
            return Export(f"{title}.edl", "text/plain", encode(first))
        parts = enumerate(chain(first, lists), 1)
        return Export(f"{title}.zip", ZIP, _zip((f"{n:03}.edl", [p.encode()]) for n, p in parts))
    # Sound hardly shrinks, and trying would take longer than decoding it.
    return Export(f"{title}.zip", ZIP, _zip(_clips(rows, context), level=0))


def _with_paths(rows: Iterable[Row]) -> Iterator[tuple[str, Origin, Iterator[Row]]]:
    """A recording whose path is taken gets its id added."""
    taken = set()
    for origin, own in by_recording(rows):
        path = f"{file_name(origin.collection)}/{stem_path(origin)}"
        while path.casefold() in taken:
            path += f" ({origin.id})"
        taken.add(path.casefold())
        yield path, origin, own


def _clips(rows: Iterable[Row], context: Context) -> Iterator[Member]:
    """A recording that cannot be read gives a note in its clip's place, and the rest go on."""
    for number, row in enumerate(rows, 1):
        start_s = max(0, row.start_s - context.pad_s)
        end_s = min(row.origin.duration_s, row.end_s + context.pad_s)
        stem = stem_path(row.origin).rpartition("/")[2]
        path = f"{file_name(row.name)}/{number:04} {stem} {start_s:.2f}-{end_s:.2f}"
        try:
            chunks = iter(context.cut(row.origin, start_s, end_s))
            yield f"{path}.wav", chain([next(chunks)], chunks)
        except EarmarkError as error:
            yield f"{path} is missing.txt", [f"{error}\n".encode()]


def encode(lines: Iterable[str]) -> Iterator[bytes]:
    rest = iter(lines)
    while some := list(islice(rest, LINES_AT_ONCE)):
        yield "".join(some).encode()


def _zip(members: Iterable[Member], level: int = 1) -> Iterator[bytes]:
    now, mode = datetime.now(), stat.S_IFREG | 0o644
    yield from stream_zip(
        ((name, now, mode, ZIP_64, chunks) for name, chunks in members),
        get_compressobj=lambda: zlib.compressobj(level, wbits=-zlib.MAX_WBITS),
    )
