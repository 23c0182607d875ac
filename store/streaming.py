"""Passing large files through the disk without filling the page cache.

An original is written once and read once. Left in the cache it would push PostgreSQL's pages out,
and on a virtual machine each fresh page costs ten times as much as one that is used again."""

import errno
import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

BLOCK_BYTES = 4 << 20
ALIGNMENT = 4096
CACHED_BYTES = 1 << 20  # a smaller file is cheaper to keep than to read again


def keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops handing smaller ones back to the kernel.
    Otherwise each chunk of a stream is paged in anew, which costs more than all else together."""
    bytes(30 << 20)


def write_through(path: Path, chunks: Iterable[bytes], require_room: Callable[[int], None]) -> int:
    """Write a file and return its size. While one block fills, a thread sends the last to disk."""
    (filling, spare), filled = (_aligned_block(), _aligned_block()), 0
    with path.open("wb") as file, ThreadPoolExecutor(1) as pool:
        writing: Future[None] | None = None
        for chunk in (memoryview(each) for each in chunks):
            while chunk:
                taken = min(len(chunk), BLOCK_BYTES - filled)
                filling[filled : filled + taken], chunk = chunk[:taken], chunk[taken:]
                if (filled := filled + taken) == BLOCK_BYTES:
                    require_room(BLOCK_BYTES)
                    if writing:
                        writing.result()
                    writing = pool.submit(_write_directly, file.fileno(), filling)
                    filling, spare, filled = spare, filling, 0
        if writing:
            writing.result()
        file.write(filling[:filled])
        return file.tell()


def _aligned_block() -> memoryview:
    block = np.empty(BLOCK_BYTES + ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % ALIGNMENT :][:BLOCK_BYTES].data


def _write_directly(descriptor: int, block: memoryview) -> None:
    """What the system or the file system will not take directly goes through the cache."""
    flags, written = fcntl.fcntl(descriptor, fcntl.F_GETFL), 0
    try:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags | getattr(os, "O_DIRECT", 0))
        written = os.write(descriptor, block)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
    fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)
    while written < len(block):
        written += os.write(descriptor, block[written:])


def sync(path: Path) -> None:
    """Make a file, or a folder's list of files, durable."""
    with _opened(path) as descriptor:
        os.fsync(descriptor)
    uncache(path)


def uncache(path: Path) -> None:
    """Only advice, so a file that has gone meanwhile is no error."""
    with suppress(OSError), _opened(path) as descriptor:
        if hasattr(os, "posix_fadvise") and os.fstat(descriptor).st_size > CACHED_BYTES:
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
