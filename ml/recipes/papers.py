"""A paper's system as a recipe: a front end, and a learner over its features.

Each learns from the clips as they are, on the CPU. Only the calibration is added.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from earmark.ml.encoders.kinds import Encoder
from earmark.ml.encoders.windows import FrontEnd, fit_scale
from earmark.ml.errors import ModelError
from earmark.ml.networks.export import export
from earmark.ml.networks.papers import PaperRun, System
from earmark.ml.networks.weights import Weights
from earmark.ml.recipes.recipe import Encoded, Job, Scorer, encode_parts
from earmark.ml.spec import ModelSpec, RunSpec
from earmark.ml.training.examples import ABSENT, PRESENT, Examples
from earmark.ml.training.metrics import Judged
from earmark.ml.training.sounds import Sound
from earmark.ml.training.train import deal, detectors, keep, keep_encoder, write_spec
from earmark.ml.training.vocabulary import SILENCE


class Learner(Protocol):
    def fit(self, examples: Examples, contexts: int) -> System: ...


def fit_sigmoid(
    scores: NDArray[np.floating], targets: NDArray[np.int8], groups: NDArray[np.int64]
) -> tuple[float, float]:
    """The slope and offset that turn held-out scores into logits. It never reverses their order."""
    if judged := Judged.of(scores, targets, groups):
        weights = np.minimum(1, 6 * judged.weights)  # A long recording is not much more evidence.
        fitted = LogisticRegression().fit(judged.scores[:, None], judged.present, weights)
        if fitted.coef_.item() > 1e-3:
            return fitted.coef_.item(), fitted.intercept_.item()
    return 1.0, 0.0


@dataclass(frozen=True)
class Paper:
    front_end: FrontEnd
    learner: Learner

    @property
    def sample_rate(self) -> int:
        return self.front_end.sample_rate

    def encoder(self, sounds: Sequence[Sound], job: Job) -> Encoder:
        return self.front_end

    def lessons(self, encoded: Encoded, job: Job) -> Examples:
        return encoded.segments

    def fit(self, lessons: Examples, job: Job) -> Scorer:
        return partial(_score, self._system(lessons, job))

    def train(
        self,
        sounds: Sequence[Sound],
        classes: tuple[str, ...],
        out: Path,
        min_precision: float,
        job: Job,
    ) -> ModelSpec:
        # The default recipe makes up its own examples of silence, and these do not.
        if not any(SILENCE in sound.clip.labels for sound in sounds):
            classes = tuple(name for name in classes if name != SILENCE)
        parts = deal(sounds, job.seed)
        if len(parts) < 2:
            raise ModelError("This recipe needs two or more groups of clips.")
        examples = encode_parts(sounds, self.front_end, classes, parts, job).segments
        held_out = self._cross_validate(examples, job)
        columns = zip(held_out.T, examples.targets.T, strict=True)
        slopes, offsets = np.array([fit_sigmoid(*pair, examples.groups) for pair in columns]).T

        scale, size = fit_scale(examples.features), examples.features.shape[1]
        system = self._system(examples, job)
        run = PaperRun(size, len(classes), system.settings())
        run.system = system
        mean, spread = (torch.tensor(scale[name]) for name in ("mean", "spread"))
        run.restore.offset, run.restore.factor = -mean / spread, spread
        run.calibration.offset.copy_(torch.tensor(-offsets / slopes))
        run.calibration.factor.copy_(torch.tensor(slopes))
        settings = {"size": size, "classes": len(classes), "system": system.settings()}
        exported = export(run, "paper", settings, [(torch.zeros(2, size),)])

        name = self.front_end.name
        encoder = keep_encoder(out, name, Weights(name, self.front_end.model_dump(), scale), size)
        spec = RunSpec(key=keep(out, "run", exported.write), encoder=encoder.key)
        scores = expit(held_out * slopes + offsets)
        kept = detectors(examples, scores, spec.key, min_precision)
        return write_spec(out, ModelSpec(encoders=(encoder,), runs=(spec,), classes=kept))

    def _system(self, examples: Examples, job: Job) -> System:
        torch.manual_seed(job.seed)
        return self.learner.fit(examples, self.front_end.contexts).eval()

    def _cross_validate(self, examples: Examples, job: Job) -> NDArray[np.float32]:
        """Each row's scores from a system that never saw its fold; NaN for a class new to it."""
        held_out = np.empty(examples.targets.shape, np.float32)
        for fold in job.progress(np.unique(examples.folds).tolist(), "Cross-validating"):
            rest, rows = examples[examples.folds != fold], examples.folds == fold
            scores, *_ = self.fit(rest, job)(examples.features[rows]).values()
            learned = (rest.targets == PRESENT).any(0) & (rest.targets == ABSENT).any(0)
            held_out[rows] = np.where(learned, scores, np.nan)
        return held_out


@torch.no_grad()
def _score(system: System, features: NDArray[np.float16]) -> dict[str, NDArray[np.float32]]:
    scores = torch.cat([system(rows.float()) for rows in torch.tensor(features).split(64)], 1)
    return dict(zip(system.variants, scores.numpy(), strict=True))
