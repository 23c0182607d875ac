"""`earmark classes`, `collections`, `recordings`, `totals` and `status`: what a server holds."""

from pathlib import Path
from typing import Any

import click
from rich import filesize

from earmark.cli import options
from earmark.cli.client import connect
from earmark.cli.output import (
    clock,
    counted,
    download,
    output_option,
    percent,
    print_table,
    printable,
)
from earmark.cli.search import filters


@click.command()
@options.client
def classes() -> None:
    """List the classes, with their measured equal error rate (EER) and their labels."""
    rows = (
        [
            each["name"],
            percent((each["quality"] or {}).get("eer")) if each["searchable"] else "untrained",
            each["labels"]["present"],
            each["labels"]["absent"],
            each["description"],
        ]
        for each in connect().items("/classes")
    )
    print_table(["CLASS", "EER", "PRESENT", "ABSENT", "DESCRIPTION"], rows)


@click.command()
@options.client
def collections() -> None:
    """List the collections."""
    rows = (
        [each["recordings"], clock(each["duration"]), each["name"]]
        for each in connect().items("/collections")
    )
    print_table(["RECORDINGS", "DURATION", "COLLECTION"], rows)


@click.command()
@filters
@options.client
def recordings(**params: Any) -> None:
    """List the recordings."""
    rows = (
        [each["id"], clock(each["duration"]), each["collection"], each["name"]]
        for each in connect(params["collection"]).items("/recordings", **params)
    )
    print_table(["ID", "DURATION", "COLLECTION", "RECORDING"], rows)


@click.command()
@click.argument("names", metavar="[CLASS]...", nargs=-1)
@click.option("--by", type=str.lower, help="One of collection, folder, recording, day or hour.")
@click.option("--format", "-f", "format_", type=click.Choice(["table", "csv"], False))
@output_option
@filters
@options.client
def totals(names: tuple[str, ...], format_: str | None, output: Path | None, **params: Any) -> None:
    """Add up how long each CLASS is heard; every class, unless some are named."""
    client, params["class"] = connect(params["collection"]), names
    if output or format_ == "csv":
        download(client, "/totals", params | {"format": "csv"}, output)
        return
    by = params["by"] or ""
    rows = (
        [
            name,
            clock(heard["seconds"]),
            percent(heard["seconds"] / total["duration"]),
            heard["events"],
            clock(total["duration"]),
            (total["group"] or None) if by else "",
        ]
        for total in client.items("/totals", **params)
        for name, heard in total["classes"].items()
    )
    print_table(["CLASS", "HEARD", "SHARE", "EVENTS", "OF", by.upper()], rows)


@click.command()
@options.client
def status() -> None:
    """Show what the server holds and what it is doing."""
    client = connect()
    system = client.get("/system")
    lines = [
        f"Earmark {system['version']} at {client.url}",
        f"{counted(system['recordings'], 'recording')}, {clock(system['duration'])} of audio",
        f"{counted(system['files_waiting'], 'file')} waiting, {system['files_failed']:,} failed",
        f"{filesize.decimal(system['disk']['free_bytes'])} of disk free",
        *(f"Stalled: {each['kind']}: {each['error']}" for each in system["stalled"]),
    ]
    click.echo("\n".join(map(printable, lines)) + "\n")
    workers = ([w["name"], w["device"], ", ".join(w["jobs"]) or "idle"] for w in system["workers"])
    print_table(["WORKER", "DEVICE", "DOING"], workers)
