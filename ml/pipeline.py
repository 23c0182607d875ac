"""From a file to its scores, in one pass: decode, window and encode, classify and fuse."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import tee
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.ml.audio.decode import Audio, AudioInfo
from earmark.ml.audio.outline import Keep, outlining
from earmark.ml.audio.source import Samples
from earmark.ml.encoders.kinds import Encoder
from earmark.ml.model import Model, Scores

CHUNKS_AHEAD = 16

Features = NDArray[np.float16]


@dataclass(frozen=True)
class Analysis:
    info: AudioInfo
    scores: Scores


def analyse(
    path: Path,
    model: Model,
    *,
    on_features: Callable[[str, Features], None] | None = None,
    on_outline: Keep | None = None,
) -> Analysis:
    """`on_features` gets each encoder's key and its features, batch by batch, to keep.

    The file is decoded once for each sample rate that the model's encoders take."""
    by_rate: dict[int, dict[str, Encoder]] = defaultdict(dict)
    for spec in model.spec.encoders:
        by_rate[model.encoder(spec.key).sample_rate][spec.key] = model.encoder(spec.key)
    tracks = {name: bytearray() for name in model.spec.classes}
    for rate, encoders in by_rate.items():
        audio = Audio(path, rate)
        chunks: Iterable[Samples] = _ahead(iter(audio)) if model.threads > 1 else audio
        if on_outline:
            chunks, on_outline = outlining(chunks, rate, on_outline), None
        for key, features in encode_together(chunks, encoders):
            if on_features:
                on_features(key, features)
            for name, scores in model.score(key, features).items():
                tracks[name] += scores.data
    return Analysis(audio.info, {name: np.frombuffer(t, np.float32) for name, t in tracks.items()})


def _ahead(chunks: Iterator[Samples]) -> Iterator[Samples]:
    """Decodes in a thread of its own, far enough ahead to go on while a batch is encoded."""
    with ThreadPoolExecutor(1) as pool:
        coming = deque(pool.submit(next, chunks, None) for _ in range(CHUNKS_AHEAD))
        while (chunk := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, chunks, None))
            yield chunk


def encode_together(
    chunks: Iterable[Samples], encoders: Mapping[str, Encoder]
) -> Iterator[tuple[str, Features]]:
    """The encoder that lags goes next, so the sound that waits for it stays within a batch."""
    copies = tee(chunks, len(encoders)) if len(encoders) > 1 else [chunks]
    batches = {key: encoders[key].encode(copy) for key, copy in zip(encoders, copies, strict=True)}
    done = dict.fromkeys(encoders, 0)
    while done:
        key = min(done, key=done.__getitem__)
        if (batch := next(batches[key], None)) is None:
            del done[key]
        else:
            done[key] += len(batch)
            yield key, batch.astype(np.float16)  # as stored, so that rescoring gives the same


def encode(
    path: Path, model: Model, encoder_key: str, on_progress: Callable[[int], None] | None = None
) -> Features:
    """`on_progress` is told the number of segments so far."""
    encoder, batches, count = model.encoder(encoder_key), [], 0
    for batch in encoder.encode(Audio(path, encoder.sample_rate)):
        batches.append(batch.astype(np.float16))
        count += len(batch)
        if on_progress:
            on_progress(count)
    return np.concatenate(batches)
