"""Reading a content's own bytes, wherever they lie."""

from contextlib import AbstractContextManager
from pathlib import Path

from earmark.store.database import Store
from earmark.store.files import original_key
from earmark.store.tables.recordings import Content


def open_original(store: Store, content: Content) -> AbstractContextManager[Path]:
    """A local path to read from, for as long as the block lasts."""
    return store.files.local(original_key(content.sha256))
