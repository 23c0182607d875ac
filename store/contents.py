"""A content's life: it is stored once, and goes when nothing needs it.

Whoever adds or removes a content, its recordings or its files holds its lock. Files are put before
their row commits, and erased by a job after it has gone, so a row never lacks its files."""

from collections.abc import Iterable, Sequence

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from earmark.store.database import Lock, among, lock
from earmark.store.jobs import NewJob, enqueue
from earmark.store.search.codes import codes_key
from earmark.store.storage.files import Files, features_key, original_key, overview_key, peaks_key
from earmark.store.tables.models import Encoder
from earmark.store.tables.recordings import Content, Recording
from earmark.store.tables.uploads import UploadFile

ERASE = "erase"
ERASE_BATCH = 100


def lock_contents(session: Session, sha256s: Iterable[str]) -> None:
    # Contents share 2,048 locks, so that no transaction can overflow PostgreSQL's lock table.
    lock(session, Lock.CONTENT, (int(sha256[:3], 16) % 2048 for sha256 in sha256s))


def drop_unused(session: Session, sha256s: Iterable[str]) -> None:
    """Delete locked contents, with their scores, unless a recording or a waiting file has them."""
    dropped = session.scalars(
        delete(Content)
        .where(
            among(Content.sha256, sha256s),
            ~exists().where(Recording.content_id == Content.id),
            ~exists().where(UploadFile.content_id == Content.id),
        )
        .returning(Content.sha256),
        execution_options={"synchronize_session": False},
    ).all()
    for first in range(0, len(dropped), ERASE_BATCH):
        erase_later(session, sha256s=dropped[first : first + ERASE_BATCH])


def erase_later(session: Session, *, sha256s: Iterable[str] = (), keys: Iterable[str] = ()) -> None:
    """Once this commits, delete these keys, and the files of these contents if they have no row."""
    enqueue(session, NewJob(ERASE, {"sha256s": list(sha256s), "keys": list(keys)}))


def erase_files(session: Session, files: Files, sha256s: Sequence[str]) -> None:
    """Delete the files of dropped contents, sparing any that were uploaded again meanwhile."""
    lock_contents(session, sha256s)
    kept = session.scalars(select(Content.sha256).where(Content.sha256.in_(sha256s))).all()
    encoder_keys = session.scalars(select(Encoder.key)).all()
    for sha256 in set(sha256s) - set(kept):
        for key in [*derived_keys(sha256, encoder_keys), original_key(sha256)]:
            files.delete(key)


def derived_keys(sha256: str, encoder_keys: Sequence[str]) -> list[str]:
    """Every file that indexing may have made from a content."""
    features = [key(each, sha256) for each in encoder_keys for key in (features_key, codes_key)]
    return [*features, peaks_key(sha256), overview_key(sha256)]
