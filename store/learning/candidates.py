"""What a training starts from, and how its results become a model."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session, undefer

from earmark.ml.learning.gate import Ruling
from earmark.ml.learning.places import Labelled
from earmark.ml.learning.report import ClassReport, LabelCounts
from earmark.ml.spec import RunSpec
from earmark.store.classes import active_members, all_classes, label_counts
from earmark.store.learning.activation import inherit_classes, request_activation
from earmark.store.learning.examples import labelled_segments
from earmark.store.learning.models import (
    active_model_id,
    can_learn,
    ensure_detector,
    teaching_encoder,
)
from earmark.store.learning.trainings import end_training, label_fingerprints
from earmark.store.storage.files import Files
from earmark.store.tables.models import Detector, Encoder, Model, ModelClass, SoundClass
from earmark.store.tables.trainings import Training

# Past this many labelled segments in one training, the longest labels are thinned out.
MOST_SEGMENTS = 60_000
UNCHANGED = "Skipped: the labels have not changed since the last training. `force` trains anyway."


@dataclass(frozen=True)
class Subject:
    """A class whose labels have changed."""

    sound_class: SoundClass
    fingerprint: str | None
    counts: LabelCounts
    labelled: Labelled
    encoder: Encoder
    active: Detector | None
    original: Detector | None  # the ready-made detector that its labels correct


@dataclass(frozen=True)
class Result:
    """A promoted class has a `run` with its `output`, or else goes back to its original."""

    subject: Subject
    ruling: Ruling
    run: RunSpec | None = None
    output: int = 0
    held_out: bytes | None = None
    corrects: bool = False


def changed_subjects(session: Session, files: Files, training: Training) -> list[Subject]:
    fingerprints, counts = label_fingerprints(session), label_counts(session)
    members, usual_encoder = active_members(session), teaching_encoder(session, files)
    changed = [
        each
        for each in all_classes(session)
        if fingerprints.get(each.id) != each.trained_on or (training.force and each.trained_on)
    ]
    labelled = [labelled_segments(session, each.id) for each in changed]
    most = _fair_share([rows.sum() for each in labelled for rows in (each.present, ~each.present)])
    subjects = []
    for sound_class, segments in zip(changed, labelled, strict=True):
        active = original = None
        if member := members.get(sound_class.id):
            active = session.get_one(Detector, member.detector_id)
            session.refresh(active, ["held_out"])
            original = (
                None if active.is_taught else session.get(Detector, active.original_id or active.id)
            )
        is_fit = active and can_learn(files, active.run.encoder_key)
        encoder = active.run.encoder if active and is_fit else usual_encoder
        if training.encoder_key and not original:
            encoder = session.get_one(Encoder, training.encoder_key)
        present, absent = (counts.get((sound_class.id, state), 0) for state in (True, False))
        subjects.append(
            Subject(
                sound_class,
                fingerprints.get(sound_class.id),
                LabelCounts(present=present, absent=absent),
                segments.at_most(most),
                encoder,
                active,
                original,
            )
        )
    return subjects


def record_results(session: Session, training: Training, results: Sequence[Result]) -> None:
    """Make a model of the classes that passed, and start its activation. The caller holds the
    active model's lock, which keeps classes from being removed."""
    names = {each.id: each.name for each in all_classes(session)}
    results = [result for result in results if result.subject.sound_class.id in names]
    outcomes = []
    # By id, which is the order in which changes of labels lock their classes.
    for result in sorted(results, key=lambda result: result.subject.sound_class.id):
        class_id, ruling = result.subject.sound_class.id, result.ruling
        tried = {"trained_on": result.subject.fingerprint}
        session.execute(update(SoundClass).filter_by(id=class_id).values(tried))
        outcome = {"class": names[class_id], "promoted": ruling.promoted, "reason": ruling.reason}
        outcomes.append(outcome | {"class_id": class_id})
    training.classes = outcomes
    passed = [names[each.subject.sound_class.id] for each in results if each.ruling.promoted]
    refusals = [f"{o['class']}: {o['reason']}" for o in training.classes if not o["promoted"]]
    if not passed:
        reason = " ".join(["Nothing was promoted.", *refusals]) if results else UNCHANGED
        end_training(session, training.id, reason)
        return
    training.reason = " ".join([f"Promoted: {', '.join(passed)}.", *refusals])
    model = Model(fingerprint="", origin="training", note=training.reason)
    session.add(model)
    session.flush()
    for result in results:
        if result.ruling.promoted:
            session.execute(
                insert(ModelClass).values(model_id=model.id, **_member(session, result))
            )
    inherit_classes(session, model.id, active_model_id(session))
    training.model_id = model.id
    request_activation(session, model.id)


def _member(session: Session, result: Result) -> dict[str, object]:
    subject, ruling = result.subject, result.ruling
    values: dict[str, object] = {"class_id": subject.sound_class.id}
    if not result.run:
        assert subject.original
        first = select(ModelClass).filter_by(detector_id=subject.original.id, **values)
        earlier = session.scalars(first.options(undefer(ModelClass.report)).limit(1)).first()
        kept = {"quality": earlier.quality, "report": earlier.report} if earlier else {}
        return values | kept | {"detector_id": subject.original.id}
    detector = session.get_one(Detector, ensure_detector(session, result.run, result.output))
    detector.held_out, detector.is_taught = result.held_out, not result.corrects
    detector.original_id = subject.original.id if subject.original and result.corrects else None
    report = ClassReport(labels=subject.counts, curves=ruling.curves, note=ruling.reason)
    quality = ruling.quality.model_dump() if ruling.quality else None
    return values | {"detector_id": detector.id, "quality": quality, "report": report.model_dump()}


def _fair_share(sizes: Sequence[int]) -> int:
    """The most that each may keep, so that all fit into MOST_SEGMENTS."""
    room = MOST_SEGMENTS
    for left, size in zip(range(len(sizes), 0, -1), sorted(sizes), strict=True):
        if size * left > room:
            return room // left
        room -= size
    return MOST_SEGMENTS
