"""Model versions: their reports, rolling back or forward, and moving them between servers."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from flask import Response, send_file
from sqlalchemy.orm import Session

from earmark.formats.model_archive import MAX_BYTES, read_archive, rehearsal_files, write_archive
from earmark.ml.learning.report import ClassReport, Curves, LabelCounts
from earmark.ml.spec import Quality
from earmark.server.api import Schema, route, store
from earmark.server.paging import Page, PageQuery
from earmark.server.receiving import FILE_TYPES, receive
from earmark.store.learning import models
from earmark.store.learning.activation import request_activation, rescoring_progress
from earmark.store.storage.files import weights_key
from earmark.store.tables.models import ActiveModel, Model, ModelClass, Origin

ZIP = "application/zip"


class ClassInModel(Schema):
    encoder: str
    changed: bool
    """This version brought the class's detector."""
    measured: bool
    quality: Quality | None
    labels: LabelCounts
    """The labels that the detector was trained on."""
    note: str
    curves: Curves | None
    """Left out of lists."""


class ModelOut(Schema):
    id: int
    active: bool
    activating: bool
    """It becomes active once the archive has been rescored."""
    progress: float | None
    origin: Origin
    note: str
    error: str | None
    """Why it could not be activated."""
    created_at: datetime
    classes: dict[str, ClassInModel]


@route("GET", "/models", role="viewer")
def list_models(query: PageQuery) -> Page[ModelOut]:
    """List the model's versions with their reports, newest first."""
    with store().snapshot() as session:
        rows = models.list_models(session, before=query.after(int), limit=query.limit + 1)
        return query.page(_show(session, rows, curves=False), lambda m: m, lambda m: m.id)


@route("GET", "/models/<int:model_id>", role="viewer")
def get_model(model_id: int) -> ModelOut:
    """Show one version's report, with each class's curves."""
    with store().snapshot() as session:
        return _show_one(session, model_id)


@route("POST", "/models/<int:model_id>/activate", role="editor")
def activate_model(model_id: int) -> ModelOut | Response:
    """Roll back or forward. The status is 202 if the archive has to be rescored first."""
    with store().transaction() as session:
        is_active = request_activation(session, models.get_model(session, model_id).id)
        shown = _show_one(session, model_id)
    return (
        shown if is_active else Response(shown.model_dump_json(), 202, mimetype="application/json")
    )


@route("DELETE", "/models/<int:model_id>", role="admin")
def delete_model(model_id: int) -> None:
    """Delete a version that is not in use."""
    with store().transaction() as session:
        models.delete_model(session, model_id)


@route("GET", "/models/<int:model_id>/export", role="viewer", produces=[ZIP])
def export_model(model_id: int) -> Response:
    """Download a model folder, zipped, for `earmark scan --model` or another server."""
    files = store().files
    with store().snapshot() as session:
        spec = models.read_model(session, models.get_model(session, model_id).id).spec
    names = spec.weight_files + [n for n in rehearsal_files(spec) if files.exists(weights_key(n))]
    archive = TemporaryFile()  # noqa: SIM115 (the response closes it)
    write_archive(archive, spec, {name: files.local(weights_key(name)) for name in names})
    archive.seek(0)
    return send_file(archive, ZIP, as_attachment=True, download_name=f"model-{model_id}.zip")


@route("POST", "/models", role="admin", status=201, accepts=FILE_TYPES)
def import_model() -> ModelOut:
    """Add a zipped model folder as a version.

    When it is first activated, the classes that it lacks keep their detectors."""
    files = store().files
    with receive(files, MAX_BYTES) as received, TemporaryDirectory() as folder:
        spec = read_archive(received.draft, Path(folder), files.require_room)
        with store().transaction() as session:
            model_id = models.install_model(session, files, spec, Path(folder))
            return _show_one(session, model_id)


def _show_one(session: Session, model_id: int) -> ModelOut:
    return _show(session, [models.get_model(session, model_id)], curves=True)[0]


def _show(session: Session, rows: Sequence[Model], *, curves: bool) -> list[ModelOut]:
    pointer = session.get_one(ActiveModel, True)
    members = models.members_of(session, [model.id for model in rows])
    first_used_by = models.first_users(session, {member.detector_id for member in members})
    classes: dict[int, dict[str, ClassInModel]] = defaultdict(dict)
    for member in sorted(members, key=lambda member: member.sound_class.key):
        changed = first_used_by[member.detector_id] == member.model_id
        classes[member.model_id][member.sound_class.name] = _describe(member, changed, curves)
    return [
        ModelOut(
            id=model.id,
            active=model.id == pointer.model_id,
            activating=model.id == pointer.wanted_id,
            progress=rescoring_progress(session) if model.id == pointer.wanted_id else None,
            origin=model.origin,
            note=model.note,
            error=model.error,
            created_at=model.created_at,
            classes=classes[model.id],
        )
        for model in rows
    ]


def _describe(member: ModelClass, changed: bool, curves: bool) -> ClassInModel:
    report = ClassReport.model_validate(member.report or {})
    return ClassInModel(
        encoder=member.detector.run.encoder_key,
        changed=changed,
        measured=member.quality is not None,
        quality=Quality(**member.quality) if member.quality else None,
        labels=report.labels,
        note=report.note,
        curves=report.curves if curves else None,
    )
