"""Reading a watched folder or bucket prefix, and which of them may be named at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePosixPath

from earmark.ml.errors import EarmarkError
from earmark.store.errors import UnavailableError
from earmark.store.settings import Settings
from earmark.store.storage.files import S3, Entry
from earmark.store.tables.watching import WatchedFolder

# What a NAS or an operating system keeps for itself, besides names that start with a dot.
SYSTEM_FOLDERS = {"@eaDir", "@Recycle", "#recycle", "#snapshot", "$RECYCLE.BIN", "lost+found"}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_FOLDERS


class LocalPlace:
    """`doubtful` collects the folders in which a missing file may merely be out of reach."""

    def __init__(self, path: str, root: str, settings: Settings) -> None:
        self.doubtful: set[str] = set()
        self.unreadable: list[str] = []
        self._path, self._root = Path(path), Path(root)
        self._own = {settings.data.resolve(), settings.files_folder.resolve()}

    def entries(self) -> Iterator[Entry]:
        folders = [""]
        while folders:
            folder = folders.pop()
            items = self._list(folder)
            if all(is_hidden(item.name) for item in items):  # as a mount point is without its share
                self.doubtful.add(folder)
            for item in items:
                key = f"{folder}/{item.name}".lstrip("/")
                if is_hidden(item.name):
                    continue
                if not item.is_dir(follow_symlinks=False):
                    yield from self._if_readable(key)
                elif Path(item.path) not in self._own:
                    folders.append(key)

    def subfolders(self) -> list[str]:
        return [item.name for item in self._list("") if item.is_dir(follow_symlinks=False)]

    def stat(self, key: str) -> Entry:
        """FileNotFoundError for anything but a plain file inside the root."""
        real = Path(os.path.realpath(self._path / key))
        is_own = any(real.is_relative_to(own) for own in self._own)
        if (
            is_own
            or not real.is_relative_to(self._root)
            or not stat.S_ISREG((found := real.stat()).st_mode)
        ):
            raise FileNotFoundError(key)
        return Entry(key, found.st_size, found.st_mtime_ns)

    @contextmanager
    def local(self, key: str, version: str) -> Iterator[Path]:
        (self._path / key).open("rb").close()
        yield self._path / key

    def _if_readable(self, key: str) -> Iterator[Entry]:
        try:
            yield self.stat(key)
        except OSError:  # such as a link into a share that is not mounted
            self.doubtful.add(key)

    def _list(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self._path / folder) as items:
                return sorted(items, key=lambda item: item.name)
        except OSError as error:
            if not folder:
                raise UnavailableError(f"{self._path} cannot be read: {error.strerror}.") from error
            self.unreadable.append(folder)
            return []


class BucketPlace:
    """A listing either succeeds or fails as a whole, so nothing is in doubt."""

    def __init__(self, url: str, settings: Settings) -> None:
        from earmark.store.storage.bucket import Bucket

        self.doubtful: set[str] = set()
        self.unreadable: list[str] = []
        self._bucket = Bucket(url, settings.scratch_folder)
        self.subfolders, self.stat = self._bucket.subfolders, self._bucket.stat

    def entries(self) -> Iterator[Entry]:
        for entry in self._bucket.entries():
            if not any(map(is_hidden, entry.key.split("/"))):
                yield entry

    def local(self, key: str, version: str) -> AbstractContextManager[Path]:
        return self._bucket.local(key, version)


Place = LocalPlace | BucketPlace


def open_place(settings: Settings, path: str, root: str) -> Place:
    return BucketPlace(path, settings) if path.startswith(S3) else LocalPlace(path, root, settings)


def place_of(settings: Settings, folder: WatchedFolder) -> Place:
    return open_place(settings, folder.path, folder.root)


def roots(settings: Settings) -> list[str]:
    return [_canonical(root) for root in settings.roots]


def locate(settings: Settings, path: str) -> tuple[str, str]:
    """The path with its links resolved, and the configured root that holds it."""
    if not settings.roots:
        raise EarmarkError(
            "No folder may be indexed in place yet. Name those that may when you start the server: "
            "`earmark up --root DIR`, or EARMARK_ROOTS."
        )
    if "\0" not in path:
        wanted = _canonical(path)
        for root in roots(settings):
            if ".." not in wanted.split("/") and PurePosixPath(wanted).is_relative_to(root):
                return wanted, root
    raise EarmarkError(f"{path} is not inside one of the roots: {', '.join(roots(settings))}.")


def _canonical(path: str) -> str:
    if path.startswith(S3):
        return S3 + "/".join(filter(None, path.removeprefix(S3).split("/")))
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111 (never raises)
