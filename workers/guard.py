"""Caps on time and memory while a user's file is read.

Native code that hangs cannot be interrupted, so the whole process ends and Celery replaces it."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

STALL_S = 60
MAX_GROWTH_BYTES = 2 << 30
WATCH_INTERVAL_S = 0.25
LAST_WORDS_S = 15


@dataclass(frozen=True)
class Watch:
    max_bytes: int
    patience_s: int
    blame: Callable[[str], None]


class Guard:
    def __init__(self) -> None:
        self._process = psutil.Process()
        self._parent_id = os.getppid()
        self._watch: Watch | None = None
        self._alive_at = 0.0

    @contextmanager
    def watching(self, blame: Callable[[str], None], patience_s: int) -> Iterator[None]:
        """`blame` is told the reason just before the process ends."""
        max_bytes = self._process.memory_info().rss + MAX_GROWTH_BYTES
        with self._switched(Watch(max_bytes, patience_s, blame)):
            yield

    @contextmanager
    def resting(self) -> Iterator[None]:
        with self._switched(None):
            yield

    def progress(self) -> None:
        self._alive_at = time.monotonic()
        # The alarm ends a process whose hung code keeps `patrol` from running.
        signal.alarm(STALL_S + self._watch.patience_s + LAST_WORDS_S if self._watch else 0)

    def patrol(self) -> None:
        """Runs in a thread of its own. It also ends a process that has lost its Celery parent."""
        while os.getppid() == self._parent_id:
            time.sleep(WATCH_INTERVAL_S)
            if (watch := self._watch) and (reason := self._breach(watch)):
                signal.alarm(LAST_WORDS_S)
                try:
                    watch.blame(reason)
                finally:
                    os._exit(1)
        os._exit(1)

    def _breach(self, watch: Watch) -> str | None:
        if time.monotonic() - self._alive_at > (limit_s := STALL_S + watch.patience_s):
            return f"Reading it made no progress for {limit_s} seconds."
        if self._process.memory_info().rss > watch.max_bytes:
            return f"Reading it took more than {MAX_GROWTH_BYTES >> 20} MB of memory."
        return None

    @contextmanager
    def _switched(self, watch: Watch | None) -> Iterator[None]:
        self._alive_at = time.monotonic()
        outer, self._watch = self._watch, watch
        self.progress()
        try:
            yield
        finally:
            self._alive_at = time.monotonic()
            self._watch = outer
            self.progress()
