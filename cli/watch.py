"""`earmark watch`: index a folder where it lies, and keep it in step."""

from pathlib import Path
from typing import Any

import click

from earmark.cli import options
from earmark.cli.add import Adding
from earmark.cli.client import LOOPBACK, Client, RefusedError, connect
from earmark.cli.output import counted, print_table, printable
from earmark.formats.labels.names import caseless
from earmark.ml.errors import EarmarkError

Json = dict[str, Any]


@click.command()
@click.argument("path", required=False)
@click.option("--collection", "-c", help="The folder's own name unless given.")
@click.option(
    "--every", type=click.IntRange(0), metavar="MINUTES", help="60 unless given; 0 for never."
)
@click.option("--folder-labels", is_flag=True, help="Label each recording with its folder's name.")
@click.option("--forget-missing", is_flag=True, help="Absent files are deleted, not unmounted.")
@click.option("--stop", is_flag=True, help="Stop watching it, and delete its recordings.")
@click.option("--force", is_flag=True, help="With --stop: although labels are lost.")
@click.option("--no-wait", is_flag=True, help="Do not wait until the scan has ended.")
@options.client
def watch(
    path: str | None,
    collection: str | None,
    every: int | None,
    folder_labels: bool,
    forget_missing: bool,
    stop: bool,
    force: bool,
    no_wait: bool,
) -> None:
    """Index PATH in place, or scan it again. Without PATH, list the watched folders.

    PATH is a folder as the server sees it, or s3://BUCKET/PREFIX, inside a root that the server
    was started with. It is never copied or changed."""
    client = connect()
    if path is None:
        fields = ["files", "missing", "every_minutes", "collection", "path", "error"]
        rows = ([each[field] for field in fields] for each in client.items("/folders"))
        print_table([field.upper() for field in fields], rows)
        return
    if client.url.host in LOOPBACK and "://" not in path:
        path = str(Path(path).expanduser().resolve())
    known = next((f for f in client.items("/folders") if f["path"] == path.rstrip("/")), None)
    if stop:
        if not known:
            raise EarmarkError(
                f"{path} is not watched. `earmark watch` lists the folders that are."
            )
        client.request("DELETE", f"/folders/{known['id']}", params={"force": force})
        click.echo(printable(f"Stopped watching {path}. Its recordings are gone; its files stay."))
        return
    schedule = {} if every is None else {"every_minutes": every or None}
    if known:
        is_elsewhere = collection and caseless(collection) != caseless(known["collection"])
        if is_elsewhere or folder_labels > known["folder_labels"]:
            raise EarmarkError(f"{path} is already watched with other options. --stop it first.")
        _scan_again(client, folder := known, schedule, forget_missing)
    else:
        new = {"path": path, "collection": collection, "folder_labels": folder_labels}
        folder = client.request("POST", "/folders", json=new | schedule).json()
    if not no_wait:
        _follow(client, folder["id"], known["upload_id"] if known else None)


def _scan_again(client: Client, folder: Json, schedule: Json, forget_missing: bool) -> None:
    address = f"/folders/{folder['id']}"
    if schedule:
        client.request("PATCH", address, json=schedule)
    try:
        client.request("POST", f"{address}/scan", json={"forget_missing": forget_missing})
    except RefusedError as error:
        if error.status != 409 or forget_missing:  # the scan that is running will do
            raise


def _follow(client: Client, folder_id: int, reported_id: int | None) -> None:
    adding = Adding(client, {})
    for folder in client.poll(f"/folders/{folder_id}"):
        if folder["upload_id"] not in (None, reported_id):
            adding.wait([reported_id := folder["upload_id"]])
            click.echo(adding.summary())
        elif not folder["scanning"]:
            break
    missing = f", {folder['missing']:,} missing" if folder["missing"] else ""
    click.echo(
        printable(f"Watching {folder['path']}: {counted(folder['files'], 'file')}{missing}.")
    )
    if folder["error"]:
        raise EarmarkError(folder["error"])
    if adding.counts["failed"]:
        raise SystemExit(1)
