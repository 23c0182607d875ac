"""Encoding a clip that someone searches by."""

from sqlalchemy.orm import Session

from earmark.ml.errors import DecodeError
from earmark.ml.pipeline import encode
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
    model = work.model(model_id).model

    def on_progress(segments: int) -> None:
        if segments * HOP_S > MAX_MINUTES * 60:
            raise DecodeError(f"It lasts over {MAX_MINUTES} minutes. Send only the sound.")
        work.checkpoint()

    with work.store.files.local(work.payload["key"]) as path, work.guarded():
        features = encode(path, model, encoder_key, on_progress)
    direction = direction_of(features).astype("<f4").tobytes()
    with work.finish() as session:
        settle_clip(session, work.claim, encoder_key=encoder_key, direction=direction)
