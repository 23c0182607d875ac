"""`earmark retrain`, `schedule` and `earmark models`."""

import shutil
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from earmark.cli import options
from earmark.cli.client import Client, connect
from earmark.cli.output import download, print_table, printable
from earmark.cli.progress import bars
from earmark.ml.errors import EarmarkError


@click.command()
@click.option("--force", is_flag=True, help="Train even if no label has changed.")
@options.client
def retrain(force: bool) -> None:
    """Train on the server's labels now, and wait until search reflects the outcome."""
    client = connect()
    started = client.request("POST", "/trainings", json={"force": force}).json()
    with bars() as display:
        task = display.add_task("Queued", total=1)
        for training in client.poll(f"/trainings/{started['id']}"):
            stage = printable(training["stage"] or training["state"])
            display.update(task, description=stage, completed=training["progress"] or 0)
            if training["state"] in ("done", "failed"):
                break
    if training["state"] == "failed":
        raise EarmarkError(training["reason"])
    click.echo(printable(training["reason"] or "Done."))
    if training["classes"]:
        print_table(
            ["CLASS", "PROMOTED", "REASON"],
            (
                [c["class"], "yes" if c["promoted"] else "no", c["reason"]]
                for c in training["classes"]
            ),
        )


@click.command()
@click.argument("cron", required=False)
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Berlin.")
@click.option("--on/--off", "enabled", default=None, help="Giving CRON turns it on.")
@options.client
def schedule(cron: str | None, timezone: str | None, enabled: bool | None) -> None:
    """Show or change when the server trains by itself, and list its latest trainings.

    CRON is minute, hour, day, month and weekday, in quotes: "0 3 * * *" is daily at 03:00."""
    client = connect()
    if cron and enabled is None:
        enabled = True
    if timezone or enabled is not None:
        change = {"cron": cron, "timezone": timezone, "enabled": enabled}
        client.request("PUT", "/schedule", json=change)
    now = client.get("/schedule")
    outlook = f"next at {_local(now['next_run_at'])}" if now["enabled"] else "off"
    click.echo(f"{now['cron']} ({now['timezone']}): {outlook}.")
    rows = [
        [_local(each["created_at"]), each["trigger"], each["state"], each["reason"]]
        for each in client.items("/trainings", limit=5)
    ]
    if rows:
        click.echo()
        print_table(["STARTED", "BY", "STATE", "OUTCOME"], rows)


@click.group()
def models() -> None:
    """List, activate, export and import the server's models."""


@models.command("list")
@options.client
def list_models() -> None:
    """List the models, newest first."""
    rows = (
        [
            model["id"],
            "active" if model["active"] else "activating" if model["activating"] else "",
            _local(model["created_at"]),
            model["origin"],
            len(model["classes"]),
            model["error"] or model["note"] or "",
        ]
        for model in connect().items("/models")
    )
    print_table(["ID", "STATE", "CREATED", "ORIGIN", "CLASSES", "NOTE"], rows)


@models.command()
@click.argument("model_id", type=int)
@options.client
def activate(model_id: int) -> None:
    """Roll back or forward to a model, and wait until search uses it."""
    _activate(connect(), model_id)


@models.command()
@click.argument("model_id", type=int)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@options.client
def export(model_id: int, folder: Path) -> None:
    """Save a model in a new FOLDER, for `earmark scan --model` or another server."""
    if folder.exists() and any(folder.iterdir()):
        raise EarmarkError(f"{folder} is not empty. Name a new folder.")
    with TemporaryDirectory() as scratch:
        archive = Path(scratch, "model.zip")
        download(connect(), f"/models/{model_id}/export", {}, archive)
        shutil.unpack_archive(archive, folder)


@models.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--activate", "is_activated", is_flag=True, help="Also activate it.")
@options.client
def import_model(path: Path, is_activated: bool) -> None:
    """Add a model: a folder from `earmark train` or `earmark models export`, or a zip of one."""
    client = connect()
    with TemporaryDirectory() as scratch:
        if path.is_dir():
            path = Path(shutil.make_archive(f"{scratch}/model", "zip", path))
        with path.open("rb") as file:
            model = client.request("POST", "/models", content=file).json()
    click.echo(f"Imported as model {model['id']}.")
    if is_activated:
        _activate(client, model["id"])


def _local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M %Z}"


def _activate(client: Client, model_id: int) -> None:
    client.request("POST", f"/models/{model_id}/activate")
    with bars() as display:
        task = display.add_task("Scoring", total=1)
        for model in client.poll(f"/models/{model_id}"):
            display.update(task, completed=model["progress"] or 0)
            if not model["activating"]:
                break
    if not model["active"]:
        raise EarmarkError(model["error"] or "Another model was activated meanwhile.")
    click.echo(f"Model {model_id} is active.")
