"""7z archives. py7zr lists them and supplies the decompressors; nothing is extracted by name."""

import io
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import py7zr
from isal import isal_zlib

from earmark.formats.archives.member import (
    CHUNK_BYTES,
    CUT_OFF,
    DAMAGED,
    ENCRYPTED,
    LINK,
    ArchiveError,
    Budget,
    Member,
    damage_as,
)

# py7zr reads on by 1 MB at each call, and hoards what it has no room to unpack.
STEP_BYTES = 16 * CHUNK_BYTES


class _Solid(io.RawIOBase):
    """The contents of the members that were compressed together, one after another."""

    def __init__(self, file: BinaryIO, folder: Any, packed_bytes: int) -> None:
        self.file, self.unpacker = file, folder.get_decompressor(packed_bytes)
        self.left = folder.get_unpack_size()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, before = b"", -1
        while self.left and not data and before != self.file.tell():
            before = self.file.tell()
            data = self.unpacker.decompress(self.file, min(len(buffer), self.left))
        buffer[: len(data)] = data
        self.left -= len(data)
        return len(data)


def sevenzip_members(path: Path, budget: Budget) -> Iterator[Member]:
    # py7zr and its many codecs report damage with errors of any type.
    with path.open("rb") as file, damage_as(CUT_OFF, Exception):
        try:
            archive = py7zr.SevenZipFile(file)
            if archive.needs_password():
                raise ArchiveError(ENCRYPTED)
            yield from _members(file, archive, budget)
        except py7zr.PasswordRequired as error:
            raise ArchiveError(ENCRYPTED) from error
        except py7zr.UnsupportedCompressionMethodError as error:
            raise ArchiveError(
                "The archive is packed with a 7z method that Earmark does not read. Use zip."
            ) from error


def _members(file: BinaryIO, archive: Any, budget: Budget) -> Iterator[Member]:
    entries = list(archive.files)
    budget.spend(members=len(entries), size_bytes=sum(entry.uncompressed for entry in entries))
    yield from (Member(e.filename) for e in entries if e.emptystream and not e.is_directory)
    if not (streams := archive.header.main_streams):
        return
    at = archive.afterheader + streams.packinfo.packpos
    packed = groupby((entry for entry in entries if not entry.emptystream), lambda e: e.folder)
    for (folder, group), packed_bytes in zip(packed, streams.packinfo.packsizes, strict=True):
        file.seek(at)
        solid = io.BufferedReader(_Solid(file, folder, packed_bytes), STEP_BYTES)
        for entry in group:
            chunks = _content(solid, entry.uncompressed, entry.crc32)
            if entry.is_symlink or entry.is_junction:
                yield Member(entry.filename, skipped=LINK)
            else:
                yield Member(entry.filename, chunks)
            for _ in chunks:
                pass
        at += packed_bytes
        folder.decompressor = None  # each holds a dictionary of many megabytes


def _content(solid: BinaryIO, left: int, crc32: int | None) -> Iterator[bytes]:
    checksum = 0
    with damage_as(DAMAGED, Exception):
        while left and (chunk := solid.read(min(left, CHUNK_BYTES))):
            left, checksum = left - len(chunk), isal_zlib.crc32(chunk, checksum)
            yield chunk
    if left or crc32 not in (None, checksum):
        raise ArchiveError(DAMAGED)
