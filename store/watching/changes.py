"""What a scan found, against what the one before it knew."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from earmark.store.database import among
from earmark.store.storage.files import Entry
from earmark.store.tables.watching import Presence, WatchedFile

_INSERT = insert(WatchedFile)
_SEEN = "size_bytes", "modified_ns", "sha256", "presence", "pending"
_UPSERT = _INSERT.on_conflict_do_update(
    index_elements=[WatchedFile.folder_id, WatchedFile.path],
    set_={column: _INSERT.excluded[column] for column in _SEEN},
)


@dataclass(frozen=True)
class Known:
    size_bytes: int
    modified_ns: int
    presence: Presence
    pending: bool


def known_files(session: Session, folder_id: int) -> dict[str, Known]:
    columns = [getattr(WatchedFile, name) for name in Known.__dataclass_fields__]
    rows = session.execute(select(WatchedFile.path, *columns).filter_by(folder_id=folder_id))
    return {os.fsdecode(path): Known(*values) for path, *values in rows}


def is_changed(entry: Entry, known: Known | None) -> bool:
    return not known or (known.size_bytes, known.modified_ns) != entry[1:]


def note_presence(
    session: Session, folder_id: int, known: dict[str, Known], listed: set[str], doubtful: set[str]
) -> None:
    """A file that is not listed is gone, unless it, or a folder above it, is in doubt."""
    changes = []
    for key, file in known.items():
        presence: Presence = "present"
        if key not in listed:
            above = {"", key, *map(str, PurePosixPath(key).parents)}
            presence = "unreachable" if above & doubtful else "gone"
        if presence != file.presence:
            changes.append({"folder_id": folder_id, "path": os.fsencode(key), "presence": presence})
    if changes:
        session.execute(update(WatchedFile), changes)


def note_read(
    folder_id: int, entry: Entry, name: str, sha256: str | None, session: Session
) -> None:
    """The file keeps any earlier recording until the scan is reconciled."""
    key = {"folder_id": folder_id, "path": os.fsencode(entry.key)}
    seen = {"size_bytes": entry.size_bytes, "modified_ns": entry.modified_ns, "sha256": sha256}
    session.execute(_UPSERT, key | seen | {"name": name, "presence": "present", "pending": True})


def read_again(session: Session, folder_id: int, keys: Iterable[str]) -> None:
    listed = among(WatchedFile.path, map(os.fsencode, keys))
    session.execute(
        update(WatchedFile).filter_by(folder_id=folder_id).where(listed).values(pending=True)
    )
