"""One `earmark up` for a data folder, and `running.json`, by which other commands find it."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from earmark.ml.errors import EarmarkError

FILE = "running.json"


@dataclass(frozen=True, repr=False)
class Running:
    url: str
    token: str
    database_url: str
    broker_url: str


@contextlib.contextmanager
def announce(data: Path, running: Running) -> Iterator[None]:
    """The file is locked while it is true, as a killed process cannot remove it."""
    draft = (data / FILE).with_suffix(".new")
    draft.touch(mode=0o600)
    with draft.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(json.dumps(asdict(running), indent=2), file=file, flush=True)
        path = draft.replace(data / FILE)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def find_running(data: Path) -> Running | None:
    with contextlib.suppress(FileNotFoundError), (data / FILE).open() as file:
        if not _try_lock(file, fcntl.LOCK_SH):
            return Running(**json.load(file))
    return None


@contextlib.contextmanager
def sole_use(data: Path) -> Iterator[int]:
    """Refuse a second `up`, and wait for a killed one's parts. Yields the lock that parts hold."""
    with (data / "up.lock").open("w") as ours, (data / "parts.lock").open("w") as parts:
        if not _try_lock(ours):
            where = f", at {running.url}" if (running := find_running(data)) else ""
            raise EarmarkError(
                f"Earmark is already running in {data}{where}. For a second, give another --data."
            )
        fcntl.flock(parts, fcntl.LOCK_EX)
        yield parts.fileno()


def _try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
