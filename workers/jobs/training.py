"""Retraining the classes whose labels have changed, from stored features."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar
from uuid import uuid4

import numpy as np
from sqlalchemy import update
from sqlalchemy.orm import Session

from earmark.ml.errors import ModelError
from earmark.ml.learning.evidence import Bank, all_places, plan_lessons, recall_incumbent, remember
from earmark.ml.learning.gate import Ruling, rule
from earmark.ml.networks.weights import Weights, read_weights
from earmark.ml.spec import ModelSpec, RunSpec, weight_file
from earmark.store.jobs import Claim
from earmark.store.learning.activation import locked_pointer
from earmark.store.learning.candidates import Result, Subject, changed_subjects, record_results
from earmark.store.learning.examples import contents_at, gather_features, stored_scores
from earmark.store.learning.models import encoder_spec, put_weights, read_rehearsal_of
from earmark.store.learning.trainings import TRAIN, end_training, get_training, start_next
from earmark.store.storage.files import weights_key
from earmark.store.tables.trainings import Training
from earmark.workers.registry import job
from earmark.workers.scoring import features_of, open_model
from earmark.workers.work import Work

REPORT_INTERVAL_S = 1
RUN_CLASSES = 64  # in one run, whose memory grows with its classes

T = TypeVar("T")


def give_up(session: Session, claim: Claim, reason: str) -> None:
    end_training(session, claim.payload["training_id"], reason, failed=True)


@job(TRAIN, give_up=give_up)
def train(work: Work) -> None:
    training_id = work.payload["training_id"]
    with work.store.transaction() as session:
        base_id = locked_pointer(session).model_id
        get_training(session, training_id).state = "running"
    with work.store.snapshot() as session:
        subjects = changed_subjects(session, work.store.files, get_training(session, training_id))

    results, batches = [], defaultdict(list)
    for subject in subjects:
        original = _correctable(work, subject)
        if result := _without_training(subject, is_correction=bool(original)):
            results.append(result)
        else:
            batches[subject.encoder.key, original].append(subject)
    for (_, original), alike in batches.items():
        for first in range(0, len(alike), RUN_CLASSES):
            batch = alike[first : first + RUN_CLASSES]
            try:
                results += _train_run(work, batch, original)
            except ModelError as error:  # The classes of other encoders go on.
                results += [Result(subject, Ruling(False, str(error))) for subject in batch]

    with work.finish() as session:
        pointer = locked_pointer(session)
        training = get_training(session, training_id)
        if pointer.model_id == base_id and not pointer.wanted_id:
            record_results(session, training, results)
        else:  # The gate compared with a model that someone has replaced since.
            training.state, training.stage, training.progress = "queued", None, None
            start_next(session)


def _correctable(work: Work, subject: Subject) -> str | None:
    """The key of the ready-made run that the class's labels correct, if it is of that kind."""
    if not subject.original or (run := subject.original.run).encoder_key != subject.encoder.key:
        return None
    return run.key if _read_run(work, run.key).network == "heads" else None


def _without_training(subject: Subject, *, is_correction: bool) -> Result | None:
    present, active, original = subject.labelled.present, subject.active, subject.original
    if not len(present) and active and original and active.id != original.id:
        return Result(subject, Ruling(True, "It has no labels left, so it is as it first was."))
    if not (len(present) if is_correction else present.any()):
        return Result(subject, Ruling(False, "No label says where it is heard."))
    return None


def _train_run(work: Work, subjects: Sequence[Subject], original: str | None) -> list[Result]:
    # These import torch, which a worker that only indexes on a CPU never needs.
    from earmark.ml.learning.correcting import correct
    from earmark.ml.learning.teaching import teach

    progress, encoder = _Reporter(work), encoder_spec(subjects[0].encoder)
    rehearsal = read_rehearsal_of(work.store.files, encoder.key)
    names = [each.sound_class.starter_name or each.sound_class.key for each in subjects]
    lessons = plan_lessons([(n, each.labelled) for n, each in zip(names, subjects, strict=True)])
    places = all_places(lessons)
    with work.store.snapshot() as session:
        contents = contents_at(session, places)
    with open_model(work, ModelSpec(encoders=(encoder,), runs=(), classes={})) as model:

        def read(content_id: int) -> np.ndarray:
            work.checkpoint()
            content = contents.get(content_id)
            features = features_of(work, model, encoder, content) if content else None
            if features is None:  # The recording has just been deleted, and its labels with it.
                work.postpone(0)
            return features

        bank = Bank(places, gather_features(places, encoder.size, read))
    if original:
        outputs = [each.original.output for each in subjects if each.original]
        fit, trials = correct(
            _read_run(work, original), outputs, lessons, bank, rehearsal, progress
        )
    else:
        fit, trials = teach(lessons, bank, rehearsal, work.device, progress)

    rulings = []
    with work.store.snapshot() as session:
        for subject, lesson, trial in zip(subjects, lessons, trials, strict=True):
            incumbent = None
            if active := subject.active:
                stored = stored_scores(session, active.id, lesson.labelled.places)
                incumbent = recall_incumbent(lesson, stored, active.held_out)
            rulings.append(
                rule(lesson, trial, incumbent, needs_proof=bool(subject.original and not original))
            )
    run = RunSpec(key=f"run-{uuid4().hex[:16]}", encoder=encoder.key)
    if any(ruling.promoted for ruling in rulings):
        with TemporaryDirectory() as folder:
            fit.save(path := Path(folder, weight_file(run.key)))
            put_weights(work.store.files, path)
    return [
        Result(subjects[n], rulings[n], run, n, remember(lessons[n], trials[n]), bool(original))
        for n in range(len(subjects))
    ]


def _read_run(work: Work, key: str) -> Weights:
    with work.store.files.local(weights_key(weight_file(key))) as path:
        return read_weights(path)


class _Reporter:
    """Shows how far the training is, and lets quick jobs pass between its steps."""

    def __init__(self, work: Work) -> None:
        self._work = work

    def __call__(self, steps: Sequence[T], description: str, /) -> Iterator[T]:
        reported_at = -np.inf
        for number, step in enumerate(steps):
            self._work.checkpoint()
            if time.monotonic() - reported_at > REPORT_INTERVAL_S:
                with self._work.store.transaction() as session:
                    row = update(Training).filter_by(id=self._work.payload["training_id"])
                    session.execute(row.values(stage=description, progress=number / len(steps)))
                reported_at = time.monotonic()
            yield step
