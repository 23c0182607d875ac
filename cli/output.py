"""Writing results: tables for people, and downloads to a file or a pipe."""

import codecs
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from earmark.cli.client import Client

CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "\N{REPLACEMENT CHARACTER}")

output_option = click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file instead of standard output.",
)


def printable(text: str) -> str:
    """A name from an archive must not steer the terminal."""
    return text.translate(CONTROLS)


def clock(seconds: float) -> str:
    """As a player shows a time: 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is cut or wrapped, so put the column of long names last."""
    lines = [[printable("-" if c is None else str(c)) for c in row] for row in [headings, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"


def download(client: Client, path: str, params: dict[str, Any], output: Path | None) -> None:
    """A file at `output` is replaced only by a whole download."""
    with client.stream("GET", path, params=params) as response:
        if output is None:
            if sys.stdout.isatty() and "zip" in response.headers["Content-Type"]:
                raise click.UsageError("This export is a zip file. Name it with --output.")
            chunks = response.iter_bytes()
            # The mark is for spreadsheets. The next program in a pipe would take it for text.
            if not sys.stdout.seekable():
                sys.stdout.buffer.write(next(chunks, b"").removeprefix(codecs.BOM_UTF8))
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.buffer.flush()
            return
        is_device = output.exists() and not output.is_file()
        if not (is_device or os.access(output.parent, os.W_OK)):
            raise click.UsageError(f"{output.parent} is not a folder that you can write in.")
        draft = output if is_device else output.with_name(f".{output.name}.{os.getpid()}")
        try:
            with draft.open("wb") as file:
                file.writelines(response.iter_bytes())
            if not is_device:
                draft.replace(output)
        finally:
            if not is_device:
                draft.unlink(missing_ok=True)
