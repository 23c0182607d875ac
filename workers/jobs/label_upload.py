"""Attaching an upload's label files and folder names to its recordings, once they are indexed."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import ColumnElement, exists, select, update
from sqlalchemy.orm import Session

from earmark.formats.labels.names import Named, Names
from earmark.formats.labels.placing import Placed, place
from earmark.formats.labels.reading import NoLabelsError, read_labels
from earmark.ml.errors import EarmarkError
from earmark.ml.learning.marks import Mark, NamedLabel
from earmark.ml.learning.names import ClassNameError, clean_name
from earmark.store.jobs import Claim
from earmark.store.labels.imports import import_named, named_recordings
from earmark.store.tables.recordings import Recording
from earmark.store.tables.uploads import Upload, UploadFile
from earmark.store.uploading.ingest import LABEL_UPLOAD
from earmark.workers.registry import job
from earmark.workers.work import Work

NAMED_REJECTIONS = 50


def give_up(session: Session, claim: Claim, reason: str) -> None:
    upload = update(Upload).filter_by(id=claim.payload["upload_id"], error=None)
    session.execute(upload.values(error=f"Its labels were not added. {reason}"))
    session.execute(
        update(UploadFile)
        .where(UploadFile.upload_id == claim.payload["upload_id"], UploadFile.body.is_not(None))
        .values(state="failed", message=reason, body=None)
    )


@job(LABEL_UPLOAD, give_up=give_up)
def label_upload(work: Work) -> None:
    with work.store.snapshot() as session:
        if not (upload := session.get(Upload, work.payload["upload_id"])):
            return
        mine = UploadFile.upload_id == upload.id
        waiting = select(UploadFile.position).where(mine, UploadFile.body.is_not(None))
        positions = session.scalars(waiting.order_by(UploadFile.position)).all()
        own = _recordings(session, Recording.id.in_(select(UploadFile.recording_id).where(mine)))
        in_collection = Recording.collection_id == upload.collection_id
        earlier = _recordings(session, in_collection) if positions else []
        failed = exists().where(mine, UploadFile.content_id.is_not(None))
        may_be_retried = bool(upload.key or session.scalar(select(failed)))
    # A recording of this upload goes before one of the same name that came earlier.
    names = {recording.name for recording in own}
    candidates = Names(own + [each for each in earlier if each.name not in names])
    for position in positions:
        work.checkpoint()
        with work.save() as session:
            file = session.get_one(UploadFile, (upload.id, position))
            is_whole = _attach(session, file, candidates, upload.author)
            if is_whole or not may_be_retried:  # otherwise its recordings may yet come
                file.body = None
    if upload.folder_labels:
        with work.finish() as session:
            import_named(session, _folder_labels(own), upload.author)


def _recordings(session: Session, condition: ColumnElement[bool]) -> list[Named]:
    return [Named(*row) for row in session.execute(named_recordings(condition))]


def _attach(session: Session, file: UploadFile, names: Names, author: str) -> bool:
    """False if some of its rows could not be placed."""
    file.state = "skipped"
    try:
        read = read_labels(file.body or b"")
        if read.has_scores:
            raise EarmarkError(
                "It has scores, so it may hold a detector's guesses. If they have been checked, "
                "import the file as labels."
            )
        placed = place(read, names, path=file.name)
        imported = import_named(session, placed.labels, author)
    except NoLabelsError:
        file.message = "It holds neither sound nor labels."
    except EarmarkError as error:
        file.message = f"No labels were read. {error}"
    else:
        file.state = "indexed" if placed.labels else "skipped"
        file.message = _summary(placed, sum(imported.is_new))
        return not placed.rejected
    return True


def _summary(placed: Placed, added: int) -> str:
    parts = [f"Labels added: {added}."]
    if known := len(placed.labels) - added:
        parts.append(f"Already there: {known}.")
    if placed.rejected:
        parts.append(f"Rows not placed: {len(placed.rejected)}.")
        parts += [f"Line {r.line}: {r.reason}" for r in placed.rejected[:NAMED_REJECTIONS]]
    return " ".join(parts).replace("\0", "")


def _folder_labels(recordings: Sequence[Named]) -> list[NamedLabel]:
    """The folder that a recording lies directly in names a class that is heard all through it."""
    labels = []
    for recording in recordings:
        with suppress(ClassNameError):  # it lies in no folder
            name = clean_name(posixpath.basename(posixpath.dirname(recording.name)))
            mark = Mark(0, recording.duration_s, present=True)
            labels.append(NamedLabel(recording.content_id, name, mark))
    return labels
