"""conda-forge's builds of PostgreSQL and Valkey, installed once for each user."""

import asyncio
import fcntl
import hashlib
import sys
from pathlib import Path

from earmark.cli.cache import cache_folder
from earmark.ml.errors import EarmarkError

CHANNEL = "conda-forge"
POSTGRES_MAJOR = "18"
SPECS = [f"postgresql={POSTGRES_MAJOR}", "valkey-server=9"]


class CannotEmbed(EarmarkError):
    """The embedded servers cannot run here."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"Cannot run the embedded PostgreSQL and Valkey: {reason}. Set EARMARK_DATABASE_URL "
            "and EARMARK_BROKER_URL to servers of your own, or use `docker compose up`."
        )


def installed_programs() -> Path:
    """The folder that holds `postgres`, `initdb`, `psql` and `valkey-server`."""
    import rattler

    pin_file = Path(__file__).with_name(f"{rattler.Subdir.current()}.sha256")
    pins = pin_file.read_text() if pin_file.exists() else ""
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
                asyncio.run(_install(pins, prefix))
                complete.touch()
    except Exception as error:  # rattler's errors have no common base class
        reason = " ".join(str(error).split())
        raise CannotEmbed(f"installing them from {CHANNEL} failed ({reason})") from error
    return prefix / "bin"


async def _install(pins: str, prefix: Path) -> None:
    """Install the pinned files, given as `sha256sum` prints them, or solve if there are none."""
    import rattler

    cache = cache_folder() / "packages"
    channel = rattler.Channel(CHANNEL)
    records = []
    for line in pins.splitlines():
        sha256, path = line.split()
        subdir, file_name = path.split("/")
        name, version, build = file_name.removesuffix(".conda").rsplit("-", 2)
        package = rattler.PackageRecord(
            name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
        )
        url = f"{channel.base_url.rstrip('/')}/{path}"
        records.append(rattler.RepoDataRecord(package, file_name, url, channel.base_url))
    if not records:
        records = await rattler.solve(
            [channel],
            SPECS,
            gateway=rattler.Gateway(cache_dir=cache),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    await rattler.install(
        records, prefix, cache_dir=cache, execute_link_scripts=False, show_progress=False
    )
