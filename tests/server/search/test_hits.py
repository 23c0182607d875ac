import shutil
import tracemalloc
from datetime import datetime

import numpy as np
import pytest

from earmark.store.search import hits, tracks


def spots(archive, q, *fields, path="segments", **params):
    return [tuple(hit[f] for f in fields) for hit in archive.pages(path, q=q, **params)]


def test_an_empty_archive_gives_empty_answers(archive):
    for path in ("segments", "events", "rankings", "totals"):
        assert archive.get(path, q="not music then speech")["items"] == []
    assert archive.get("events", q="music", sort="time", time_from="4:00")["items"] == []


def test_a_hit_says_where_it_is_and_how_the_query_was_read(archive):
    scores = {"applause": [0, 0.9, 0.6], "music": [0, 0.2, 0.7]}
    entry = archive.add(10, scores, name="gala.wav", recorded_at=datetime(2025, 1, 1, 23, 59, 59))
    assert archive.get("segments", q="Segments containing CLAPPING but not Music") == {
        "query": "applause and not music",
        "classes": ["applause", "music"],
        "next": None,
        "items": [
            {
                "recording_id": entry.id,
                "recording": "gala.wav",
                "collection": "main",
                "start": 2.5,
                "end": 7.5,
                "recorded_at": "2025-01-02T00:00:01.500000",
                "score": 0.8,
                "model_score": 0.8,
                "confirmed": False,
                "class": "applause and not music",
            }
        ],
    }


def test_labels_count_at_once_and_hits_keep_the_models_score(archive):
    entry = archive.add(30, {"applause": [0.9, 0, 0, 0, 0, 0.2, 0, 0, 0, 0, 0.6]})
    fields = "start", "score", "model_score", "confirmed"
    assert spots(archive, "applause", *fields) == [(0, 0.9, 0.9, False), (25, 0.6, 0.6, False)]
    assert archive.get("totals")["items"][0]["classes"]["applause"]["events"] == 2

    archive.label(entry, "applause", 0, 2, present=False)
    assert archive.get("totals")["items"][0]["classes"]["applause"]["events"] == 1
    archive.label(entry, "applause", 12.5, 17.5)
    assert spots(archive, "applause", *fields) == [
        (10, 1, 0, True),
        (12.5, 1, 0.2, True),
        (15, 1, 0, True),
        (25, 0.6, 0.6, False),
    ]
    assert spots(archive, "applause", *fields[1:], path="events")[0] == (1, 0.2, True)
    assert spots(archive, "not applause", *fields)[:2] == [(0, 1, 0.1, True), (2.5, 1, 1, False)]
    assert spots(archive, "applause and not music", *fields)[1] == (12.5, 1, 0.2, False)

    archive.label(entry, "barn owl", 0, 2)
    assert spots(archive, "Barn Owl", *fields) == [(0, 1, None, True)]


def test_answers_follow_new_recordings_deletions_and_a_new_model(archive):
    first = archive.add(5, {"music": [0.6]})
    assert spots(archive, "music", "score") == [(0.6,)]
    archive.add(5, {"music": [0.7]})
    assert spots(archive, "music", "score") == [(0.7,), (0.6,)]
    archive.activate("second", lambda scores: np.round(scores * 1.25, 4))
    assert spots(archive, "music", "score") == [(0.875,), (0.75,)]
    archive.call("DELETE", f"recordings/{first.id}", status=204)
    assert spots(archive, "music", "score") == [(0.875,)]


def test_search_works_when_its_cache_is_lost_or_cannot_be_written(archive):
    archive.add(5, {"music": [0.6]})
    cache = archive.store.settings.data / "cache"
    assert spots(archive, "music", "score") == [(0.6,)]
    shutil.rmtree(cache)
    cache.write_text("a file where the folder should be")
    assert spots(archive, "music", "score") == [(0.6,)]


def test_a_recording_without_the_event_is_one_stretch_between(archive):
    archive.add(20, {"applause": [0, 0, 0.8]})
    archive.add(30)
    fields = "recording_id", "start", "end", "score"
    found = spots(archive, "applause", *fields, path="events", between=True)
    assert found == [(1, 0, 6.25, 0.8), (1, 8.75, 20, 0.8), (2, 0, 30, 1)]


