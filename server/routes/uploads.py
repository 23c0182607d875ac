"""Sending files, and following and steering their indexing."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, get_args

from pydantic import AfterValidator, Field, StringConstraints
from sqlalchemy.orm import Session

from earmark.formats.archives.member import clean_name
from earmark.server import auth
from earmark.server.api import Name, Schema, route, store
from earmark.server.paging import Page, PageQuery
from earmark.server.receiving import FILE_TYPES, receive
from earmark.store.tables.uploads import FileState, Upload, UploadState
from earmark.store.uploading import steering, uploads

FILES_SHOWN = 1000

FileName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4096),
    AfterValidator(clean_name),
]


class UploadOptions(Schema):
    name: FileName = "upload"
    """The file's name. A form's file brings its own."""
    collection: Name = uploads.DEFAULT_COLLECTION
    """Created if there is none of this name."""
    folder_labels: bool = False
    """Label each recording with the name of the folder that it lies in."""


class FileReport(Schema):
    position: int
    name: str
    state: FileState
    recording_id: int | None
    message: str | None
    """Why it was skipped or failed, or what was mended."""
    size_bytes: int | None
    indexed_seconds: float = Field(validation_alias="indexed_s")


class UploadSummary(Schema):
    id: int
    state: UploadState
    """`done` once every file has its outcome; `failed` if none of them could be indexed."""
    name: str
    collection: str
    author: str
    size_bytes: int
    created_at: datetime
    unpacked: bool
    """Until this is true, more files may appear."""
    paused: bool
    cancelled: bool
    error: str | None
    """Why it could not be read to its end."""
    counts: dict[FileState, int]
    indexed_seconds: float


class UploadReport(UploadSummary):
    files: list[FileReport]
    """The first 1,000."""


class ReportOptions(Schema):
    files: bool = True
    """False leaves `files` empty, which makes polling cheap."""


class FilesQuery(PageQuery):
    state: FileState | None = None


@route("POST", "/uploads", role="editor", status=202, accepts=FILE_TYPES)
def create_upload(query: UploadOptions) -> UploadReport:
    """Upload a recording or an archive.

    Send it as the body, or as the field `file` of a form. The answer comes once its bytes are
    safely stored."""
    with receive(store().files, uploads.MAX_UPLOAD_BYTES) as received:
        options = UploadOptions.model_validate(
            received.fields | query.model_dump(exclude_unset=True)
        )
        upload = uploads.create_upload(
            store(), received.draft, author=auth.current().name, **dict(options)
        )
    return UploadReport(**dict(_summary(uploads.Status(upload, True, False))), files=[])


@route("GET", "/uploads", role="viewer")
def list_uploads(query: PageQuery) -> Page[UploadSummary]:
    """List uploads, newest first."""
    with store().snapshot() as session:
        rows = uploads.list_uploads(session, before=query.after(int), limit=query.limit + 1)
        return query.page(uploads.statuses(session, rows), _summary, lambda each: each.upload.id)


@route("GET", "/uploads/<int:upload_id>", role="viewer")
def get_upload(upload_id: int, query: ReportOptions) -> UploadReport:
    """See how far an upload has got, and what became of each file."""
    with store().snapshot() as session:
        [status] = uploads.statuses(session, [uploads.get_upload(session, upload_id)])
        files = uploads.list_files(session, upload_id, after=0, limit=FILES_SHOWN * query.files)
        return UploadReport(
            **dict(_summary(status)), files=[*map(FileReport.model_validate, files)]
        )


@route("GET", "/uploads/<int:upload_id>/files", role="viewer")
def list_files(upload_id: int, query: FilesQuery) -> Page[FileReport]:
    """Page through an upload's files, in the order that it holds them."""
    with store().snapshot() as session:
        uploads.get_upload(session, upload_id)
        rows = uploads.list_files(
            session,
            upload_id,
            state=query.state,
            after=query.after(int) or 0,
            limit=query.limit + 1,
        )
        return query.page(rows, FileReport.model_validate, lambda file: file.position)


@route("POST", "/uploads/<int:upload_id>/pause", role="editor")
def pause_upload(upload_id: int) -> UploadSummary:
    """Pause an upload's indexing."""
    return _steer(upload_id, steering.pause)


@route("POST", "/uploads/<int:upload_id>/resume", role="editor")
def resume_upload(upload_id: int) -> UploadSummary:
    """Resume a paused upload."""
    return _steer(upload_id, steering.resume)


@route("POST", "/uploads/<int:upload_id>/cancel", role="editor")
def cancel_upload(upload_id: int) -> UploadSummary:
    """Cancel an upload's indexing.

    What is indexed stays. The other files are skipped, and their bytes are deleted."""
    return _steer(upload_id, steering.cancel)


@route("POST", "/uploads/<int:upload_id>/retry", role="editor", status=202)
def retry_upload(upload_id: int) -> UploadSummary:
    """Try an upload's failed files again."""
    return _steer(upload_id, steering.retry)


@route("DELETE", "/uploads/<int:upload_id>", role="editor")
def forget_upload(upload_id: int) -> None:
    """Cancel an upload, and delete its report and its failed files. Its recordings stay."""
    with store().transaction() as session:
        steering.forget(session, uploads.get_upload(session, upload_id))


def _steer(upload_id: int, change: Callable[[Session, Upload], None]) -> UploadSummary:
    with store().transaction() as session:
        change(session, uploads.get_upload(session, upload_id))
    with store().snapshot() as session:
        return _summary(*uploads.statuses(session, [uploads.get_upload(session, upload_id)]))


def _summary(status: uploads.Status) -> UploadSummary:
    upload = status.upload
    return UploadSummary(
        id=upload.id,
        state=status.state,
        name=upload.name,
        collection=upload.collection.name,
        author=upload.author,
        size_bytes=upload.size_bytes,
        created_at=upload.created_at,
        unpacked=bool(upload.unpacked_at or upload.error),
        paused=status.paused,
        cancelled=upload.cancelled,
        error=upload.error,
        counts={state: status.counts[state] for state in get_args(FileState)},
        indexed_seconds=status.indexed_s,
    )
