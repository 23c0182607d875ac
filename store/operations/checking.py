"""Comparing the file store and the watched folders with what the database says they hold."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Literal

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from earmark.ml.segments import segment_count
from earmark.ml.spec import weight_file
from earmark.store.contents import ERASE
from earmark.store.database import Store
from earmark.store.learning.models import active_model_id, needed_encoders, needed_runs, read_model
from earmark.store.storage.features import HALF
from earmark.store.storage.files import Entry, features_key, original_key, peaks_key, weights_key
from earmark.store.storage.streaming import Uncached
from earmark.store.tables.jobs import Job
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.uploads import Upload
from earmark.store.tables.watching import WatchedFile, WatchedFolder
from earmark.store.watching.places import place_of

# A running job puts its files shortly before their rows commit.
IN_FLIGHT_S = 3600

Trouble = Literal["missing", "changed", "orphaned"]


@dataclass(frozen=True)
class Finding:
    trouble: Trouble
    path: str
    recording: str = ""


@dataclass
class Inventory:
    """What the database refers to at one moment."""

    required: dict[str, int | None] = field(default_factory=dict)  # keys, with any known size
    sha256s: set[str] = field(default_factory=set)
    leaving: set[str] = field(default_factory=set)  # keys and contents that a job will erase
    is_busy: bool = False

    def refers_to(self, key: str) -> bool:
        """A file that was made from a content is named after it."""
        is_weights = key.startswith(weights_key(""))
        return is_weights or key in self.required or _sha256_in(key) in self.sha256s

    def is_orphan(self, entry: Entry) -> bool:
        is_new = self.is_busy and entry.modified_ns / 1e9 > time.time() - IN_FLIGHT_S
        is_leaving = entry.key in self.leaving or _sha256_in(entry.key) in self.leaving
        return not (self.refers_to(entry.key) or is_leaving or is_new)


def take_inventory(session: Session) -> Inventory:
    found = Inventory()
    encoders = read_model(session, active_model_id(session)).spec.encoders
    columns = Content.sha256, Content.size_bytes, Content.stored, Content.duration_s
    for sha256, size_bytes, stored, duration_s in session.execute(select(*columns)):
        found.sha256s.add(sha256)
        if stored:
            found.required[original_key(sha256)] = size_bytes
        if duration_s is not None:
            found.required[peaks_key(sha256)] = None
            for encoder in encoders:
                size_bytes = segment_count(duration_s) * encoder.size * HALF.itemsize
                found.required[features_key(encoder.key, sha256)] = size_bytes
    for key in session.scalars(needed_encoders().union(needed_runs())):
        found.required[weights_key(weight_file(key))] = None
    uploads = session.execute(select(Upload.key, Upload.size_bytes))
    found.required |= {key: size_bytes for key, size_bytes in uploads if key}
    for payload in session.scalars(select(Job.payload).filter_by(kind=ERASE)):
        found.leaving.update(payload["sha256s"], payload["keys"])
    one_off = Job.key.is_distinct_from(Job.kind)
    found.is_busy = bool(session.scalar(select(exists().where(one_off, Job.kind != ERASE))))
    return found


def check(store: Store, *, hashing: bool, advance: Callable[[int, int], None]) -> list[Finding]:
    """Safe beside a running server: a finding must hold both before and after the files are read.

    `advance` is told how many files are done, and of how many."""
    with store.transaction() as session:
        before = take_inventory(session)
    entries = {entry.key: entry for entry in store.files.entries()}
    troubles: dict[str, Trouble] = {}
    for done, (key, size_bytes) in enumerate(before.required.items(), 1):
        if key not in entries:
            troubles[key] = "missing"
        elif size_bytes not in (None, entries[key].size_bytes) or (
            hashing and _is_altered(store, key)
        ):
            troubles[key] = "changed"
        advance(done, len(before.required))
    with store.transaction() as session:
        after = take_inventory(session)
        findings = [
            Finding(trouble, key, _recording_name(session, _sha256_in(key)))
            for key, trouble in troubles.items()
            if key in after.required
        ]
    orphans = [key for key, e in entries.items() if before.is_orphan(e) and after.is_orphan(e)]
    findings += [Finding("orphaned", key) for key in orphans if store.files.exists(key)]
    return [*findings, *_check_watched(store)]


def _check_watched(store: Store) -> Iterator[Finding]:
    with store.transaction() as session:
        query = select(WatchedFile).where(WatchedFile.recording_id.is_not(None))
        watched = {
            folder: session.scalars(query.filter_by(folder_id=folder.id)).all()
            for folder in session.scalars(select(WatchedFolder)).all()
        }
    for folder, files in watched.items():
        place = place_of(store.settings, folder)
        for file in files:
            key, path = os.fsdecode(file.path), f"{folder.path}/{file.name}"
            try:
                if place.stat(key) != (key, file.size_bytes, file.modified_ns):
                    yield Finding("changed", path, file.name)
            except OSError:
                yield Finding("missing", path, file.name)


def _is_altered(store: Store, key: str) -> bool:
    sha256 = _sha256_in(key)
    if key != original_key(sha256):
        return False
    try:
        with store.files.local(key) as path, Uncached(path).open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return True
    return found != sha256


def _sha256_in(key: str) -> str:
    return PurePosixPath(key).stem


def _recording_name(session: Session, sha256: str) -> str:
    query = select(Recording.name).join(Content).where(Content.sha256 == sha256)
    return session.scalar(query.order_by(Recording.id).limit(1)) or ""
