"""conda-forge's builds of PostgreSQL and Valkey, installed once for each user."""

import fcntl
import hashlib
import subprocess
import sys
import sysconfig
from pathlib import Path

from earmark.cli.cache import cache_folder
from earmark.ml.errors import EarmarkError

POSTGRES_MAJOR = "18"
SPECS = [f"postgresql={POSTGRES_MAJOR}", "valkey-server=9"]
INSTALLER = Path(__file__).with_name("conda.py")
PINS = Path(__file__).with_name(f"{sysconfig.get_platform()}.sha256")


class CannotEmbed(EarmarkError):
    """The embedded servers cannot run here."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"Cannot run the embedded PostgreSQL and Valkey: {reason}. Set EARMARK_DATABASE_URL "
            "and EARMARK_BROKER_URL to servers of your own, or use `docker compose up`."
        )


def installed_programs() -> Path:
    """The folder that holds `postgres`, `initdb`, `psql` and `valkey-server`."""
    pins = PINS.read_text() if PINS.exists() else ""
    version = hashlib.sha256(f"{SPECS}{pins}".encode()).hexdigest()[:12]
    prefix = cache_folder() / f"servers-{version}"
    # The programs have their path built in, so they cannot be renamed into place when complete.
    complete = prefix / "complete"
    try:
        prefix.mkdir(parents=True, exist_ok=True)
        with (cache_folder() / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print("Installing PostgreSQL and Valkey (first run only)...", file=sys.stderr)
                command = [sys.executable, "-P", INSTALLER, prefix, cache_folder() / "packages"]
                subprocess.run(
                    [*map(str, command), *(pins.splitlines() or SPECS)],
                    check=True,
                    capture_output=True,
                    text=True,
                    pass_fds=[lock.fileno()],  # it may outlive this process
                )
                complete.touch()
    except subprocess.CalledProcessError as error:
        reason = " ".join(error.stderr.split())
        raise CannotEmbed(f"installing them from conda-forge failed ({reason})") from error
    except OSError as error:
        raise CannotEmbed(f"they cannot be installed in {cache_folder()} ({error})") from error
    return prefix / "bin"
