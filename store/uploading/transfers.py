"""Receiving a file in pieces, so that a broken connection costs only the piece under way."""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from uuid import UUID, uuid4

from sqlalchemy import delete, func

from earmark.store.database import Store
from earmark.store.errors import ConflictError, NotFoundError
from earmark.store.storage.streaming import write_directly, write_in_blocks
from earmark.store.tables.transfers import Transfer
from earmark.store.uploading.uploads import create_upload

# An idle transfer's draft goes much sooner, with the file store's other drafts.
LIFETIME = timedelta(days=30)
GONE = "This upload has expired or was cancelled. Start it again."


@dataclass(frozen=True)
class Received:
    """`offset` of `size_bytes` have arrived. Once all have, they are the upload `upload_id`."""

    offset: int
    size_bytes: int
    upload_id: int | None


def begin(store: Store, transfer: Transfer) -> UUID:
    store.files.require_room(transfer.size_bytes)
    transfer.id = uuid4()
    _draft(store, transfer.id).touch()
    with store.transaction() as session:
        session.execute(delete(Transfer).where(Transfer.created_at < func.now() - LIFETIME))
        session.add(transfer)
    return transfer.id


def settle(store: Store, transfer_id: UUID) -> Received:
    """Tell how far a transfer has got, and turn a complete one into an upload, once."""
    with store.transaction() as session:
        transfer = session.get(Transfer, transfer_id, with_for_update=True)
        if not transfer:
            raise NotFoundError(GONE)
        if not transfer.upload_id:
            draft = _draft(store, transfer_id)
            with _unless_gone():
                offset = draft.stat().st_size
            if offset < transfer.size_bytes:
                return Received(offset, transfer.size_bytes, None)
            transfer.upload_id = create_upload(
                store,
                draft,
                name=transfer.name,
                collection=transfer.collection,
                author=transfer.author,
                folder_labels=transfer.folder_labels,
            ).id
        return Received(transfer.size_bytes, transfer.size_bytes, transfer.upload_id)


def append(store: Store, transfer_id: UUID, offset: int, chunks: Iterable[bytes]) -> None:
    """Write from `offset`, which must be the draft's end.

    The lock is held for one block at a time, so a sender that has silently vanished does not
    keep its successor out. Should it come back, it finds that the end has moved."""
    with _unless_gone(), _draft(store, transfer_id).open("r+b", buffering=0) as draft:

        def write(block: memoryview, at: int) -> None:
            store.files.require_room(len(block))
            fcntl.flock(draft, fcntl.LOCK_EX)
            try:
                if (end := draft.seek(0, os.SEEK_END)) != at:
                    raise ConflictError(f"Another request has taken this upload to byte {end}.")
                write_directly(draft.fileno(), block, at)
            finally:
                fcntl.flock(draft, fcntl.LOCK_UN)

        try:
            write_in_blocks(chunks, offset, write)
        finally:
            os.fsync(draft)


def cancel(store: Store, transfer_id: UUID) -> None:
    """Forget a transfer. If it has become an upload, that stays."""
    with store.transaction() as session:
        if not session.scalar(delete(Transfer).filter_by(id=transfer_id).returning(Transfer.id)):
            raise NotFoundError(GONE)
    _draft(store, transfer_id).unlink(missing_ok=True)


def _draft(store: Store, transfer_id: UUID) -> Path:
    return store.files.drafts / f"tus-{transfer_id.hex}"


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFoundError(GONE) from None
