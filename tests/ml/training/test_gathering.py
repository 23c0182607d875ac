from pathlib import Path

import numpy as np

from earmark.ml.clips import Clip
from earmark.ml.progress import silently
from earmark.ml.training import effects
from earmark.ml.training.evaluate import judge
from earmark.ml.training.examples import ABSENT, PRESENT, UNKNOWN
from earmark.ml.training.gathering import clip_examples, nothing_examples
from earmark.ml.training.sounds import Sound
from earmark.ml.training.train import choose_classes


def clip(label):
    return Clip(Path(label), frozenset({label}), label)


def test_a_class_of_hum_is_not_contradicted_by_the_made_up_hum(starter):
    encoder = starter.encoder(starter.spec.encoders[0].key)
    made_up = nothing_examples(encoder, ("Mains hum", "hummingbird"), 5, seed=0)
    assert made_up.targets.tolist() == [[UNKNOWN, ABSENT]] * 5


def test_a_pause_in_a_clip_is_no_example_of_its_class(starter):
    noise = effects.coloured_noise(np.random.default_rng(0))
    sound = Sound(clip("rain"), (np.r_[noise, 0 * noise] * 100).astype(np.float16))
    encoder = starter.encoder(starter.spec.encoders[0].key)
    found = clip_examples([sound], encoder, ("rain", "silence", "dog"), {"rain": 0}, silently)
    heard, pause = [PRESENT, ABSENT, ABSENT], [UNKNOWN, UNKNOWN, ABSENT]
    assert found.targets.tolist() == [heard, heard, pause]


def test_a_manifest_may_spell_a_class_in_its_own_way():
    clips = [clip("Church Bells"), clip("Silence")]
    tracks = [{"church_bells": np.array([score])} for score in (0.9, 0.1)]
    assert judge(clips, tracks)["church_bells"].curve().eer == 0
    sounds = [Sound(each, np.zeros(1, np.float16)) for each in clips]
    assert choose_classes(sounds, 1) == ("silence", "Church Bells")
