"""Passing large files through the disk without filling the page cache.

An original is written once and read once. Left in the cache it would push PostgreSQL's pages out,
and on a virtual machine each fresh page costs ten times as much as one that is used again."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

STEP_BYTES = 16 << 20
CACHED_BYTES = 1 << 20  # a smaller file is cheaper to keep than to read again


def write_through(path: Path, chunks: Iterable[bytes], require_room: Callable[[int], None]) -> int:
    """Write a file and return its size. A second thread syncs it as it grows."""
    with path.open("wb") as file, ThreadPoolExecutor(1) as pool:
        syncing: Future[None] | None = None
        synced_bytes = 0
        for chunk in chunks:
            file.write(chunk)
            if file.tell() - synced_bytes >= STEP_BYTES:
                require_room(STEP_BYTES)
                if syncing:
                    syncing.result()
                syncing, synced_bytes = pool.submit(_sync, file.fileno()), file.tell()
        if syncing:
            syncing.result()
        return file.tell()


def sync(path: Path) -> None:
    """Make a file, or a folder's list of files, durable."""
    _with_open(path, _sync)


def uncache(path: Path) -> None:
    _with_open(path, _uncache)


def _with_open(path: Path, act: Callable[[int], None]) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        act(descriptor)
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    size_bytes = os.fstat(descriptor).st_size
    os.fsync(descriptor)
    _uncache(descriptor, size_bytes)


def _uncache(descriptor: int, size_bytes: int = 0) -> None:
    if hasattr(os, "posix_fadvise") and os.fstat(descriptor).st_size > CACHED_BYTES:
        os.posix_fadvise(descriptor, 0, size_bytes, os.POSIX_FADV_DONTNEED)
