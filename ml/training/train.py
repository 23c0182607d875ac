"""From labelled clips to a model folder."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.ml.encoders.kinds import Encoder
from earmark.ml.errors import ModelError
from earmark.ml.learning.names import fold
from earmark.ml.networks.weights import Weights
from earmark.ml.progress import Progress
from earmark.ml.spec import SPEC_FILE, DetectorSpec, EncoderSpec, ModelSpec, RunSpec, weight_file
from earmark.ml.training.examples import PRESENT, Examples
from earmark.ml.training.fit import Fit
from earmark.ml.training.folds import FOLDS, assign_folds
from earmark.ml.training.gathering import clip_examples, nothing_examples, scene_examples
from earmark.ml.training.metrics import Judged
from earmark.ml.training.rehearsal import Rehearsal, rehearsal_file
from earmark.ml.training.sounds import Sound
from earmark.ml.training.vocabulary import HEADLINE, SILENCE, WORDS

SCENES_PER_GROUP = 40
MOST_SCENES = 60_000
CLIP_WEIGHT = 4  # A real segment counts for this many composed ones.
# What a scene counts for in calibration, for a class that it holds and for one that it does not.
SCENE_SHARES = 0.06, 0.18
REHEARSAL_ROWS = 9000
# A class's precision is not worth judging on fewer groups than this.
FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Material:
    clips: Examples
    scenes: Examples
    nothing: Examples

    def joined(self) -> Examples:
        return self.clips + self.scenes + self.nothing

    def natural_mix(self) -> NDArray[np.floating]:
        """(rows, classes) weights for the joined rows, in which each source counts once. Scenes
        hold far more of the main classes than archives do, so they count mostly as negatives."""
        sizes = np.bincount(self.clips.groups)[self.clips.groups]
        clips = np.broadcast_to(CLIP_WEIGHT / sizes[:, None], self.clips.targets.shape)
        scenes = np.where(self.scenes.targets == PRESENT, *SCENE_SHARES)
        return np.vstack([clips, scenes, np.ones(self.nothing.targets.shape)])


def choose_classes(sounds: Sequence[Sound], fewest_groups: int) -> tuple[str, ...]:
    heard = {(name, sound.clip.group) for sound in sounds for name in sound.clip.labels}
    counts = Counter(name for name, _ in heard)
    names = {name for name, count in counts.items() if count >= fewest_groups}
    names = {name for name in names if fold(name) != SILENCE}
    if not names:
        raise ModelError(f"No class is heard in {fewest_groups} or more groups of clips.")
    first = [name for name in HEADLINE if name in names]
    return (*first, SILENCE, *sorted(names - {*first}))


def deal(sounds: Sequence[Sound], seed: int, count: int = FOLDS) -> dict[str, int]:
    """One of `count` parts for each group, with each class spread evenly over them."""
    return assign_folds(((sound.clip.group, sound.clip.labels) for sound in sounds), seed, count)


def gather(
    sounds: Sequence[Sound],
    encoder: Encoder,
    classes: tuple[str, ...],
    seed: int,
    progress: Progress,
    *,
    folds: Mapping[str, int] | None = None,
    scenes: int | None = None,
) -> Material:
    folds = folds or deal(sounds, seed)
    count = scenes or min(MOST_SCENES, SCENES_PER_GROUP * len(folds))
    nothing = nothing_examples(encoder, classes, max(200, count // 30), seed)
    clips = clip_examples(sounds, encoder, classes, folds, progress)
    return Material(
        replace(clips, weights=clips.weights * CLIP_WEIGHT),
        scene_examples(sounds, encoder, classes, folds, count, seed + 1, progress),
        replace(nothing, groups=nothing.groups - 2 * max(count, MOST_SCENES)),
    )


def write_model(
    out: Path,
    encoder_name: str,
    encoder_weights: Weights,
    material: Material,
    fit: Fit,
    min_precision: float,
) -> ModelSpec:
    encoder = keep_encoder(out, encoder_name, encoder_weights, material.clips.features.shape[1])
    run = RunSpec(key=keep(out, "run", fit.save), encoder=encoder.key)
    _rehearsal(material, fit).write(out / rehearsal_file(encoder.key))
    classes = detectors(material.joined(), fit.held_out[0], run.key, min_precision)
    return write_spec(out, ModelSpec(encoders=(encoder,), runs=(run,), classes=classes))


def write_spec(out: Path, spec: ModelSpec) -> ModelSpec:
    (out / SPEC_FILE).write_text(spec.model_dump_json(indent=1) + "\n")
    return spec


def keep_encoder(out: Path, name: str, weights: Weights, size: int) -> EncoderSpec:
    return EncoderSpec(key=keep(out, name, weights.write), name=name, size=size)


def keep(out: Path, prefix: str, write: Callable[[Path], None]) -> str:
    """Write a weight file under a key that is made from its content, and return that key."""
    out.mkdir(parents=True, exist_ok=True)
    write(draft := out / "draft")
    # safetensors shuffles its header at each writing. The same weights must make the same file:
    # under a new key, a server would encode its whole archive again.
    with draft.open("r+b") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.dumps(json.loads(file.read(length)), sort_keys=True, separators=(",", ":"))
        file.seek(8)
        file.write(header.encode().ljust(length))
        file.seek(0)
        key = f"{prefix}-{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
    draft.replace(out / weight_file(key))
    return key


def detectors(
    examples: Examples, held_out: NDArray[np.float32], run_key: str, min_precision: float
) -> dict[str, DetectorSpec]:
    """With `min_precision`, an everyday class must reach that at a recall of 0.5.

    Quality is that on the clips as they are. Only silence is judged on made-up sound.
    """
    kept = {}
    for output, name in enumerate(examples.classes):
        rows = (examples.groups >= 0) | (name == SILENCE)
        scores, targets = held_out[rows, output], examples.targets[rows, output]
        judged = Judged.of(scores, targets, examples.groups[rows])
        precision = judged.curve().precision_at(0.5) if judged else 0.0
        if precision >= min_precision or name in HEADLINE:
            description, *aliases = WORDS.get(name, ("",))
            kept[name] = DetectorSpec(
                run=run_key,
                output=output,
                description=description,
                aliases=tuple(alias for alias in aliases if alias not in examples.classes),
                quality=judged.quality() if judged else None,
            )
    return kept


def _rehearsal(material: Material, fit: Fit) -> Rehearsal:
    """Half clips, a twentieth nothingness and the rest scenes, with rare classes favoured."""
    rng = np.random.default_rng(0)
    parts = (material.clips, material.scenes, material.nothing)
    starts = np.cumsum([0, *map(len, parts)])
    rows = np.concatenate(
        [
            start + _sample(part, round(share * REHEARSAL_ROWS), rng)
            for part, start, share in zip(parts, starts, (0.5, 0.45, 0.05), strict=False)
        ]
    )
    examples = replace(material.joined()[rows], weights=np.ones(len(rows), np.float32))
    return Rehearsal(examples, fit.held_out[0, rows], rows >= starts[2])


def _sample(examples: Examples, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    present = (examples.targets == PRESENT) * examples.weights[:, None]
    rarity = present @ (present.sum(0) + 1) ** -0.5
    chances = (rarity + (rarity.mean() + 1e-6) * examples.weights).astype(np.float64)
    count = min(count, len(examples))
    return np.sort(rng.choice(len(examples), count, replace=False, p=chances / chances.sum()))
