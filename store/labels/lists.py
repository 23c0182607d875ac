"""Listing labels, each under the name of a recording that has its content."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, select, true
from sqlalchemy.orm import Session

from earmark.store.tables.labels import Label, LabelChange
from earmark.store.tables.models import SoundClass
from earmark.store.tables.recordings import Collection, Content, Recording

LabelRow = Row[*tuple[Any, ...]]


@dataclass(frozen=True)
class Selection:
    """The labels that a list shows: all of them, unless narrowed."""

    recording_id: int | None = None
    collection: str | None = None
    class_id: int | None = None
    present: bool | None = None


def list_labels(
    session: Session, selection: Selection, *, before: int | None, limit: int
) -> Sequence[LabelRow]:
    """Newest first."""
    query = _rows(selection).where(true() if before is None else Label.id < before)
    return session.execute(query.order_by(Label.id.desc()).limit(limit)).all()


def describe_label(session: Session, label_id: int, recording_id: int | None = None) -> LabelRow:
    return session.execute(_rows(Selection(recording_id)).where(Label.id == label_id)).one()


def all_labels(session: Session, selection: Selection) -> Iterator[LabelRow]:
    """By recording, then from oldest to newest, so that importing them keeps which one wins."""
    query = _rows(selection).order_by(Label.content_id, Label.change_id, Label.id)
    return iter(session.execute(query.execution_options(yield_per=5000)))


def _rows(selection: Selection) -> Select[*tuple[Any, ...]]:
    within: list[ColumnElement[bool]] = []
    if selection.recording_id is not None:
        within.append(Recording.id == selection.recording_id)
    if selection.collection is not None:
        within.append(Collection.is_named(selection.collection))
    oldest = (
        select(Recording.id, Recording.name, Collection.name.label("collection"))
        .join(Collection)
        .where(Recording.content_id == Label.content_id, *within)
        .order_by(Recording.id)
        .limit(1)
        .lateral()
    )
    query = (
        select(
            Label.id,
            oldest.c.id.label("recording_id"),
            oldest.c.name.label("recording"),
            oldest.c.collection,
            SoundClass.name.label("class_name"),
            Label.start_s.label("start"),
            Label.end_s.label("end"),
            Label.present,
            Label.rest,
            LabelChange.author,
            LabelChange.created_at,
            Label.change_id,
            Content.duration_s,
            Content.sample_rate,
        )
        .select_from(Label)
        .join(SoundClass)
        .join(LabelChange)
        .join(Content)
        .join(oldest, true())
    )
    if within:
        contents = select(Recording.content_id).join(Collection).where(*within)
        query = query.where(Label.content_id.in_(contents))
    if selection.class_id is not None:
        query = query.where(Label.class_id == selection.class_id)
    if selection.present is not None:
        query = query.where(Label.present == selection.present)
    return query
