from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import text

from earmark.store import classes


@pytest.fixture
def recording(site, request):
    """A minute that the model takes for applause all through."""
    examples = site.rehearsal().examples.features
    scores = site.loaded.model.score(site.loaded.stored.spec.encoders[0].key, examples)
    best = examples[scores["applause"].argmax()]
    return site.plant(f"{request.node.name}.wav", np.tile(best, (23, 1)))


def hits(site, recording, name="applause"):
    found = site.get("segments", q=name, recording_id=recording)["items"]
    return {hit["start"]: hit for hit in found}


def listed(site, recording):
    labels = site.get("labels", recording_id=recording)["items"]
    return sorted((each["class"], each["start"], each["end"], each["present"]) for each in labels)


def test_a_label_shows_in_search_at_once_and_the_models_score_stays(site, recording):
    before = site.scores(recording, "applause")
    site.label(recording, "Applause", 10, 15, present=False)
    label = site.label(recording, "applause", 30, 35)
    found = hits(site, recording)
    assert {7.5, 10, 12.5}.isdisjoint(found) and len(found) == 20
    assert (found[30]["score"], found[30]["confirmed"]) == (1, True)
    assert found[30]["model_score"] == before[12]
    assert not found[50]["confirmed"]
    assert (site.scores(recording, "applause") == before).all()
    assert label["author"] and label["created_at"]


def test_undo_walks_back_through_a_deletion_an_edit_and_an_addition(site, recording):
    label = site.label(recording, "applause", 10, 15, present=False)
    edited = site.call("PATCH", f"labels/{label['id']}", json={"start": 20, "end": 25})
    assert edited["id"] == label["id"]
    assert 10 in hits(site, recording) and 20 not in hits(site, recording)
    site.call("DELETE", f"labels/{label['id']}", status=204)
    assert len(hits(site, recording)) == 23

    assert site.call("POST", "labels/undo")["kind"] == "delete"
    assert listed(site, recording) == [("applause", 20, 25, False)]
    site.call("POST", "labels/undo")
    assert site.get(f"labels/{label['id']}") == label
    assert 10 not in hits(site, recording) and 20 in hits(site, recording)
    undone = site.call("POST", "labels/undo")
    assert listed(site, recording) == [] and len(hits(site, recording)) == 23
    site.call("POST", "labels/undo", json={"change_id": undone["change_id"]}, status=409)


def test_a_second_answer_replaces_the_first_until_it_is_undone(site, recording):
    site.label(recording, "applause", 10, 15, present=False)
    site.label(recording, "applause", 10, 15)
    assert listed(site, recording) == [("applause", 10, 15, True)]
    site.call("POST", "labels/undo")
    assert listed(site, recording) == [("applause", 10, 15, False)]


def test_fully_labelled_makes_only_the_rest_negative(site, recording):
    site.label(recording, "applause", 30, 35)
    subject = {"recording_id": recording, "class": "applause"}
    site.call("POST", "labels/complete", json=subject, status=201)
    assert sorted(hits(site, recording)) == [27.5, 30, 32.5]


def test_labels_sent_at_the_same_moment_all_count(site, recording):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda at: site.label(recording, "Owl", at, at + 1), range(3, 60, 10)))
    assert len(hits(site, recording, "owl")) == 12


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"start": 9, "end": 3}, 400, "before it starts"),
        ({"start": 61, "end": 62}, 400, "lasts 60 s"),
        ({"recording_id": True}, 400, "should be a number"),
        ({"start": True}, 400, "should be a number"),
        ({"Presnet": False}, 400, "Did you mean `present`"),
        ({"class": "x" * 101}, 400, "100 characters"),
        ({"class": "__"}, 400, "cannot be"),
        ({"recording_id": 999_999}, 404, "no recording"),
    ],
)
def test_a_bad_label_is_refused_and_creates_no_class(site, recording, change, status, cause):
    label = {"recording_id": recording, "class": "never", "start": 1, "end": 2} | change
    assert cause in site.call("POST", "labels", json=label, status=status)["detail"]
    site.get("classes/never", status=404)


def test_classes_ignore_case_and_keep_their_labels_when_renamed(site, recording):
    site.label(recording, "Tree Frog", 1, 2)
    site.label(recording, "tree_FROG", 11, 12, present=False)
    renamed = site.call("PATCH", "classes/tree frog", json={"name": "frog/tree"})
    assert renamed["labels"] == {"present": 1, "absent": 1}
    assert list(hits(site, recording, '"frog/tree"')) == [0]
    site.call("PATCH", "classes/frog/tree", json={"name": "MUSIC"}, status=409)

    assert site.call("DELETE", "classes/frog/tree", status=409)["labels"] == 2
    site.call("DELETE", "classes/frog/tree", force=True, status=204)
    assert listed(site, recording) == []


def test_the_built_in_classes_are_listed_with_their_quality(site):
    classes = {each["name"]: each for each in site.get("classes")["items"]}
    for name in ("applause", "crowd", "traffic", "music", "speech", "laughter"):
        assert classes[name]["built_in"] and classes[name]["searchable"]
        assert 0 <= classes[name]["quality"]["eer"] < 0.5


def test_the_sql_views_show_scores_and_labels_by_segment(site, recording):
    site.label(recording, "applause", 57, 60, present=False)
    where = f"WHERE recording_id = {recording} AND class = 'applause' ORDER BY start_s"
    with site.store.snapshot() as session:
        scores = session.execute(text(f"SELECT start_s, end_s, score FROM segment_scores {where}"))
        labels = session.execute(
            text(f"SELECT start_s, end_s, present FROM segment_labels {where}")
        )
        track = site.get(f"recordings/{recording}/scores")
        expected = zip(track["starts"], track["ends"], track["scores"]["applause"], strict=True)
        assert scores.all() == list(expected)
        assert labels.all() == [(55, 60, False)]


@pytest.mark.parametrize("form", ["csv", "audacity", "raven", "dcase"])
def test_an_export_imports_as_the_same_labels(site, recording, form):
    site.label(recording, "=1+1", 1.234, 2.5)
    site.label(recording, "applause", 10, 15, present=False)
    before = listed(site, recording)
    exported = site.call("GET", "labels", recording_id=recording, format=form)
    assert form == "audacity" or b"'=1+1" in exported
    again = site.call("POST", "labels/import", data=exported, recording_id=recording)
    assert (again["imported"], again["rejected"]) == (0, [])
    site.call("POST", "labels/undo")
    site.call("POST", "labels/undo")
    site.call("POST", "labels/import", data=exported, recording_id=recording)
    assert listed(site, recording) == (before if form == "csv" else before[:1])


def test_a_class_that_someone_removes_at_the_same_moment_is_not_found(site, monkeypatch):
    def late(*arguments, **options):
        monkeypatch.undo()
        site.sql("DELETE FROM classes WHERE key = 'fleeting'")
        classes.remove_class(*arguments, **options)

    site.call("POST", "classes", 201, json={"name": "fleeting"})
    monkeypatch.setattr(classes, "remove_class", late)
    site.call("DELETE", "classes/fleeting", 404)


def test_a_class_that_is_named_by_a_number_is_never_taken_for_another(site, recording):
    other = site.get("classes/1")["name"]
    site.label(recording, "1", 1, 2)
    assert "id:1" in site.call("DELETE", "classes/1", force=True, status=409)["detail"]
    assert [site.get(f"classes/{by}:1")["name"] for by in ("id", "name")] == [other, "1"]
    site.call("DELETE", "classes/name:1", force=True, status=204)
    assert site.get("classes/1")["name"] == other
