"""The file store: originals, features, waveform peaks and weights, each under a key."""

import errno
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol
from uuid import uuid4

from psycopg.errors import DiskFull

from earmark.ml.errors import EarmarkError
from earmark.store.errors import UnavailableError
from earmark.store.settings import Settings
from earmark.store.storage.streaming import sync, unlink

S3 = "s3://"
BUFFER_BYTES = 1 << 20
# Uploads stop this far short of a full disk, which PostgreSQL may share and cannot work on.
RESERVE_BYTES = 256 << 20
DRAFT_LIFETIME_S = 24 * 3600
SYNC_THREADS = 8


def original_key(sha256: str) -> str:
    return f"originals/{sha256[:2]}/{sha256}"


def features_key(encoder_key: str, sha256: str) -> str:
    """Little-endian float16, the encoder's `size` values for each segment."""
    return f"features/v1/{encoder_key}/{sha256[:2]}/{sha256}.f16"


def peaks_key(sha256: str) -> str:
    """Little-endian float16, `PEAKS_PER_S` values for each second."""
    return f"peaks/v1/{sha256[:2]}/{sha256}.f16"


def overview_key(sha256: str) -> str:
    """The coarse spectrogram, which only long recordings have."""
    return f"overviews/v1/{sha256[:2]}/{sha256}"


def weights_key(weight_file: str) -> str:
    return f"weights/{weight_file}"


class Entry(NamedTuple):
    key: str
    size_bytes: int
    modified_ns: int


class Files(Protocol):
    drafts: Path  # a local folder for files that are still being written

    def draft(self) -> AbstractContextManager[Path]:
        """A local path to write to. What has not been `put` by the end is removed."""

    def put(self, key: str, draft: Path) -> None:
        """Move a draft in. It appears whole, and is durable when this returns."""

    def put_all(self, drafts: Mapping[str, Path]) -> None:
        """`put` each draft under its key, faster than one at a time."""

    def local(self, key: str) -> AbstractContextManager[Path]:
        """A local path to read from, for as long as the block lasts."""

    def read(self, key: str, offset: int, size: int) -> bytes: ...

    def exists(self, key: str) -> bool: ...

    def delete(self, key: str) -> None:
        """Deleting what is not there is no error."""

    def entries(self) -> Iterator[Entry]:
        """Every file but the drafts."""

    def require_room(self, size_bytes: int) -> None:
        """Raise OSError (ENOSPC) unless so many more bytes fit."""

    def tidy(self) -> None:
        """Remove the drafts that killed processes left behind."""


class Folder:
    """A file store in a folder, which may be a share that several machines mount."""

    def __init__(self, root: Path, drafts: Path | None = None) -> None:
        self.root = root
        self.drafts = drafts or root / "drafts"
        for changed in _make_folder(self.drafts):
            sync(changed)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        path = self.drafts / uuid4().hex
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def put(self, key: str, draft: Path) -> None:
        self.put_all({key: draft})

    def put_all(self, drafts: Mapping[str, Path]) -> None:
        folders = {(self.root / key).parent for key in drafts}
        folders |= {changed for folder in folders for changed in _make_folder(folder)}
        # Syncs that wait together share one commit of the file system's journal.
        with ThreadPoolExecutor(SYNC_THREADS) as pool:
            list(pool.map(sync, drafts.values()))
            for key, draft in drafts.items():
                draft.replace(self.root / key)
            list(pool.map(sync, folders))

    @contextmanager
    def local(self, key: str) -> Iterator[Path]:
        path = self.root / key
        path.stat()  # a missing file is the store's fault: do not let a decoder blame the file
        yield path

    def read(self, key: str, offset: int, size: int) -> bytes:
        with (self.root / key).open("rb", buffering=0) as file:
            return os.pread(file.fileno(), size, offset)

    def exists(self, key: str) -> bool:
        return (self.root / key).exists()

    def delete(self, key: str) -> None:
        unlink(self.root / key)

    def entries(self) -> Iterator[Entry]:
        for folder, subfolders, names in os.walk(self.root):
            if Path(folder) == self.drafts:
                subfolders.clear()
                continue
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    found = path.stat()
                    yield Entry(str(path.relative_to(self.root)), found.st_size, found.st_mtime_ns)

    def require_room(self, size_bytes: int) -> None:
        if not self.drafts.is_dir():
            raise UnavailableError("The file store is out of reach. Check that it is mounted.")
        if shutil.disk_usage(self.root).free < size_bytes + RESERVE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def tidy(self) -> None:
        for path in self.drafts.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_ctime < time.time() - DRAFT_LIFETIME_S:
                    path.unlink()


def open_files(settings: Settings) -> Files:
    if settings.storage_url.startswith(S3):
        from earmark.store.storage.bucket import Bucket  # boto3 is slow to import

        return Bucket(settings.storage_url, settings.scratch_folder)
    if "://" in settings.storage_url and not settings.storage_url.startswith("file://"):
        raise EarmarkError("EARMARK_STORAGE_URL must be a folder, or a file:// or s3:// URL.")
    return Folder(settings.files_folder)


def is_disk_full(error: BaseException) -> bool:
    """Whether the file store's disk or the database's is full."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, DiskFull)


def _make_folder(path: Path) -> list[Path]:
    """Returns the folders whose lists have changed, and so need a sync."""
    if path.is_dir():
        return []
    changed = _make_folder(path.parent)
    path.mkdir(exist_ok=True)
    return [*changed, path.parent]
