import json

import numpy as np
import pytest
import torch

from earmark.ml.audio.decode import Audio
from earmark.ml.encoders import pretrained
from earmark.ml.encoders.kinds import encode_samples
from earmark.ml.errors import ModelError
from earmark.ml.model import Model
from earmark.ml.pipeline import analyse
from earmark.ml.spec import STARTER, read_spec
from earmark.ml.training.teachers import REVISIONS
from tests.support import sounds

transformers = pytest.importorskip("transformers")

LABELS = ["Music", "Bee, wasp, etc.", "Dental drill, dentist's drill"]
REMOTE_CODE = """
from pathlib import Path
import transformers

Path({witness!r}).touch()

class Config(transformers.ASTConfig):
    model_type = "squashed"

class Tagger(transformers.ASTForAudioClassification):
    config_class = Config

    def forward(self, input_values):
        output = super().forward(input_values)
        output.logits = output.logits.sigmoid()
        return output
"""


def tiny_ast(folder):
    torch.manual_seed(0)
    shape = {"num_mel_bins": 32, "max_length": 64}
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.ASTConfig(
        **shape,
        **sizes,
        num_hidden_layers=1,
        initializer_range=0.5,
        id2label=dict(enumerate(LABELS)),
    )
    tagger = transformers.ASTForAudioClassification(config).eval()
    extractor = transformers.ASTFeatureExtractor(**shape)
    tagger.save_pretrained(folder)
    extractor.save_pretrained(folder)

    @torch.no_grad()
    def logits(samples):
        samples = np.resize(samples, 80_000)
        samples = samples - samples.mean()
        inputs = extractor(samples / (2 * np.abs(samples).max()), 16_000, return_tensors="pt")
        return tagger(**inputs).logits[0]

    return logits


def test_a_taggers_classes_become_searchable_beside_the_starters(takes, command, serve, tmp_path):
    logits, path = tiny_ast(tmp_path / "ast"), takes / "tune0.wav"
    command("train", "--recipe", tmp_path / "ast", "--out", tmp_path / "model")
    (tmp_path / "ast").rename(tmp_path / "gone")  # The model needs nothing but its own folder.

    site, recording = serve(tmp_path / "model", path)
    tags = ["music_tag", "bee", "dental_drill"]
    assert set(site.active_model()["classes"]) >= {*read_spec(STARTER).classes, *tags}
    expected = logits(np.concatenate(list(Audio(path, 16_000)))).sigmoid()
    np.testing.assert_allclose([site.scores(recording, t)[0] for t in tags], expected, atol=3e-3)
    hits = site.get("segments", q=tags[expected.argmax()], min_score=0.01, recording_id=recording)
    assert len(hits["items"]) == 1


def test_new_classes_are_learned_over_a_whisper(takes, command, tmp_path):
    sizes = {"d_model": 12, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "decoder_layers": 1}
    config = transformers.WhisperConfig(**sizes, num_mel_bins=128)
    transformers.WhisperModel(config).save_pretrained(tmp_path / "whisper")
    recipe = f"hf:{tmp_path / 'whisper'},layers=1,scenes=100"
    command("train", takes / "manifest.csv", "--recipe", recipe, "--out", tmp_path / "model")
    scores = analyse(takes / "tune7.wav", Model.load(tmp_path / "model")).scores
    assert max(scores, key=lambda name: scores[name][0]) == "tune"
    complaint = command("train", "--recipe", recipe, "--out", tmp_path / "bare", fails=True)
    assert "has no classes of its own" in complaint


def test_whisper_base_hears_a_kind_of_sound_alike_at_any_level():
    from huggingface_hub import snapshot_download

    name = "openai/whisper-base"
    try:
        files = ["config.json", "model.safetensors"]
        folder = snapshot_download(name, revision=REVISIONS[name], allow_patterns=files)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    encoder = pretrained.Pretrained(pretrained.download(folder, layers=2), "cpu")
    takes = [sounds.claps(5, 16_000, seed) for seed in (0, 1)] + [sounds.melody(5, 16_000)]
    claps, more, tune, quiet = (
        encode_samples(encoder, take.astype(np.float32))[0, :1024].astype(float)
        for take in [*takes, takes[0] / 30]
    )
    distances = [np.linalg.norm(claps - other) for other in (quiet, more, tune)]
    assert 10 * distances[0] < distances[1] < distances[2] / 2


def test_remote_code_runs_only_where_it_is_trusted(command, tmp_path, monkeypatch):
    folder, witness = tmp_path / "remote", tmp_path / "ran"
    logits = tiny_ast(folder)
    config = json.loads((folder / "config.json").read_text())
    classes = {"AutoConfig": "own.Config", "AutoModelForAudioClassification": "own.Tagger"}
    config |= {"model_type": "squashed", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(REMOTE_CODE.format(witness=str(witness)))
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )

    complaint = command("train", "--recipe", f"hf:{folder}", "--out", tmp_path / "m", fails=True)
    assert f"EARMARK_REMOTE_CODE={folder}" in complaint
    assert not witness.exists()

    with monkeypatch.context() as trusting:
        trusting.setenv("EARMARK_REMOTE_CODE", str(folder))
        weights = pretrained.download(str(folder), layers=1)
        samples = sounds.claps(5, 16_000).astype(np.float32)
        found = encode_samples(pretrained.Pretrained(weights, "cpu"), samples)
    assert witness.exists()
    np.testing.assert_allclose(found[0, :3], logits(samples), atol=0.02)  # Not squashed twice

    with pytest.raises(ModelError, match="runs code of its own"):
        pretrained.Pretrained(weights, "cpu")
