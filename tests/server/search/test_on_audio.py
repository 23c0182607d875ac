"""What needs real audio and a worker: a clip as the example, exported clips, and erased files."""

import hashlib
import io
import zipfile

import numpy as np
import pytest
import soundfile

from tests.support import sounds
from tests.support.stack import wait_for

COLLECTION = "search on audio"


@pytest.fixture(scope="module")
def concert(stack, tmp_path_factory):
    samples = np.concatenate(
        [
            sounds.melody(20, seed=401),
            sounds.claps(15, seed=402),
            sounds.silence(20),
            sounds.melody(15, seed=403),
        ]
    )
    path = tmp_path_factory.mktemp("concert") / "concert.wav"
    sounds.write(path, samples)
    return stack.upload_and_wait(path, collection=COLLECTION)["files"][0]["recording_id"], samples


def test_a_clip_finds_what_sounds_like_it(stack, concert, tmp_path):
    sounds.write(tmp_path / "clip.flac", sounds.claps(4, seed=404))
    params = {"collection": COLLECTION, "limit": 1}
    body = (tmp_path / "clip.flac").read_bytes()
    page = (
        stack.client.post("/api/v1/similar", params=params, content=body).raise_for_status().json()
    )
    [best] = page["items"]
    assert best["recording_id"] == concert[0]
    assert 20 <= best["start"] <= 30

    params |= {"example_id": page["example_id"], "cursor": page["next"]}
    [second] = stack.client.get("/api/v1/similar", params=params).json()["items"]
    assert second["score"] <= best["score"]
    assert abs(second["start"] - best["start"]) > 5


def test_a_clip_without_sound_is_refused(stack):
    answer = stack.client.post("/api/v1/similar", content=b"%PDF-1.4 and so on")
    assert answer.status_code == 422
    assert "cannot be searched by" in answer.json()["detail"]


def test_the_clips_between_silences_are_the_works(stack, concert):
    params = {"q": "silence for 8s", "recording_id": concert[0], "between": True}
    works = stack.client.get("/api/v1/events", params=params).json()["items"]
    edges = [edge for work in works for edge in (work["start"], work["end"])]
    assert edges == pytest.approx([0, 35, 55, 70], abs=4)

    answer = stack.client.get("/api/v1/events", params=params | {"format": "clips", "pad": 1})
    with zipfile.ZipFile(io.BytesIO(answer.content)) as clips:
        for name, work in zip(clips.namelist(), works, strict=True):
            clip, rate = soundfile.read(io.BytesIO(clips.read(name)))
            first, last = max(0, work["start"] - 1) * rate, (work["end"] + 1) * rate
            np.testing.assert_allclose(clip, concert[1][round(first) : round(last)], atol=1e-3)


@pytest.mark.parametrize(("suffix", "channels"), [("wav", 1), ("flac", 2)])
def test_a_clip_of_a_24_bit_master_has_its_very_samples(stack, tmp_path, suffix, channels):
    master = (
        np.random.default_rng(channels).integers(-(2**23), 2**23, (48_001, channels), "i4") << 8
    )
    soundfile.write(path := tmp_path / f"master.{suffix}", master, 96_000, "PCM_24")
    [file] = stack.upload_and_wait(path, collection="masters")["files"]
    params = {"q": "music", "min_score": 0, "recording_id": file["recording_id"], "format": "clips"}
    with zipfile.ZipFile(
        io.BytesIO(stack.client.get("/api/v1/events", params=params).content)
    ) as clips:
        [name] = clips.namelist()
        clip, rate = soundfile.read(io.BytesIO(clips.read(name)), dtype="int32", always_2d=True)
    assert (rate, len(clip)) == (96_000, pytest.approx(len(master), abs=6))
    np.testing.assert_array_equal(clip[:48_000], master[:48_000])


def test_deleting_a_collection_erases_its_files(stack, tmp_path):
    sounds.write(path := tmp_path / "gone.wav", sounds.noise(8, seed=405))
    sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
    [file] = stack.upload_and_wait(path, collection="soon gone")["files"]
    stack.client.get("/api/v1/similar", params={"recording_id": file["recording_id"]})
    kinds = {p.relative_to(stack.data).parts[1] for p in stack.data.glob(f"files/**/{sha256}*")}
    assert kinds >= {"originals", "features", "codes"}

    listed = stack.client.get("/api/v1/collections", params={"limit": 1000}).json()["items"]
    [collection_id] = [each["id"] for each in listed if each["name"] == "soon gone"]
    assert stack.client.delete(f"/api/v1/collections/{collection_id}").status_code == 204
    wait_for(lambda: not list(stack.data.glob(f"files/**/{sha256}*")), "the files to be erased")
