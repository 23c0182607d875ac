from pathlib import Path

import numpy as np
import pytest
import scipy.signal

from earmark.ml.clips import Clip
from earmark.ml.encoders.mel import SAMPLE_RATE
from earmark.ml.training import effects, scenes, synthesis
from earmark.ml.training.sounds import Sound


def sound(label, samples):
    return Sound(Clip(Path(label), frozenset({label}), label), samples.astype(np.float16))


@pytest.mark.parametrize("level", [100, 0])
def test_scenes_are_sound_and_name_only_the_classes_that_they_are_made_of(level):
    noise = effects.coloured_noise(np.random.default_rng(0)) * level
    names = {"applause", "music", "traffic", "dog", "footsteps"}
    made = scenes.scene_batch([[sound(name, noise) for name in sorted(names)]], 0, seed=0)
    for scene in made:
        assert scene.samples.dtype == np.float32
        assert np.isfinite(scene.samples).all()
    assert set().union(*(scene.labels for scene in made)) - {"silence"} == names


@pytest.mark.parametrize("seed", range(5))
def test_one_clap_is_struck_again_and_again(seed):
    clap = np.zeros(effects.LENGTH, np.float32)
    clap[[9000, 29_000, 49_000, 69_000]] = 1
    struck = synthesis.strokes(clap, np.random.default_rng(seed))
    rates = SAMPLE_RATE / np.diff(scipy.signal.find_peaks(struck, height=1)[0])
    assert len(rates) >= 4
    assert rates == pytest.approx(np.median(rates), rel=0.5)
