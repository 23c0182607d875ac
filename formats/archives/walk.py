"""Every file in an archive, and in the archives inside it."""

import re
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath

from earmark.formats.archives import tars, zips
from earmark.formats.archives.member import (
    MAX_NESTING,
    ArchiveError,
    Budget,
    LimitError,
    Member,
    clean_name,
    failing,
)

HEAD_BYTES = 512
ZIP = re.compile(b"PK(\3\4|\5\6|00PK|\7\10PK)")
# Office, OpenDocument and EPUB files are zips too, known by their first member.
DOCUMENT = re.compile(
    rb"PK\x03\x04.{26}(\[Content_Types\]\.xml|_rels/|docProps/|mimetype)", re.DOTALL
)
SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c"
UNREAD = {b"Rar!\x1a\x07": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
LITTER = re.compile(r"(^|/)(__MACOSX/|(\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini)$)")


def is_archive(path: Path) -> bool:
    """By its content, whatever its name."""
    return _is_archive(_head(path))


def members(path: Path, name: str = "", scratch: Path | None = None) -> Iterator[Member]:
    """The archive's files, always in the same order, without what Finder and Explorer leave.

    `name` is the archive's own, which a single compressed file is named after. Nested archives
    are copied into `scratch` while they are read. Raises ArchiveError when no more can be read.
    """
    budget = Budget(path.stat().st_size)
    is_empty = True
    for member in _walk(path, PurePosixPath(name or path.name).name, "", budget, scratch, 1):
        is_empty = False
        yield member
        budget.check()
    if is_empty:
        raise ArchiveError("The archive holds no files.")


def _walk(
    path: Path, own_name: str, folder: str, budget: Budget, scratch: Path | None, depth: int
) -> Iterator[Member]:
    for member in _list(path, budget):
        if member.name:
            name = clean_name(f"{folder}/{clean_name(member.name)}")
        else:  # a.wav.gz holds a.wav
            name = clean_name(re.sub(r"\.[^./]*$", "", own_name))
        if LITTER.search(name):
            continue
        try:
            head = b""
            while len(head) < HEAD_BYTES and (chunk := next(member.chunks, None)) is not None:
                head += chunk
            chunks = chain([head], member.chunks)
            if not _is_archive(head):
                yield Member(name, chunks, member.skipped)
                continue
            if depth == MAX_NESTING:
                raise ArchiveError(f"Archives nested over {MAX_NESTING} deep are not unpacked.")
            with tempfile.NamedTemporaryFile(dir=scratch) as inner:
                inner.writelines(chunks)
                inner.flush()
                yield from _walk(Path(inner.name), name, name, budget, scratch, depth + 1)
        except LimitError:
            raise
        except ArchiveError as error:
            yield Member(name, failing(error))


def _list(path: Path, budget: Budget) -> Iterator[Member]:
    head = _head(path)
    if ZIP.match(head):
        return zips.zip_members(path, budget)
    if head.startswith(SEVEN_ZIP):
        from earmark.formats.archives.sevenzips import sevenzip_members  # slow to import

        return sevenzip_members(path, budget)
    for signature, kind in UNREAD.items():
        if head.startswith(signature):
            raise ArchiveError(f"Earmark does not unpack {kind} archives. Use zip, 7z or tar.")
    return tars.tar_members(path, head, budget)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def _is_archive(head: bytes) -> bool:
    if ZIP.match(head):
        return not DOCUMENT.match(head)
    return (
        head.startswith((SEVEN_ZIP, *UNREAD)) or bool(tars.compression(head)) or tars.is_tar(head)
    )
