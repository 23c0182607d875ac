"""What `earmark add` sends: large files and archives as they are, small files packed together."""

import contextlib
import hashlib
import io
import os
import stat
import tarfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from earmark.formats.archives import is_archive

SMALL_BYTES = 4 << 20
PARCEL_BYTES = 64 << 20
PARCEL_FILES = 1000

OnError = Callable[[OSError], None]


@dataclass(frozen=True)
class Source:
    """A file to send. Its name is its path inside the folder that the user named."""

    path: Path
    name: str
    size_bytes: int
    modified_ns: int


@dataclass(frozen=True)
class Parcel:
    """The files of one upload."""

    name: str
    sources: Sequence[Source]

    @property
    def size_bytes(self) -> int:
        return sum(source.size_bytes for source in self.sources)

    def fingerprint(self, destination: str) -> str:
        """The same for as long as the bytes to send are."""
        return hashlib.sha256(ascii((destination, self)).encode()).hexdigest()

    @contextlib.contextmanager
    def open(self, on_error: OnError) -> Iterator[BinaryIO]:
        """A pack goes without the files that can no longer be read."""
        if len(self.sources) == 1:
            with self.sources[0].path.open("rb") as file:
                yield file
            return
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for source in self.sources:
                try:
                    content = source.path.read_bytes()
                except OSError as error:
                    on_error(OSError(error.errno, error.strerror, str(source.path)))
                    continue
                member = tarfile.TarInfo(source.name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        yield packed


def find_sources(
    paths: Sequence[Path], on_error: OnError, *, keep_folders: bool = False
) -> list[Source]:
    """The readable files among and under `paths`, in a fixed order. Links are followed.

    With `keep_folders`, or where files of several folders could otherwise get one name, a name
    begins with the folder that was named, or that a named file lies in."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    places = [(path, "") if path.is_dir() else (path.parent, path.name) for path in whole]
    names = [name for _, name in places]
    keep_folders |= len(set(names)) < len(names)
    return [
        source
        for folder, name in places
        for source in _walk(
            folder / name, f"{folder.name * keep_folders}/{name}".strip("/"), (), on_error
        )
    ]


def pack(sources: Sequence[Source], title: str) -> list[Parcel]:
    parcels, groups, room_bytes = [], list[list[Source]](), 0
    for source in sources:
        if source.size_bytes > SMALL_BYTES or is_archive(source.path):
            parcels.append(Parcel(source.name, [source]))
            continue
        if not groups or source.size_bytes > room_bytes or len(groups[-1]) == PARCEL_FILES:
            groups.append([])
            room_bytes = PARCEL_BYTES
        groups[-1].append(source)
        room_bytes -= source.size_bytes
    for number, group in enumerate(groups, 1):
        part = f" ({number} of {len(groups)})" if len(groups) > 1 else ""
        parcels.append(Parcel(f"{title}{part}.tar" if len(group) > 1 else group[0].name, group))
    return parcels


def text_name(name: str) -> str:
    """A name that is not UTF-8 on disk cannot be sent as it is."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _walk(
    path: Path, name: str, above: tuple[tuple[int, int], ...], on_error: OnError
) -> Iterator[Source]:
    """`above` identifies the folders on the way here, which a link may lead back to."""
    try:
        status = path.stat()
        identity = (status.st_dev, status.st_ino)
        if stat.S_ISREG(status.st_mode):
            path.open("rb").close()
            yield Source(path, text_name(name), status.st_size, status.st_mtime_ns)
        elif not stat.S_ISDIR(status.st_mode):
            raise OSError(0, "Not a file or a folder", str(path))
        elif identity not in above:
            for child in sorted(path.iterdir()):
                inner = f"{name}/{child.name}" if name else child.name
                yield from _walk(child, inner, (*above, identity), on_error)
    except OSError as error:
        on_error(error)
