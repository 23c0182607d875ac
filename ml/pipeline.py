"""From a file to its scores, in one pass: decode, window and encode, classify and fuse."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.ml.audio.decode import Audio, AudioInfo
from earmark.ml.model import Model, Scores
from earmark.ml.segments import PEAKS_PER_S

Features = NDArray[np.float16]
Chunks = Iterable[NDArray[np.float32]]


@dataclass(frozen=True)
class Analysis:
    info: AudioInfo
    scores: Scores
    peaks: NDArray[np.float16]


def analyse(
    path: Path, model: Model, *, on_features: Callable[[str, Features], None] | None = None
) -> Analysis:
    """`on_features` gets each encoder's key and its features, batch by batch, to keep."""
    tracks = defaultdict(list)
    for spec in model.spec.encoders:
        encoder = model.encoder(spec.key)
        audio = Audio(path, encoder.sample_rate)
        peaks = bytearray()
        for batch in encoder.encode(_noting_peaks(audio, encoder.sample_rate, peaks)):
            features = batch.astype(np.float16)  # As stored, so that rescoring gives the same.
            if on_features:
                on_features(spec.key, features)
            for name, scores in model.score(spec.key, features).items():
                tracks[name].append(scores)
    return Analysis(
        audio.info,
        {name: np.concatenate(tracks[name]) for name in model.spec.classes},
        np.frombuffer(peaks, np.float16),
    )


def encode(path: Path, model: Model, encoder_key: str) -> Features:
    encoder = model.encoder(encoder_key)
    batches = encoder.encode(Audio(path, encoder.sample_rate))
    return np.concatenate([batch.astype(np.float16) for batch in batches])


def _noting_peaks(
    chunks: Chunks, sample_rate: int, peaks: bytearray
) -> Iterator[NDArray[np.float32]]:
    """Passes the chunks on, and adds the waveform's envelope to `peaks`, as float16."""

    def note(magnitudes: NDArray[np.float32]) -> None:
        found = np.maximum.reduceat(magnitudes, np.arange(0, len(magnitudes), step))
        peaks.extend(np.minimum(found, 1).astype(np.float16).tobytes())

    step = sample_rate // PEAKS_PER_S
    rest = np.empty(0, np.float32)
    for chunk in chunks:
        rest = np.concatenate([rest, np.abs(chunk)])
        whole = len(rest) // step * step
        note(rest[:whole])
        rest = rest[whole:]
        yield chunk
    note(rest)
