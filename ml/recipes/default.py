"""Earmark's own recipe: composed scenes, and a DNN and an SVM that are fused and calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from pydantic import Field

from earmark.ml.encoders.kinds import Encoder, load_encoder
from earmark.ml.encoders.mel import SAMPLE_RATE
from earmark.ml.networks.weights import Weights, read_weights
from earmark.ml.options import Options
from earmark.ml.recipes.recipe import Encoded, Job, Scorer
from earmark.ml.spec import STARTER, ModelSpec, read_spec, weight_file
from earmark.ml.training.distil import distil_encoder
from earmark.ml.training.examples import Examples
from earmark.ml.training.fit import fit_run
from earmark.ml.training.folds import FOLDS
from earmark.ml.training.sounds import Sound
from earmark.ml.training.teachers import Teachers
from earmark.ml.training.train import gather, write_model


class Scenes(Options):
    scenes: int | None = Field(default=None, ge=1)


@dataclass(frozen=True)
class Default:
    """Over the starter's encoder, or over one that is newly distilled from `teachers`."""

    options: Scenes
    teachers: Sequence[str] = ()
    sample_rate = SAMPLE_RATE

    def encoder_weights(self, sounds: Sequence[Sound], job: Job) -> tuple[str, Weights]:
        if not self.teachers:
            starter = read_spec(STARTER).encoders[0]
            return starter.name, read_weights(STARTER / weight_file(starter.key))
        teachers = Teachers(self.teachers, job.device)
        return "standard", distil_encoder(
            sounds, teachers, seed=job.seed, device=job.device, progress=job.progress
        )

    def train(
        self,
        sounds: Sequence[Sound],
        classes: tuple[str, ...],
        out: Path,
        min_precision: float,
        job: Job,
    ) -> ModelSpec:
        name, weights = self.encoder_weights(sounds, job)
        encoder = load_encoder(name, weights, job.device, torch.get_num_threads())
        scenes = self.options.scenes
        material = gather(sounds, encoder, classes, job.seed, job.progress, scenes=scenes)
        fit = fit_run(
            material.joined(),
            mix=material.natural_mix(),
            seed=job.seed,
            device=job.device,
            progress=job.progress,
        )
        return write_model(out, name, weights, material, fit, min_precision)

    def encoder(self, sounds: Sequence[Sound], job: Job) -> Encoder:
        return load_encoder(*self.encoder_weights(sounds, job), job.device, torch.get_num_threads())

    def lessons(self, encoded: Encoded, job: Job) -> Examples:
        return gather(
            encoded.sounds,
            encoded.encoder,
            encoded.segments.classes,
            job.seed,
            job.progress,
            folds=encoded.parts,
            scenes=self.options.scenes,
        ).joined()

    def fit(self, lessons: Examples, job: Job) -> Scorer:
        folds = np.unique(lessons.folds, return_inverse=True)[1] % FOLDS
        lessons = replace(lessons, folds=folds)
        fit = fit_run(lessons, seed=job.seed, device=job.device, progress=job.progress)
        return lambda features: {"": fit.score(features)}
