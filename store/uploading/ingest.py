"""How an upload's files become recordings: they wait on a content, and settle with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from earmark.ml.audio.dates import time_from_name
from earmark.ml.audio.info import AudioInfo
from earmark.ml.audio.suffixes import is_fault
from earmark.ml.errors import DecodeError
from earmark.store.contents import drop_unused, erase_later, lock_contents
from earmark.store.errors import UnavailableError
from earmark.store.jobs import Claim, NewJob, enqueue
from earmark.store.storage.files import Files, original_key
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.uploads import Upload, UploadFile

INDEX = "index"
LABEL_UPLOAD = "label_upload"
# Short clips share a job, and so its commit and its waits for the disk.
JOB_FILES = 16
JOB_BYTES = 8 << 20

Refusal = Literal["skipped", "failed"]


@dataclass(frozen=True)
class Arrival:
    """A file that may hold sound. It has no `draft` if it stays in a watched folder."""

    name: str
    sha256: str
    size_bytes: int
    draft: Path | None


@dataclass(frozen=True)
class Attachment:
    """A label file, which is read once the upload's recordings are there."""

    name: str
    body: bytes


@dataclass(frozen=True)
class Reject:
    name: str
    state: Refusal
    message: str


Found = Arrival | Attachment | Reject


def files_so_far(session: Session, upload_id: int) -> int:
    last = select(func.max(UploadFile.position)).filter_by(upload_id=upload_id)
    return session.scalar(last) or 0


def names_so_far(session: Session, upload_id: int) -> set[str]:
    return set(session.scalars(select(UploadFile.name).filter_by(upload_id=upload_id)))


def put_originals(files: Files, found: Sequence[Found]) -> None:
    """This is slow, so it comes before `add_files` takes locks. Known contents are put again,
    so that sending a file once more mends a lost or damaged original."""
    arrivals = [file for file in found if isinstance(file, Arrival)]
    files.put_all({original_key(file.sha256): file.draft for file in arrivals if file.draft})


def add_files(
    session: Session, files: Files, upload: Upload, found: Sequence[Found], parent: Claim
) -> None:
    """Record the upload's next files, and queue those that are not indexed yet."""
    arrivals = {file.sha256: file for file in found if isinstance(file, Arrival)}
    contents = _ensure_contents(session, files, arrivals)
    after = files_so_far(session, upload.id)
    rows = []
    for position, file in enumerate(found, after + 1):
        row = UploadFile(upload_id=upload.id, position=position, name=file.name, state="queued")
        if isinstance(file, Reject):
            row.state, row.message = file.state, file.message
        elif isinstance(file, Attachment):
            row.body, row.size_bytes = file.body, len(file.body)
        else:
            content = contents[file.sha256]
            row.content_id, row.size_bytes = content.id, file.size_bytes
            if content.indexed_at:
                _settle(session, row, upload.collection_id, content, is_first=False)
        rows.append(row)
    session.add_all(rows)
    session.flush()
    waiting = [contents[sha256] for sha256 in arrivals if not contents[sha256].indexed_at]
    enqueue(session, *index_jobs(upload.id, waiting, parent.priority, parent.turn + after))


def index_jobs(
    upload_id: int, contents: Sequence[Content], priority: int, turn: int
) -> Iterator[NewJob]:
    """Each upload queues its own jobs, so pausing or cancelling one never holds up another."""
    groups: list[list[Content]] = []
    for content in contents:
        group = [*groups[-1], content] if groups else []
        if 0 < len(group) <= JOB_FILES and sum(each.size_bytes for each in group) <= JOB_BYTES:
            groups[-1] = group
        else:
            groups.append([content])
    for group in groups:
        turn += len(group)
        payload = {"content_ids": [content.id for content in group]}
        yield NewJob(INDEX, payload, priority, turn, upload_id=upload_id)


def close_upload(session: Session, upload: Upload, error: str | None) -> None:
    """No more files will come. `error` says why, if that is before the upload's end."""
    if upload.key:
        erase_later(session, keys=[upload.key])
    upload.key, upload.unpacked_at, upload.error = None, func.now(), error
    session.flush()


