"""Storing models, reading them back, and the pointer to the active one."""

import filecmp
import hashlib
import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Select, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert as upsert
from sqlalchemy.orm import Session, undefer

from earmark.ml.errors import ModelError
from earmark.ml.learning.names import fold
from earmark.ml.learning.report import starter_reports
from earmark.ml.spec import (
    STARTER,
    DetectorSpec,
    EncoderSpec,
    ModelSpec,
    Quality,
    RunSpec,
    read_spec,
    weight_file,
)
from earmark.ml.training.rehearsal import Rehearsal, read_rehearsal, rehearsal_file
from earmark.store.classes import ensure_class
from earmark.store.contents import ERASE_BATCH
from earmark.store.database import Lock, Store, lock
from earmark.store.errors import ConflictError, NotFoundError
from earmark.store.learning.activation import locked_pointer, prune_later, request_activation
from earmark.store.search.codes import codes_key
from earmark.store.storage.files import Files, features_key, weights_key
from earmark.store.tables.models import (
    ActiveModel,
    Detector,
    Encoder,
    Model,
    ModelClass,
    Origin,
    Run,
    SoundClass,
)
from earmark.store.tables.recordings import Content


@dataclass(frozen=True)
class StoredModel:
    id: int
    spec: ModelSpec
    detector_ids: dict[str, int]  # by class name


def fingerprint(spec: ModelSpec) -> str:
    return hashlib.sha256(spec.model_dump_json().encode()).hexdigest()


def ensure_starter(store: Store) -> None:
    """Install this release's starter model. It takes over from none, or from an older starter."""
    spec = read_spec(STARTER)
    with store.transaction() as session:
        lock(session, Lock.MIGRATION)
        known = exists().where(Model.fingerprint == fingerprint(spec), Model.origin == "starter")
        if session.scalar(select(known)):
            return
        model_id = install_model(session, store.files, spec, STARTER, origin="starter")
        pointer = session.get(ActiveModel, True)
        if not pointer:
            session.add(ActiveModel(model_id=model_id))
            session.execute(
                update(Model).filter_by(id=model_id).values(activated_at=Model.created_at)
            )
        elif get_model(session, pointer.model_id).origin == "starter" and not pointer.wanted_id:
            request_activation(session, model_id)


def install_model(
    session: Session, files: Files, spec: ModelSpec, folder: Path, *, origin: Origin = "import"
) -> int:
    """Store a model folder as a new version, without activating it."""
    if len({fold(name) for name in spec.classes}) < len(spec.classes):
        raise ModelError("Two of the model's classes differ only in letter case or spacing.")
    lock(session, Lock.ACTIVE_MODEL, mode="shared")  # no weights are erased meanwhile
    for name in spec.weight_files:
        put_weights(files, folder / name)
    for encoder in spec.encoders:
        # Models that share an encoder share its rehearsal examples. The starter's go first.
        rehearsal = folder / rehearsal_file(encoder.key)
        if rehearsal.exists() and (origin == "starter" or not can_learn(files, encoder.key)):
            _put(files, rehearsal)
        session.execute(upsert(Encoder).values(encoder.model_dump()).on_conflict_do_nothing())
    encoder_keys = {run.key: run.encoder for run in spec.runs}
    reports = {}
    if origin == "starter":
        reports = starter_reports(read_rehearsal(folder / rehearsal_file(spec.encoders[0].key)))
    model = Model(fingerprint=fingerprint(spec), origin=origin)
    session.add(model)
    session.flush()
    for name, detector in spec.classes.items():
        sound_class = None
        if origin == "starter":
            sound_class = session.scalar(select(SoundClass).filter_by(starter_name=name))
        if not sound_class:
            sound_class = ensure_class(session, name, detector.description, detector.aliases)
        if origin == "starter":
            sound_class.starter_name = name
        run = RunSpec(key=detector.run, encoder=encoder_keys[detector.run])
        session.execute(
            upsert(ModelClass)
            .values(
                model_id=model.id,
                class_id=sound_class.id,
                detector_id=ensure_detector(session, run, detector.output),
                quality=detector.quality.model_dump() if detector.quality else None,
                report=reports[name].model_dump() if name in reports else None,
            )
            .on_conflict_do_nothing()
        )
    return model.id


def put_weights(files: Files, path: Path) -> None:
    if not files.exists(weights_key(path.name)):
        _put(files, path)
        return
    with files.local(weights_key(path.name)) as known:
        if not filecmp.cmp(known, path, shallow=False):
            raise ModelError(f"{path.name} differs from the stored weights of that name.")


def _put(files: Files, path: Path) -> None:
    with files.draft() as draft:
        shutil.copyfile(path, draft)
        files.put(weights_key(path.name), draft)


def teaching_encoder(session: Session, files: Files) -> Encoder:
    """The encoder for a new class: of those with rehearsal examples, the one in most use."""
    is_active = ModelClass.model_id == select(ActiveModel.model_id).scalar_subquery()
    by_use = (
        select(Encoder)
        .join(Run)
        .join(Detector)
        .join(ModelClass)
        .group_by(Encoder.key)
        .order_by(func.count().filter(is_active).desc(), Encoder.key)
    )
    encoders = session.scalars(by_use).all()
    return next((each for each in encoders if can_learn(files, each.key)), encoders[0])


def can_learn(files: Files, encoder_key: str) -> bool:
    return files.exists(weights_key(rehearsal_file(encoder_key)))


