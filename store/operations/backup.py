"""A backup is a folder: `database.zip` holds each table in COPY's text form, and `files/` the
file store. It needs no PostgreSQL program, and so does not depend on the server's version.

An earlier `database-TIME.zip` stays, with its files, if it holds an original or a label that its
successor lacks: a backup must outlive a deletion by mistake."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlalchemy import MetaData, Table, func, select, text
from sqlalchemy.orm import Session
from sqlalchemy.schema import AddConstraint, DropConstraint

from earmark.ml.errors import EarmarkError
from earmark.store.database import Lock, Store, lock
from earmark.store.operations.checking import Inventory, take_inventory
from earmark.store.storage.files import BUFFER_BYTES, Entry, Files, Folder, original_key
from earmark.store.tables.base import Base
from earmark.store.tables.models import Model

DATABASE = "database.zip"
EARLIER = "database-*.zip"
MANIFEST = "backup.json"
FILES = "files"
# Files are made durable together. Until then they are drafts on this machine's disk.
BATCH_FILES, BATCH_BYTES = 512, 256 << 20

Advance = Callable[[int, int], None]


class Manifest(BaseModel):
    installed_at: datetime  # tells one installation from another
    revision: str
    columns: dict[str, list[str]]  # for each table
    sequences: dict[str, int]  # the last id of each: a deleted row's must not be given out again
    files: dict[str, int]  # sizes, by key


@dataclass(frozen=True)
class Outcome:
    lost: list[str]  # keys that neither the file store nor the backup has
    kept: Path | None  # the backup before this one, if it holds what has been deleted since


def back_up(store: Store, folder: Path, advance: Advance) -> Outcome:
    """Back up one moment of a running server.

    Into an earlier backup, this copies only what is new. That stays whole until this one is."""
    if folder.exists() and any(folder.iterdir()) and not (folder / FILES / "drafts").is_dir():
        raise EarmarkError(f"{folder} holds other things. Name a new folder, or an earlier backup.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    target, root = Folder(folder / FILES), Folder(folder, drafts=folder / FILES / "drafts")
    with store.transaction() as guard, target.draft() as draft:
        lock(guard, Lock.ERASING)
        installed_at = guard.execute(select(func.min(Model.created_at))).scalar_one()
        earlier = {p: _read_manifest(p) for n in (DATABASE, EARLIER) for p in folder.glob(n)}
        if any(each.installed_at != installed_at for each in earlier.values()):
            raise EarmarkError(f"{folder} is another installation's backup. Name a new folder.")
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            with store.snapshot() as session:
                session.execute(text("SET LOCAL statement_timeout = 0"))
                inventory = take_inventory(session)
                revision = session.scalar(text("SELECT version_num FROM alembic_version"))
                columns = {t.name: _dump(session, t, archive) for t in _tables(session)}
                sequences = _last_ids(session)
            held = {entry.key: entry.size_bytes for entry in target.entries()}
            wanted = [e for e in store.files.entries() if inventory.refers_to(e.key)]
            new = {e.key: e.size_bytes for e in wanted if _is_new(e, held, inventory)}
            _copy(store.files, target, new, advance)
            sizes = {e.key: e.size_bytes for e in target.entries() if inventory.refers_to(e.key)}
            manifest = Manifest(
                installed_at=installed_at,
                revision=revision,
                columns=columns,
                sequences=sequences,
                files=sizes,
            )
            archive.writestr(MANIFEST, manifest.model_dump_json())
        latest, kept = folder / DATABASE, None
        if latest in earlier and _precious(latest, earlier[latest]) - _precious(draft, manifest):
            made_at = datetime.fromtimestamp(latest.stat().st_mtime)
            kept = latest.rename(folder / EARLIER.replace("*", f"{made_at:%Y-%m-%d-%H%M%S-%f}"))
        else:
            earlier.pop(latest, None)
        root.put(DATABASE, draft)
        for key in set(held).difference(sizes, *(each.files for each in earlier.values())):
            target.delete(key)
    return Outcome(sorted(inventory.required.keys() - sizes.keys()), kept)


def read_manifest(database: Path) -> Manifest:
    """Raises unless the backup is whole."""
    manifest, folder = _read_manifest(database), database.parent
    for key, size_bytes in manifest.files.items():
        path = folder / FILES / key
        if ".." in Path(key).parts or not path.is_file() or path.stat().st_size != size_bytes:
            raise EarmarkError(f"{folder} is not a whole backup: {path} is missing or damaged.")
    return manifest


def is_empty(session: Session) -> bool:
    return not _tables(session)


def restore_files(files: Files, folder: Path, manifest: Manifest, advance: Advance) -> None:
    source = Folder(folder / FILES, drafts=files.drafts)
    _copy(source, files, manifest.files, advance)


def restore_rows(session: Session, database: Path, manifest: Manifest) -> None:
    """Fill the empty tables of the backup's own revision."""
    tables = _tables(session)
    # Checking a whole table once is many times faster than checking each row as it comes.
    foreign_keys = [key for table in tables for key in table.foreign_key_constraints]
    for key in foreign_keys:
        session.execute(DropConstraint(key))
    with zipfile.ZipFile(database) as archive:
        for table in tables:
            statement = f"COPY {_target(session, table, manifest.columns[table.name])} FROM STDIN"
            with _copying(session, statement) as copy, archive.open(f"{table.name}.tsv") as file:
                for chunk in iter(partial(file.read, BUFFER_BYTES), b""):
                    copy.write(chunk)
    for name, last_id in manifest.sequences.items():
        session.execute(select(func.setval(name, last_id)))
    session.execute(text("ANALYZE"))
    for key in foreign_keys:
        session.execute(AddConstraint(key))


