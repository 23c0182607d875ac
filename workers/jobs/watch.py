"""Indexing in place. A scan lists a folder; what is new or changed goes through as an upload that
is surveyed (hashed where it lies), indexed, and at last reconciled with what was there before."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import func, update
from sqlalchemy.orm import Session

from earmark.formats.archives.member import clean_name
from earmark.formats.labels.names import sheets_beside
from earmark.formats.labels.reading import is_label_file
from earmark.ml.audio.suffixes import has_media_suffix
from earmark.store.errors import UnavailableError
from earmark.store.jobs import Claim, NewJob, Priority, enqueue
from earmark.store.storage.files import Entry, is_disk_full
from earmark.store.storage.originals import OUT_OF_REACH, open_unchanged
from earmark.store.tables.uploads import Upload
from earmark.store.tables.watching import WatchedFolder
from earmark.store.uploading import ingest
from earmark.store.uploading.ingest import Arrival, Found, Reject
from earmark.store.uploading.uploads import place_in_queue
from earmark.store.watching import changes, folders
from earmark.store.watching.places import Place, place_of
from earmark.store.watching.reconcile import reconcile
from earmark.workers import reading
from earmark.workers.intake import Intake, attach, close
from earmark.workers.registry import job
from earmark.workers.work import Work

SURVEY = "survey"
RECONCILE = "reconcile"
LOOKS_UNMOUNTED = "None of the folder's files is there. If it is a share, check that it is mounted."


@job("scan_schedule", every_s=30)
def scan_schedule(work: Work) -> None:
    with work.finish() as session:
        folders.scan_those_due(session)


def note_scan(session: Session, claim: Claim, error: str | None) -> None:
    folder = update(WatchedFolder).filter_by(id=claim.payload["folder_id"])
    session.execute(folder.values(scanned_at=func.now(), error=error))


@job(folders.SCAN, give_up=note_scan)
def scan(work: Work) -> None:
    with work.store.transaction() as session:
        if not (folder := session.get(WatchedFolder, work.payload["folder_id"])):
            return
        known = changes.known_files(session, folder.id)
    place = place_of(work.store.settings, folder)
    try:
        entries = _wanted(work, place)
    except UnavailableError as error:
        with work.finish() as session:
            note_scan(session, work.claim, str(error))
        return
    listed = {entry.key for entry in entries}
    doubtful = place.doubtful if known.keys() & listed else {""}
    if work.payload["forget_missing"]:
        doubtful = set()
    unread = [e for e in entries if changes.is_changed(e, known.get(e.key)) or known[e.key].pending]
    # A label file may have been read before its recording was there, or was whole.
    grown = (e.key for e in unread if e.key not in known or known[e.key].size_bytes != e.size_bytes)
    sheets = sheets_beside(
        filter(is_label_file, known.keys() & listed), filter(has_media_suffix, grown)
    )
    with work.finish() as session:
        changes.read_again(session, folder.id, sheets)
        changes.note_presence(session, folder.id, known, listed, doubtful)
        note_scan(session, work.claim, _warning(place, bool(known and not listed and doubtful)))
        if unread:
            _begin_upload(session, session.get_one(WatchedFolder, folder.id), unread)
        else:
            reconcile(session, work.store.files, folder)


@job(SURVEY, give_up=close)
def survey(work: Work) -> None:
    with work.store.transaction() as session:
        upload = session.get_one(Upload, work.claim.upload_id)
        folder = folders.get_folder(session, work.payload["folder_id"])
        known = changes.known_files(session, folder.id)
        done = ingest.names_so_far(session, upload.id)
    place = place_of(work.store.settings, folder)
    with Intake(work, upload) as intake:
        for entry in _wanted(work, place):
            before, name = known.get(entry.key), clean_name(entry.key)
            if changes.is_changed(entry, before) or (
                before and before.pending and name not in done
            ):
                found = _read(work, place, entry, name)
                sha256 = found.sha256 if isinstance(found, Arrival) else None
                noting = partial(changes.note_read, folder.id, entry, name, sha256)
                intake.add(found, None if found == _unread(name) else noting)
    with work.finish() as session:
        close(session, work.claim, None)


@job(RECONCILE, give_up=note_scan)
def reconcile_folder(work: Work) -> None:
    with work.finish() as session:
        if folder := session.get(WatchedFolder, work.payload["folder_id"]):
            reconcile(session, work.store.files, folder)


def _wanted(work: Work, place: Place) -> list[Entry]:
    entries = []
    for entry in place.entries():
        work.checkpoint()
        if has_media_suffix(entry.key) or is_label_file(entry.key):
            entries.append(entry)
    return entries


def _warning(place: Place, is_bare: bool) -> str | None:
    if place.unreadable:
        return f"These folders cannot be read: {', '.join(map(clean_name, place.unreadable[:10]))}."
    return LOOKS_UNMOUNTED if is_bare else None


def _begin_upload(session: Session, folder: WatchedFolder, entries: Sequence[Entry]) -> None:
    upload = Upload(
        name=folder.path,
        collection_id=folder.collection_id,
        size_bytes=sum(entry.size_bytes for entry in entries),
        folder_labels=folder.folder_labels,
    )
    session.add(upload)
    session.flush()
    folder.upload_id = upload.id
    payload, (_, turn) = {"folder_id": folder.id}, place_in_queue(session, upload)
    enqueue(
        session,
        NewJob(SURVEY, payload, Priority.NORMAL, turn, upload_id=upload.id),
        NewJob(RECONCILE, payload, Priority.NORMAL, upload_id=upload.id, last=True),
    )


def _read(work: Work, place: Place, entry: Entry, name: str) -> Found:
    try:
        with open_unchanged(place, entry) as path:
            # Through the page cache, as indexing reads the file next and a share is slow.
            if is_label_file(name):
                return attach(name, reading.read(work, path))
            return Arrival(name, reading.sha256(work, path), entry.size_bytes, None)
    except OSError as error:
        if is_disk_full(error):
            raise
        return _unread(name)


def _unread(name: str) -> Reject:
    return Reject(name, "failed", OUT_OF_REACH)
