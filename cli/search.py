"""`earmark search` and `earmark similar`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from earmark.cli import options
from earmark.cli.client import RefusedError, connect
from earmark.cli.output import clock, download, output_option, print_table
from earmark.ml.errors import EarmarkError

# The format that an --output name stands for. The server knows more, which --format names.
SUFFIXES = {f".{name}": name for name in ["csv", "jsonl", "vtt", "textgrid", "edl"]}
FORMATS = "table, csv, jsonl, audacity, raven, dcase, vtt, textgrid, iiif, edl or clips"

# Each option is the API's parameter of the same name.
filters = options.together(
    click.option("--collection", "-c", help="Only this collection."),
    click.option("--name", help="Only recordings whose name holds this, or matches a * pattern."),
    click.option("--folder", help="Only recordings under this folder."),
    click.option("--min-length", type=options.TIME, help="Only recordings at least so long."),
    click.option("--max-length", type=options.TIME, help="Only recordings at most so long."),
    click.option("--uploaded-from", metavar="DATE", help="Uploaded on this date or later."),
    click.option("--uploaded-to", metavar="DATE", help="Uploaded on this date or earlier."),
    click.option("--recorded-from", metavar="DATE", help="Recorded on this date or later."),
    click.option("--recorded-to", metavar="DATE", help="Recorded on this date or earlier."),
    click.option("--time-from", metavar="HH:MM", help="Recorded at this time of day or later."),
    click.option("--time-to", metavar="HH:MM", help="Recorded at this time of day or earlier."),
)


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--format", "-f", "format_", type=str.lower, metavar="F", help=f"One of {FORMATS}.")
@output_option
@click.option("--limit", "-n", type=click.IntRange(1), help="At most this many; all unless given.")
@click.option("--segments", is_flag=True, help="List 5 s segments instead of events.")
@click.option("--sort", type=str.lower, metavar="score|time", help="Best first, or in order.")
@click.option("--min-score", metavar="0..1", help="0.5 unless given.")
@click.option("--min-duration", type=options.TIME, help="Leave out shorter events.")
@click.option("--max-gap", type=options.TIME, help="Join events that are at most this far apart.")
@click.option("--between", flag_value="true", default=None, help="List what lies between events.")
@click.option("--fps", metavar="RATE", help="The frame rate of an EDL.")
@click.option("--pad", type=options.TIME, help="Context on each side of exported clips.")
@click.option("--recording-id", metavar="ID", help="Only this recording.")
@filters
@options.client
def search(
    query: tuple[str, ...], format_: str | None, output: Path | None, segments: bool, **params: Any
) -> None:
    """Print or export the events that match QUERY, such as: applause and not music"""
    if output and not format_:
        format_ = SUFFIXES.get(output.suffix.lower())
    if output and format_ in (None, "table"):
        raise click.UsageError(
            f"Say what {output.name} should hold, such as --format clips or --format audacity."
        )
    path, params["q"] = "/segments" if segments else "/events", " ".join(query)
    client = connect(params["collection"])
    try:
        if format_ in (None, "table"):
            _print_hits(client.items(path, **params), params["q"])
        else:
            download(client, path, params | {"format": format_}, output)
    except RefusedError as refusal:
        if (position := refusal.problem.get("position")) is None:
            raise
        mark = " " * position + "^" * (refusal.problem.get("length") or 1)
        raise EarmarkError(f"{refusal}\n  {params['q']}\n  {mark}") from refusal


@click.command()
@click.argument("recording_id", type=int)
@click.argument("start", type=options.TIME)
@click.option("--limit", "-n", type=click.IntRange(1), default=20, show_default=True)
@click.option("--elsewhere", flag_value="true", default=None, help="Only other recordings.")
@filters
@options.client
def similar(**params: Any) -> None:
    """Print the segments that sound like the one at START in a recording."""
    _print_hits(connect(params["collection"]).items("/similar", **params), "similar")


def _print_hits(hits: Iterable[dict[str, Any]], default_class: str) -> None:
    rows = [
        [
            f"{hit['score']:.2f}",
            clock(hit["start"]),
            clock(hit["end"]),
            hit.get("class") or default_class,
            hit["recording_id"],
            hit["collection"],
            hit["recording"],
        ]
        for hit in hits
    ]
    if rows:
        print_table(["SCORE", "START", "END", "CLASS", "ID", "COLLECTION", "RECORDING"], rows)
    else:
        click.echo("Nothing matches.", err=True)
