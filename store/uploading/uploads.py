"""Taking an upload in, and telling how far it has got."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from earmark.store.database import Store
from earmark.store.errors import NotFoundError
from earmark.store.jobs import NewJob, Priority, enqueue
from earmark.store.recordings import ensure_collection
from earmark.store.tables.jobs import Job
from earmark.store.tables.uploads import FileState, Upload, UploadFile, UploadState

UNPACK = "unpack"
DEFAULT_COLLECTION = "default"
QUICK_BYTES = 32 << 20
MAX_UPLOAD_BYTES = 1 << 40
MAX_TURNS_BEHIND = 200


@dataclass
class Status:
    upload: Upload
    has_jobs: bool
    paused: bool
    counts: Counter[FileState] = field(default_factory=Counter)
    indexed_s: float = 0

    @property
    def state(self) -> UploadState:
        if self.has_jobs:
            return "indexing" if self.counts else "queued"
        if self.counts["indexed"] or self.counts["duplicate"]:
            return "done"
        return "failed" if self.upload.error or self.counts["failed"] else "done"


def create_upload(
    store: Store,
    draft: Path,
    *,
    name: str,
    collection: str,
    author: str = "",
    folder_labels: bool = False,
) -> Upload:
    """Store a received file and queue it. Once this returns, no crash can lose it."""
    key, size_bytes = f"uploads/{uuid4().hex}", draft.stat().st_size
    store.files.put(key, draft)
    is_committing = False
    try:
        with store.transaction() as session:
            upload = Upload(
                name=name,
                collection=ensure_collection(session, collection),
                size_bytes=size_bytes,
                key=key,
                author=author,
                folder_labels=folder_labels,
            )
            session.add(upload)
            session.flush()
            enqueue(session, unpack_job(upload, *place_in_queue(session, upload)))
            is_committing = True
    except Exception:
        # A commit that seems to fail may have succeeded, and then the bytes must stay.
        if not is_committing:
            store.files.delete(key)
        raise
    return upload


def unpack_job(upload: Upload, priority: int, turn: int) -> NewJob:
    return NewJob(UNPACK, {}, priority, turn, key=f"{UNPACK} {upload.id}", upload_id=upload.id)


def place_in_queue(session: Session, upload: Upload) -> tuple[Priority, int]:
    """A priority and a turn. An upload joins at the front and then takes turns with the others,
    but stands one back for each that its sender has waiting for the same collection."""
    priority = Priority.QUICK if upload.size_bytes <= QUICK_BYTES else Priority.NORMAL
    queued = (Job.priority == priority, ~Job.paused, Job.upload_id.is_not(None))
    front = select(func.coalesce(func.min(Job.turn), 0)).where(*queued).scalar_subquery()
    own = (
        select(Job.upload_id)
        .join(Upload)
        .where(*queued, Upload.author == upload.author)
        .where(Upload.collection_id == upload.collection_id)
        .distinct()
        .limit(MAX_TURNS_BEHIND)
    )
    return priority, session.execute(
        select(front + func.count()).select_from(own.subquery())
    ).scalar_one()


def get_upload(session: Session, upload_id: int) -> Upload:
    if upload := session.get(Upload, upload_id):
        return upload
    raise NotFoundError(f"There is no upload {upload_id}.")


def list_uploads(session: Session, *, before: int | None, limit: int) -> Sequence[Upload]:
    """Newest first."""
    query = select(Upload) if before is None else select(Upload).where(Upload.id < before)
    return session.scalars(query.order_by(Upload.id.desc()).limit(limit)).all()


def statuses(session: Session, uploads: Sequence[Upload]) -> list[Status]:
    by_id = {upload.id: upload for upload in uploads}
    jobs = select(Job.id).where(Job.upload_id == Upload.id)
    flags = jobs.exists().label("has_jobs"), jobs.where(Job.paused).exists().label("paused")
    query = select(Upload.id, *flags).where(Upload.id.in_(by_id))
    found = {id_: Status(by_id[id_], busy, held) for id_, busy, held in session.execute(query)}
    for upload_id, state, count, indexed_s in session.execute(
        select(UploadFile.upload_id, UploadFile.state, func.count(), func.sum(UploadFile.indexed_s))
        .where(UploadFile.upload_id.in_(by_id))
        .group_by(UploadFile.upload_id, UploadFile.state)
    ):
        found[upload_id].counts[state] = count
        found[upload_id].indexed_s += indexed_s
    return [found[upload.id] for upload in uploads]


def list_files(
    session: Session, upload_id: int, *, state: FileState | None = None, after: int, limit: int
) -> Sequence[UploadFile]:
    query = select(UploadFile).filter_by(upload_id=upload_id).where(UploadFile.position > after)
    if state:
        query = query.filter_by(state=state)
    return session.scalars(query.order_by(UploadFile.position).limit(limit)).all()
