"""A file in an archive, and the limits on how much an archive may hold."""

import lzma
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from isal import igzip_lib

from earmark.ml.errors import EarmarkError

CHUNK_BYTES = 1 << 20
MAX_MEMBERS = 500_000
MAX_NESTING = 5
MAX_NAME_CHARACTERS = 600
# An archive may unpack to this many bytes, and so many more for each of its own.
FREE_BYTES = 2 << 30
MAX_EXPANSION = 200

DAMAGE: tuple[Any, ...] = (EOFError, OSError, lzma.LZMAError, igzip_lib.IsalError)

LINK = "Links and special files are not followed."
ENCRYPTED = "The content is encrypted. Unpack the archive with its password and add the files."
DAMAGED = (
    "The archive is cut off or damaged here, so this file is incomplete or fails its checksum."
)
CUT_OFF = "The archive is cut off or damaged. Any files after those listed are lost."


class ArchiveError(EarmarkError):
    """An archive, or one of its members, that cannot be read."""


class LimitError(ArchiveError):
    """Ends the whole archive, however deeply the offending part is nested."""


@dataclass(frozen=True)
class Member:
    """Read `chunks` before the next member. It raises ArchiveError if this member is damaged.

    `skipped` says why a member has no content to give.
    """

    name: str
    chunks: Iterator[bytes] = field(default_factory=lambda: iter(()))
    skipped: str | None = None


class Budget:
    """What an archive, with all that is nested in it, may still unpack to."""

    def __init__(self, archive_bytes: int) -> None:
        self.limit_bytes = FREE_BYTES + MAX_EXPANSION * archive_bytes
        self.spent_bytes = self.spent_members = 0

    def spend(self, *, size_bytes: int = 0, members: int = 0) -> None:
        self.spent_bytes += size_bytes
        self.spent_members += members
        self.check()

    def check(self) -> None:
        if self.spent_members > MAX_MEMBERS:
            raise LimitError(f"The archive holds over {MAX_MEMBERS:,} files. Split it.")
        if self.spent_bytes > self.limit_bytes:
            raise LimitError(
                f"The archive unpacks to over {MAX_EXPANSION} times its size, which recordings "
                "do not. Unpack it and add the files themselves."
            )

    def meter(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """For content whose size is not known beforehand."""
        for chunk in chunks:
            self.spend(size_bytes=len(chunk))
            yield chunk


@contextmanager
def damage_as(message: str, *more: type[Exception]) -> Iterator[None]:
    """Turns any decompressor's error into ours. A failing disk is not the archive's fault."""
    try:
        yield
    except (*DAMAGE, *more) as error:
        if isinstance(error, ArchiveError) or (isinstance(error, OSError) and error.errno):
            raise
        raise ArchiveError(message) from error


def failing(error: ArchiveError) -> Iterator[bytes]:
    yield from ()
    raise error


def clean_name(name: str) -> str:
    """A relative path of printable text, spelt as the same name from any system would be."""
    parts = re.split(r"[/\\]", re.sub(r"^[A-Za-z]:(?=[/\\])", "", name))
    name = "/".join(part for part in parts if part not in ("", ".", ".."))
    name = re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "\ufffd", name)
    name = unicodedata.normalize("NFC", name) or "unnamed"
    return name if len(name) <= MAX_NAME_CHARACTERS else "…" + name[1 - MAX_NAME_CHARACTERS :]
