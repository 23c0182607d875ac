"""Encoding a clip that someone searches by."""

import numpy as np
from sqlalchemy.orm import Session

from earmark.ml.audio.decode import Audio
from earmark.ml.errors import DecodeError
from earmark.ml.segments import HOP_S
from earmark.store.jobs import Claim
from earmark.store.learning.models import active_model_id
from earmark.store.search.clips import ENCODE_CLIP, settle_clip
from earmark.store.search.similar import direction_of, main_encoder
from earmark.workers.registry import job
from earmark.workers.work import Work

MAX_MINUTES = 30


def give_up(session: Session, claim: Claim, reason: str) -> None:
    settle_clip(session, claim, error=f"This clip cannot be searched by. {reason}")


@job(ENCODE_CLIP, give_up=give_up)
def encode_clip(work: Work) -> None:
    with work.store.snapshot() as session:
        model_id, encoder_key = active_model_id(session), main_encoder(session).key
    encoder, batches = work.model(model_id).model.encoder(encoder_key), []
    with work.store.files.local(work.payload["key"]) as path, work.guarded():
        for batch in encoder.encode(Audio(path, encoder.sample_rate)):
            batches.append(batch.astype(np.float16))
            if sum(map(len, batches)) * HOP_S > MAX_MINUTES * 60:
                raise DecodeError(f"It lasts over {MAX_MINUTES} minutes. Send only the sound.")
            work.checkpoint()
    direction = direction_of(np.concatenate(batches)).astype("<f4").tobytes()
    with work.finish() as session:
        settle_clip(session, work.claim, encoder_key=encoder_key, direction=direction)