def queue_labels(session: Session, upload: Upload, priority: int) -> None:
    attached = select(UploadFile).filter_by(upload_id=upload.id).where(UploadFile.body.is_not(None))
    if upload.folder_labels or session.scalar(select(attached.exists())):
        payload, key = {"upload_id": upload.id}, f"{LABEL_UPLOAD} {upload.id}"
        last = NewJob(LABEL_UPLOAD, payload, priority, key=key, upload_id=upload.id, last=True)
        enqueue(session, last)


def waiting_contents(session: Session, content_ids: Sequence[int]) -> Sequence[Content]:
    query = select(Content).where(Content.id.in_(content_ids), Content.indexed_at.is_(None))
    return session.scalars(query.order_by(Content.id)).all()


def report_progress(session: Session, content_id: int, indexed_s: float) -> None:
    unlocked = select(UploadFile).filter_by(content_id=content_id).with_for_update(skip_locked=True)
    for file in session.scalars(unlocked.where(UploadFile.state != "failed")):
        file.state, file.indexed_s = "indexing", indexed_s


def accept_contents(session: Session, infos: Mapping[Content, AudioInfo]) -> None:
    """Mark locked contents as indexed, and give each file that waits for them a recording."""
    now = session.scalar(select(func.now()))
    for content, info in infos.items():
        content.indexed_at, content.duration_s = now, info.duration_s
        content.codec, content.sample_rate = info.codec, info.sample_rate
        content.channels, content.recorded_at = info.channels, info.recorded_at
        content.utc_offset_s, content.has_time_of_day = info.utc_offset_s, info.has_time_of_day
        content.notes, content.seek_table = list(info.notes), info.seek_table
    contents: dict[int | None, Content] = {content.id: content for content in infos}
    waiting = session.execute(
        select(UploadFile, Upload.collection_id)
        .join(Upload)
        .where(UploadFile.content_id.in_(contents))
        .order_by(UploadFile.upload_id, UploadFile.position)
    ).all()
    seen = set()
    for file, collection_id in waiting:
        content = contents[file.content_id]
        _settle(session, file, collection_id, content, is_first=content not in seen)
        seen.add(content)
    session.flush()


def reject_content(session: Session, content: Content, error: DecodeError) -> None:
    """Tell the files that wait for a locked content why it cannot be indexed.

    What failed is kept, to be tried again. What holds no sound is dropped."""
    for file in session.scalars(select(UploadFile).filter_by(content_id=content.id)):
        file.state, file.message, file.indexed_s = "failed", str(error), 0
        if not is_fault(error, file.name):
            file.state, file.content_id = "skipped", None
    session.flush()
    drop_unused(session, [content.sha256])


def recording_time(content: Content, name: str) -> dict[str, Any]:
    """A recording's columns for when it was made. A time of day beats a date alone."""
    exact = content.recorded_at if content.has_time_of_day else None
    exact = exact or time_from_name(name)
    return {"recorded_at": exact or content.recorded_at, "has_time_of_day": exact is not None}


def _ensure_contents(
    session: Session, files: Files, arrivals: Mapping[str, Arrival]
) -> dict[str, Content]:
    lock_contents(session, arrivals)
    known = session.scalars(select(Content).where(Content.sha256.in_(arrivals)))
    contents = {content.sha256: content for content in known}
    for sha256, file in arrivals.items():
        if sha256 not in contents:
            contents[sha256] = Content(sha256=sha256, size_bytes=file.size_bytes, stored=False)
            session.add(contents[sha256])
        if file.draft and not contents[sha256].stored:
            if not files.exists(original_key(sha256)):
                raise UnavailableError(f"An earlier copy of {file.name} was being deleted.")
            contents[sha256].stored = True
    session.flush()
    return contents


def _settle(
    session: Session, file: UploadFile, collection_id: int, content: Content, *, is_first: bool
) -> None:
    # The same file sent again under the same name is the same recording.
    identity = {"content_id": content.id, "collection_id": collection_id, "name": file.name}
    with session.no_autoflush:
        same = None if is_first else session.scalar(select(Recording.id).filter_by(**identity))
        file.recording_id = same or session.scalar(
            insert(Recording).returning(Recording.id), identity | recording_time(content, file.name)
        )
    file.content_id = None
    file.indexed_s = content.duration_s or 0
    file.state = "indexed" if is_first else "duplicate"
    notes = content.notes if is_first else ["The same content was already indexed."]
    file.message = " ".join(notes) or None
