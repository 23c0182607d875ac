"""One archive is taught and corrected once. Its sounds are the starter's rehearsal examples, and
new ones made by moving those a long way in some direction."""

import io
import zipfile
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import func, select

from earmark.ml.model import Model
from earmark.ml.pipeline import analyse
from earmark.store.learning import activation
from earmark.store.learning.examples import labelled_segments
from earmark.store.tables.scores import Track
from tests.support import sounds
from tests.support.site import Site

BUNYIP, ALARM = slice(0, 8), slice(10, 18)  # where each lies in every recording
RECORDINGS, REVIEWED = 12, 5


@pytest.fixture(scope="module")
def world(site):
    rng, rehearsal = np.random.default_rng(0), site.rehearsal()
    known = rehearsal.examples.features[~rehearsal.nothing].astype(np.float32)
    model, size = site.loaded.model, known.shape[1]
    key = model.spec.encoders[0].key
    applause = known[model.score(key, known)["applause"] >= 0.5]
    # The false alarm: of many things halfway from applause to something else, one that fools it.
    tries = applause[rng.integers(len(applause), size=500)] + rng.normal(0, 1, (500, size))
    alarm = tries[np.abs(model.score(key, tries)["applause"] - 0.95).argmin()]
    bunyip = rng.normal(0, 1, size)
    ids = []
    for number in range(RECORDINGS):
        features = known[rng.integers(len(known), size=60)]
        features[BUNYIP] = 0.5 * features[BUNYIP] + bunyip
        features[ALARM] = alarm + 0.1 * features[ALARM]
        ids.append(site.plant(f"{number}.wav", features))
    quiet = rehearsal.examples.targets[:, rehearsal.examples.classes.index("silence")] == 1
    silent = site.plant("silent.wav", rehearsal.examples.features[quiet & rehearsal.nothing][:20])
    return SimpleNamespace(ids=ids, applause=site.plant("applause.wav", applause), silent=silent)


def answers(site):
    return [site.get(path, q="applause", limit=1000)["items"] for path in ("segments", "events")]


@pytest.fixture(scope="module")
def story(site, world):
    rng = np.random.default_rng(1)
    for recording in world.ids[:REVIEWED]:
        site.label_segment(recording, "bunyip", 3)
        for segment in range(ALARM.start, ALARM.stop, 2):
            site.label_segment(recording, "applause", segment, present=False)
    for recording in world.ids:
        places = [0, 3, 6, 30, 40, 50]
        truth = rng.permutation([place < BUNYIP.stop for place in places])
        for segment, present in zip(places, truth.tolist(), strict=True):
            site.label_segment(recording, "shuffled", segment, present)
    site.label(world.silent, "hush", 0, 50)
    story = SimpleNamespace(
        suggested=site.get("suggestions", **{"class": "Bunyip", "limit": 12})["items"],
        starter=site.active_model(),
        answers=answers(site),
        scores={
            id_: site.get(f"recordings/{id_}/scores")["scores"]
            for id_ in [*world.ids, world.applause]
        },
    )
    story.training = site.train()
    story.outcomes = {each["class"]: each for each in story.training["classes"]}
    return story


@pytest.fixture(autouse=True)
def trained(site, story):
    site.client.post(f"/api/v1/models/{story.training['model_id']}/activate")
    site.work()


def test_suggestions_are_new_spread_and_mostly_right_and_change_no_model(world, story):
    likely = [each for each in story.suggested if each["reason"] == "likely"]
    assert len(story.suggested) == 12 > len(likely)
    assert all(each["start"] < BUNYIP.stop * 2.5 for each in likely)
    assert len({each["recording_id"] for each in likely}) >= 6
    reviewed = [each for each in story.suggested if each["recording_id"] in world.ids[:REVIEWED]]
    assert not any(5 <= each["start"] <= 10 for each in reviewed)
    assert story.starter["origin"] == "starter"


def test_a_built_in_class_is_reviewed_from_its_detector(site):
    suggested = site.get("suggestions", **{"class": "music", "limit": 3})["items"]
    assert suggested[0]["score"] == site.get("segments", q="music")["items"][0]["score"]
    assert abs(suggested[2]["score"] - 0.5) < abs(suggested[0]["score"] - 0.5)


def test_five_examples_teach_a_class_that_is_reported_as_unmeasured(site, world, story):
    assert (story.training["state"], story.training["promoted"]) == ("done", True)
    scores = np.array([site.scores(id_, "bunyip") for id_ in world.ids[REVIEWED:]])
    assert (scores[:, BUNYIP] >= 0.5).mean() > 0.9
    assert (scores[:, BUNYIP.stop :] >= 0.5).mean() < 0.02
    report = site.active_model()["classes"]["bunyip"]
    assert not report["measured"] and "Unmeasured" in report["note"]
    assert report["labels"] == {"present": 5, "absent": 0}


