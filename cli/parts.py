"""`serve`, `worker`, `scheduler` and `migrate`: the parts of a server, one by one."""

import os
import socket
import tempfile
from pathlib import Path

import click

from earmark.cli import options
from earmark.cli.running import find_running
from earmark.ml.errors import EarmarkError
from earmark.store.settings import Settings

THREAD_VARIABLES = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"]
MAX_WEB_PROCESSES = 4
WORKER_BYTES = 1 << 30
WORKER_NICENESS = 10


@click.command()
@options.address
@options.token
@options.storage
def serve(host: str, port: int) -> None:
    """Run the pages and the API, on a database that `earmark migrate` has prepared."""
    settings = prepare_part()
    port = claim_port(host, port)
    settings.ensure_token()
    if not settings.token:
        click.echo(f"The first-run token is in {settings.token_file}", err=True)
    from earmark.cli.webserver import WebServer

    WebServer(authority(host, port), min(usable_cores(), MAX_WEB_PROCESSES)).run()


@click.command()
@options.workers
@options.device
@options.storage
def worker(workers: int | None) -> None:
    """Run workers. Any number of machines may, if they share the database, broker and files."""
    prepare_part()
    # People who search and listen go ahead of indexing.
    os.nice(max(0, WORKER_NICENESS - os.nice(0)))
    import psutil

    from earmark.workers.app import app

    fitting = max(1, psutil.virtual_memory().total // WORKER_BYTES)
    count = workers or min(usable_cores(), fitting)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"--concurrency={count}", *alone])


@click.command()
@options.storage
def scheduler() -> None:
    """Run the schedule, which finds lost jobs and starts periodic ones. One is enough."""
    prepare_part()
    from earmark.workers.app import app

    # The schedule's state is in PostgreSQL, so Celery's own file need not last.
    with tempfile.TemporaryDirectory(prefix="earmark-") as folder:
        app.start(["--quiet", "beat", f"--schedule={Path(folder, 'schedule')}"])


@click.command()
@options.storage
def migrate() -> None:
    """Create or update the tables, and install the starter model. It is safe to repeat."""
    upgrade_database(server_settings())
    click.echo("The database is up to date.", err=True)


def server_settings() -> Settings:
    """The settings, with the servers of the data folder's `earmark up` where none are named."""
    settings = Settings.from_env()
    if not settings.database_url and (running := find_running(settings.data)):
        use_servers(running.database_url, settings.broker_url or running.broker_url)
    return Settings.from_env()


def use_servers(database_url: str, broker_url: str) -> None:
    os.environ.update(EARMARK_DATABASE_URL=database_url, EARMARK_BROKER_URL=broker_url)


def prepare_part() -> Settings:
    """Check the settings, and keep to one thread, which must precede importing numpy."""
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    settings = server_settings()
    if not (settings.database_url and settings.broker_url):
        raise EarmarkError(
            "Set EARMARK_DATABASE_URL and EARMARK_BROKER_URL, "
            "or run `earmark up`, which brings its own servers."
        )
    return settings


def upgrade_database(settings: Settings) -> None:
    from sqlalchemy.exc import DBAPIError

    from earmark.migrations.upgrade import upgrade

    try:
        upgrade(settings)
    except DBAPIError as error:
        reason = str(error.orig).splitlines()[0]
        raise EarmarkError(f"The database at EARMARK_DATABASE_URL failed: {reason}") from error


def usable_cores() -> int:
    """Within this process's affinity and its container's quota."""
    import joblib

    return joblib.cpu_count()


def claim_port(host: str, port: int) -> int:
    """Check that the address is free. Port 0 becomes a free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0]
        raise EarmarkError(
            f"Cannot listen on {authority(host, port)}: {reason}. Choose another --port or --host."
        ) from error


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
