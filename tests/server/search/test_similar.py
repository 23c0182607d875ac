from datetime import datetime

import numpy as np
import pytest

from earmark.store.search import similar
from earmark.store.search.nearest import unit
from tests.support.archive import SIZE, Archive

SEGMENTS = 400
DURATION_S = 2.5 * (SEGMENTS + 1)


@pytest.fixture(scope="module")
def archive(services, tmp_path_factory):
    """Forty kinds of sound, each lasting 25 s wherever it comes."""
    rng = np.random.default_rng(0)
    kinds = rng.normal(size=(40, SIZE))
    with Archive.running(services, tmp_path_factory.mktemp("similar")) as archive:
        archive.features = {}
        for number in range(40):
            features = np.repeat(kinds[rng.integers(40, size=SEGMENTS // 10)], 10, axis=0)
            features = (features + rng.normal(size=features.shape)).astype(np.float16)
            entry = archive.add(
                DURATION_S,
                features=features,
                collection="ab"[number % 2],
                recorded_at=datetime(2025, 1, 1, 3, 50),
            )
            archive.features[entry.id] = unit(features)
        yield archive


def exact(archive, example_id, first, last, wanted=lambda recording_id, segment: True, most=3):
    direction = unit(archive.features[example_id][first : last + 1].mean(axis=0))
    ranked = sorted(
        (-cosine, recording_id, segment)
        for recording_id, features in archive.features.items()
        for segment, cosine in enumerate(features @ direction)
        if wanted(recording_id, segment)
        and not (recording_id == example_id and first - 2 <= segment <= last + 2)
    )
    found = []
    for cost, recording_id, segment in ranked:
        own = [start / 2.5 for other, start, _ in found if other == recording_id]
        if len(own) < most and all(abs(segment - taken) > 2 for taken in own):
            found.append((recording_id, segment * 2.5, pytest.approx(-cost, abs=1e-4)))
        if len(found) == 10:
            break
    return found


def ask(archive, **params):
    items = archive.get("similar", limit=10, **params)["items"]
    return [(hit["recording_id"], hit["start"], hit["score"]) for hit in items]


def test_the_nearest_equal_those_of_an_exact_scan(archive, monkeypatch):
    monkeypatch.setattr(similar, "CANDIDATES", 250)  # so that each pass has to discard most
    for recording_id, segment in [(1, 0), (9, 123), (22, 399), (40, 250)]:
        found = ask(archive, recording_id=recording_id, start=segment * 2.5)
        assert found == exact(archive, recording_id, segment, segment)
    assert ask(archive, recording_id=3, start=50.1, end=69.9) == exact(archive, 3, 20, 26)


@pytest.mark.parametrize(
    ("params", "wanted", "most"),
    [
        ({"collection": "b"}, lambda recording_id, _: recording_id % 2 == 0, 5),
        ({"elsewhere": True}, lambda recording_id, _: recording_id != 1, 3),
        ({"in_recording": 1}, lambda recording_id, _: recording_id == 1, 100),
        ({"time_from": "04:00"}, lambda _, segment: segment * 2.5 + 5 > 600, 3),
        ({"per_recording": 1}, lambda *_: True, 1),
    ],
)
def test_filters_narrow_the_search_and_not_the_example(archive, params, wanted, most):
    assert ask(archive, recording_id=1, start=10, **params) == exact(archive, 1, 4, 4, wanted, most)


def test_pages_go_on_where_the_last_ended(archive):
    whole = archive.get("similar", recording_id=5, start=100, limit=1000)["items"]
    assert len(whole) > 50
    assert archive.pages("similar", recording_id=5, start=100, limit=40) == whole


def test_nothing_to_search_gives_no_hits(archive):
    assert ask(archive, recording_id=1, collection="none") == []


def test_a_bad_example_is_explained(archive):
    assert "ends at" in archive.get("similar", recording_id=1, start=5000, status=400)["detail"]
    assert (
        "after start"
        in archive.get("similar", recording_id=1, start=5, end=5, status=400)["detail"]
    )
    assert "recording_id" in archive.get("similar", status=400)["detail"]
    assert "999" in archive.get("similar", recording_id=999, status=404)["detail"]
    assert "again" in archive.get("similar", example_id=999, status=404)["detail"]
