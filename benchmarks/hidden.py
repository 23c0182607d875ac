"""Recordings joined from the corpus's clips, in which it is known where each sound lies."""

import csv
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.formats.manifest import read_manifest
from earmark.ml.clips import Clip
from earmark.ml.encoders.kinds import Encoder
from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.model import Model
from earmark.ml.segments import segment_bounds, segments_about
from earmark.ml.spec import STARTER
from earmark.ml.training.effects import gain
from earmark.ml.training.examples import ABSENT, PRESENT, UNKNOWN
from earmark.ml.training.folds import assign_folds
from earmark.ml.training.sounds import load_sounds
from tests.support.programmes import SHARED

MANIFEST = SHARED / "corpus/manifest.csv"
RECORDING_S = 120
WHOLE = 3600 * SAMPLE_RATE

Plan = list[Clip]


@dataclass(frozen=True)
class Stretch:
    clip: Clip
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Joined:
    stretches: list[Stretch]
    features: NDArray[np.float16]
    peer_features: NDArray[np.float32] | None = None

    @property
    def duration_s(self) -> float:
        return self.stretches[-1].end_s

    def targets(self, name: str) -> NDArray[np.int8]:
        """Unknown where the class may be heard, or reaches only a little way into a segment."""
        starts, ends = segment_bounds(self.duration_s)
        targets = np.full(len(starts), ABSENT, np.int8)
        for each in self.stretches:
            if name in each.clip.labels | each.clip.unknown:
                targets[(starts < each.end_s) & (ends > each.start_s)] = UNKNOWN
        for each in self.stretches:
            if name in each.clip.labels:
                targets[segments_about(each.start_s, each.end_s, self.duration_s)] = PRESENT
        return targets

    def seconds_of(self, name: str, start_s: float, end_s: float) -> float:
        heard = (each for each in self.stretches if name in each.clip.labels)
        return sum(max(0, min(end_s, each.end_s) - max(start_s, each.start_s)) for each in heard)


@cache
def starter_encoder() -> Encoder:
    model = Model.load(STARTER)
    return model.encoder(model.spec.encoders[0].key)


def split_corpus(split: str) -> tuple[list[Clip], list[Clip]]:
    """The clips to learn from, and those held out: `test`, or the first fold of `train`."""
    clips = read_manifest(MANIFEST)
    train = [clip for clip in clips if clip.split == "train"]
    if split == "test":
        return train, [clip for clip in clips if clip.split == "test"]
    folds = assign_folds(((clip.group, clip.labels) for clip in train), seed=0)
    return [c for c in train if folds[c.group]], [c for c in train if not folds[c.group]]


def plan_recordings(
    clips: Sequence[Clip], hours: float | None, first: frozenset[str] = frozenset()
) -> list[Plan]:
    """Every clip once, or as many as fill `hours`. Those of the classes `first` come just once."""
    with MANIFEST.open() as file:
        seconds = {MANIFEST.parent / r["path"]: float(r["seconds"]) for r in csv.DictReader(file)}
    rng = np.random.default_rng(0)
    chosen = [clip for clip in clips if clip.labels & first]
    others = [clips[at] for at in rng.permutation(len(clips)) if not clips[at].labels & first]
    total_s = sum(seconds[clip.path] for clip in chosen)
    for clip in others if hours is None else itertools.cycle(others):
        if hours is not None and total_s >= hours * 3600:
            break
        chosen.append(clip)
        total_s += seconds[clip.path]
    return _cut([chosen[at] for at in rng.permutation(len(chosen))], seconds)


def _cut(clips: Sequence[Clip], seconds: dict[Path, float]) -> list[Plan]:
    plans: list[Plan] = [[]]
    for clip in clips:
        if sum(seconds[each.path] for each in plans[-1]) >= RECORDING_S:
            plans.append([])
        plans[-1].append(clip)
    return plans


def join(plan: Plan, seed: int) -> tuple[Floats, list[Stretch]]:
    """The clips end to end, without their padding, each at a level of its own."""
    rng = np.random.default_rng(seed)
    sounds = load_sounds(plan)
    parts = [sound.excerpt(WHOLE, rng) * gain(rng.uniform(-9, 0)) for sound in sounds]
    edges = np.cumsum([0, *map(len, parts)]) / SAMPLE_RATE
    spans = zip(sounds, itertools.pairwise(edges.tolist()), strict=True)
    return np.concatenate(parts), [Stretch(sound.clip, *span) for sound, span in spans]
