"""Labels as a download. Only CSV can say that a class is absent."""

import io
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Literal

from flask import Response, send_file
from sqlalchemy.orm import Session

from earmark.formats.exports.export import TSV, ZIP, export
from earmark.formats.exports.rows import Context, Origin, Row
from earmark.formats.labels.writing import write_csv
from earmark.ml.errors import EarmarkError
from earmark.store.labels.lists import LabelRow, Selection, all_labels
from earmark.store.recordings import get_recording

LabelFormat = Literal["csv", "audacity", "raven", "dcase"]
EXPORT_TYPES = ["text/csv", "text/plain", TSV, ZIP]


def export_labels(session: Session, selection: Selection, form: LabelFormat) -> Response:
    if form != "csv" and selection.present is False:
        raise EarmarkError("Only format=csv can hold labels that say that a class is absent.")
    file = TemporaryFile()  # noqa: SIM115 (the response closes it)
    if form == "csv":
        name, media_type = "labels.csv", "text/csv"
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        write_csv(text, map(_cells, all_labels(session, selection)))
        text.detach()
    else:
        only = _origin(session, selection.recording_id) if selection.recording_id else None
        rows = map(_row, all_labels(session, replace(selection, present=True)))
        exported = export(form, rows, Context("labels", "", "", lambda *_: ()), only)
        name, media_type = exported.name, exported.media_type
        file.writelines(exported.chunks)
    file.seek(0)
    return send_file(file, media_type, as_attachment=True, download_name=name)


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
