"""Recordings joined from the corpus's clips, in which it is known where each sound lies."""

import csv
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmark.ml.clips import Clip
from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.segments import segment_bounds, segments_about
from earmark.ml.training.effects import gain
from earmark.ml.training.examples import ABSENT, PRESENT, UNKNOWN
from earmark.ml.training.sounds import load_sounds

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

    def targets(self, name: str) -> NDArray[np.int8]:
        """Unknown where the class may be heard, or reaches only a little way into a segment."""
        duration_s = self.stretches[-1].end_s
        starts, ends = segment_bounds(duration_s)
        targets = np.full(len(starts), ABSENT, np.int8)
        for each in self.stretches:
            if name in each.clip.labels | each.clip.unknown:
                targets[(starts < each.end_s) & (ends > each.start_s)] = UNKNOWN
        for each in self.stretches:
            if name in each.clip.labels:
                targets[segments_about(each.start_s, each.end_s, duration_s)] = PRESENT
        return targets[: len(self.features)]

    def seconds_of(self, name: str, start_s: float, end_s: float) -> float:
        heard = (each for each in self.stretches if name in each.clip.labels)
        return sum(max(0, min(end_s, each.end_s) - max(start_s, each.start_s)) for each in heard)


def plan_recordings(
    manifest: Path, clips: Sequence[Clip], hours: float | None, first: frozenset[str] = frozenset()
) -> list[Plan]:
    """Every clip once, or as many as fill `hours`. Those of the classes `first` come exactly once."""
    with manifest.open() as file:
        seconds = {manifest.parent / r["path"]: float(r["seconds"]) for r in csv.DictReader(file)}
    rng = np.random.default_rng(0)
    chosen = [clip for clip in clips if clip.labels & first]
    others = [clips[at] for at in rng.permutation(len(clips)) if not clips[at].labels & first]
    total_s = sum(seconds[clip.path] for clip in chosen)
    for clip in others if hours is None else itertools.cycle(others):
        if hours is not None and total_s >= hours * 3600:
            break
        chosen.append(clip)
        total_s += seconds[clip.path]
    return list(_cut([chosen[at] for at in rng.permutation(len(chosen))], seconds))


def _cut(clips: Sequence[Clip], seconds: dict[Path, float]) -> Iterator[Plan]:
    plan: Plan = []
    for clip in clips:
        plan.append(clip)
        if sum(seconds[each.path] for each in plan) >= RECORDING_S or clip is clips[-1]:
            yield plan
            plan = []


def join(plan: Plan, seed: int) -> tuple[Floats, list[Stretch]]:
    """The clips end to end, without their padding, each at a level of its own."""
    rng = np.random.default_rng(seed)
    sounds = load_sounds(plan)
    parts = [sound.excerpt(WHOLE, rng) * gain(rng.uniform(-9, 0)) for sound in sounds]
    edges = np.cumsum([0, *map(len, parts)]) / SAMPLE_RATE
    spans = zip(sounds, itertools.pairwise(edges.tolist()), strict=True)
    return np.concatenate(parts), [Stretch(sound.clip, *span) for sound, span in spans]
