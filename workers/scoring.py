"""Scoring stored features with some of a model's detectors."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from earmark.ml.errors import DecodeError
from earmark.ml.model import Model
from earmark.ml.pipeline import Features, encode
from earmark.ml.segments import segment_count
from earmark.ml.spec import EncoderSpec, ModelSpec
from earmark.store.storage.features import read_features, write_features
from earmark.store.storage.originals import open_original
from earmark.store.tables.recordings import Content, Recording
from earmark.workers.loading import stored_model
from earmark.workers.work import Work

# Short recordings are scored together, until there are this many segments.
BATCH = 4096

Tracks = dict[str, NDArray[np.float32]]


def open_model(work: Work, spec: ModelSpec) -> AbstractContextManager[Model]:
    return stored_model(work.store.files, spec, work.device)


def features_of(
    work: Work, model: Model, encoder: EncoderSpec, content: Content
) -> Features | None:
    """The stored features, extracted first if this encoder is new to the content.

    None if the content has been deleted meanwhile."""
    try:
        return read_features(work.store.files, encoder, content.sha256)
    except FileNotFoundError:
        with work.store.snapshot() as session:
            name = session.scalar(select(Recording.name).filter_by(content_id=content.id).limit(1))
    if name is None:
        return None
    try:
        with open_original(work.store, content) as path, work.guarded():
            features = encode(path, model, encoder.key, lambda _: work.checkpoint())
    except DecodeError as error:
        raise DecodeError(
            f'"{name}" can no longer be decoded: {error} If it is gone for good, delete it.'
        ) from error
    # Resampling to another rate can move the end across a segment's edge.
    rows = np.arange(segment_count(content.duration_s or 0))
    features = features[np.minimum(rows, len(features) - 1)]
    write_features(work.store.files, encoder.key, content.sha256, features)
    return features


def score_contents(work: Work, model: Model, contents: Sequence[Content]) -> dict[int, Tracks]:
    """Each content's tracks, by its id and the class's name."""
    tracks: dict[int, Tracks] = defaultdict(dict)
    for encoder in model.spec.encoders:
        waiting: dict[int, Features] = {}
        for content in contents:
            if (features := features_of(work, model, encoder, content)) is not None:
                waiting[content.id] = features
            if waiting and (sum(map(len, waiting.values())) >= BATCH or content is contents[-1]):
                work.checkpoint()
                parts = list(waiting.values())
                joined = np.concatenate(parts) if len(parts) > 1 else parts[0]
                edges = np.cumsum([len(part) for part in parts[:-1]], dtype=int)
                for name, scores in model.score(encoder.key, joined).items():
                    for content_id, track in zip(waiting, np.split(scores, edges), strict=True):
                        tracks[content_id][name] = track
                waiting = {}
    return tracks
