"""Importing a label file."""

from pydantic import Field
from sqlalchemy.orm import Session

from earmark.formats.labels.entries import Rejection
from earmark.formats.labels.names import Named, Names
from earmark.formats.labels.placing import completions, place
from earmark.formats.labels.reading import read_labels
from earmark.formats.table import MAX_BYTES
from earmark.server import auth
from earmark.server.api import Id, Name, Schema, route, store
from earmark.server.receiving import FILE_TYPES, receive
from earmark.store.errors import NotFoundError
from earmark.store.labels.imports import import_named, named_recordings
from earmark.store.recordings import get_recording
from earmark.store.tables.recordings import Collection, Recording

MAX_REJECTIONS = 1000


class ImportQuery(Schema):
    recording_id: Id | None = None
    """The recording that the file is about. Without it, rows are placed by their file's name."""
    collection: str | None = None
    """Look for recordings only there."""
    name: str = Field("", max_length=4096)
    """The label file's own name or path, which places a file whose rows name no recording."""
    class_name: Name | None = Field(None, alias="class")
    """The class of rows that name none."""
    column: str = Field("", max_length=200)
    """The heading of the column of classes, where several could be it."""
    complete: bool = False
    """The recordings that the file speaks of are fully labelled for its classes."""


class ImportOut(Schema):
    imported: int
    duplicates: int
    """Labels that were there already."""
    completed: int
    """Pairs of a recording and a class that `complete` newly marked as fully labelled."""
    classes: list[str]
    rejected_count: int
    rejected: list[Rejection]
    """The first 1,000 rows that could not be placed, each with its reason."""
    change_id: int | None
    """Undoing this change takes the whole import back."""


@route("POST", "/labels/import", role="editor", accepts=FILE_TYPES)
def import_labels(query: ImportQuery) -> ImportOut:
    """Import an Audacity, Raven, DCASE, CSV or Excel file, sent as the body."""
    with receive(store().files, MAX_BYTES) as received:
        data, path = received.draft.read_bytes(), received.fields.get("name", "")
    read = read_labels(data, default_class=query.class_name or "", class_column=query.column)
    with store().transaction() as session:
        names, only = _candidates(session, query)
        placed = place(read, names, path=query.name or path, only=only)
        rests = completions(placed, query.class_name) if query.complete else []
        imported = import_named(session, placed.labels + rests, auth.current().name)
    count = sum(imported.is_new[: len(placed.labels)])
    return ImportOut(
        imported=count,
        duplicates=len(placed.labels) - count,
        completed=sum(imported.is_new) - count,
        classes=imported.classes,
        rejected_count=len(placed.rejected),
        rejected=placed.rejected[:MAX_REJECTIONS],
        change_id=imported.change_id,
    )


def _candidates(session: Session, query: ImportQuery) -> tuple[Names, Named | None]:
    only, within = None, []
    if query.recording_id:
        recording = get_recording(session, query.recording_id)
        only = Named(*session.execute(named_recordings(Recording.id == recording.id)).one())
        within.append(Recording.collection_id == recording.collection_id)
        within.append((Recording.name != recording.name) | (Recording.id == recording.id))
    elif query.collection:
        within.append(Collection.is_named(query.collection))
    recordings = [Named(*row) for row in session.execute(named_recordings(*within))]
    if query.collection and not recordings:
        raise NotFoundError(f'There are no recordings in a collection "{query.collection}".')
    return Names(recordings), only
