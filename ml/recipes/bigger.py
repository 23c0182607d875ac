"""The default recipe over a bigger encoder. A tagger brings its own classes too."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from pydantic import Field

from earmark.ml.encoders import pretrained
from earmark.ml.encoders.kinds import encode_samples
from earmark.ml.encoders.windows import fit_scale
from earmark.ml.errors import ModelError
from earmark.ml.learning.names import MAX_NAME_LENGTH, fold
from earmark.ml.networks.export import export
from earmark.ml.networks.tags import Tags
from earmark.ml.networks.weights import Weights, read_weights
from earmark.ml.recipes.default import Default, Scenes
from earmark.ml.recipes.recipe import Job
from earmark.ml.spec import STARTER, DetectorSpec, ModelSpec, RunSpec, read_spec, weight_file
from earmark.ml.training.scenes import SPEED_SPREAD, Composer, nothing
from earmark.ml.training.sounds import Sound
from earmark.ml.training.train import keep, keep_encoder, write_spec

_SCALE_SCENES = 100


class Depth(Scenes):
    layers: int = Field(default=2, ge=1)


@dataclass(frozen=True)
class Bigger(Default):
    options: Depth
    source: str = field(kw_only=True)

    def encoder_weights(self, sounds: Sequence[Sound], job: Job) -> tuple[str, Weights]:
        weights = pretrained.download(self.source, self.options.layers)
        raw, rng = pretrained.Pretrained(weights, job.device), np.random.default_rng(job.seed)
        draw = Composer(sounds, rng, SPEED_SPREAD).scene if sounds else lambda: nothing(rng)
        steps = job.progress(range(_SCALE_SCENES), "Trying the encoder")
        scale = fit_scale(np.vstack([encode_samples(raw, draw().samples) for _ in steps]))
        return pretrained.NAME, replace(weights, tensors=weights.tensors | scale)

    def train(
        self,
        sounds: Sequence[Sound],
        classes: tuple[str, ...],
        out: Path,
        min_precision: float,
        job: Job,
    ) -> ModelSpec:
        """A tagger needs no sounds."""
        if sounds:
            spec = super().train(sounds, classes, out, min_precision, job)
            weights = read_weights(out / weight_file(spec.encoders[0].key))
            return _with_tags(spec, weights, out) if pretrained.tag_labels(weights) else spec
        name, weights = self.encoder_weights(sounds, job)
        if not pretrained.tag_labels(weights):
            raise ModelError(f"{self.source} has no classes of its own. Give it a manifest.")
        encoder = keep_encoder(out, name, weights, len(weights.tensors["mean"]))
        return _with_tags(ModelSpec(encoders=(encoder,), runs=(), classes={}), weights, out)


def _with_tags(spec: ModelSpec, weights: Weights, out: Path) -> ModelSpec:
    """A server keeps its other classes beside a model's, so no tag takes a starter's name."""
    labels, classes = pretrained.tag_labels(weights), dict(spec.classes)
    tags, settings = Tags(len(labels)), {"classes": len(labels)}
    tags.load_state_dict(
        {n: torch.tensor(weights.tensors[n][: len(labels)]) for n in tags.state_dict()}
    )
    exported = export(tags, "tags", settings, [(torch.zeros(2, spec.encoders[0].size),)])
    run = RunSpec(key=keep(out, "run", exported.write), encoder=spec.encoders[0].key)
    known = read_spec(STARTER).classes | classes
    taken = {fold(word) for name, found in known.items() for word in (name, *found.aliases)}
    for output, label in enumerate(labels):
        taken.add(name := _free_name(label, output, taken))
        classes[name] = DetectorSpec(run=run.key, output=output, description=label)
    return write_spec(
        out, ModelSpec(encoders=spec.encoders, runs=(*spec.runs, run), classes=classes)
    )


def _free_name(label: str, output: int, taken: set[str]) -> str:
    """`Bee, wasp, etc.` is `bee`. Beside the starter's `music`, `Music` is `music_tag`."""
    short, whole = (
        "_".join(re.findall(r"\w+", fold(text).replace("'", "")))[: MAX_NAME_LENGTH - 10]
        for text in (label.partition(",")[0], label)
    )
    names = (short, whole, f"{short}_tag", f"{short}_tag_{output}")
    return next(name for name in names if name and name not in taken)
