"""From labelled sounds to examples: their own segments, scenes made of them, and nothingness."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from earmark.ml.encoders.kinds import Encoder, encode_samples, resampled
from earmark.ml.encoders.mel import BLOCK, SAMPLE_RATE, Floats
from earmark.ml.learning.names import fold
from earmark.ml.progress import Progress
from earmark.ml.training.effects import gain
from earmark.ml.training.examples import PRESENT, UNKNOWN, Examples, target_row
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.scenes import BATCH, Scene, nothing, scene_batch
from earmark.ml.training.sounds import Sound
from earmark.ml.training.vocabulary import SILENCE

# However long a source is, it counts for no more than this many segments.
GROUP_WEIGHT = 6
# A segment this far below its clip's loudest may be a pause, whatever the clip's labels say.
_PAUSE_DB = -30
# Such sounds are added to scenes without a label, so a class of that name learns from clips alone.
_ADDED = frozenset({"buzz", "hiss", "hum", "noise", "static", "tone"})


def encode_sound(encoder: Encoder, samples: Floats, rate: int = SAMPLE_RATE) -> NDArray[np.float16]:
    """The features of samples at `rate`, whatever the encoder's own."""
    return encode_samples(encoder, resampled(samples, rate, encoder.sample_rate))


def clip_examples(
    sounds: Sequence[Sound],
    encoder: Encoder,
    classes: tuple[str, ...],
    folds: Mapping[str, int],
    progress: Progress,
) -> Examples:
    """Every segment of every sound, as it is."""
    features = [encode_sound(encoder, s.samples) for s in progress(sounds, "Encoding the clips")]
    examples = Examples.of_clips(classes, [sound.clip for sound in sounds], features, folds)
    pauses = np.concatenate(list(map(_pauses, sounds, map(len, features))))
    doubtful = (examples.targets == PRESENT) | (np.array(classes) == SILENCE)
    examples.targets[pauses[:, None] & doubtful] = UNKNOWN
    sizes = np.bincount(examples.groups)[examples.groups]
    return replace(examples, weights=np.minimum(1, GROUP_WEIGHT / sizes).astype(np.float32))


def _pauses(sound: Sound, count: int) -> NDArray[np.bool_]:
    samples = sound.samples
    peaks = np.array([np.ptp(samples[k * BLOCK : (k + 2) * BLOCK]) for k in range(count)])
    return peaks < max(peaks.max() * gain(_PAUSE_DB), 1e-3)


def scene_examples(
    sounds: Sequence[Sound],
    encoder: Encoder,
    classes: tuple[str, ...],
    folds: Mapping[str, int],
    count: int,
    seed: int,
    progress: Progress,
) -> Examples:
    """Each scene is made within one fold, so what is held out was not mixed into the rest."""
    used = sorted({folds[sound.clip.group] for sound in sounds})
    pools = [[sound for sound in sounds if folds[sound.clip.group] == k] for k in used]
    scenes = (
        (scene, used[number % len(used)])
        for number in progress(range(-(-count // BATCH)), "Composing scenes")
        for scene in scene_batch(pools, number, seed)
    )
    return _examples(scenes, encoder, classes)


def nothing_examples(encoder: Encoder, classes: tuple[str, ...], count: int, seed: int) -> Examples:
    rng = np.random.default_rng(seed)
    scenes = (nothing(rng) for _ in range(count))
    # A recording may be any length, down to a few samples.
    cut = (
        replace(scene, samples=scene.samples[: int(np.exp(rng.uniform(3, 11)))])
        if rng.random() < 0.15
        else scene
        for scene in scenes
    )
    return _examples(((scene, k % FOLDS) for k, scene in enumerate(cut)), encoder, classes)


def _examples(
    scenes: Iterable[tuple[Scene, int]], encoder: Encoder, classes: tuple[str, ...]
) -> Examples:
    """Each is a group of its own. Their numbers are negative, and clips' are not."""
    rows = [
        (
            encode_sound(encoder, scene.samples)[0],
            target_row(classes, scene.labels, scene.unknown),
            number,
        )
        for scene, number in scenes
    ]
    features, targets, folds = map(np.array, zip(*rows, strict=True))
    targets[:, [not _ADDED.isdisjoint(fold(name).split("_")) for name in classes]] = UNKNOWN
    ones = np.ones(len(rows), np.float32)
    return Examples(classes, features, targets, -1 - np.arange(len(rows)), folds, ones)
