"""Starts long-running programs, restarts those that die, and stops them in order."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from earmark.ml.errors import EarmarkError

KEEPER = Path(__file__).with_name("keeper.py")
START_TIMEOUT_S = 600  # PostgreSQL may have a crash to recover from
RESTART_INTERVAL_S = 3
MAX_LOG_BYTES = 20_000_000


@dataclass(frozen=True)
class Part:
    """A program that stays in the foreground. It is killed `grace_s` after `stop_signal`."""

    name: str
    command: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)
    stop_signal: signal.Signals = signal.SIGTERM
    grace_s: float = 5
    stops_last: bool = False  # because the others use it as they stop
    prepare: Callable[[], None] = lambda: None  # runs before each start


@dataclass(frozen=True)
class _Running:
    part: Part
    keeper: subprocess.Popen[bytes]
    since: float

    def stop(self) -> None:
        self.keeper.communicate()
        # The keeper clears its group as it goes, unless it was killed itself.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.keeper.pid, signal.SIGKILL)


class Supervisor:
    """Each part writes to `logs/NAME.log`. The descriptors in `hold` stay open while any runs."""

    def __init__(self, logs: Path, hold: Sequence[int] = ()) -> None:
        self.logs = logs
        self._hold = hold
        self._running: dict[str, _Running] = {}

    def __enter__(self) -> Self:
        self.logs.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        for last in False, True:
            with ThreadPoolExecutor(len(self._running) + 1) as pool:
                for running in self._running.values():
                    if running.part.stops_last == last:
                        pool.submit(running.stop)

    def start(self, part: Part) -> None:
        part.prepare()
        keep: list[str | Path] = [KEEPER, str(part.stop_signal.value), str(part.grace_s)]
        with self._log(part.name).open("ab") as log:
            keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", *keep, *part.command],
                env={**os.environ, **part.env},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=self._hold,
                # Not a session: Linux would give each an equal share of CPU, however nice.
                process_group=0,
            )
        self._running[part.name] = _Running(part, keeper, time.monotonic())

    def wait_until(self, name: str, ready: Callable[[], bool]) -> None:
        """Wait for the part `name` to be ready. Any part that dies meanwhile is an error."""
        deadline = time.monotonic() + START_TIMEOUT_S
        while not ready():
            if dead := self._dead():
                raise self._did_not_start(dead[0].part.name)
            if time.monotonic() > deadline:
                raise self._did_not_start(name)
            time.sleep(0.05)

    def tend(self) -> None:
        """Restart the parts that have died, and keep the logs from filling the disk."""
        for running in self._dead():
            if time.monotonic() - running.since > RESTART_INTERVAL_S:
                running.stop()
                self.start(running.part)
                name = running.part.name
                print(f"Restarted {name}, which had stopped: {self._log(name)}", file=sys.stderr)
        for log in map(self._log, self._running):
            # A full disk or a deleted log is no reason to stop the server.
            with contextlib.suppress(OSError):
                if log.stat().st_size > MAX_LOG_BYTES:
                    log.with_suffix(".log.1").write_bytes(log.read_bytes())
                    os.truncate(log, 0)

    def _dead(self) -> list[_Running]:
        return [each for each in self._running.values() if each.keeper.poll() is not None]

    def _log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def _did_not_start(self, name: str) -> EarmarkError:
        tail = "\n".join(self._log(name).read_text(errors="replace").splitlines()[-10:])
        return EarmarkError(f"The {name} process did not start. {self._log(name)} ends:\n{tail}")
