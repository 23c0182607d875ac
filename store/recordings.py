"""Collections and their recordings."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, func, select, tuple_
from sqlalchemy.orm import Session

from earmark.store.database import Lock, lock
from earmark.store.errors import NotFoundError
from earmark.store.tables.recordings import Collection, Content, Recording

Order = Literal["oldest", "newest", "name", "longest"]


def ensure_collection(session: Session, name: str) -> Collection:
    if collection := find_collection(session, name):
        return collection
    lock(session, Lock.COLLECTION_NAMES)
    collection = find_collection(session, name) or Collection(name=name)
    session.add(collection)
    session.flush()
    return collection


def find_collection(session: Session, name: str) -> Collection | None:
    return session.scalar(select(Collection).where(Collection.is_named(name)))


def list_collections(
    session: Session, *, after: str, limit: int
) -> Sequence[Row[int, str, int, float | None]]:
    """Each collection's id and name, with its count of `recordings` and their `duration`."""
    return session.execute(
        select(
            Collection.id,
            Collection.name,
            func.count(Recording.id).label("recordings"),
            func.coalesce(func.sum(Content.duration_s), 0).label("duration"),
        )
        .outerjoin(Recording, Recording.collection_id == Collection.id)
        .outerjoin(Content, Content.id == Recording.content_id)
        .where(Collection.name > after)
        .group_by(Collection.id)
        .order_by(Collection.name)
        .limit(limit)
    ).all()


def list_recordings(
    session: Session,
    conditions: Sequence[ColumnElement[bool]],
    order: Order,
    *,
    after: tuple[int, Any] | None,
    limit: int,
) -> Sequence[Row[Recording, Any]]:
    """Each recording with the value that it is sorted by. `after` is an id and such a value."""
    values: dict[Order, Any] = {"name": func.lower(Recording.name), "longest": Content.duration_s}
    value = values.get(order, Recording.id)
    query = select(Recording, value).join(Content).where(*conditions).limit(limit)
    is_rising = order in ("oldest", "name")
    if after:
        place, last = tuple_(value, Recording.id), tuple_(after[1], after[0])
        query = query.where(place > last if is_rising else place < last)
    columns = [column if is_rising else column.desc() for column in (value, Recording.id)]
    return session.execute(query.order_by(*columns)).all()


def get_recording(session: Session, recording_id: int) -> Recording:
    if recording := session.get(Recording, recording_id):
        return recording
    raise NotFoundError(f"There is no recording {recording_id}.")
