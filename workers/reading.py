"""A job's one pass over a large file."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from earmark.store.files import BUFFER_BYTES
from earmark.store.streaming import uncache
from earmark.workers.work import Work

STEP_BYTES = 16 << 20


class Reading:
    """Makes checkpoints as the bytes go by, and drops those that were read from the page cache."""

    def __init__(self, work: Work, path: Path, *, uncaching: bool = True) -> None:
        self.path = path
        self._uncaching = uncaching
        self._work = work
        self._cached_bytes = 0

    def through(
        self, chunks: Iterable[bytes], tap: Callable[[bytes], None] | None = None
    ) -> Iterator[bytes]:
        for chunk in chunks:
            self._work.checkpoint()
            self._cached_bytes += len(chunk)
            if self._uncaching and self._cached_bytes >= STEP_BYTES:
                uncache(self.path)
                self._cached_bytes = 0
            if tap:
                tap(chunk)
            yield chunk

    def chunks(self) -> Iterator[bytes]:
        with self.path.open("rb", buffering=0) as file:
            yield from self.through(iter(partial(file.read, BUFFER_BYTES), b""))

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()
