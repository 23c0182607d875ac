"""What a recipe is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from earmark.ml.encoders.kinds import Encoder, encode_samples
from earmark.ml.progress import Progress, silently
from earmark.ml.spec import ModelSpec
from earmark.ml.training.examples import Examples
from earmark.ml.training.sounds import Sound

# From features to (segments, classes) scores for each variant of a system, its own answer first
Scorer = Callable[[NDArray[np.float16]], dict[str, NDArray[np.float32]]]


@dataclass(frozen=True)
class Job:
    seed: int = 0
    device: str = "cpu"
    progress: Progress = silently


@dataclass(frozen=True)
class Encoded:
    """Sounds, dealt into parts by their groups. `segments.folds` are those parts."""

    sounds: Sequence[Sound]
    parts: Mapping[str, int]
    encoder: Encoder
    segments: Examples


class Recipe(Protocol):
    """`train` makes a model. The rest serves the protocols, which encode once and fit often."""

    @property
    def sample_rate(self) -> int: ...

    def train(
        self,
        sounds: Sequence[Sound],
        classes: tuple[str, ...],
        out: Path,
        min_precision: float,
        job: Job,
    ) -> ModelSpec: ...

    def encoder(self, sounds: Sequence[Sound], job: Job) -> Encoder: ...

    def lessons(self, encoded: Encoded, job: Job) -> Examples:
        """What it learns from. A row's fold is the part that all its sound comes from."""

    def fit(self, lessons: Examples, job: Job) -> Scorer: ...


def encode_parts(
    sounds: Sequence[Sound],
    encoder: Encoder,
    classes: tuple[str, ...],
    parts: Mapping[str, int],
    job: Job,
) -> Encoded:
    features = [encode_samples(encoder, s.samples) for s in job.progress(sounds, "Encoding")]
    segments = Examples.of_clips(classes, [sound.clip for sound in sounds], features, parts)
    return Encoded(sounds, parts, encoder, segments)