def _is_new(entry: Entry, held: dict[str, int], inventory: Inventory) -> bool:
    """A key's bytes never change, so a copy is replaced only if its own size is wrong."""
    expected = inventory.required.get(entry.key) or entry.size_bytes
    return entry.key not in held or held[entry.key] != expected == entry.size_bytes


def _precious(database: Path, manifest: Manifest) -> set[str | bytes]:
    """What cannot be made again: the keys of the originals, and the rows of the labels."""
    with zipfile.ZipFile(database) as archive, archive.open("labels.tsv") as labels:
        return {*labels, *(key for key in manifest.files if key == original_key(Path(key).name))}


def _read_manifest(database: Path) -> Manifest:
    try:
        with zipfile.ZipFile(database) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(damaged)
            return Manifest.model_validate_json(archive.read(MANIFEST))
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error, ValidationError) as error:
        reason = f"{database.name} is missing or damaged"
        raise EarmarkError(f"{database.parent} is not a whole backup: {reason}.") from error


def _tables(session: Session) -> list[Table]:
    """As the database has them, which may be an earlier revision than this code's."""
    found = MetaData()
    found.reflect(session.connection(), only=lambda name, _: name in Base.metadata.tables)
    return found.sorted_tables


def _last_ids(session: Session) -> dict[str, int]:
    found: dict[str, int | None] = {}
    for column in (each for table in _tables(session) for each in table.columns if each.identity):
        name = func.pg_get_serial_sequence(column.table.name, column.name)
        found.update(session.execute(select(name, func.pg_sequence_last_value(name))).all())
    return {name: last_id for name, last_id in found.items() if last_id}


def _dump(session: Session, table: Table, archive: zipfile.ZipFile) -> list[str]:
    columns = [column.name for column in table.columns if not column.computed]
    with (
        _copying(session, f"COPY {_target(session, table, columns)} TO STDOUT") as copy,
        archive.open(f"{table.name}.tsv", "w", force_zip64=True) as file,
        io.BufferedWriter(file, BUFFER_BYTES) as buffered,
    ):
        buffered.writelines(copy)
    return columns


def _target(session: Session, table: Table, columns: list[str]) -> str:
    quote = session.get_bind().dialect.identifier_preparer.quote
    return f"{quote(table.name)} ({', '.join(map(quote, columns))})"


@contextmanager
def _copying(session: Session, statement: str) -> Iterator[Any]:
    connection: Any = session.connection().connection
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        yield copy


def _copy(source: Files, target: Files, sizes: dict[str, int], advance: Advance) -> None:
    drafts, batch_bytes = {}, 0
    with ExitStack() as stack:
        for done, (key, size_bytes) in enumerate(sizes.items(), 1):
            with suppress(FileNotFoundError), source.local(key) as path:
                drafts[key] = shutil.copyfile(path, stack.enter_context(target.draft()))
            batch_bytes += size_bytes
            if len(drafts) == BATCH_FILES or batch_bytes >= BATCH_BYTES or done == len(sizes):
                target.put_all(drafts)
                stack.close()
                drafts, batch_bytes = {}, 0
                advance(done, len(sizes))
