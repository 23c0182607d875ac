"""Real servers for tests: PostgreSQL and Valkey alone, or a whole `earmark up`."""

import contextlib
import itertools
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import psycopg

from earmark.cli.embedded.servers import socket_folder, start_postgres, start_valkey
from earmark.cli.embedded.supervisor import Supervisor

CHECKOUT = Path(__file__).resolve().parents[2]
EARMARK = [str(Path(sys.executable).with_name("earmark"))]
TIMEOUT_S = 180

_given_ports = set()


def wait_for(condition, what="the condition", timeout_s=TIMEOUT_S):
    """The first true value that `condition` returns."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(0.1)
    return value


def free_port():
    """Never the same one twice: whoever got it before may not be listening yet."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        if (port := listener.getsockname()[1]) in _given_ports:
            return free_port()
    _given_ports.add(port)
    return port


def clean_env(**variables):
    """This process's environment without the developer's own Earmark settings."""
    return {k: v for k, v in os.environ.items() if not k.startswith("EARMARK_")} | variables


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Services:
    """One PostgreSQL and one Valkey, which hand out empty databases."""

    def __init__(self, database_url, broker_url):
        self._database_url = database_url
        self._broker_url = broker_url
        self._numbers = itertools.count(1)
        self._broker_numbers = itertools.count(1)
        with psycopg.connect(database_url, autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET fsync = off")  # no test cuts the power
            connection.execute("SELECT pg_reload_conf()")

    @classmethod
    @contextlib.contextmanager
    def running(cls, data):
        with socket_folder(data) as sockets, Supervisor(data / "logs") as supervisor:
            yield cls(
                start_postgres(supervisor, data, sockets), start_valkey(supervisor, data, sockets)
            )

    def fresh_database(self):
        """The `postgresql://` URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self._database_url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._database_url.replace("/postgres?", f"/{name}?")

    def fresh_broker(self):
        """The Celery URL of an empty Valkey database."""
        return f"{self._broker_url}?virtual_host={next(self._broker_numbers)}"

    def fresh_env(self, data):
        """The EARMARK_* variables of a new installation."""
        return {
            "EARMARK_DATA": str(data),
            "EARMARK_DATABASE_URL": self.fresh_database(),
            "EARMARK_BROKER_URL": self.fresh_broker(),
        }


class Stack:
    """An `earmark up` on a free port, which is ready inside a `with` block."""

    def __init__(self, data, *, workers=1, env=None, command=EARMARK, **popen_options):
        self.data = Path(data)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = clean_env(EARMARK_DATA=str(data)) | (env or {})
        self._command = command
        self._options = ["--workers", str(workers)] if workers else []
        self._popen_options = popen_options

    def __enter__(self):
        self.process = subprocess.Popen(
            [*self._command, "up", "--port", str(self.port), *self._options],
            env=self.env,
            stdout=subprocess.PIPE,
            text=True,
            **self._popen_options,
        )
        self.greeting = self.process.stdout.readline()
        if "#token=" not in self.greeting:
            self.process.terminate()
            raise AssertionError(f"`earmark up` ended with {self.process.wait()}; see its stderr")
        self.link = self.greeting.split()[-1]
        self.token = self.link.partition("#token=")[2]
        running = json.loads((self.data / "running.json").read_text())
        self.database_url, self.broker_url = running["database_url"], running["broker_url"]
        self.client = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=TIMEOUT_S,
            trust_env=False,
        )
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        self.later_output, _ = self.process.communicate(timeout=TIMEOUT_S)

    def run(self, *arguments, env=None):
        """Run a command of `earmark` as a user of this machine would."""
        return subprocess.run(
            [*self._command, *map(str, arguments)],
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
            **self._popen_options,
        )

    def upload_and_wait(self, path, **params):
        """Upload a file and return the upload once it is done or has failed."""
        return upload_and_wait(self.client, path, **params)

    def processes(self):
        """Every process that `up` has started, at any depth."""
        return psutil.Process(self.process.pid).children(recursive=True)

    def part(self, name):
        """The main process of postgres, valkey, web, worker or scheduler; None while it is down."""
        word = {"web": "serve"}.get(name, name)
        for keeper in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if {word, f"{word}-server"} & {Path(each).name for each in keeper.cmdline()}:
                    return next(filter(is_alive, keeper.children()), None)
        return None


def upload_and_wait(client, path, **params):
    with path.open("rb") as file:
        sent = client.post("/api/v1/uploads", params={"name": path.name, **params}, content=file)
    assert sent.status_code == 202, sent.text

    def finished():
        upload = client.get(f"/api/v1/uploads/{sent.json()['id']}").raise_for_status().json()
        return upload if upload["state"] in {"done", "failed"} else None

    return wait_for(finished, f"{path.name} to be indexed")
