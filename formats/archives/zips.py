"""zip archives. zipfile lists them; members are unpacked here, faster and in bounded memory."""

import bz2
import io
import lzma
import stat
import struct
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import inflate64
from isal import igzip_lib, isal_zlib

from earmark.formats.archives.member import (
    CHUNK_BYTES,
    CUT_OFF,
    DAMAGED,
    ENCRYPTED,
    LINK,
    MAX_MEMBERS,
    ArchiveError,
    Budget,
    LimitError,
    Member,
    damage_as,
)

DEFLATE64 = 9
ENCRYPTED_FLAG, UTF8_FLAG = 0x1, 0x800
UTF8_SYSTEMS = 3, 19  # Unix and macOS write UTF-8 without the flag; the others, the DOS code page
UNICODE_PATH = 0x7075
SPLIT = b"PK\7\x08"
LOCAL_HEADER = struct.Struct("<4s22xHH")
MAX_DIRECTORY_BYTES = 400 * MAX_MEMBERS


class _Listing(io.FileIO):
    """Refuses a directory that is too large before zipfile parses it, all at once."""

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > MAX_DIRECTORY_BYTES:
            raise LimitError(f"The archive lists over {MAX_MEMBERS:,} files. Split it.")
        data = super().read(-1 if size is None else size)
        Budget(0).spend(members=data.count(b"PK\1\2"))
        return data


def zip_members(path: Path, budget: Budget) -> Iterator[Member]:
    with path.open("rb") as file:
        signature = file.read(4)
        entries = _entries(path, signature)
        if entries is None and signature == SPLIT:
            raise ArchiveError("This is one part of a split zip archive. Pack it as one file.")
        if entries is None:
            yield from _salvage(file, budget)
            return
        budget.spend(members=len(entries), size_bytes=sum(entry.file_size for entry in entries))
        for entry in entries:
            name = _name(entry)
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield Member(name, skipped=LINK)
            elif not name.endswith(("/", "\\")):
                yield Member(name, _content(file, entry))


def _entries(path: Path, signature: bytes) -> list[zipfile.ZipInfo] | None:
    """None if the directory at the archive's end is lost."""
    try:
        with _Listing(path) as file, zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, OSError):
        return None
    # In an archive cut off after a zip that it holds, zipfile finds that zip's directory.
    first = min((entry.header_offset for entry in entries), default=None)
    return entries if first in (0, 4) or signature == b"PK\5\6" else None


def _name(entry: zipfile.ZipInfo) -> str:
    if entry.flag_bits & UTF8_FLAG:
        return entry.orig_filename
    at = 0
    while at + 4 <= len(entry.extra):
        kind, size = struct.unpack_from("<HH", entry.extra, at)
        if kind == UNICODE_PATH and size > 5:
            return entry.extra[at + 9 : at + 4 + size].decode(errors="replace")
        at += 4 + size
    if entry.create_system in UTF8_SYSTEMS:
        return entry.orig_filename.encode("cp437").decode(errors="replace")
    return entry.orig_filename


def _content(file: BinaryIO, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    if entry.flag_bits & ENCRYPTED_FLAG:
        raise ArchiveError(ENCRYPTED)
    size = checksum = 0
    with damage_as(DAMAGED, struct.error, ValueError, OverflowError):
        for chunk in _unpack(_packed(file, entry), entry.compress_type):
            chunk = chunk[: entry.file_size - size]  # LZMA need not mark its end
            size, checksum = size + len(chunk), isal_zlib.crc32(chunk, checksum)
            yield chunk
            if size == entry.file_size:
                break
    if (size, checksum) != (entry.file_size, entry.CRC):
        raise ArchiveError(DAMAGED)


def _packed(file: BinaryIO, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    file.seek(min(entry.header_offset, file.seek(0, io.SEEK_END)))
    signature, name_size, extra_size = LOCAL_HEADER.unpack(file.read(LOCAL_HEADER.size))
    if signature != b"PK\3\4":
        raise ArchiveError(DAMAGED)
    file.seek(name_size + extra_size, io.SEEK_CUR)
    left = entry.compress_size
    while chunk := file.read(min(left, CHUNK_BYTES)):
        left -= len(chunk)
        yield chunk


def _unpack(packed: Iterator[bytes], method: int) -> Iterator[bytes]:
    if method == zipfile.ZIP_STORED:
        yield from packed
    elif method == zipfile.ZIP_DEFLATED:
        yield from _pump(igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE), packed)
    elif method == zipfile.ZIP_BZIP2:
        yield from _pump(bz2.BZ2Decompressor(), packed)
    elif method == zipfile.ZIP_LZMA:
        first = next(packed, b"")
        header = first[4:9] + b"\xff" * 8  # the same properties as a .lzma file of unknown size
        yield from _pump(
            lzma.LZMADecompressor(lzma.FORMAT_ALONE), chain([header + first[9:]], packed)
        )
    elif method == DEFLATE64:
        inflater = inflate64.Inflater()
        for chunk in packed:  # in small steps, as this inflater takes no limit on its output
            for start in range(0, len(chunk), 2048):
                yield inflater.inflate(chunk[start : start + 2048])
    else:
        raise ArchiveError(
            f"The file is packed with zip method {method}, which Earmark does not read. "
            "Pack it again with the usual method, Deflate."
        )


def _pump(
    unpacker: "igzip_lib.IgzipDecompressor | bz2.BZ2Decompressor | lzma.LZMADecompressor",
    packed: Iterator[bytes],
) -> Iterator[bytes]:
    for chunk in packed:
        while not unpacker.eof:
            unpacked = unpacker.decompress(chunk, CHUNK_BYTES)
            yield unpacked
            if unpacker.needs_input and not unpacked:
                break
            chunk = b""


def _salvage(file: BinaryIO, budget: Budget) -> Iterator[Member]:
    """Reads from the front, by the header that stands before each member."""
    import stream_unzip

    def content(chunks: Iterator[bytes]) -> Iterator[bytes]:
        with damage_as(DAMAGED, stream_unzip.UnzipError):
            yield from budget.meter(chunks)

    file.seek(0)
    with damage_as(CUT_OFF, stream_unzip.UnzipError):
        try:
            for raw_name, _, chunks in stream_unzip.stream_unzip(
                iter(partial(file.read, CHUNK_BYTES), b"")
            ):
                budget.spend(members=1)
                if not raw_name.endswith((b"/", b"\\")):
                    yield Member(raw_name.decode(errors="replace"), content(chunks))
                for _ in budget.meter(chunks):
                    pass
        except stream_unzip.MissingPasswordError as error:
            raise ArchiveError(ENCRYPTED) from error