def read_rehearsal_of(files: Files, encoder_key: str) -> Rehearsal:
    if not can_learn(files, encoder_key):
        raise ModelError(
            f"Nothing can be learned with the encoder {encoder_key}: its model came without "
            f"{rehearsal_file(encoder_key)}. Import a whole folder from the default recipe or an "
            "hf: one; the papers' recipes do not learn from labels."
        )
    with files.local(weights_key(rehearsal_file(encoder_key))) as path:
        return read_rehearsal(path)


def ensure_detector(session: Session, run: RunSpec, output: int) -> int:
    values = {"key": run.key, "encoder_key": run.encoder}
    session.execute(upsert(Run).values(values).on_conflict_do_nothing())
    identity = {"run_key": run.key, "output": output}
    session.execute(upsert(Detector).values(identity).on_conflict_do_nothing())
    return session.scalars(select(Detector.id).filter_by(**identity)).one()


def get_model(session: Session, model_id: int) -> Model:
    if model := session.get(Model, model_id):
        return model
    raise NotFoundError(f"There is no model {model_id}.")


def list_models(session: Session, *, before: int | None, limit: int) -> Sequence[Model]:
    """Newest first."""
    query = select(Model) if before is None else select(Model).where(Model.id < before)
    return session.scalars(query.order_by(Model.id.desc()).limit(limit)).all()


def members_of(session: Session, model_ids: Sequence[int]) -> Sequence[ModelClass]:
    """With their reports."""
    query = select(ModelClass).where(ModelClass.model_id.in_(model_ids))
    return session.scalars(query.options(undefer(ModelClass.report))).all()


def first_users(session: Session, detector_ids: Collection[int]) -> dict[int, int]:
    """The id of the oldest model that uses each of these detectors."""
    query = select(ModelClass.detector_id, func.min(ModelClass.model_id))
    query = query.where(ModelClass.detector_id.in_(detector_ids)).group_by(ModelClass.detector_id)
    return dict(session.execute(query).all())


def read_model(session: Session, model_id: int) -> StoredModel:
    members = session.scalars(
        select(ModelClass).filter_by(model_id=model_id).order_by(ModelClass.detector_id)
    ).all()
    detector_ids = {member.sound_class.name: member.detector_id for member in members}
    return StoredModel(model_id, describe(members), detector_ids)


def describe(members: Sequence[ModelClass]) -> ModelSpec:
    """A model of just these classes, with only the runs and encoders that they need."""
    runs = dict.fromkeys(member.detector.run for member in members)
    return ModelSpec(
        encoders=tuple(map(encoder_spec, dict.fromkeys(run.encoder for run in runs))),
        runs=tuple(RunSpec(key=run.key, encoder=run.encoder_key) for run in runs),
        classes={
            member.sound_class.name: DetectorSpec(
                run=member.detector.run_key,
                output=member.detector.output,
                description=member.sound_class.description,
                aliases=tuple(member.sound_class.aliases),
                quality=Quality(**member.quality) if member.quality else None,
            )
            for member in members
        },
    )


def encoder_spec(encoder: Encoder) -> EncoderSpec:
    return EncoderSpec.model_validate(encoder, from_attributes=True)


def active_model_id(session: Session) -> int:
    model_id = session.scalar(select(ActiveModel.model_id))
    if model_id is None:
        raise ModelError("No model is installed. Run `earmark migrate`.")
    return model_id


def pin_active_model(session: Session) -> int:
    """The active model, which now stays active until this transaction ends."""
    lock(session, Lock.ACTIVE_MODEL, mode="shared")
    return active_model_id(session)


def delete_model(session: Session, model_id: int) -> None:
    """Forget a version. A job then erases the scores, weights and features that no other uses."""
    pointer = locked_pointer(session)
    if get_model(session, model_id).origin == "starter":
        raise ConflictError("The starter model is always kept: retraining builds on it.")
    if model_id in (pointer.model_id, pointer.wanted_id):
        raise ConflictError(f"Model {model_id} is in use. Activate another first.")
    session.execute(delete(Model).filter_by(id=model_id))
    prune_later(session)


def needed_runs() -> Select[str]:
    """The keys of the runs that a version uses, or that one's corrections build on."""
    used = select(Detector).join(ModelClass).subquery()
    is_needed = (Detector.id == used.c.id) | (Detector.id == used.c.original_id)
    return select(Detector.run_key).join(used, is_needed)


def needed_encoders() -> Select[str]:
    return select(Run.encoder_key).where(Run.key.in_(needed_runs()))


def erase_unneeded_features(session: Session, files: Files, after_id: int) -> int | None:
    """Erase what the encoders of deleted versions made of a batch of contents, and at the end the
    encoders' weights. Returns the id that the next batch comes after, if there is one."""
    lock(session, Lock.ACTIVE_MODEL)
    unneeded = session.scalars(select(Encoder.key).except_(needed_encoders()))
    keys = [key for key in unneeded if files.exists(weights_key(weight_file(key)))]
    batch = select(Content).where(Content.id > after_id).order_by(Content.id).limit(ERASE_BATCH)
    contents = session.scalars(batch).all() if keys else []
    for key in keys:
        for content in contents:
            files.delete(features_key(key, content.sha256))
            files.delete(codes_key(key, content.sha256))
        if not contents:
            files.delete(weights_key(rehearsal_file(key)))
            files.delete(weights_key(weight_file(key)))
    return contents[-1].id if contents else None


def erase_unneeded_runs(session: Session, files: Files) -> None:
    """Their rows stay: a worker may still hold a removed class's detector, and write its scores."""
    lock(session, Lock.ACTIVE_MODEL)
    for key in session.scalars(select(Run.key).except_(needed_runs())).all():
        files.delete(weights_key(weight_file(key)))
    unused = update(Detector).where(Detector.id.not_in(select(ModelClass.detector_id)))
    session.execute(unused.values(held_out=None, original_id=None))