def test_twenty_corrections_remove_a_false_alarm_and_keep_the_rest(site, world, story):
    unreviewed = world.ids[REVIEWED:]
    before = np.array([story.scores[id_]["applause"][ALARM] for id_ in unreviewed]) >= 0.5
    after = np.array([site.scores(id_, "applause")[ALARM] for id_ in unreviewed]) >= 0.5
    assert before.sum() > 20 and after.sum() <= 0.2 * before.sum()
    assert (site.scores(world.applause, "applause") >= 0.5).mean() >= 0.98
    report = site.get(f"models/{story.training['model_id']}")["classes"]["applause"]
    assert report["changed"] and report["curves"]["recall"][-1] == 1


def test_classes_without_new_labels_keep_their_very_scores(site, world, story):
    for name in set(story.starter["classes"]) - {"applause"}:
        assert site.scores(world.ids[0], name).tolist() == story.scores[world.ids[0]][name]


def test_the_gate_refuses_shuffled_labels_and_a_class_that_is_silence(site, story):
    assert "chance" in story.outcomes["shuffled"]["reason"]
    assert "silence" in story.outcomes["hush"]["reason"]
    assert {"shuffled", "hush"}.isdisjoint(site.active_model()["classes"])


def test_a_training_on_unchanged_labels_is_skipped(site):
    waiting = [site.call("POST", "trainings", status=202)["id"] for _ in range(2)]
    training = site.train()
    assert waiting == [training["id"]] * 2
    assert (training["state"], training["model_id"]) == ("done", None)
    assert "not changed" in training["reason"]


def test_rollback_restores_the_earlier_answers_exactly(site, story):
    later = answers(site)
    assert site.call("POST", f"models/{story.starter['id']}/activate")["active"]
    assert answers(site) == story.answers != later


def test_pruned_scores_come_back_and_uploads_meanwhile_are_not_missed(
    site, story, monkeypatch, tmp_path
):
    def tracks():
        with site.store.snapshot() as session:
            return session.scalar(select(func.count()).select_from(Track))

    later, kept = answers(site), tracks()
    monkeypatch.setattr(activation, "KEPT_EARLIER", 0)
    monkeypatch.setattr(activation, "BATCH_CONTENTS", 4)
    site.call("POST", f"models/{story.starter['id']}/activate")
    site.work()
    assert tracks() < kept

    site.call("POST", f"models/{story.training['model_id']}/activate", status=202)
    site.work(activation.ACTIVATE)
    site.work(activation.RESCORE)
    assert answers(site) == story.answers
    upload = site.upload(sounds.write(tmp_path / "late.wav", sounds.silence(6)))
    site.work()
    assert site.active_model()["id"] == story.training["model_id"]
    assert len(site.scores(upload["files"][0]["recording_id"], "bunyip")) == 2
    assert answers(site) == later


def test_an_exported_model_scores_alike_offline_and_on_another_server(
    site, story, services, tmp_path
):
    exported = site.call("GET", f"models/{story.training['model_id']}/export")
    zipfile.ZipFile(io.BytesIO(exported)).extractall(tmp_path / "model")
    path = sounds.write(tmp_path / "tune.wav", sounds.melody(6))
    offline = analyse(path, Model.load(tmp_path / "model")).scores
    with Site.running(services, tmp_path / "other") as other:
        recording = other.upload(path)["files"][0]["recording_id"]
        other.call("POST", "models", data=exported[:-99], status=400)
        model = other.call("POST", "models", data=exported, status=201)
        other.call("POST", f"models/{model['id']}/activate", status=202)
        other.work()
        for name in ("bunyip", "applause", "music"):
            assert other.scores(recording, name) == pytest.approx(offline[name], abs=1e-3)
        other.call("DELETE", f"models/{model['id']}", status=409)
        other.call("POST", "models/1/activate")
        other.call("DELETE", f"models/{model['id']}", status=204)
        other.work()
        assert not list(
            (tmp_path / "other").rglob(f"{site.loaded.stored.spec.classes['bunyip'].run}*")
        )


def test_files_of_one_folder_and_day_are_held_out_together(site):
    silence = site.rehearsal().examples.features[site.rehearsal().nothing][:1]
    for name, day in (("pond/1", 1), ("pond/2", 1), ("pond/3", 2), ("wood/1", 1)):
        site.label(site.plant(name, silence, recorded_at=datetime(2026, 5, day, 6)), "owl", 0, 5)
    with site.store.snapshot() as session:
        groups = labelled_segments(session, site.get("classes/owl")["id"]).groups
    site.call("DELETE", "classes/owl", force=True, status=204)
    assert groups[0] == groups[1] and len(set(groups)) == 3
