"""A model's quality on labelled sounds. Every segment of a clip has the clip's labels."""

from collections.abc import Sequence

import numpy as np

from earmark.ml.clips import Clip
from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.model import Model, Scores
from earmark.ml.progress import Progress, silently
from earmark.ml.training.examples import spread_labels
from earmark.ml.training.gathering import encode_sound
from earmark.ml.training.metrics import Judged
from earmark.ml.training.sounds import Sound, load_sounds


def highest_rate(model: Model) -> int:
    """The sample rate at which a sound has all that the model can hear."""
    return max(model.encoder(spec.key).sample_rate for spec in model.spec.encoders)


def score_sound(model: Model, samples: Floats, rate: int = SAMPLE_RATE) -> Scores:
    scores: Scores = {}
    for spec in model.spec.encoders:
        scores |= model.score(spec.key, encode_sound(model.encoder(spec.key), samples, rate))
    return scores


def judge(clips: Sequence[Clip], tracks: Sequence[Scores]) -> dict[str, Judged]:
    """Each class that is both present and absent in the clips, given each clip's scores."""
    classes = list(tracks[0])
    counts = [len(scores[classes[0]]) for scores in tracks]
    targets, groups = spread_labels(classes, clips, counts)
    judged = {
        name: Judged.of(np.concatenate([scores[name] for scores in tracks]), column, groups)
        for name, column in zip(classes, targets.T, strict=True)
    }
    return {name: found for name, found in judged.items() if found}


def evaluate_model(
    model: Model, sounds: Sequence[Sound], progress: Progress = silently
) -> dict[str, Judged]:
    tracks = [score_sound(model, s.samples, s.rate) for s in progress(sounds, "Scoring")]
    return judge([sound.clip for sound in sounds], tracks)


def evaluate_clips(model: Model, clips: Sequence[Clip], progress: Progress) -> dict[str, Judged]:
    return evaluate_model(model, load_sounds(clips, progress, highest_rate(model)), progress)
