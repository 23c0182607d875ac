"""Labels: people's statements that a class is present or absent in a time range."""

from contextlib import ExitStack
from datetime import datetime

from flask import Response
from pydantic import Field

from earmark.ml.errors import EarmarkError
from earmark.server import auth
from earmark.server.api import Id, Name, Schema, Seconds, route, store
from earmark.server.exporting import download
from earmark.server.label_exports import EXPORT_TYPES, LabelFormat, export_labels
from earmark.server.paging import Page, PageQuery
from earmark.store.classes import ensure_classes, named_class
from earmark.store.labels import changes
from earmark.store.labels.lists import Selection, describe_label, list_labels
from earmark.store.recordings import get_recording
from earmark.store.tables.labels import ChangeKind
from earmark.store.tables.recordings import Content


class LabelOut(Schema):
    id: int
    recording_id: int
    recording: str
    collection: str
    class_name: str = Field(alias="class")
    start: float
    end: float
    present: bool
    rest: bool
    """The recording is fully labelled: the class is absent wherever no other label speaks."""
    author: str
    created_at: datetime
    change_id: int


class LabelQuery(PageQuery):
    recording_id: Id | None = None
    collection: str | None = None
    class_name: Name | None = Field(None, alias="class")
    present: bool | None = None
    format: LabelFormat | None = None
    """Download every matching label as a file."""


class Subject(Schema):
    recording_id: Id
    class_name: Name = Field(alias="class")
    """An unknown class is created."""


class NewLabel(Subject):
    start: Seconds
    end: Seconds
    present: bool = True


class LabelEdit(Schema):
    class_name: Name | None = Field(None, alias="class")
    start: Seconds | None = None
    end: Seconds | None = None
    present: bool | None = None


class Undo(Schema):
    change_id: Id | None = None
    """The caller's latest change, unless given."""


class Undone(Schema):
    change_id: int
    kind: ChangeKind
    removed: int
    restored: int


@route("GET", "/labels", role="viewer", produces=EXPORT_TYPES)
def get_labels(query: LabelQuery) -> Page[LabelOut] | Response:
    """List labels, newest first, or export them."""
    with ExitStack() as held:
        session = held.enter_context(store().snapshot())
        if query.recording_id:
            get_recording(session, query.recording_id)
        class_id = named_class(session, query.class_name).id if query.class_name else None
        selection = Selection(query.recording_id, query.collection, class_id, query.present)
        if query.format:
            response = download(export_labels(session, selection, query.format))
            response.call_on_close(held.pop_all().close)
            return response
        rows = list_labels(session, selection, before=query.after(int), limit=query.limit + 1)
    return query.page(rows, LabelOut.model_validate, lambda row: row.id)


@route("POST", "/labels", role="editor", status=201)
def add_label(body: NewLabel) -> LabelOut:
    """Say that a class is present or absent. Search reflects it at once."""
    with store().transaction() as session:
        content = get_recording(session, body.recording_id).content
        class_id = ensure_classes(session, [body.class_name])[body.class_name].id
        new = changes.new_label(content, class_id, body.start, body.end, present=body.present)
        label = changes.add_label(session, new, auth.current().name)
        return LabelOut.model_validate(describe_label(session, label.id, body.recording_id))


@route("POST", "/labels/complete", role="editor", status=201)
def complete_labels(body: Subject) -> LabelOut:
    """Say that a recording is fully labelled for a class, which makes the rest of it negative."""
    with store().transaction() as session:
        content = get_recording(session, body.recording_id).content
        class_id = ensure_classes(session, [body.class_name])[body.class_name].id
        label = changes.add_label(
            session, changes.rest_label(content, class_id), auth.current().name
        )
        return LabelOut.model_validate(describe_label(session, label.id, body.recording_id))


@route("GET", "/labels/<int:label_id>", role="viewer")
def get_label(label_id: int) -> LabelOut:
    """Show one label."""
    with store().snapshot() as session:
        label = changes.get_label(session, label_id)
        return LabelOut.model_validate(describe_label(session, label.id))


@route("PATCH", "/labels/<int:label_id>", role="editor")
def edit_label(label_id: int, body: LabelEdit) -> LabelOut:
    """Change a label, which then counts as the newest."""
    with store().transaction() as session:
        label = changes.get_label(session, label_id)
        if label.rest:
            raise EarmarkError("This label marks a recording as fully labelled. Delete it instead.")
        name = body.class_name or label.sound_class.name
        new = changes.new_label(
            session.get_one(Content, label.content_id),
            ensure_classes(session, [name])[name].id,
            label.start_s if body.start is None else body.start,
            label.end_s if body.end is None else body.end,
            present=label.present if body.present is None else body.present,
        )
        changes.edit_label(session, label, new, auth.current().name)
        return LabelOut.model_validate(describe_label(session, label_id))


@route("DELETE", "/labels/<int:label_id>", role="editor")
def delete_label(label_id: int) -> None:
    """Delete a label."""
    with store().transaction() as session:
        changes.delete_label(session, changes.get_label(session, label_id), auth.current().name)


@route("POST", "/labels/undo", role="editor")
def undo_change(body: Undo) -> Undone:
    """Take back an addition, an edit, a deletion or a whole import."""
    with store().transaction() as session:
        undone = changes.undo(session, auth.current().name, body.change_id)
    change = undone.change
    return Undone(
        change_id=change.id, kind=change.kind, removed=undone.removed, restored=undone.restored
    )
