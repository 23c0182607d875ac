"""Recording an upload's files in batches, while the next ones are being read."""

import contextvars
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from earmark.store import ingest
from earmark.store.contents import erase_later
from earmark.store.ingest import Arrival, Attachment, Found
from earmark.store.jobs import LeaseLostError
from earmark.store.tables.uploads import Upload
from earmark.workers.work import Work

BATCH_FILES = 4 * ingest.JOB_FILES
BATCH_BYTES = 2 * ingest.JOB_BYTES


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

    def add(self, file: Found) -> None:
        self._found.append(file)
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
                context.run, self._save, self._found, self._drafts.pop_all()
            )
            self._begin()

    def wait(self) -> None:
        if self._saving:
            self._saving.result()

    def _begin(self) -> None:
        self._found: list[Found] = []
        self._size_bytes = 0
        self._drafts = ExitStack()

    def _save(self, found: list[Found], drafts: ExitStack) -> None:
        store = self._work.store
        with drafts:
            ingest.put_originals(store, found)
        try:
            with self._work.save() as session:
                ingest.add_files(session, store.files, self._upload, found, self._work.claim)
        except LeaseLostError:
            with store.transaction() as session:
                erase_later(session, sha256s=[f.sha256 for f in found if isinstance(f, Arrival)])
            raise
