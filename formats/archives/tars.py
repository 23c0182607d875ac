"""tar archives, plain or compressed, and single compressed files."""

import bz2
import io
import lzma
import re
import tarfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

from isal import igzip

from earmark.formats.archives.member import (
    CHUNK_BYTES,
    CUT_OFF,
    DAMAGED,
    LINK,
    ArchiveError,
    Budget,
    Member,
    damage_as,
)

COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b\x08": igzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
MAX_HEADER_BYTES = 4 * CHUNK_BYTES


class _Tape(io.RawIOBase):
    """What tarfile reads from. Bounds its headers, which it would load whatever their size."""

    def __init__(self, file: IO[bytes], budget: Budget) -> None:
        self.file, self.budget = file, budget
        self.last = b""
        self.header_bytes: int | None = 0

    def read(self, size: int = -1) -> bytes:
        if self.header_bytes is not None:
            self.header_bytes += size
            self.budget.spend(size_bytes=size)
            if size < 0 or self.header_bytes > MAX_HEADER_BYTES:
                raise ArchiveError(CUT_OFF)
        self.last = self.file.read(size)
        return self.last

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self.file.seek(offset, whence)

    def tell(self) -> int:
        return self.file.tell()


def is_tar(head: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True


def compression(head: bytes) -> Callable[..., Any] | None:
    return next((opener for magic, opener in COMPRESSIONS.items() if re.match(magic, head)), None)


def tar_members(path: Path, head: bytes, budget: Budget) -> Iterator[Member]:
    """A compressed file that is no tar gives one member, with an empty name."""
    opener = (None if is_tar(head) else compression(head)) or nullcontext
    errors = (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError)
    with damage_as(CUT_OFF, *errors), path.open("rb") as packed, opener(packed) as file:
        head = file.read(tarfile.BLOCKSIZE)
        file.seek(0)
        if not is_tar(head):
            yield Member("", budget.meter(_content(file)))
            return
        tape = _Tape(file, budget)
        with tarfile.TarFile(fileobj=tape, encoding="utf-8", errors="replace") as archive:
            while entry := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]
                if entry.size < 0:
                    raise ArchiveError(CUT_OFF)
                budget.spend(members=1, size_bytes=entry.size)
                tape.header_bytes = None
                if entry.isreg() and (content := archive.extractfile(entry)):
                    yield Member(entry.name, _content(content))
                elif not entry.isdir():
                    yield Member(entry.name, skipped=LINK)
                tape.header_bytes = 0
        # tarfile takes a damaged or missing header for the end, which is a block of zeros.
        if tape.last != bytes(tarfile.BLOCKSIZE):
            raise ArchiveError(CUT_OFF)
        file.read(CHUNK_BYTES)  # a compressed stream's checksum is at its end


def _content(file: IO[bytes]) -> Iterator[bytes]:
    with damage_as(DAMAGED, tarfile.TarError):
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
