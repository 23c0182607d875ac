"""Unpacking: each file of an upload is hashed, stored and queued for indexing."""

import hashlib
import shutil
from pathlib import Path

from sqlalchemy.orm import Session

from earmark.formats import archives
from earmark.formats.archives import ArchiveError, Member
from earmark.formats.labels.reading import is_label_file
from earmark.store.jobs import Claim
from earmark.store.storage.streaming import Uncached, write_through
from earmark.store.tables.uploads import Upload
from earmark.store.uploading import ingest
from earmark.store.uploading.ingest import Arrival, Found, Reject
from earmark.store.uploading.uploads import UNPACK
from earmark.workers.intake import Intake, attach, close
from earmark.workers.reading import hashing, read, sha256, watched
from earmark.workers.registry import job
from earmark.workers.work import Work

# Copying out a nested archive, or passing over a member, makes no checkpoint.
SLOWEST_BYTES_PER_S = 2 << 20


def give_up(session: Session, claim: Claim, reason: str) -> None:
    """The upload's bytes are kept, so that it can be tried again."""
    upload = session.get_one(Upload, claim.upload_id)
    upload.error = reason
    ingest.queue_labels(session, upload, claim.priority)


@job(UNPACK, give_up=give_up)
def unpack(work: Work) -> None:
    with work.store.transaction() as session:
        upload = session.get_one(Upload, work.claim.upload_id)
        done = ingest.files_so_far(session, upload.id)
    assert upload.key, "an upload keeps its bytes until this job ends"
    files, error = work.store.files, None
    files.require_room(0)
    with files.local(upload.key) as path, Intake(work, upload) as intake:
        if archives.is_archive(path):
            try:
                with work.guarded(upload.size_bytes // SLOWEST_BYTES_PER_S):
                    members = archives.members(Uncached(path), upload.name, files.drafts)
                    for position, member in enumerate(members, 1):
                        work.checkpoint()
                        if position > done:
                            intake.add(_take(work, member, intake))
            except ArchiveError as cut_short:
                error = str(cut_short)
        elif not done:
            intake.add(_take_whole(work, upload.name, Uncached(path), intake))
    with work.finish() as session:
        close(session, work.claim, error)


def _take(work: Work, member: Member, intake: Intake) -> Found:
    if member.skipped:
        return Reject(member.name, "skipped", member.skipped)
    digest = hashlib.sha256()
    try:
        if is_label_file(member.name):
            return attach(member.name, watched(work, member.chunks))
        draft = intake.draft()
        chunks = hashing(watched(work, member.chunks), digest)
        size_bytes = write_through(draft, chunks, work.store.files.require_room)
    except ArchiveError as error:
        return Reject(member.name, "failed", str(error))
    return Arrival(member.name, digest.hexdigest(), size_bytes, draft)


def _take_whole(work: Work, name: str, path: Path, intake: Intake) -> Found:
    """The upload is the recording itself, so its bytes need only a second name."""
    if is_label_file(name):
        return attach(name, read(work, path))
    draft = intake.draft()
    try:
        draft.hardlink_to(path)
    except OSError:  # some shares have no hard links
        shutil.copyfile(path, draft)
    return Arrival(name, sha256(work, path), draft.stat().st_size, draft)
