"""Local copies of what a search scans, one flat array for each shard of contents.

A shard's folder is named after the very contents that it holds, and their scores and features
never change, so a copy is either right or not found. Deleting the mirror loses nothing."""

import logging
import mmap
import os
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from earmark.store.storage.files import Folder

log = logging.getLogger(__name__)


class Mirror:
    def __init__(self, data: Path) -> None:
        self.root = data / "cache" / "search"
        self._shards = self.root / "shards"

    def read(
        self, shard: str, name: str, dtype: DTypeLike, build: Callable[[], NDArray[Any]]
    ) -> NDArray[Any]:
        """`name` is `KEY.VERSION`, and a new version replaces the old. The array holds a file
        open, so keep few at a time."""
        with suppress(OSError), open(f"{self._shards}/{shard}/{name}", "rb", 0) as file:  # noqa: PTH123
            size = file.seek(0, os.SEEK_END)
            mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) if size else b""
            return np.frombuffer(mapped, dtype)
        built = np.ascontiguousarray(build(), dtype).ravel()
        try:
            self._write(self._shards / shard / name, built)
        except OSError as error:
            log.warning("Search is slower, as it cannot write to %s: %s", self.root, error)
        return built

    def keep_only(self, shards: Collection[str], keys: Collection[str]) -> None:
        """Remove the copies of deleted contents, and those of retired detectors and encoders."""
        with suppress(OSError):
            for folder in self._shards.iterdir():
                if folder.name not in shards:
                    shutil.rmtree(folder, ignore_errors=True)
                    continue
                for path in folder.iterdir():
                    if path.stem not in keys:
                        path.unlink(missing_ok=True)
            Folder(self.root).tidy()

    def _write(self, path: Path, array: NDArray[Any]) -> None:
        """Unlike the file store's `put`, it leaves the bytes in the page cache."""
        for old in path.parent.glob(f"{path.stem}.*"):
            old.unlink(missing_ok=True)
        folder = Folder(self.root)
        folder.require_room(array.nbytes)
        path.parent.mkdir(parents=True, exist_ok=True)
        with folder.draft() as draft, draft.open("wb") as file:
            file.write(array.data)
            file.flush()
            os.fsync(file.fileno())  # a power cut may lose a copy, but must not damage one
            draft.replace(path)
