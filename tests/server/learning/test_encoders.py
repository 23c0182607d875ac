import hashlib
import io
import zipfile

import pytest

from earmark.ml.spec import SPEC_FILE, STARTER, EncoderSpec, ModelSpec, RunSpec, read_spec
from earmark.store.learning import models
from earmark.store.learning.candidates import changed_subjects
from earmark.store.learning.trainings import TRAIN
from earmark.store.storage.files import original_key
from tests.support import sounds
from tests.support.installation import wav


def model_with_another_encoder(name, size=None, class_name=None):
    """The starter's applause as the class `name`, under keys that the server has never seen."""
    starter = read_spec(STARTER)
    encoder, detector = starter.encoders[0], starter.classes["applause"]
    spec = ModelSpec(
        encoders=(
            EncoderSpec(key=f"{name}-encoder", name=encoder.name, size=size or encoder.size),
        ),
        runs=(RunSpec(key=f"{name}-run", encoder=f"{name}-encoder"),),
        classes={
            class_name or name: detector.model_copy(update={"run": f"{name}-run", "aliases": ()})
        },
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


def test_a_lost_original_is_named_and_holds_up_a_new_encoder_until_it_is_back(site):
    before = site.active_model()
    site.add(lost := wav(), "lost.wav")
    site.store.files.delete(original_key(hashlib.sha256(lost).hexdigest()))
    model = site.call("POST", "models", data=model_with_another_encoder("late"), status=201)
    site.call("POST", f"models/{model['id']}/activate", status=202)
    site.work()
    assert '"lost.wav"' in site.get(f"models/{model['id']}")["error"]
    assert site.active_model() == before

    site.add(lost, "lost.wav")
    site.call("POST", f"models/{model['id']}/activate", status=202)
    site.work()
    assert site.active_model()["id"] == model["id"]


def test_a_deleted_model_leaves_no_file_missing_and_none_of_its_own(site, monkeypatch):
    def its_files():
        return {e.key.split("/")[0] for e in site.store.files.entries() if "spare" in e.key}

    monkeypatch.setattr(models, "ERASE_BATCH", 1)
    site.add(wav())
    site.add(wav())
    before = site.active_model()
    model = site.call("POST", "models", data=model_with_another_encoder("spare"), status=201)
    site.call("POST", f"models/{model['id']}/activate", status=202)
    site.work()
    site.call("POST", f"models/{before['id']}/activate")
    site.work()
    assert its_files() >= {"weights", "features"}
    site.call("DELETE", f"models/{model['id']}", status=204)
    site.work()
    assert its_files() == set()
    site.call("POST", "trainings", 404, json={"encoder": "spare-encoder"})
    assert site.findings() == []


def test_labels_reach_a_model_that_arrives_during_a_training(site, tmp_path, monkeypatch):
    def add(name):
        data = model_with_another_encoder(name, class_name="hoot" if name != "between" else name)
        return f"models/{site.call('POST', 'models', 201, data=data)['id']}"

    upload = site.upload(sounds.write(tmp_path / "b.wav", sounds.chirps(6), 16000))
    first, second, between = add("first"), add("second"), add("between")
    for model in first, between:
        site.call("POST", f"{model}/activate", 202)
        site.work()
    site.label(upload["files"][0]["recording_id"], "hoot", 0, 5, present=False)
    assert [each["class"] for each in site.train()["classes"]] == ["hoot"]

    def interrupted(*arguments):
        site.client.post(f"/api/v1/{second}/activate")
        subjects.extend(found := changed_subjects(*arguments))
        return found

    subjects = []
    monkeypatch.setattr("earmark.workers.jobs.training.changed_subjects", interrupted)
    training = site.call("POST", "trainings", 202)
    site.work(TRAIN)
    assert (site.get(f"trainings/{training['id']}")["state"], subjects) == ("queued", [])
    site.work()
    assert site.get(second)["active"] and "between" in site.get(second)["classes"]
    # Like a paper's, its own encoder came without rehearsal examples, and so cannot learn.
    [subject] = subjects
    assert subject.active.run_key == "second-run"
    assert subject.encoder.key == read_spec(STARTER).encoders[0].key
