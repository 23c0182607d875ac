"""The whole path: a zip goes into a real server, and the applause comes out."""

import numpy as np
import psycopg
import pytest
import soxr

from earmark.ml.clips import TEST
from earmark.ml.encoders.mel import SAMPLE_RATE
from earmark.ml.model import Model
from earmark.ml.spec import STARTER
from earmark.ml.training.evaluate import evaluate_model, judge
from earmark.ml.training.sounds import load_sounds
from tests.support import sounds
from tests.support.programmes import corpus, programme

NAMES = ["radio/talk.wav", "radio/gala.mp3", "concert.flac", "news.mp4"]


def synthesised(rng):
    seed, (first_s, claps_s) = int(rng.integers(1 << 30)), rng.uniform(10, 20, 2)
    parts = [
        sounds.melody(first_s, seed=seed) / 2,  # As loud as the claps
        sounds.claps(claps_s, seed=seed),
        sounds.silence(6),
        sounds.noise(8, seed=seed),
    ]
    return np.concatenate(parts), [(first_s, first_s + claps_s)]


@pytest.fixture(params=["synthesised", "real"])
def programmes(request):
    rng = np.random.default_rng(2)
    if request.param == "synthesised":
        return [synthesised(rng) for _ in NAMES]
    request.getfixturevalue("shared")
    clips = corpus(TEST)
    made = (programme(clips, rng) for _ in NAMES)
    return [(soxr.resample(samples, SAMPLE_RATE, sounds.RATE), truth) for samples, truth in made]


def stretches(segments):
    """Runs of segments with at most one missing, from the middle of the first hop to the last's."""
    runs = []
    for start, end in sorted(segments):
        if runs and start <= runs[-1][1]:
            runs[-1][1] = end
        else:
            runs.append([start, end])
    return np.array(runs) + np.array([1.25, -1.25])


def test_each_stretch_of_applause_is_found(stack, programmes, tmp_path):
    members = {"programme.pdf": b"%PDF-1.7\n%%EOF\n", "corrupt.wav": b"RIFF" + bytes(range(256))}
    for name, (samples, _) in zip(NAMES, programmes, strict=True):
        path = tmp_path / name.replace("/", "-")
        (sounds.write_video if path.suffix == ".mp4" else sounds.write)(path, samples)
        members[name] = path.read_bytes()
    upload = stack.upload_and_wait(
        sounds.write_zip(tmp_path / "archive.zip", members), collection=tmp_path.name
    )
    files = {file["name"]: file for file in upload["files"]}
    states = {"programme.pdf": "skipped", "corrupt.wav": "failed"} | dict.fromkeys(NAMES, "indexed")
    assert {name: file["state"] for name, file in files.items()} == states

    for name, (_, truth) in zip(NAMES, programmes, strict=True):
        query = {"q": "applause", "recording_id": files[name]["recording_id"], "limit": 200}
        events, segments = (
            [
                (hit["start"], hit["end"])
                for hit in stack.client.get(route, params=query).json()["items"]
            ]
            for route in ("/api/v1/events", "/api/v1/segments")
        )
        with psycopg.connect(stack.database_url) as connection:
            viewed = connection.execute(
                "SELECT start_s, end_s FROM segment_scores"
                " WHERE recording_id = %s AND class = 'applause' AND score >= 0.5",
                [query["recording_id"]],
            ).fetchall()
        assert sorted(viewed) == sorted(segments), name
        for found in np.array(sorted(events)), stretches(viewed):
            assert found == pytest.approx(np.array(truth), abs=2.5), name


def test_the_starter_is_at_least_as_accurate_as_yamnet(shared):
    from benchmarks.yamnet import Yamnet

    heard, yamnet = load_sounds(corpus(TEST)), Yamnet()
    ours = evaluate_model(Model.load(STARTER), heard)
    theirs = judge([s.clip for s in heard], [yamnet.scores([s.samples]) for s in heard])
    four = "applause", "crowd", "traffic", "music"
    assert sum(ours[n].curve().eer for n in four) <= sum(theirs[n].curve().eer for n in four)
