"""A clip as the example: a worker encodes it, since the web process runs no networks."""

import time
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import numpy as np
from sqlalchemy import delete, func, update
from sqlalchemy.orm import Session

from earmark.ml.errors import DecodeError
from earmark.store.contents import erase_later
from earmark.store.database import Store
from earmark.store.errors import NotFoundError, UnavailableError
from earmark.store.jobs import Claim, NewJob, Priority, enqueue
from earmark.store.search.similar import Example, main_encoder
from earmark.store.tables.examples import ExampleClip

ENCODE_CLIP = "encode_clip"
LIFETIME = timedelta(days=1)
WAIT_S = 60
POLL_S = 0.05


def submit_clip(store: Store, draft: Path) -> int:
    store.files.put(key := f"uploads/{uuid4().hex}", draft)
    with store.transaction() as session:
        session.execute(delete(ExampleClip).where(ExampleClip.created_at < func.now() - LIFETIME))
        session.add(clip := ExampleClip())
        session.flush()
        enqueue(session, NewJob(ENCODE_CLIP, {"clip_id": clip.id, "key": key}, Priority.QUICK))
    return clip.id


def settle_clip(session: Session, claim: Claim, **outcome: str | bytes) -> None:
    session.execute(update(ExampleClip).filter_by(id=claim.payload["clip_id"]).values(outcome))
    erase_later(session, keys=[claim.payload["key"]])


def wait_for_clip(store: Store, clip_id: int) -> Example:
    deadline = time.monotonic() + WAIT_S
    while True:
        with store.snapshot() as session:
            if example := _example(session, clip_id):
                return example
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"No worker has read the clip in {WAIT_S} s. Check that one is running and that "
                f"work is not paused, then ask again with example_id={clip_id}."
            )
        time.sleep(POLL_S)


def _example(session: Session, clip_id: int) -> Example | None:
    clip, encoder = session.get(ExampleClip, clip_id), main_encoder(session)
    if not clip or clip.encoder_key not in (None, encoder.key):
        raise NotFoundError(f"Example {clip_id} is no longer kept. Send the clip again.")
    if clip.error:
        raise DecodeError(clip.error)
    return Example(encoder, np.frombuffer(clip.direction, "<f4")) if clip.direction else None
