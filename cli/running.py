"""`running.json`: how other commands find the `earmark up` of a data folder."""

import contextlib
import fcntl
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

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
        if not try_lock(file, fcntl.LOCK_SH):
            return Running(**json.load(file))
    return None


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
