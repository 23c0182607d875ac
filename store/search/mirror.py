"""Local copies of what a search scans, one flat array for each shard of contents.

A shard's folder is named after the very contents that it holds, and their scores and features
never change, so a copy is either right or not found. Deleting the mirror loses nothing."""

import logging
import mmap
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from earmark.store.files import Folder

log = logging.getLogger(__name__)


class Mirror:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._shards = root / "shards"

    def read(
        self, shard: str, name: str, dtype: DTypeLike, build: Callable[[], NDArray[Any]]
    ) -> NDArray[Any]:
        """`name` is `KEY.VERSION`, and a new version replaces the old. The array holds a file
        open, so keep few at a time."""
        with suppress(OSError), open(f"{self._shards}/{shard}/{name}", "rb", 0) as file:  # noqa: PTH123
            return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype)
        built = np.ascontiguousarray(build(), dtype).ravel()
        try:
            for old in (self._shards / shard).glob(f"{name.partition('.')[0]}.*"):
                old.unlink(missing_ok=True)
            folder = Folder(self._root)
            folder.require_room(built.nbytes)
            with folder.draft() as draft:
                draft.write_bytes(built.data)
                folder.put(f"shards/{shard}/{name}", draft)
        except OSError as error:
            log.warning("Search is slower, as it cannot write to %s: %s", self._root, error)
        return built

    def keep_only(self, shards: Collection[str], keys: Collection[str]) -> None:
        """Remove the copies of deleted contents, and those of retired detectors and encoders."""
        with suppress(OSError):
            for folder in self._shards.iterdir():
                if folder.name not in shards:
                    shutil.rmtree(folder, ignore_errors=True)
                    continue
                for path in folder.iterdir():
                    if path.name.partition(".")[0] not in keys:
                        path.unlink(missing_ok=True)
            Folder(self._root).tidy()
