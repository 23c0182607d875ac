"""Pausing, resuming, cancelling, retrying and forgetting an upload."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Delete, Update, case, delete, func, select, update
from sqlalchemy.orm import Session

from earmark.store.contents import drop_unused, lock_contents
from earmark.store.errors import ConflictError
from earmark.store.jobs import enqueue, wake_after_commit
from earmark.store.tables.jobs import Job
from earmark.store.tables.recordings import Content
from earmark.store.tables.uploads import Upload, UploadFile
from earmark.store.uploading.ingest import close_upload, index_jobs, queue_labels
from earmark.store.uploading.uploads import place_in_queue, unpack_job

CANCELLED = "Indexing was cancelled."


def pause(session: Session, upload: Upload) -> None:
    """Running jobs lose their lease and stop. A file that was under way starts again later."""
    attempts = Job.attempts - case((Job.lease.is_(None), 0), else_=1)
    pausing = update(Job).filter_by(upload_id=upload.id, paused=False)
    _until_none(session, pausing.values(paused=True, lease=None, worker=None, attempts=attempts))
    running = update(UploadFile).filter_by(upload_id=upload.id, state="indexing")
    session.execute(running.values(state="queued", indexed_s=0))


def resume(session: Session, upload: Upload) -> None:
    paused = update(Job).filter_by(upload_id=upload.id, paused=True)
    resumed = session.scalars(paused.values(paused=False, due_at=func.now()).returning(Job.id))
    wake_after_commit(session, len(resumed.all()))


def cancel(session: Session, upload: Upload) -> None:
    """What is indexed stays. The other files are skipped, and their bytes deleted."""
    if _until_none(session, delete(Job).filter_by(upload_id=upload.id)):
        session.get(Upload, upload.id, populate_existing=True)  # as its jobs left it
        upload.cancelled = True
        close_upload(session, upload, upload.error or CANCELLED)
        _let_go(session, upload, UploadFile.state.in_(["queued", "indexing"]))


def retry(session: Session, upload: Upload) -> None:
    """Queue the failed files again, and the rest of an upload whose unpacking was given up."""
    failed = UploadFile.state == "failed"
    contents = _lock_waited_for(session, upload, failed)
    is_stuck = bool(upload.key and upload.error)
    if not contents and not is_stuck:
        raise ConflictError(f"Upload {upload.id} has no failed file that can be tried again.")
    session.execute(
        update(UploadFile)
        .where(UploadFile.upload_id == upload.id, failed, UploadFile.content_id.is_not(None))
        .values(state="queued", message=None)
    )
    priority, turn = place_in_queue(session, upload)
    enqueue(session, *index_jobs(upload.id, contents, priority, turn))
    queue_labels(session, upload, priority)
    if is_stuck:
        upload.error = None
        enqueue(session, unpack_job(upload, priority, turn))


def forget(session: Session, upload: Upload) -> None:
    """Cancel the upload, and delete its report and its failed files. Its recordings stay."""
    cancel(session, upload)
    close_upload(session, upload, upload.error)
    _let_go(session, upload, UploadFile.state == "failed")
    session.execute(delete(Upload).filter_by(id=upload.id))


def _until_none(session: Session, change: Update | Delete) -> bool:
    """A job that commits while this waits for its row may have added others: catch those too."""
    rounds = 0
    while session.scalars(change.returning(Job.id)).all():
        rounds += 1
    return rounds > 0


def _lock_waited_for(
    session: Session, upload: Upload, which: ColumnElement[bool]
) -> Sequence[Content]:
    waited_for = select(UploadFile.content_id).where(UploadFile.upload_id == upload.id, which)
    query = select(Content).where(Content.id.in_(waited_for)).order_by(Content.id)
    lock_contents(session, session.scalars(query.with_only_columns(Content.sha256)).all())
    return session.scalars(query).all()


def _let_go(session: Session, upload: Upload, which: ColumnElement[bool]) -> None:
    contents = _lock_waited_for(session, upload, which)
    session.execute(
        update(UploadFile)
        .where(UploadFile.upload_id == upload.id, which)
        .values(state="skipped", message=CANCELLED, content_id=None, body=None, indexed_s=0)
    )
    drop_unused(session, [content.sha256 for content in contents])
