"""Renaming, moving and deleting recordings and collections."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from earmark.formats.archives.member import MAX_NAME_CHARACTERS, clean_name
from earmark.server.api import Deletion, Id, Name, Schema, route, store
from earmark.server.routes.recordings import RecordingOut, show
from earmark.store import housekeeping
from earmark.store.recordings import ensure_collection, get_recording

Path = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_CHARACTERS),
    AfterValidator(clean_name),
]


class RecordingChange(Schema):
    name: Path | None = None
    """Its path, with `/` between folders."""
    collection: Name | None = None
    """Created if it is new."""


class Move(Schema):
    ids: list[Id] = Field(min_length=1, max_length=100_000)
    collection: Name
    """Created if it is new."""


class CollectionChange(Schema):
    name: Name


class Renamed(Schema):
    id: int
    name: str


@route("PATCH", "/recordings/<int:recording_id>", role="editor")
def change_recording(recording_id: int, body: RecordingChange) -> RecordingOut:
    """Rename a recording, or move it to another collection."""
    with store().transaction() as session:
        recording = get_recording(session, recording_id)
        if body.name:
            housekeeping.rename_recording(recording, body.name)
        if body.collection:
            recording.collection = ensure_collection(session, body.collection)
        return show(recording)


@route("POST", "/recordings/move", role="editor")
def move_recordings(body: Move) -> None:
    """Move many recordings to a collection."""
    with store().transaction() as session:
        housekeeping.move_recordings(session, body.ids, body.collection)


@route("DELETE", "/recordings/<int:recording_id>", role="editor")
def delete_recording(recording_id: int, query: Deletion) -> None:
    """Delete a recording.

    Its files, scores and labels go too, unless another recording has the same content."""
    with store().transaction() as session:
        housekeeping.delete_recording(session, recording_id, force=query.force)


@route("PATCH", "/collections/<int:collection_id>", role="editor")
def rename_collection(collection_id: int, body: CollectionChange) -> Renamed:
    """Rename a collection."""
    with store().transaction() as session:
        housekeeping.rename_collection(session, collection_id, body.name)
    return Renamed(id=collection_id, name=body.name)


@route("DELETE", "/collections/<int:collection_id>", role="editor")
def delete_collection(collection_id: int, query: Deletion) -> None:
    """Delete a collection, with its recordings and its uploads."""
    with store().transaction() as session:
        housekeeping.delete_collection(session, collection_id, force=query.force)
