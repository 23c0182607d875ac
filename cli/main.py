"""The `earmark` command. A subcommand's module is imported only when that subcommand runs."""

import os
import sys
from collections import UserDict
from importlib import import_module
from typing import Any

import click

from earmark.ml.errors import EarmarkError

INTERRUPTED, READER_LEFT = 130, 141  # as a shell reports SIGINT and SIGPIPE

# Each command's module in this package and its line of help, under the headings of `--help`.
COMMANDS = {
    "Run a server": {
        "up": ("up", "Run everything on this machine."),
        "serve": ("parts", "Run the pages and the API alone."),
        "worker": ("parts", "Run workers alone."),
        "scheduler": ("parts", "Run the schedule alone."),
        "migrate": ("parts", "Bring the database up to date."),
    },
    "Use a server": {
        "add": ("add", "Upload and index files, folders and archives."),
        "watch": ("watch", "Index a folder on the server in place."),
        "search": ("search", "Print or export the events that match a query."),
        "similar": ("search", "Print the segments that sound like one."),
        "totals": ("library", "Add up how long each class is heard."),
        "classes": ("library", "List the classes."),
        "collections": ("library", "List the collections."),
        "recordings": ("library", "List the recordings."),
        "status": ("library", "Show the workers, the queue and the disk."),
        "labels": ("labels", "Add, import and export labels."),
        "suggestions": ("labels", "Print what to label next, to teach a class."),
        "retrain": ("models", "Train on the server's labels now."),
        "schedule": ("models", "Show or change when the server trains by itself."),
        "models": ("models", "List, activate, export and import models."),
    },
    "Look after a server": {
        "backup": ("backup", "Back up the database and the file store."),
        "restore": ("backup", "Restore a backup."),
        "check": ("backup", "Find missing, changed and orphaned files."),
    },
    "Work without a server": {
        "scan": ("scan", "Print the events in audio files."),
        "train": ("train", "Train a model from labelled files."),
        "evaluate": ("evaluate", "Measure a model or a recipe on labelled files."),
    },
}
MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}


class Commands(UserDict[str, Any]):
    """Holds each command's module, and imports it only when the command is asked for."""

    def __getitem__(self, name: str) -> click.Command:
        return getattr(import_module(f"earmark.cli.{self.data[name]}"), name)


class Earmark(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{name:11}", line) for name, (_, line) in group.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            # The reader, such as `head`, has all that it wants.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(READER_LEFT)
        except OSError as error:
            reason = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(reason) from error
        except EarmarkError as error:
            failure = click.ClickException(str(error))
            failure.exit_code = getattr(error, "exit_code", 1)  # type: ignore[misc]
            raise failure from error


@click.group(
    cls=Earmark,
    commands=Commands(MODULES),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="earmark")
def main() -> None:
    """Earmark makes audio archives searchable by sound."""
