"""Indexing: decode each content once, keep its features and peaks, and commit its scores."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from sqlalchemy.orm import Session

from earmark.ml.audio.outline import Part
from earmark.ml.errors import DecodeError, ModelError
from earmark.ml.model import Model
from earmark.ml.pipeline import Analysis, Features, analyse
from earmark.ml.segments import HOP_S
from earmark.store.contents import erase_later, lock_contents
from earmark.store.errors import UnavailableError
from earmark.store.jobs import Claim, LeaseLostError, NewJob, enqueue
from earmark.store.learning.models import active_model_id, pin_active_model
from earmark.store.scores import write_tracks
from earmark.store.search.codes import codes_key, sign_codes
from earmark.store.storage.features import HALF
from earmark.store.storage.files import features_key, overview_key, peaks_key
from earmark.store.storage.originals import open_original
from earmark.store.storage.streaming import Uncached
from earmark.store.tables.recordings import Content
from earmark.store.uploading import ingest
from earmark.workers.loading import Loaded
from earmark.workers.registry import job
from earmark.workers.work import Work

PROGRESS_INTERVAL_S = 1
OUTLINE_KEYS = {"peaks": peaks_key, "overview": overview_key}

Outcome = Analysis | DecodeError


def give_up(session: Session, claim: Claim, reason: str) -> None:
    contents = ingest.waiting_contents(session, claim.payload["content_ids"])
    lock_contents(session, [content.sha256 for content in contents])
    for content in contents:
        ingest.reject_content(session, content, DecodeError(reason))


@job(ingest.INDEX, give_up=give_up)
def index(work: Work) -> None:
    if len(work.payload["content_ids"]) > 1 and work.claim.attempts > 1:
        _split(work)
        return
    with work.store.transaction() as session:
        contents = ingest.waiting_contents(session, work.payload["content_ids"])
        model_id = active_model_id(session)
    try:
        loaded = work.model(model_id)
    except (ModelError, OSError) as error:  # no fault of the files', so they wait
        raise UnavailableError(f"A worker cannot load the model: {error}") from error
    work.store.files.require_room(0)
    with ExitStack() as stack:
        passes = [_Pass(work, loaded.model, content, stack) for content in contents]
        with work.guarded():
            outcomes = dict(zip([c.id for c in contents], _run(work, passes), strict=True))
        work.store.files.put_all({k: path for each in passes for k, path in each.drafts.items()})
    sha256s = [content.sha256 for content in contents]
    try:
        with work.finish() as session:
            if pin_active_model(session) != model_id:
                work.postpone(0)
            lock_contents(session, sha256s)
            _commit(session, loaded, outcomes)
    except LeaseLostError:
        with work.store.transaction() as session:
            erase_later(session, sha256s=sha256s)
        raise


def _split(work: Work) -> None:
    """Something in this group went wrong. Give each file a job, so that it fails alone."""
    claim = work.claim
    alike = NewJob(claim.kind, {}, claim.priority, claim.turn, upload_id=claim.upload_id)
    with work.finish() as session:
        ids = work.payload["content_ids"]
        enqueue(session, *(replace(alike, payload={"content_ids": [id_]}) for id_ in ids))


class _Pass:
    """One content's way through the pipeline. `drafts` gathers the files made of it, by key."""

    def __init__(self, work: Work, model: Model, content: Content, stack: ExitStack) -> None:
        self._work, self._model, self._content = work, model, content
        self._stack = stack.enter_context(ExitStack())
        self.drafts: dict[str, Path] = {}
        self._segments: Counter[str] = Counter()
        self._reported_at = 0.0
        self._original: Path | DecodeError
        try:  # now, as a download must not count as a stall
            path = self._stack.enter_context(open_original(work.store, content))
            self._original = Uncached(path) if content.stored else path
        except DecodeError as error:
            self._original = error

    def run(self) -> Outcome:
        if isinstance(self._original, DecodeError):
            return self._original
        self._reported_at = time.monotonic()
        try:
            return analyse(
                self._original, self._model, on_features=self._keep, on_outline=self._keep_outline
            )
        except DecodeError as error:
            self.drafts.clear()
            return error

    def _keep(self, encoder_key: str, batch: Features) -> None:
        sha256 = self._content.sha256
        self._append(features_key(encoder_key, sha256), np.ascontiguousarray(batch, HALF).data)
        self._append(codes_key(encoder_key, sha256), sign_codes(batch).data)
        self._segments[encoder_key] += len(batch)
        self._work.checkpoint()
        if time.monotonic() - self._reported_at > PROGRESS_INTERVAL_S:
            indexed_s = min(self._segments.values()) * HOP_S
            with self._work.store.transaction() as session:
                ingest.report_progress(session, self._content.id, indexed_s)
            self._reported_at = time.monotonic()

    def _keep_outline(self, part: Part, data: bytes) -> None:
        self._append(OUTLINE_KEYS[part](self._content.sha256), data)

    def _append(self, key: str, data: bytes | memoryview) -> None:
        if key not in self.drafts:
            self.drafts[key] = self._stack.enter_context(self._work.store.files.draft())
        with self.drafts[key].open("ab") as file:
            file.write(data)


def _run(work: Work, passes: list[_Pass]) -> list[Outcome]:
    """A card is fed from a thread for each recording, and its networks join their batches."""
    if work.device == "cpu" or len(passes) < 2:
        return [each.run() for each in passes]
    with ThreadPoolExecutor(len(passes)) as pool:
        return list(pool.map(_Pass.run, passes))


def _commit(session: Session, loaded: Loaded, outcomes: dict[int, Outcome]) -> None:
    accepted = {}
    for content in ingest.waiting_contents(session, list(outcomes)):
        outcome = outcomes[content.id]
        if isinstance(outcome, DecodeError):
            ingest.reject_content(session, content, outcome)
        else:
            tracks = {id_: outcome.scores[name] for name, id_ in loaded.stored.detector_ids.items()}
            write_tracks(session, content.id, outcome.info.duration_s, tracks)
            accepted[content] = outcome.info
    ingest.accept_contents(session, accepted)
