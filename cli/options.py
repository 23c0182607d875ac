"""Flags that stand for EARMARK_* variables.

Each sets its variable, so settings are read in one way, and child processes inherit them."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from earmark.formats.times import TimeError, parse_seconds

DEFAULT_PORT = 8000
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class Time(click.ParamType):
    """Seconds, or a time as the tables print it."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: Any) -> float:
        try:
            return parse_seconds(str(value))
        except TimeError as error:
            self.fail(str(error), param, ctx)


class Share(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: Any) -> float:
        if math.isnan(share := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return share


TIME, SHARE = Time(), Share(0, 1)


def _setting(flag: str, description: str, **options: Any) -> Callable[[Any], Any]:
    variable = "EARMARK_" + flag.removeprefix("--").replace("-", "_").upper()

    def export(_context: click.Context, _option: click.Parameter, value: str | None) -> None:
        if value is not None:
            os.environ[variable] = value

    return click.option(
        flag,
        help=description,
        envvar=variable,
        show_envvar=True,
        callback=export,
        expose_value=False,
        **options,
    )


def _export_roots(_context: click.Context, _option: click.Parameter, roots: Sequence[str]) -> None:
    if any("," in root for root in roots):
        raise click.BadParameter("A root cannot have a comma in its path. Name a folder above it.")
    if roots:
        whole = (
            root if "://" in root else str(Path(root).expanduser().absolute()) for root in roots
        )
        os.environ["EARMARK_ROOTS"] = ",".join(whole)


def together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


data = _setting("--data", "The data folder; ~/.local/share/earmark unless given.", metavar="DIR")
token = _setting("--token", "The data folder's token unless given.", metavar="TOKEN")
device = _setting(
    "--device", "Where networks run.", type=click.Choice(["auto", "cpu", "cuda", "mps"], False)
)
storage = together(
    data,
    _setting("--database-url", "A PostgreSQL of your own.", metavar="URL"),
    _setting("--broker-url", "A Redis or Valkey of your own.", metavar="URL"),
    _setting("--storage-url", "Where files are kept; the data folder unless given.", metavar="URL"),
    click.option(
        "--root",
        multiple=True,
        metavar="DIR",
        help="A folder that may be indexed in place; repeat for more.  [env var: EARMARK_ROOTS]",
        callback=_export_roots,
        expose_value=False,
    ),
)
client = together(
    _setting(
        "--url", "The server; the one running in the data folder unless given.", metavar="URL"
    ),
    token,
    data,
)
address = together(
    click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets others in."),
    click.option("--port", default=DEFAULT_PORT, show_default=True, type=click.IntRange(0, 65535)),
)
workers = click.option(
    "--workers", type=click.IntRange(1), help="Worker processes; one for each core unless given."
)
