"""`earmark labels` and `earmark suggestions`."""

import sys
from pathlib import Path
from typing import Any

import click

from earmark.cli import options
from earmark.cli.client import RefusedError, connect
from earmark.cli.output import clock, counted, download, output_option, print_table, printable
from earmark.cli.parcels import text_name

collection_option = click.option("--collection", "-c", help="Only recordings in this collection.")


@click.group()
def labels() -> None:
    """Add, import and export labels."""


@labels.command("add")
@click.argument("recording_id", type=int)
@click.argument("class")
@click.argument("start", type=options.TIME)
@click.argument("end", type=options.TIME)
@click.option("--absent", is_flag=True, help="The class is not heard there.")
@options.client
def add_label(absent: bool, **label: Any) -> None:
    """Say that CLASS is heard from START to END of a recording. A new class is created."""
    made = connect().request("POST", "/labels", json=label | {"present": not absent}).json()
    verdict = "absent" if absent else "present"
    times = f"from {clock(made['start'])} to {clock(made['end'])}"
    click.echo(printable(f"{made['class']} is {verdict} {times} of {made['recording']}."))


@labels.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.EXISTING_FILE)
@click.option("--recording-id", metavar="ID", help="The recording; found by name unless given.")
@collection_option
@click.option("--class", metavar="NAME", help="The class of rows that name none.")
@click.option("--column", metavar="HEADING", help="The column of classes, if several could be.")
@click.option("--complete", is_flag=True, help="The classes are absent wherever no row says so.")
@options.client
def import_labels(files: tuple[Path, ...], **params: Any) -> None:
    """Import Audacity, Raven, DCASE, CSV or Excel files."""
    client, is_whole = connect(params["collection"]), True
    for path in files:
        name = text_name(path.as_posix())
        try:
            outcome = client.request(
                "POST", "/labels/import", params=params | {"name": name}, content=path.read_bytes()
            ).json()
        except RefusedError as refusal:
            if refusal.is_about_access:
                raise
            print(printable(f"{name}: {refusal}"), file=sys.stderr)
            is_whole = False
            continue
        for row in outcome["rejected"]:
            print(printable(f"{name}:{row['line']}: {row['reason']}"), file=sys.stderr)
        click.echo(
            f"{printable(name)}: {counted(outcome['imported'], 'label')} imported, "
            f"{outcome['duplicates']:,} already there, {outcome['rejected_count']:,} rejected."
        )
        is_whole &= not outcome["rejected_count"]
    sys.exit(0 if is_whole else 1)


@labels.command("export")
@click.option(
    "--format",
    "-f",
    type=click.Choice(["csv", "audacity", "raven", "dcase"], case_sensitive=False),
    default="csv",
    show_default=True,
)
@output_option
@click.option("--recording-id", metavar="ID", help="Only this recording.")
@collection_option
@click.option("--class", metavar="NAME", help="Only this class.")
@options.client
def export_labels(output: Path | None, **params: Any) -> None:
    """Export labels."""
    download(connect(params["collection"]), "/labels", params, output)


@click.command()
@click.argument("class")
@click.option("--limit", "-n", type=int, help="20 unless given.")
@click.option("--recording-id", metavar="ID", help="Only this recording.")
@collection_option
@options.client
def suggestions(**params: Any) -> None:
    """Print the unlabelled segments from which CLASS would learn most.

    Answer them with `earmark labels add`, and ask again."""
    rows = (
        [
            hit["reason"],
            hit["recording_id"],
            clock(hit["start"]),
            clock(hit["end"]),
            hit["recording"],
        ]
        for hit in connect(params["collection"]).get("/suggestions", **params)["items"]
    )
    print_table(["REASON", "ID", "START", "END", "RECORDING"], rows)
