"""Programmes joined from real clips, with the true place of each stretch of applause."""

from pathlib import Path

import numpy as np

from earmark.formats.manifest import read_manifest
from earmark.ml.encoders.mel import SAMPLE_RATE
from earmark.ml.training.effects import gain, unit
from earmark.ml.training.sounds import load_sounds

SHARED = Path(__file__).resolve().parents[3] / "shared"
BETWEEN = ("speech", "music", "traffic")


def corpus(split):
    return [clip for clip in read_manifest(SHARED / "corpus/manifest.csv") if clip.split == split]


def programme(clips, rng, stretches=2):
    """Samples at SAMPLE_RATE, and the (start, end) of each stretch of applause, in seconds.

    Speech, music and a street take turns, with applause between them."""
    parts, applause = [], []
    for turn in range(2 * stretches + 1):
        name = "applause" if turn % 2 else BETWEEN[turn // 2 % len(BETWEEN)]
        start_s = sum(map(len, parts)) / SAMPLE_RATE
        parts.append(_stretch(clips, name, rng.uniform(10, 20), rng))
        if turn % 2:
            applause.append((start_s, start_s + len(parts[-1]) / SAMPLE_RATE))
    return np.clip(np.concatenate(parts), -1, 1), applause


def _stretch(clips, name, seconds, rng):
    """Clips of one class end to end, each without the quiet before and after it."""
    pool = [
        clip
        for clip in clips
        if name in clip.labels
        and (name == "applause" or "applause" not in clip.labels | clip.unknown)
    ]
    length, parts = round(seconds * SAMPLE_RATE), []
    while sum(map(len, parts)) < length:
        samples = load_sounds([pool[rng.integers(len(pool))]])[0].samples
        loud = np.flatnonzero(np.abs(samples) > np.abs(samples).max() * gain(-20))
        parts.append(unit(samples[loud[0] : loud[-1] + 1]) * gain(-28))
    return np.concatenate(parts)[:length]
