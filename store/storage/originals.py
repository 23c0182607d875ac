"""Reading a content's own bytes, wherever they lie."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from sqlalchemy import select

from earmark.ml.errors import DecodeError
from earmark.store.database import Store
from earmark.store.errors import NotFoundError
from earmark.store.storage.files import Entry, is_disk_full, original_key
from earmark.store.tables.recordings import Content
from earmark.store.tables.watching import WatchedFile, WatchedFolder
from earmark.store.watching.places import Place, place_of

LOST = "The file is missing from the file store. Upload it again, or restore a backup."
OUT_OF_REACH = (
    "The file cannot be read in its watched folder, or has changed since the last scan. "
    "Check that the folder is mounted and readable, and scan it again."
)


class OriginalGoneError(NotFoundError, DecodeError):
    """The bytes that were indexed are not where they should be."""


@contextmanager
def open_original(store: Store, content: Content) -> Iterator[Path]:
    """A local path to read from, for as long as the block lasts."""
    with ExitStack() as stack:
        for opening in _copies(store, content):
            try:
                path = stack.enter_context(opening)
            except OSError as error:
                if is_disk_full(error):
                    raise
            else:
                yield path
                return
    raise OriginalGoneError(LOST if content.stored else OUT_OF_REACH)


@contextmanager
def open_unchanged(place: Place, entry: Entry) -> Iterator[Path]:
    if place.stat(entry.key) != entry:
        raise FileNotFoundError(entry.key)
    with place.local(entry.key, f"{entry.size_bytes} {entry.modified_ns}") as path:
        yield path


def _copies(store: Store, content: Content) -> Iterator[AbstractContextManager[Path]]:
    if content.stored:
        yield store.files.local(original_key(content.sha256))
    with store.transaction() as session:
        query = select(WatchedFile, WatchedFolder).join(WatchedFolder)
        watched = session.execute(query.where(WatchedFile.sha256 == content.sha256)).all()
    for file, folder in watched:
        entry = Entry(os.fsdecode(file.path), file.size_bytes, file.modified_ns)
        yield open_unchanged(place_of(store.settings, folder), entry)
