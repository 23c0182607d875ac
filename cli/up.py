"""`earmark up`: the servers, the web process, the workers and the schedule, supervised."""

import contextlib
import http.client
import signal
import sys
import time
from urllib.parse import quote

import click

from earmark.cli import options
from earmark.cli.embedded.servers import socket_folder, start_postgres, start_valkey
from earmark.cli.embedded.supervisor import Part, Supervisor
from earmark.cli.parts import authority, claim_port, upgrade_database, use_servers
from earmark.cli.running import Running, announce, sole_use
from earmark.ml.errors import EarmarkError
from earmark.store.settings import Settings

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@click.command()
@options.address
@options.workers
@options.device
@options.token
@options.storage
def up(host: str, port: int, workers: int | None) -> None:
    """Run everything on this machine, and print a link that signs you in.

    PostgreSQL and Valkey run inside the data folder, unless their URLs are set."""
    _exit_on_signals()
    settings = Settings.from_env()
    data = settings.data
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        sole_use(data) as parts_lock,
        socket_folder(data) as sockets,
        Supervisor(data / "logs", hold=[parts_lock]) as supervisor,
    ):
        port = claim_port(host, port)
        token = settings.ensure_token()
        database_url = settings.database_url or start_postgres(supervisor, data, sockets)
        broker_url = settings.broker_url or start_valkey(supervisor, data, sockets)
        use_servers(database_url, broker_url)
        _check_broker(broker_url)
        upgrade_database(Settings.from_env())

        supervisor.start(_part("web", "serve", f"--host={host}", f"--port={port}"))
        supervisor.start(_part("worker", "worker", *([f"--workers={workers}"] if workers else [])))
        address = authority(LOOPBACK_OF.get(host, host), port)
        supervisor.wait_until("web", lambda: _is_healthy(address))
        supervisor.start(_part("scheduler", "scheduler"))

        with announce(data, Running(f"http://{address}", token, database_url, broker_url)):
            click.echo(f"Earmark is ready. Sign in at http://{address}/#token={quote(token, '')}")
            click.echo(f"Its data and logs are in {data}. Ctrl-C stops it.", err=True)
            while True:
                time.sleep(0.5)
                supervisor.tend()


def _part(name: str, *arguments: str) -> Part:
    # macOS otherwise ends a forked child that touches a system framework.
    env = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}
    return Part(name, [sys.executable, "-P", "-m", "earmark.cli", *arguments], env)


def _exit_on_signals() -> None:
    """The first signal stops the parts in order. Further ones do not cut that short."""

    def stop(*_: object) -> None:
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(0)

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for each in STOP_SIGNALS:
        if not (each == signal.SIGHUP and under_nohup):
            signal.signal(each, stop)


def _check_broker(url: str) -> None:
    import kombu

    try:
        with kombu.Connection(url, transport_options={"socket_connect_timeout": 5}) as connection:
            connection.ensure_connection(max_retries=3, interval_start=0.2, interval_step=0.2)
    except (kombu.exceptions.KombuError, KeyError, ValueError) as error:
        raise EarmarkError(f"The Redis at EARMARK_BROKER_URL failed: {error}") from error


def _is_healthy(address: str) -> bool:
    try:
        with contextlib.closing(http.client.HTTPConnection(address, timeout=5)) as connection:
            connection.request("GET", "/healthz")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
