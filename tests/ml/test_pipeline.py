import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import torch
from transformers import WhisperFeatureExtractor, audio_utils

from earmark.ml.devices import resolve_device
from earmark.ml.encoders import mel, standard
from earmark.ml.encoders.kinds import encode_samples
from earmark.ml.errors import ModelError
from earmark.ml.model import Model
from earmark.ml.networks.accelerated import TorchNetwork
from earmark.ml.networks.weights import read_weights
from earmark.ml.pipeline import analyse
from earmark.ml.spec import STARTER, weight_file
from earmark.ml.training import effects
from earmark.ml.training.evaluate import score_sound
from earmark.ml.training.vocabulary import HEADLINE
from tests.support import sounds

RATE = mel.SAMPLE_RATE
SHOW = np.concatenate([sounds.melody(20, RATE), sounds.claps(15, RATE), sounds.noise(8, RATE)])
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no card")),
]


def table(scores):
    return np.stack(list(scores.values()))


def test_mel_levels_are_whispers():
    samples = sounds.noise(2.5, RATE)
    samples -= samples.mean()
    window, filters = audio_utils.window_function(400), WhisperFeatureExtractor().mel_filters
    expected = audio_utils.spectrogram(
        samples, window, 400, 160, power=2, center=False, mel_filters=filters, log_mel="log10"
    )
    assert mel.block_mel(samples) == pytest.approx(expected, abs=1e-3)


def test_a_file_gives_a_score_for_each_segment(starter, tmp_path):
    soundfile.write(tmp_path / "show.wav", SHOW, RATE, "FLOAT")
    kept = []
    found = analyse(tmp_path / "show.wav", starter, on_features=lambda _, batch: kept.append(batch))
    assert found.info.duration_s == 43
    assert (found.scores["applause"] >= 0.5)[8:13].all()
    assert (found.scores["applause"][:7] < 0.5).all()
    rescored = starter.score(starter.spec.encoders[0].key, np.concatenate(kept))
    assert table(rescored) == pytest.approx(table(found.scores), abs=1e-4)


def test_a_score_depends_on_neither_its_batch_nor_its_neighbours(starter, monkeypatch):
    whole = table(score_sound(starter, SHOW))
    alone = table(score_sound(starter, SHOW[7 * mel.BLOCK : 9 * mel.BLOCK]))
    assert alone[:, 0] == pytest.approx(whole[:, 7], abs=2e-3)
    monkeypatch.setattr(standard, "BATCH", 3)
    assert table(score_sound(starter, SHOW)) == pytest.approx(whole, abs=2e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_the_torch_modules_agree_with_their_exported_form(starter, device):
    in_torch = Model.load(STARTER)
    encoder = in_torch.encoder(key := starter.spec.encoders[0].key)
    encoder.network, heads = (
        TorchNetwork(read_weights(STARTER / weight_file(each)), device)
        for each in (key, starter.spec.runs[0].key)
    )
    scores = heads(encode_samples(encoder, SHOW).astype(np.float32))[0]
    outputs = [detector.output for detector in starter.spec.classes.values()]
    assert scores.T[outputs] == pytest.approx(table(score_sound(starter, SHOW)), abs=0.03)


def test_a_sound_keeps_its_direction_whatever_fills_the_segments_other_half(starter):
    encoder = starter.encoder(starter.spec.encoders[0].key)
    claps, melody = sounds.claps(2.5, RATE), sounds.melody(2.5, RATE)
    both, first, second, padded = (
        encode_samples(encoder, np.concatenate(halves))[0].astype(float)
        for halves in ((claps, melody), (claps, claps), (melody, melody), (claps, 0 * claps))
    )
    assert np.linalg.lstsq(np.c_[first, second], both)[1] < 1e-3 * both @ both
    assert padded == pytest.approx(first, abs=0.01)


def nothings():
    rng, length = np.random.default_rng(77), effects.LENGTH
    yield "digital silence", np.zeros(length), True
    yield "dither", (rng.random(length) - rng.random(length)) / 32768, True
    yield "a DC offset", np.full(length, 0.3), True
    for level in 0.003, 0.1:
        for hertz in 50, 60, 440, 1000:
            yield f"a tone of {hertz} Hz", level * sounds.tone(5, hertz, RATE), False
        for number in range(6):
            yield f"hum {number}", level * effects.hum(rng), False
            yield f"noise {number}", level * effects.coloured_noise(rng), False


@pytest.mark.parametrize("seconds", [0.002, 1, 5, 5.002])
def test_nothing_comes_from_nothing(starter, seconds):
    for name, samples, is_silent in nothings():
        scores = score_sound(starter, np.resize(samples, round(seconds * RATE)).astype(np.float32))
        assert np.isfinite(table(scores)).all(), name
        assert max(scores[heard].max() for heard in HEADLINE) < 0.5, name
        assert scores["silence"].min() >= 0.5 or not is_silent, name


def test_level_and_a_dc_offset_change_no_score(starter):
    expected = table(score_sound(starter, SHOW))
    for changed in SHOW * effects.gain(-30), SHOW + 0.2:
        assert table(score_sound(starter, changed)) == pytest.approx(expected, abs=0.03)


def test_a_tail_of_two_milliseconds_scores_like_the_sound_before_it(starter):
    scores = score_sound(starter, sounds.claps(10.002, RATE))["applause"]
    assert len(scores) == 4
    assert scores.min() >= 0.5


def test_scoring_on_a_cpu_needs_no_torch_and_the_tensor_code_needs_nothing_else():
    def imported(code):
        script = f"import sys; {code}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    load = "from earmark.ml import model, spec; model.Model.load(spec.STARTER, device='cpu')"
    assert "torch" not in imported(load)
    others = {"av", "scipy", "pydantic", "onnxruntime", "soundfile", "librosa", "sklearn"}
    assert not others & imported("import earmark.ml.networks.accelerated")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a card")
def test_cuda_without_a_card_is_an_error():
    assert resolve_device("Auto") == "cpu"
    with pytest.raises(ModelError, match="set to cuda"):
        resolve_device("cuda")


def test_the_starter_fits_its_allowance():
    assert sum(path.stat().st_size for path in STARTER.iterdir()) <= 15_000_000


def test_a_damaged_model_is_refused_with_its_cause(starter, tmp_path):
    folder = shutil.copytree(STARTER, tmp_path / "model")
    spec = json.loads((folder / "model.json").read_text())
    spec["classes"]["applause"]["output"] = 999
    (folder / "model.json").write_text(json.dumps(spec))
    with pytest.raises(ModelError, match="do not fit"):
        Model.load(folder)
    (folder / weight_file(starter.spec.runs[0].key)).write_bytes(b"half a download")
    with pytest.raises(ModelError, match="missing or damaged"):
        Model.load(folder)
    (folder / "model.json").write_text(json.dumps(spec | {"format": 2}))
    with pytest.raises(ModelError, match="format"):
        Model.load(folder)


@pytest.mark.parametrize("start_s", [0, 2, 4.9])
def test_a_dropout_does_not_hide_a_sound(starter, start_s):
    for name, make in ("applause", sounds.claps), ("music", sounds.melody):
        samples = make(5, RATE)
        samples[round(start_s * RATE) :][: RATE // 10] = 0
        assert score_sound(starter, samples)[name][0] >= 0.5
