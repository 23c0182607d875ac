"""`earmark classes`, `collections`, `recordings` and `status`: what a server holds."""

from typing import Any

import click
from rich import filesize

from earmark.cli import options
from earmark.cli.client import connect
from earmark.cli.output import clock, counted, print_table, printable
from earmark.cli.search import filters


@click.command()
@options.client
def classes() -> None:
    """List the classes, with their measured equal error rate (EER) and their labels."""
    rows = (
        [
            each["name"],
            _percent((each["quality"] or {}).get("eer")) if each["searchable"] else "untrained",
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
        for each in connect().items("/recordings", **params)
    )
    print_table(["ID", "DURATION", "COLLECTION", "RECORDING"], rows)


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


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:.1%}"
