"""The protocol of McLoughlin et al.: how often a clip's one class is named, clean and in noise."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.ml.clips import Clip
from earmark.ml.encoders.kinds import Encoder, encode_samples
from earmark.ml.encoders.mel import Floats
from earmark.ml.errors import ModelError
from earmark.ml.model import Model
from earmark.ml.progress import Progress
from earmark.ml.recipes.recipe import Job, Scorer
from earmark.ml.training.evaluate import score_sound
from earmark.ml.training.sounds import Sound, load_sounds

# Signal-to-noise ratios in dB
LEVELS = {"clean": None, "20 dB": 20, "10 dB": 10, "0 dB": 0}
TRAINING_LEVELS = (None, 20, 10)

Features = Sequence[NDArray[np.float16]]  # For each sound


def load_noises(paths: Sequence[Path], rate: int) -> list[Floats]:
    sounds = load_sounds([Clip(path, frozenset(), "") for path in paths], rate=rate)
    for sound in sounds:
        if not sound.stored.any():
            raise ModelError(f"{sound.clip.path} is silent, so it cannot serve as noise.")
    return [sound.samples for sound in sounds]


def in_noise(
    sounds: Sequence[Sound], noises: Sequence[Floats], levels: Sequence[int | None], seed: int
) -> Iterator[Sound]:
    """Each sound with a random stretch of a random noise, at one of the `levels`, measured over
    the whole sound. A seed gives the same stretches at every level and sample rate."""
    draws = np.random.default_rng(seed).random((len(sounds), 3))
    for sound, (which, where, how_loud) in zip(sounds, draws, strict=True):
        if (snr_db := levels[int(how_loud * len(levels))]) is None:
            yield sound
            continue
        noise, samples = noises[int(which * len(noises))], sound.samples
        room = len(noise) - len(samples)
        stretch = np.resize(noise[int(where * max(0, room)) :], len(samples))
        gain = np.linalg.norm(samples) / (np.linalg.norm(stretch) + 1e-12) * 10 ** (-snr_db / 20)
        yield sound.with_samples(samples + np.float32(gain) * stretch)


def multi_condition(sounds: Sequence[Sound], noises: Sequence[Floats], seed: int) -> list[Sound]:
    """For training: a third of the sounds each are clean, at 20 dB and at 10 dB."""
    return list(in_noise(sounds, noises, TRAINING_LEVELS, seed + 1))


def training_sounds(
    clips: Sequence[Clip], rate: int, noises: Sequence[Path], job: Job
) -> list[Sound]:
    sounds = load_sounds(clips, job.progress, rate)
    return multi_condition(sounds, load_noises(noises, rate), job.seed) if noises else sounds


def of_one_class(clips: Sequence[Clip], classes: Sequence[str]) -> list[Clip]:
    chosen = [clip for clip in clips if len(clip.labels.intersection(classes)) == 1]
    if not chosen:
        raise ModelError("No clip to test on has exactly one of the classes that were learned.")
    return chosen


def encode_levels(
    encoder: Encoder, sounds: Sequence[Sound], noises: Sequence[Floats], seed: int, show: Progress
) -> dict[str, Features]:
    return {
        name: [encode_samples(encoder, s.samples) for s in in_noise(sounds, noises, [snr], seed)]
        for name, snr in show(list(LEVELS.items()), "Adding noise")
    }


def recipe_accuracy(
    scorer: Scorer, levels: dict[str, Features], clips: Sequence[Clip], classes: Sequence[str]
) -> dict[str, dict[str, float]]:
    """For each variant, the accuracy at each level."""
    found: dict[str, dict[str, float]] = {}
    for level, features in levels.items():
        ends = np.cumsum(list(map(len, features)))[:-1]
        for variant, scores in scorer(np.concatenate(features)).items():
            found.setdefault(variant, {})[level] = _accuracy(np.split(scores, ends), clips, classes)
    return found


def model_accuracy(
    model: Model,
    sounds: Sequence[Sound],
    classes: Sequence[str],
    noises: Sequence[Floats],
    seed: int,
    progress: Progress,
) -> dict[str, float]:
    found = {}
    for level, snr_db in progress(list(LEVELS.items()), "Adding noise"):
        noisy = in_noise(sounds, noises, [snr_db], seed)
        tracks = (score_sound(model, sound.samples, sound.rate) for sound in noisy)
        scores = [np.column_stack([track[name] for name in classes]) for track in tracks]
        found[level] = _accuracy(scores, [sound.clip for sound in sounds], classes)
    return found


def _accuracy(
    scores: Sequence[NDArray[np.float32]], clips: Sequence[Clip], classes: Sequence[str]
) -> float:
    """A clip's answer is the class with the highest mean score over its segments."""
    answers = (classes[segments.mean(0).argmax()] for segments in scores)
    return float(np.mean([name in c.labels for name, c in zip(answers, clips, strict=True)]))
