"""Odd files, uploaded to the real server, give the events of their clean twin."""

import numpy as np
import pytest

from tests.support.sounds import RATE, claps, silence, write, write_video, write_zip
from tests.support.twins import wav_bytes

CLEAN = "pond/20240131_054507.WAV"
SOUND = np.concatenate([silence(11), claps(8, seed=62) / 2, silence(11)])


def test_one_archive_of_odd_files(stack, tmp_path):
    lone = np.zeros((len(SOUND), 8))
    lone[:, 5] = SOUND
    damaged = bytearray(write(tmp_path / "a.mp3", SOUND).read_bytes())
    damaged[30_000:90_000] = bytes(60_000)
    odd = {
        "crashed.wav": wav_bytes(SOUND, size=0),
        "inverted.wav": wav_bytes(np.stack([SOUND, -SOUND], 1), width=3, order=">"),
        "one of eight.wav": wav_bytes(lone),
        "damaged.MP3": bytes(damaged),
        "late.mkv": write_video(tmp_path / "a.mkv", SOUND[7 * RATE :], start_s=7),
    }
    others = {
        CLEAN: wav_bytes(SOUND),
        "__MACOSX/._late.mkv": b"\0\5\x16\7",
        "header.wav": wav_bytes(SOUND)[:44],
        "empty.flac": b"",
        "mute.mp4": write_video(tmp_path / "a.mp4", None),
    }
    archive = write_zip(tmp_path / "odd.zip", odd | others)
    upload = stack.upload_and_wait(archive, collection="odd files")
    files = {file["name"]: file for file in upload["files"]}
    assert {name: file["state"] for name, file in files.items()} == {
        **dict.fromkeys([*odd, CLEAN], "indexed"),
        "header.wav": "failed",
        "empty.flac": "failed",
        "mute.mp4": "skipped",
    }
    assert "damaged or missing" in files["damaged.MP3"]["message"]

    def silences(name):
        query = {"q": "silence", "sort": "time", "recording_id": files[name]["recording_id"]}
        events = stack.client.get("/api/v1/events", params=query).json()["items"]
        return [time_s for event in events for time_s in (event["start"], event["end"])]

    def scores(name):
        answer = stack.client.get(f"/api/v1/recordings/{files[name]['recording_id']}/scores")
        return np.array(list(answer.json()["scores"].values()))

    assert silences(CLEAN) == pytest.approx([0, 11, 19, 30], abs=3)
    for name in odd:
        assert silences(name) == pytest.approx(silences(CLEAN), abs=1.3), name
        if name.endswith(".wav"):
            np.testing.assert_allclose(scores(name), scores(CLEAN), atol=0.05, err_msg=name)
    recording_id = files[CLEAN]["recording_id"]
    recording = stack.client.get(f"/api/v1/recordings/{recording_id}").json()
    assert recording["recorded_at"] == "2024-01-31T05:45:07"
