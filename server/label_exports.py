"""Labels as a download. Only CSV can say that a class is absent."""

from dataclasses import replace
from typing import Literal

from sqlalchemy.orm import Session

from earmark.formats.exports.export import TSV, ZIP, Export, encode, export
from earmark.formats.exports.rows import Context, Origin, Row
from earmark.formats.exports.tables import csv_lines
from earmark.ml.errors import EarmarkError
from earmark.store.labels.lists import LabelRow, Selection, all_labels
from earmark.store.recordings import get_recording

LabelFormat = Literal["csv", "audacity", "raven", "dcase"]
EXPORT_TYPES = ["text/csv", "text/plain", TSV, ZIP]
FIELDS = ("collection", "file", "start", "end", "class", "present", "rest", "author", "created_at")


def export_labels(session: Session, selection: Selection, form: LabelFormat) -> Export:
    """Its chunks are read from the session as they are asked for."""
    if form == "csv":
        lines = csv_lines(FIELDS, map(_cells, all_labels(session, selection)))
        return Export("labels.csv", "text/csv", encode(lines))
    if selection.present is False:
        raise EarmarkError("Only format=csv can hold labels that say that a class is absent.")
    only = _origin(session, selection.recording_id) if selection.recording_id else None
    rows = map(_row, all_labels(session, replace(selection, present=True)))
    return export(form, rows, Context("labels"), only)


def _cells(label: LabelRow) -> list[object]:
    place = [label.collection, label.recording, f"{label.start:.6f}", f"{label.end:.6f}"]
    flags = [str(flag).lower() for flag in (label.present, label.rest)]
    return [*place, label.class_name, *flags, label.author, label.created_at.isoformat()]


def _row(label: LabelRow) -> Row:
    sound = label.duration_s, label.sample_rate
    origin = Origin(label.recording_id, label.recording, label.collection, *sound)
    return Row(origin, label.start, label.end, label.class_name, 1, None, True, None)


def _origin(session: Session, recording_id: int) -> Origin:
    recording = get_recording(session, recording_id)
    sound = recording.content.duration_s or 0, recording.content.sample_rate or 0
    return Origin(recording.id, recording.name, recording.collection.name, *sound)
