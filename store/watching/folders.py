"""Watching a folder, and scheduling its scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import (
    ColumnElement,
    Interval,
    Text,
    cast,
    delete,
    exists,
    func,
    or_,
    select,
    tuple_,
)
from sqlalchemy.orm import Session

from earmark.store.errors import ConflictError, NotFoundError
from earmark.store.housekeeping import delete_recordings
from earmark.store.jobs import NewJob, enqueue
from earmark.store.tables.jobs import Job
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.uploads import Upload
from earmark.store.tables.watching import WatchedFile, WatchedFolder
from earmark.store.uploading.steering import forget

SCAN = "scan"

IS_SCANNING: ColumnElement[bool] = or_(
    exists().where(Job.key == f"{SCAN} " + cast(WatchedFolder.id, Text)),
    exists().where(Job.upload_id == WatchedFolder.upload_id),
)


@dataclass(frozen=True)
class FolderStatus:
    folder: WatchedFolder
    scanning: bool
    files: int
    missing: int


def watch(session: Session, folder: WatchedFolder) -> None:
    if known := session.scalar(select(WatchedFolder.id).filter_by(path=folder.path)):
        raise ConflictError(f"{folder.path} is already watched, as folder {known}.")
    session.add(folder)
    session.flush()
    enqueue(session, _scan(folder.id, forget_missing=False))


def unwatch(session: Session, folder: WatchedFolder, *, force: bool) -> None:
    """Its recordings go too, as nothing would know where their sound lies."""
    session.execute(delete(Job).filter_by(key=f"{SCAN} {folder.id}"))
    session.refresh(folder)
    if folder.upload_id:
        forget(session, session.get_one(Upload, folder.upload_id))
    files = select(WatchedFile.recording_id).filter_by(folder_id=folder.id)
    hashes = select(WatchedFile.name, WatchedFile.sha256).filter_by(folder_id=folder.id)
    unreconciled = (
        select(Recording.id)
        .join(Content)
        .where(Recording.collection_id == folder.collection_id)
        .where(tuple_(Recording.name, Content.sha256).in_(hashes.filter_by(pending=True)))
        .correlate(None)
    )
    ours = Recording.id.in_(files.union(unreconciled))
    delete_recordings(session, ours, f"The folder {folder.path}", force=force)
    session.execute(delete(WatchedFolder).filter_by(id=folder.id))


def get_folder(session: Session, folder_id: int) -> WatchedFolder:
    if folder := session.get(WatchedFolder, folder_id):
        return folder
    raise NotFoundError(f"There is no watched folder {folder_id}.")


def statuses(
    session: Session, condition: ColumnElement[bool], limit: int = 1
) -> Sequence[FolderStatus]:
    files = select(func.count()).where(
        WatchedFile.folder_id == WatchedFolder.id, WatchedFile.sha256.is_not(None)
    )
    is_present = WatchedFile.presence == "present"
    counts = [files.where(each).scalar_subquery() for each in (is_present, ~is_present)]
    query = select(WatchedFolder, IS_SCANNING, *counts).where(condition)
    return [
        FolderStatus(*row) for row in session.execute(query.order_by(WatchedFolder.id).limit(limit))
    ]


def scan_now(session: Session, folder_id: int, *, forget_missing: bool) -> None:
    get_folder(session, folder_id)
    if session.scalar(select(IS_SCANNING).where(WatchedFolder.id == folder_id)):
        raise ConflictError("This folder is being scanned. Wait for that, or cancel its upload.")
    enqueue(session, _scan(folder_id, forget_missing=forget_missing))


def scan_those_due(session: Session) -> None:
    due_at = WatchedFolder.scanned_at + WatchedFolder.every_minutes * cast(
        timedelta(minutes=1), Interval
    )
    due = session.scalars(select(WatchedFolder.id).where(due_at <= func.now(), ~IS_SCANNING))
    enqueue(session, *(_scan(folder_id, forget_missing=False) for folder_id in due))


def _scan(folder_id: int, *, forget_missing: bool) -> NewJob:
    payload = {"folder_id": folder_id, "forget_missing": forget_missing}
    return NewJob(SCAN, payload, key=f"{SCAN} {folder_id}")
