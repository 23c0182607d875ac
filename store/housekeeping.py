"""Renaming, moving and deleting recordings and collections."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.orm import Session

from earmark.store.contents import drop_unused, lock_contents
from earmark.store.database import Lock, among, lock
from earmark.store.errors import ConflictError, LabelsAtStakeError, NotFoundError
from earmark.store.recordings import ensure_collection, find_collection, get_recording
from earmark.store.tables.labels import Label
from earmark.store.tables.recordings import Collection, Content, Recording
from earmark.store.tables.uploads import Upload
from earmark.store.tables.watching import WatchedFolder
from earmark.store.uploading.ingest import recording_time
from earmark.store.uploading.steering import forget


def rename_recording(recording: Recording, name: str) -> None:
    """A time of recording that came from the old name stays, unless the new name tells one."""
    recording.name = name
    if (told := recording_time(recording.content, name))["has_time_of_day"]:
        recording.recorded_at, recording.has_time_of_day = told["recorded_at"], True


def move_recordings(session: Session, recording_ids: Sequence[int], collection: str) -> None:
    """Move all of them or none. The collection is created if it is new."""
    moved = session.scalars(
        update(Recording)
        .where(among(Recording.id, recording_ids))
        .values(collection_id=ensure_collection(session, collection).id)
        .returning(Recording.id),
        execution_options={"synchronize_session": False},
    )
    if missing := set(recording_ids) - set(moved):
        raise NotFoundError(f"There is no recording {min(missing)}, so nothing was moved.")


def rename_collection(session: Session, collection_id: int, name: str) -> None:
    collection = _get_collection(session, collection_id)
    lock(session, Lock.COLLECTION_NAMES)
    if (other := find_collection(session, name)) and other is not collection:
        raise ConflictError(
            f'There is a collection "{other.name}" already. To join the two, move the recordings.'
        )
    collection.name = name


def delete_recording(session: Session, recording_id: int, *, force: bool) -> None:
    what = f'"{get_recording(session, recording_id).name}"'
    delete_recordings(session, Recording.id == recording_id, what, force=force)


def delete_collection(session: Session, collection_id: int, *, force: bool) -> None:
    """Its uploads go too, and any that are still being indexed are cancelled."""
    what = f'The collection "{_get_collection(session, collection_id).name}"'
    if session.scalar(select(WatchedFolder.id).filter_by(collection_id=collection_id).limit(1)):
        raise ConflictError(f"{what} has a watched folder. An admin must stop watching it first.")
    for upload in session.scalars(select(Upload).filter_by(collection_id=collection_id)).all():
        forget(session, upload)
    delete_recordings(session, Recording.collection_id == collection_id, what, force=force)
    session.execute(delete(Collection).filter_by(id=collection_id))


def delete_recordings(
    session: Session, which: ColumnElement[bool], what: str, *, force: bool
) -> None:
    """Labels belong to the content, so they are at stake only when its last recording goes."""
    sha256s = list(session.scalars(select(Content.sha256).join(Recording).where(which).distinct()))
    if not sha256s:
        return
    lock_contents(session, sha256s)
    ours = select(Content.id).where(among(Content.sha256, sha256s))
    # Holding their rows keeps anyone from adding a label between the count and the deletion.
    session.execute(ours.with_for_update())
    session.execute(
        delete(Recording).where(which, Recording.content_id.in_(ours)),
        execution_options={"synchronize_session": False},
    )
    is_last = ~exists().where(Recording.content_id == Label.content_id)
    at_stake = session.scalar(select(func.count()).where(Label.content_id.in_(ours), is_last))
    if at_stake and not force:
        raise LabelsAtStakeError(what, at_stake)
    drop_unused(session, sha256s)


def _get_collection(session: Session, collection_id: int) -> Collection:
    if collection := session.get(Collection, collection_id):
        return collection
    raise NotFoundError(f"There is no collection {collection_id}.")