def test_a_loggers_files_add_up_by_the_hour_in_a_sheet(archive):
    music = {"music": np.ones(1440)}
    archive.add(3600.05, music, recorded_at=datetime(2025, 1, 1, 22))
    archive.add(3600, {"music": np.ones(1000)}, recorded_at=datetime(2025, 1, 1, 23, 30))
    archive.add(10, name="=undated.wav", collection="=")
    assert archive.call("GET", "totals", by="hour", format="csv").text.splitlines() == [
        "\N{BYTE ORDER MARK}group,class,seconds,share,events,recordings,duration",
        "2025-01-01T22:00,music,3600.05,1.0,1,1,3600.05",
        "2025-01-01T23:00,music,1800.0,1.0,1,1,1800.0",
        "2025-01-02T00:00,music,701.25,0.3896,1,1,1800.0",
    ]
    assert [t["classes"] for t in archive.pages("totals", by="day", **{"class": "speech"})] == [
        {}
    ] * 3
    asked = {"class": "speech", "collection": "=", "by": "recording", "format": "csv"}
    row = archive.call("GET", "totals", **asked).text.splitlines()[1]
    assert row == "'=/=undated.wav,speech,0,0.0,0,0,10.0"


def test_a_cursor_keeps_its_place_while_recordings_come_and_go(archive):
    entries = [archive.add(5, {"music": [score]}) for score in (0.9, 0.8, 0.8, 0.7)]
    cursor = archive.get("segments", q="music", limit=2)["next"]
    archive.add(5, {"music": [1]})
    archive.call("DELETE", f"recordings/{entries[1].id}", status=204)
    rest = archive.get("segments", q="music", cursor=cursor)["items"]
    assert [hit["recording_id"] for hit in rest] == [entries[2].id, entries[3].id]


def test_bad_parameters_are_named(archive):
    archive.add(5, {"music": [0.6]})
    problem = archive.get("events", q="music and aplause", status=400)
    assert (problem["position"], problem["length"], problem["suggestions"]) == (10, 7, ["applause"])
    for params, words in [
        ({"recorded_from": "01/05/2024"}, "year first"),
        ({"uploaded_to": "31-12-2024"}, "year first"),
        ({"time_from": "6pm"}, "24-hour"),
        ({"time_to": "25:00"}, "time_to"),
        ({"min_score": "nan"}, "min_score"),
        ({"format": "xml"}, "format"),
        ({"cursor": "WzFd"}, "cursor"),
        ({"name": "a\0"}, "NUL"),
    ]:
        assert words in archive.get("events", q="music", **params, status=400)["detail"]


@pytest.mark.parametrize("params", [{}, {"format": "csv"}])
def test_a_runaway_search_is_stopped_with_advice(archive, monkeypatch, params):
    archive.add(5, {"music": [0.6]})
    monkeypatch.setattr(tracks, "TIMEOUT_S", -1)
    assert "narrow it" in archive.get("events", q="music", **params, status=400)["detail"]
    assert archive.store.engine.pool.checkedout() == 0


def test_an_exports_memory_does_not_grow_with_its_length(archive, monkeypatch):
    monkeypatch.setattr(hits, "STREAM_PAGE", 2000)
    monkeypatch.setattr(hits, "FIRST_BATCH_SEGMENTS", 2000)
    monkeypatch.setattr(hits, "BATCH_SEGMENTS", 500)
    monkeypatch.setattr(tracks, "BATCH_SEGMENTS", 2000)
    for number in range(20):
        scores = {"music": np.tile([0.9, 0, 0], 1000)}
        archive.add(7502, scores, collection="few" if number < 5 else "more")

    def export(**params):
        tracemalloc.start()
        params |= {"q": "music", "format": "dcase"}
        with archive.client.get("/api/v1/events", query_string=params) as answer:
            lines = sum(chunk.count(b"\n") for chunk in answer.response)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return lines - 1, peak

    archive.get("events", q="music for 1s", collection="few")
    (few, small), (many, large) = export(collection="few"), export()
    assert (few, many) == (5000, 20_000)
    assert large < 1.25 * small
    assert archive.store.engine.pool.checkedout() == 0


def test_lanes_show_each_bins_best_score_with_labels_applied(archive):
    scores = {"music": [0.1, 0.2, 0.9, 0.3, 0.4, 0.6, 0.7], "speech": [0.4]}
    entry = archive.add(20, scores)
    path = f"recordings/{entry.id}/lanes"
    assert archive.get(path, width=2)["lanes"] == {"music": [0.9, 0.7]}
    assert archive.get(path, start=6.25, end=8.75, width=2)["lanes"] == {"music": [0.9, 0.9]}
    assert archive.get(path, end=40, width=2)["lanes"] == {"music": [0.9, 0]}
    archive.label(entry, "owl", 0, 2)
    assert archive.get(path, width=2)["lanes"] == {"music": [0.9, 0.7], "owl": [1, 0]}
    assert list(archive.get(path, top=1)["lanes"]) == ["music"]
    archive.get(path, start=30, status=400)
