"""Passing large files through the disk without filling the page cache.

An original is written once and read once. Left in the cache it would push PostgreSQL's pages out,
and on a virtual machine each fresh page costs ten times as much as one that is used again."""

import errno
import fcntl
import io
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PosixPath
from threading import Thread
from typing import Any

BLOCK_BYTES = 4 << 20
BLOCKS_AHEAD = 2
LINGERING_BYTES = 64 << 20
CACHED_BYTES = 1 << 20  # a smaller file is cheaper to keep than to read again

_spare_blocks: list[mmap.mmap] = []


def keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc stops handing smaller ones back to the kernel.
    Otherwise each chunk of a stream is paged in anew, which costs more than all else together."""
    bytes(30 << 20)


def write_through(path: Path, chunks: Iterable[bytes], require_room: Callable[[int], None]) -> int:
    """Write a file and return its size."""
    with path.open("wb", buffering=0) as file:

        def write(block: memoryview, offset: int) -> None:
            require_room(len(block))
            write_directly(file.fileno(), block, offset)

        return write_in_blocks(chunks, 0, write)


def write_in_blocks(
    chunks: Iterable[bytes], offset: int, write: Callable[[memoryview, int], None]
) -> int:
    """While one block fills, a thread hands the last to `write`, with its offset in the file.

    What has come is written even if `chunks` fails. Returns the offset of the end."""
    with _block() as filling, _block() as spare, ThreadPoolExecutor(1) as pool:
        writing: Future[None] | None = None
        filled = 0
        try:
            for chunk in (memoryview(each) for each in chunks):
                while chunk:
                    size = BLOCK_BYTES - offset % BLOCK_BYTES  # which aligns the blocks after it
                    taken = min(len(chunk), size - filled)
                    filling[filled : filled + taken], chunk = chunk[:taken], chunk[taken:]
                    if (filled := filled + taken) == size:
                        if writing:
                            writing.result()
                        writing = pool.submit(write, filling[:size], offset)
                        filling, spare, filled, offset = spare, filling, 0, offset + size
        finally:
            if writing:
                writing.result()
            if filled:
                write(filling[:filled], offset)
    return offset + filled


class Uncached(PosixPath):
    """A file to read once, from front to back. If it is large, a thread reads ahead."""

    def open(self, mode: str = "rb") -> io.BufferedReader:  # type: ignore[override]
        file = io.FileIO(self, mode)
        is_large = os.fstat(file.fileno()).st_size > CACHED_BYTES
        return io.BufferedReader(_ReadAhead(file) if is_large else file)


class _ReadAhead(io.RawIOBase):
    def __init__(self, file: io.FileIO) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)
        self._at = self._number = 0
        self._held = ExitStack()
        self._held.enter_context(file)
        self._ring = [self._held.enter_context(_block()) for _ in range(BLOCKS_AHEAD + 2)]
        self._pool = self._held.enter_context(ThreadPoolExecutor(1))
        self._fetched: dict[int, tuple[int, Future[int]]] = {}  # by place in the ring

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = self._file.seek(offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        number, start = divmod(self._at, BLOCK_BYTES)
        block, fetching = self._fetch(number)
        if number == self._number + 1:
            for ahead in range(BLOCKS_AHEAD):
                self._fetch(number + 1 + ahead)
        data = block[start : min(start + len(buffer), fetching.result())]
        buffer[: len(data)] = data
        self._at, self._number = self._at + len(data), number
        return len(data)

    def close(self) -> None:
        self._held.close()
        super().close()

    def _fetch(self, number: int) -> tuple[memoryview, Future[int]]:
        place = number % len(self._ring)
        if place not in self._fetched or self._fetched[place][0] != number:
            where = self._file.fileno(), self._ring[place], number * BLOCK_BYTES
            self._fetched[place] = number, self._pool.submit(_move, os.preadv, *where)
        return self._ring[place], self._fetched[place][1]


@contextmanager
def _block() -> Iterator[memoryview]:
    """Memory that is used again and again. The disk moves huge pages at a third of the cost."""
    try:
        memory = _spare_blocks.pop()
    except IndexError:
        memory = mmap.mmap(-1, BLOCK_BYTES, mmap.MAP_PRIVATE)
        with suppress(AttributeError, OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
    try:
        yield memoryview(memory)
    finally:
        _spare_blocks.append(memory)


def write_directly(descriptor: int, block: memoryview, offset: int) -> None:
    _move(os.pwritev, descriptor, block, offset)


def _move(call: Callable[..., int], descriptor: int, block: memoryview, offset: int) -> int:
    """What is small, or what the file system will not move directly, goes through the cache."""
    moved = 0
    if len(block) == BLOCK_BYTES:
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETFL, flags | getattr(os, "O_DIRECT", 0))
            moved = call(descriptor, [block], offset)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags)
    while moved < len(block) and (more := call(descriptor, [block[moved:]], offset + moved)):
        moved += more
    return moved


def unlink(path: Path) -> None:
    """The name goes at once. Freeing a large file's blocks takes long, and is left to a thread."""
    with suppress(FileNotFoundError):
        if path.stat().st_size < LINGERING_BYTES:
            path.unlink()
            return
        file = path.open("rb")
        path.unlink()
        Thread(target=file.close).start()


def sync(path: Path) -> None:
    """Make a file, or a folder's list of files, durable, and drop a large one from the cache."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if hasattr(os, "posix_fadvise") and os.fstat(descriptor).st_size > CACHED_BYTES:
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(descriptor)
