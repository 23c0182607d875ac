"""From labelled clips to a model folder."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.ml.encoders.kinds import Encoder, load_encoder
from earmark.ml.errors import ModelError
from earmark.ml.networks.weights import Weights
from earmark.ml.progress import Progress, silently
from earmark.ml.spec import SPEC_FILE, DetectorSpec, EncoderSpec, ModelSpec, RunSpec, weight_file
from earmark.ml.training.examples import PRESENT, Examples
from earmark.ml.training.fit import Fit, fit_run
from earmark.ml.training.folds import assign_folds
from earmark.ml.training.gathering import clip_examples, nothing_examples, scene_examples
from earmark.ml.training.metrics import Judged
from earmark.ml.training.rehearsal import Rehearsal, rehearsal_file
from earmark.ml.training.sounds import Sound
from earmark.ml.training.vocabulary import HEADLINE, SILENCE, WORDS

SCENES_PER_GROUP = 40
MOST_SCENES = 60_000
REHEARSAL_ROWS = 6000
# A class's precision is not worth judging on fewer groups than this.
FEWEST_GROUPS = 10


@dataclass(frozen=True)
class Material:
    clips: Examples
    scenes: Examples
    nothing: Examples

    def joined(self) -> Examples:
        return self.clips + self.scenes + self.nothing


def choose_classes(sounds: Sequence[Sound], fewest_groups: int) -> tuple[str, ...]:
    heard = {(name, sound.clip.group) for sound in sounds for name in sound.clip.labels}
    counts = Counter(name for name, _ in heard)
    names = {name for name, count in counts.items() if count >= fewest_groups} - {SILENCE}
    if not names:
        raise ModelError(f"No class is heard in {fewest_groups} or more groups of clips.")
    first = [name for name in HEADLINE if name in names]
    return (*first, SILENCE, *sorted(names - {*first}))


def gather(
    sounds: Sequence[Sound],
    encoder: Encoder,
    classes: tuple[str, ...],
    seed: int,
    progress: Progress,
) -> Material:
    folds = assign_folds(((sound.clip.group, sound.clip.labels) for sound in sounds), seed)
    count = min(MOST_SCENES, SCENES_PER_GROUP * len(folds))
    nothing = nothing_examples(encoder, classes, max(200, count // 30), seed)
    return Material(
        clip_examples(sounds, encoder, classes, folds, progress),
        scene_examples(sounds, encoder, classes, folds, count, seed + 1, progress),
        replace(nothing, groups=nothing.groups - 2 * MOST_SCENES),
    )


def train_model(
    sounds: Sequence[Sound],
    encoder_name: str,
    encoder_weights: Weights,
    out: Path,
    *,
    min_precision: float = 0.0,
    seed: int = 0,
    device: str = "cpu",
    threads: int = 1,
    progress: Progress = silently,
) -> ModelSpec:
    """With `min_precision`, an everyday class must reach that at a recall of 0.5."""
    classes = choose_classes(sounds, FEWEST_GROUPS if min_precision else 1)
    encoder = load_encoder(encoder_name, encoder_weights, device, threads)
    material = gather(sounds, encoder, classes, seed, progress)
    fit = fit_run(material.joined(), seed=seed, device=device, progress=progress)
    return write_model(out, encoder_name, encoder_weights, material, fit, min_precision)


def write_model(
    out: Path,
    encoder_name: str,
    encoder_weights: Weights,
    material: Material,
    fit: Fit,
    min_precision: float,
) -> ModelSpec:
    out.mkdir(parents=True, exist_ok=True)
    draft = out / "draft"
    encoder_weights.write(draft)
    size = material.clips.features.shape[1]
    encoder = EncoderSpec(key=_keep(draft, encoder_name), name=encoder_name, size=size)
    fit.save(draft)
    run = RunSpec(key=_keep(draft, "run"), encoder=encoder.key)
    _rehearsal(material, fit).write(out / rehearsal_file(encoder.key))
    classes = _detectors(material, fit, run.key, min_precision)
    spec = ModelSpec(encoders=(encoder,), runs=(run,), classes=classes)
    (out / SPEC_FILE).write_text(spec.model_dump_json(indent=1) + "\n")
    return spec


def _keep(draft: Path, prefix: str) -> str:
    """Name a weight file after its content, and return that key."""
    key = f"{prefix}-{hashlib.sha256(draft.read_bytes()).hexdigest()[:12]}"
    draft.replace(draft.with_name(weight_file(key)))
    return key


def _detectors(
    material: Material, fit: Fit, run_key: str, min_precision: float
) -> dict[str, DetectorSpec]:
    """Quality is that on the clips as they are. Only silence is judged on made-up sound."""
    examples, detectors = material.joined(), {}
    for output, name in enumerate(examples.classes):
        rows = slice(None if name == SILENCE else len(material.clips))
        scores, targets = fit.held_out[0, rows, output], examples.targets[rows, output]
        judged = Judged.of(scores, targets, examples.groups[rows])
        precision = judged.curve().precision_at(0.5) if judged else 0.0
        if precision >= min_precision or name in HEADLINE:
            description, *aliases = WORDS.get(name, ("",))
            detectors[name] = DetectorSpec(
                run=run_key,
                output=output,
                description=description,
                aliases=tuple(alias for alias in aliases if alias not in examples.classes),
                quality=judged.quality() if judged else None,
            )
    return detectors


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
