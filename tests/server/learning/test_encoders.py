import io
import zipfile

import pytest

from earmark.ml.spec import SPEC_FILE, STARTER, EncoderSpec, ModelSpec, RunSpec, read_spec
from earmark.store.learning.trainings import TRAIN
from earmark.workers.jobs import training as training_job
from tests.support import sounds


def model_with_another_encoder(name, size=None):
    """The starter's applause as the class `name`, under keys that the server has never seen."""
    starter = read_spec(STARTER)
    encoder, detector = starter.encoders[0], starter.classes["applause"]
    spec = ModelSpec(
        encoders=(
            EncoderSpec(key=f"{name}-encoder", name=encoder.name, size=size or encoder.size),
        ),
        runs=(RunSpec(key=f"{name}-run", encoder=f"{name}-encoder"),),
        classes={name: detector.model_copy(update={"run": f"{name}-run", "aliases": ()})},
    )
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(f"model/{SPEC_FILE}", spec.model_dump_json())
        for old, new in zip((encoder.key, detector.run), spec.weight_files, strict=True):
            archive.write(STARTER / f"{old}.safetensors", f"model/{new}")
    return data.getvalue()


def test_a_new_encoder_is_run_over_the_archive_and_all_else_stays(site, tmp_path):
    upload = site.upload(sounds.write(tmp_path / "a.wav", sounds.claps(8)))
    recording = upload["files"][0]["recording_id"]
    label = site.label(recording, "music", 0, 5)
    before = set(site.active_model()["classes"])
    model = site.call("POST", "models", data=model_with_another_encoder("twin"), status=201)
    assert site.call("POST", f"models/{model['id']}/activate", status=202)["activating"]
    site.work()
    assert set(site.active_model()["classes"]) == before | {"twin"}
    assert site.scores(recording, "twin") == pytest.approx(site.scores(recording, "applause"))
    assert site.get("labels")["items"] == [label]
    site.call("DELETE", f"labels/{label['id']}", status=204)


def test_a_model_that_does_not_run_is_never_activated(site):
    active = site.active_model()
    model = site.call("POST", "models", data=model_with_another_encoder("odd", 7), status=201)
    site.call("POST", f"models/{model['id']}/activate", status=202)
    site.work()
    assert "do not fit" in site.get(f"models/{model['id']}")["error"]
    assert site.active_model() == active


def test_a_deleted_model_leaves_no_file_missing_and_none_of_its_runs(site):
    model = site.call("POST", "models", data=model_with_another_encoder("spare"), status=201)
    site.call("DELETE", f"models/{model['id']}", status=204)
    site.work()
    assert not site.store.files.exists("weights/spare-run.safetensors")
    assert site.findings() == []


def test_labels_reach_a_model_that_arrives_during_a_training(site, tmp_path, monkeypatch):
    """The newcomer's `laughter` is on an encoder that cannot learn, as a paper's is."""
    recording = site.upload(sounds.write(tmp_path / "b.wav", sounds.chirps(20), 16000))
    recording = recording["files"][0]["recording_id"]
    model = site.call("POST", "models", data=model_with_another_encoder("laughter"), status=201)
    site.label(recording, "chirp", 0, 20)
    site.label(recording, "laughter", 0, 5, present=False)
    assert site.train()["promoted"]
    chirp = site.scores(recording, "chirp")

    def interrupted(*_):
        monkeypatch.undo()
        site.call("POST", f"models/{model['id']}/activate", status=202)
        return []

    monkeypatch.setattr(training_job, "changed_subjects", interrupted)
    training = site.call("POST", "trainings", status=202)
    site.work(TRAIN)
    assert site.get(f"trainings/{training['id']}")["state"] == "queued"
    site.work()
    assert site.active_model()["id"] == model["id"]
    assert (site.scores(recording, "chirp") == chirp).all()
    [outcome] = site.get(f"trainings/{training['id']}")["classes"]
    assert (outcome["class"], outcome["reason"]) == ("laughter", "No label says where it is heard.")

    site.label(recording, "laughter", 0, 5)
    assert "too few labels to show" in site.train()["reason"]
