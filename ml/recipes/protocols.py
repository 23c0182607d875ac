"""The ways to measure recipes, each from clips to figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from earmark.ml.clips import Clip
from earmark.ml.errors import ModelError
from earmark.ml.model import Model
from earmark.ml.recipes import noise, splits
from earmark.ml.recipes.recipe import Job, Recipe, encode_parts
from earmark.ml.training.evaluate import evaluate_clips, highest_rate
from earmark.ml.training.folds import assign_folds
from earmark.ml.training.metrics import Judged
from earmark.ml.training.sounds import load_sounds
from earmark.ml.training.train import deal


@dataclass(frozen=True)
class Task:
    train: Sequence[Clip]
    test: Sequence[Clip]
    classes: tuple[str, ...]
    train_noises: Sequence[Path]

    @classmethod
    def of(
        cls,
        train: Sequence[Clip],
        test: Sequence[Clip],
        classes: tuple[str, ...],
        train_noises: Sequence[Path],
        seed: int,
    ) -> Self:
        """Without clips to test on, a fifth of the groups is held out."""
        if not test:
            folds = assign_folds(((clip.group, clip.labels) for clip in train), seed)
            test = [clip for clip in train if folds[clip.group] == 0]
            train = [clip for clip in train if folds[clip.group] != 0]
        return cls(train, test, classes or _all_classes(train), train_noises)


def on_test(recipe: Recipe, task: Task, job: Job) -> dict[str, Judged]:
    """The quality of the very model that `train` would write."""
    sounds = noise.training_sounds(task.train, recipe.sample_rate, task.train_noises, job)
    with TemporaryDirectory() as folder:
        recipe.train(sounds, task.classes, Path(folder), 0.0, job)
        del sounds
        return evaluate_clips(Model.load(Path(folder), device=job.device), task.test, job.progress)


def over_splits(
    recipes: Mapping[str, Recipe],
    clips: Sequence[Clip],
    classes: tuple[str, ...],
    count: int,
    job: Job,
) -> dict[str, splits.Curves]:
    classes = classes or _all_classes(clips)
    found: dict[str, splits.Curves] = {}
    sounds_at = lru_cache(1)(lambda rate: load_sounds(clips, job.progress, rate))
    for name, recipe in recipes.items():
        encoded = splits.prepare(recipe, sounds_at(recipe.sample_rate), classes, job)
        lessons = recipe.lessons(encoded, job)
        variants = splits.run_splits(recipe, lessons, encoded.segments, count, job)
        found |= {title(name, variant): curves for variant, curves in variants.items()}
    return found


def recipes_in_noise(
    recipes: Mapping[str, Recipe], task: Task, noises: Sequence[Path], job: Job
) -> dict[str, dict[str, float]]:
    clips = noise.of_one_class(task.test, task.classes)
    found: dict[str, dict[str, float]] = {}
    for name, recipe in recipes.items():
        rate = recipe.sample_rate
        added, test = noise.load_noises(noises, rate), load_sounds(clips, job.progress, rate)
        sounds = noise.training_sounds(task.train, rate, task.train_noises, job)
        encoder = recipe.encoder(sounds, job)
        encoded = encode_parts(sounds, encoder, task.classes, deal(sounds, job.seed), job)
        scorer = recipe.fit(recipe.lessons(encoded, job), job)
        levels = noise.encode_levels(encoder, test, added, job.seed, job.progress)
        variants = noise.recipe_accuracy(scorer, levels, [s.clip for s in test], task.classes)
        found |= {title(name, variant): shares for variant, shares in variants.items()}
    return found


def model_in_noise(
    model: Model, clips: Sequence[Clip], classes: Sequence[str], noises: Sequence[Path], job: Job
) -> dict[str, float]:
    """The model chooses among those of its classes that the clips have."""
    classes = [name for name in classes or _all_classes(clips) if name in model.spec.classes]
    rate = highest_rate(model)
    added = noise.load_noises(noises, rate)
    sounds = load_sounds(noise.of_one_class(clips, classes), job.progress, rate)
    return noise.model_accuracy(model, sounds, classes, added, job.seed, job.progress)


def title(recipe: str, variant: str) -> str:
    return f"{recipe} ({variant})" if variant else recipe


def _all_classes(clips: Sequence[Clip]) -> tuple[str, ...]:
    if names := tuple(sorted({name for clip in clips for name in clip.labels})):
        return names
    raise ModelError("There are too few labelled clips to both learn and measure a class.")
