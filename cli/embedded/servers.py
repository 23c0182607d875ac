"""The embedded PostgreSQL and Valkey: data in the data folder, reached by private sockets."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import psutil
import psycopg

from earmark.cli.embedded.programs import POSTGRES_MAJOR, CannotEmbed, installed_programs
from earmark.cli.embedded.supervisor import Part, Supervisor

NOBODY = 65534

# PostgreSQL refuses to run as root, yet another user cannot enter a 0700 home. These are the
# ways to be someone else and still reach the files, each with the user who must own the data.
NOT_AS_ROOT = [
    (
        f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups --securebits=+no_setuid_fixup "
        "--inh-caps=+dac_override --ambient-caps=+dac_override",
        NOBODY,
    ),
    (f"unshare --user --map-user={NOBODY} --map-group={NOBODY}", 0),
]


@contextlib.contextmanager
def socket_folder(data: Path) -> Iterator[Path]:
    """A folder that only this user can enter, whose path suits a socket and a URL."""
    # Socket paths end at 103 bytes on macOS and 107 on Linux; the socket's name needs 15.
    if re.fullmatch(r"[\w./-]{1,80}", str(data), re.ASCII):
        folder = data / "run"
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        yield folder
    else:
        with tempfile.TemporaryDirectory(prefix="earmark-", dir="/tmp") as name:
            yield Path(name)


def start_postgres(supervisor: Supervisor, data: Path, sockets: Path) -> str:
    """Start PostgreSQL, with a new cluster on the first run, and return its URL."""
    programs = installed_programs()
    launcher, owner = _postgres_user()
    cluster = data / "postgres"
    if not cluster.exists():
        _create_cluster([*launcher, str(programs / "initdb")], cluster, owner)
    major = (cluster / "PG_VERSION").read_text().strip()
    if major != POSTGRES_MAJOR:
        raise CannotEmbed(f"{cluster} is from PostgreSQL {major}, not {POSTGRES_MAJOR}")
    clear = partial(_clear_way, cluster / "postmaster.pid", sockets, ".s.PGSQL.*")
    if cluster.stat().st_uid != owner:
        clear()
        for path in [*cluster.rglob("*"), cluster]:
            os.lchown(path, owner, -1)
    cluster.chmod(0o700)

    options = ["--listen_addresses=", "--max_connections=500", "--log_checkpoints=off"]
    command = [*launcher, str(programs / "postgres"), "-D", str(cluster), "-k", str(sockets)]
    # The port only names the socket; saying it keeps a PGPORT in the environment out of this.
    command += ["-p", "5432", *options]
    supervisor.start(
        Part(
            "postgres",
            command,
            stop_signal=signal.SIGINT,
            grace_s=60,
            stops_last=True,
            prepare=clear,
        )
    )
    url = f"postgresql://earmark@/postgres?host={sockets}&port=5432"
    supervisor.wait_until("postgres", lambda: _accepts_connections(url))
    return url


def start_valkey(supervisor: Supervisor, data: Path, sockets: Path) -> str:
    """Start Valkey and return its URL. It saves nothing, as it only wakes the workers."""
    folder = data / "valkey"
    folder.mkdir(parents=True, exist_ok=True)
    pid_file, socket = folder / "valkey.pid", sockets / "valkey.sock"
    clear = partial(_clear_way, pid_file, sockets, socket.name)
    command: list[str | Path] = [installed_programs() / "valkey-server", "--save", ""]
    command += ["--port", "0", "--unixsocket", socket, "--dir", folder, "--pidfile", pid_file]
    command += ["--databases", "1024"]  # so that each test can have its own
    # Valkey exits if the environment names a locale that is not installed.
    supervisor.start(Part("valkey", command, env={"LC_ALL": "C"}, stops_last=True, prepare=clear))
    supervisor.wait_until("valkey", socket.exists)
    return f"redis+socket://{socket}"


def _postgres_user() -> tuple[list[str], int]:
    """What to put before a PostgreSQL command, and the user who then owns its files."""
    if os.geteuid() != 0:
        return [], os.geteuid()
    for launcher, owner in NOT_AS_ROOT:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([*launcher.split(), "true"], check=True, capture_output=True)
            return launcher.split(), owner
    raise CannotEmbed("PostgreSQL does not run as root, so start Earmark as an ordinary user")


def _create_cluster(initdb: list[str], cluster: Path, owner: int) -> None:
    """Build the cluster beside its place, so that an interrupted first run leaves no half of it."""
    draft = cluster.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700, parents=True)
    os.chown(draft, owner, -1)
    # Trust is safe because only this user can reach the socket. The built-in locale sorts and
    # folds case in the same way on every system.
    options = "--username=earmark --auth=trust --encoding=UTF8 --locale=C "
    options += "--locale-provider=builtin --builtin-locale=C.UTF-8"
    try:
        subprocess.run(
            [*initdb, *options.split(), str(draft)],
            env={**os.environ, "LC_ALL": "C"},
            check=True,
            capture_output=True,
            text=True,
        )
    except subprocess.CalledProcessError as error:
        raise CannotEmbed(f"initdb failed ({' '.join(error.stderr.split())})") from error
    except OSError as error:
        raise CannotEmbed(f"this system cannot run their programs ({error})") from error
    draft.rename(cluster)


def _clear_way(pid_file: Path, sockets: Path, pattern: str) -> None:
    """Stop a server that outlived its keeper, and remove what a dead one left.

    PostgreSQL itself would take a zombie, or a pid that has been reused, for a live server."""
    with contextlib.suppress(FileNotFoundError, psutil.AccessDenied):
        with contextlib.suppress(ValueError, psutil.NoSuchProcess):
            process = psutil.Process(int(pid_file.read_text().partition("\n")[0]))
            while _is_server_in(process, pid_file.parent):
                process.send_signal(signal.SIGINT)
                time.sleep(0.2)
        pid_file.unlink()
    for stale in sockets.glob(pattern):
        stale.unlink()


def _is_server_in(process: psutil.Process, folder: Path) -> bool:
    return (
        process.name() in {"postgres", "valkey-server"}
        and process.status() != psutil.STATUS_ZOMBIE
        and Path(process.cwd()) == folder.resolve()
    )


def _accepts_connections(url: str) -> bool:
    try:
        psycopg.connect(url).close()
    except psycopg.OperationalError:
        return False
    return True
