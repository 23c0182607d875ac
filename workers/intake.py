"""Recording an upload's files in batches, while the next ones are being read."""

import contextvars
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from sqlalchemy.orm import Session

from earmark.formats.table import MAX_BYTES
from earmark.store.contents import erase_later
from earmark.store.jobs import Claim, LeaseLostError
from earmark.store.tables.uploads import Upload
from earmark.store.uploading import ingest
from earmark.store.uploading.ingest import Arrival, Attachment, Found, Reject
from earmark.workers.work import Work

BATCH_FILES = 4 * ingest.JOB_FILES
BATCH_BYTES = 2 * ingest.JOB_BYTES

Note = Callable[[Session], None]


class Intake:
    """A batch is made durable and queued in a second thread, so reading never waits for the disk,
    and other workers index it at once. Leaving the block records the rest."""

    def __init__(self, work: Work, upload: Upload) -> None:
        self._work = work
        self._upload = upload
        self._pool = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        self._begin()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._pool, self._drafts:
            if not error_type:
                self.flush()
                self.wait()

    def draft(self) -> Path:
        return self._drafts.enter_context(self._work.store.files.draft())

    def add(self, file: Found, note: Note | None = None) -> None:
        """`note` is called in the transaction that records the file."""
        self._found.append(file)
        self._notes += [note] if note else []
        if isinstance(file, Arrival):
            self._size_bytes += file.size_bytes
        elif isinstance(file, Attachment):
            self._size_bytes += len(file.body)
        if len(self._found) >= BATCH_FILES or self._size_bytes >= BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        self.wait()
        if self._found:
            context = contextvars.copy_context()
            self._saving = self._pool.submit(
                context.run, self._save, self._found, self._notes, self._drafts.pop_all()
            )
            self._begin()

    def wait(self) -> None:
        if self._saving:
            self._saving.result()

    def _begin(self) -> None:
        self._found: list[Found] = []
        self._notes: list[Note] = []
        self._size_bytes = 0
        self._drafts = ExitStack()

    def _save(self, found: list[Found], notes: list[Note], drafts: ExitStack) -> None:
        store = self._work.store
        with drafts:
            ingest.put_originals(store.files, found)
        try:
            with self._work.save() as session:
                ingest.add_files(session, store.files, self._upload, found, self._work.claim)
                for note in notes:
                    note(session)
        except LeaseLostError:
            with store.transaction() as session:
                erase_later(session, sha256s=[f.sha256 for f in found if isinstance(f, Arrival)])
            raise


def attach(name: str, chunks: Iterable[bytes]) -> Attachment | Reject:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_BYTES:
            return Reject(name, "skipped", f"A label file can be at most {MAX_BYTES >> 20} MB.")
    return Attachment(name, bytes(body))


def close(session: Session, claim: Claim, error: str | None) -> None:
    """End a job's reading of its upload. `error` says why, if that is before the end."""
    upload = session.get_one(Upload, claim.upload_id)
    ingest.close_upload(session, upload, error)
    ingest.queue_labels(session, upload, claim.priority)
