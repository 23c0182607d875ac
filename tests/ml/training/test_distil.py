from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import Dinov2Config, Dinov2Model, WhisperConfig, WhisperModel

from earmark.ml.clips import Clip
from earmark.ml.encoders.kinds import load_encoder
from earmark.ml.errors import ModelError
from earmark.ml.progress import silently
from earmark.ml.training import distil, scenes
from earmark.ml.training.lessons import WHOLE_SIZE, ask_teachers, prepare_lessons
from earmark.ml.training.sounds import Sound
from earmark.ml.training.teachers import Teachers
from tests.support import sounds

SOUNDS = [
    Sound(Clip(Path(name), frozenset({name}), name), (1024 * make(6, 16_000)).astype(np.float16))
    for name, make in {"applause": sounds.claps, "music": sounds.melody}.items()
]


@pytest.fixture
def teachers(tmp_path):
    torch.manual_seed(0)
    heads = {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_ffn_dim": 32}
    whisper = WhisperConfig(d_model=16, encoder_layers=2, decoder_layers=1, init_std=0.2, **heads)
    WhisperModel(whisper).save_pretrained(tmp_path / "whisper")
    dino = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    Dinov2Model(dino).save_pretrained(tmp_path / "dino")
    return Teachers([str(tmp_path / "whisper"), str(tmp_path / "dino")], "cpu")


def test_the_exported_student_has_learned_what_its_teachers_say(teachers, monkeypatch):
    monkeypatch.setattr(scenes, "BATCH", 24)
    monkeypatch.setattr(distil, "BATCH", 24)
    monkeypatch.setattr(distil, "RATE", 0.01)
    lessons = prepare_lessons(ask_teachers(SOUNDS, teachers, 1, 0, "cpu", silently))
    student = distil.distil(lessons, 20, "cpu", silently)
    network = load_encoder("standard", distil.export_student(student, lessons), "cpu", 1).network
    inputs, wanted = (lessons.levels.float(), lessons.texture), lessons.whole.float()
    with torch.no_grad():
        assert (
            student.describe(*inputs)[:, :WHOLE_SIZE] - wanted
        ).square().mean() < 0.85 * wanted.var()
        exported = torch.tensor(network(*(part.numpy() for part in inputs)))
        assert torch.cosine_similarity(exported, student(*inputs)).min() > 0.95


def test_a_folder_without_a_teacher_is_named(tmp_path):
    with pytest.raises(ModelError, match=tmp_path.name):
        Teachers([str(tmp_path)] * 2, "cpu")


def test_scenes_come_from_their_seed_and_their_own_fold_alone():
    pools = [SOUNDS[:1], SOUNDS[1:]]
    first, again = (scenes.scene_batch(pools, 3, seed=5) for _ in range(2))
    assert all(np.array_equal(a.samples, b.samples) for a, b in zip(first, again, strict=True))
    assert all(np.isfinite(scene.samples).all() for scene in first)
    assert {name for scene in first for name in scene.labels} - {"silence"} == {"music"}
