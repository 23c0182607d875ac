"""Indexing: decode each content once, keep its features and peaks, and commit its scores."""

import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from earmark.ml.errors import DecodeError, ModelError
from earmark.ml.model import Model
from earmark.ml.pipeline import Analysis, analyse
from earmark.ml.segments import HOP_S
from earmark.store import ingest
from earmark.store.contents import erase_later, lock_contents
from earmark.store.errors import UnavailableError
from earmark.store.features import HALF
from earmark.store.files import features_key, overview_key, peaks_key
from earmark.store.jobs import Claim, LeaseLostError, NewJob, enqueue
from earmark.store.learning.models import active_model_id, pin_active_model
from earmark.store.originals import open_original
from earmark.store.scores import write_tracks
from earmark.store.search.codes import codes_key, sign_codes
from earmark.store.streaming import uncache
from earmark.store.tables.recordings import Content
from earmark.workers.loading import Loaded
from earmark.workers.registry import job
from earmark.workers.work import Work

PROGRESS_INTERVAL_S = 1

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
        drafts: dict[str, Path] = {}
        outcomes = {c.id: _analyse(work, loaded.model, c, stack, drafts) for c in contents}
        work.store.files.put_all(drafts)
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


def _analyse(
    work: Work, model: Model, content: Content, stack: ExitStack, drafts: dict[str, Path]
) -> Outcome:
    """On success the files made from the content are added to `drafts`, by their keys."""
    files = work.store.files
    made: defaultdict[str, Path] = defaultdict(lambda: stack.enter_context(files.draft()))
    segments: Counter[str] = Counter()
    reported_at = time.monotonic()

    def append(key: str, data: bytes | memoryview) -> None:
        with made[key].open("ab") as file:
            file.write(data)

    def keep(encoder_key: str, batch: NDArray[np.float16]) -> None:
        nonlocal reported_at
        append(features_key(encoder_key, content.sha256), np.ascontiguousarray(batch, HALF).data)
        append(codes_key(encoder_key, content.sha256), sign_codes(batch).data)
        segments[encoder_key] += len(batch)
        uncache(path)
        work.checkpoint()
        if time.monotonic() - reported_at > PROGRESS_INTERVAL_S:
            with work.store.transaction() as session:
                ingest.report_progress(session, content.id, segments[encoder_key] * HOP_S)
            reported_at = time.monotonic()

    try:
        with open_original(work.store, content) as path, work.guarded():
            analysis = analyse(path, model, on_features=keep)
    except DecodeError as error:
        return error
    append(peaks_key(content.sha256), analysis.peaks.astype(HALF).data)
    if analysis.info.overview:
        append(overview_key(content.sha256), analysis.info.overview)
    drafts |= made
    return analysis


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
