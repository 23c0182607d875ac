"""Labelled clips, decoded and held in memory: 115 MB for an hour at 16 kHz."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from earmark.ml.audio.decode import Audio
from earmark.ml.clips import Clip
from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.errors import DecodeError
from earmark.ml.progress import Progress, silently

# Samples are stored this much larger, so that float16 keeps its precision on quiet recordings.
_HEADROOM = np.float32(1024)


@dataclass(frozen=True)
class Sound:
    clip: Clip
    stored: NDArray[np.float16]
    rate: int = SAMPLE_RATE

    @property
    def samples(self) -> Floats:
        return self.stored / _HEADROOM

    def with_samples(self, samples: Floats) -> "Sound":
        return Sound(self.clip, _stored(samples), self.rate)

    @cached_property
    def _unpadded(self) -> NDArray[np.float16]:
        """Without the digital silence that some data sets put round a short sound."""
        magnitudes = np.abs(self.samples)
        heard = np.flatnonzero(magnitudes >= magnitudes.max() / 1000)
        return self.stored[heard[0] : heard[-1] + 1]

    def excerpt(self, length: int, rng: Generator) -> Floats:
        """Up to `length` samples: the louder of two random stretches, to avoid the pauses."""
        starts = rng.integers(max(1, len(self._unpadded) - length), size=2)
        tries = [self._unpadded[start : start + length] for start in starts]
        return max(tries, key=lambda part: np.abs(part[::64] / _HEADROOM).sum()) / _HEADROOM


def _stored(samples: Floats) -> NDArray[np.float16]:
    return (np.clip(samples, -60, 60) * _HEADROOM).astype(np.float16)


def load_sounds(
    clips: Sequence[Clip], progress: Progress = silently, rate: int = SAMPLE_RATE
) -> list[Sound]:
    """Decodes each file once, however many clips lie in it."""
    by_path: dict[Path, list[Clip]] = defaultdict(list)
    for clip in clips:
        by_path[clip.path].append(clip)
    sounds = []
    for path in progress(list(by_path), "Decoding"):
        try:
            chunks = [_stored(chunk) for chunk in Audio(path, rate)]
        except DecodeError as error:
            raise DecodeError(f"{path}: {error}") from error
        whole = np.concatenate(chunks)
        for clip in by_path[path]:
            end = None if clip.end_s is None else round(clip.end_s * rate)
            part = whole[round(clip.start_s * rate) : end]
            if not part.size:
                raise DecodeError(
                    f"{path} lasts {len(whole) / rate:.1f} s, so it has no clip that "
                    f"starts at {clip.start_s:g} s. Correct that row of the manifest."
                )
            sounds.append(Sound(clip, part.copy(), rate))
    return sounds
