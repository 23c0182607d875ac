import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from tests.support.sounds import melody, silence, write, write_video, write_zip
from tests.support.twins import assert_twins

RATE = 16000
TUNE = melody(10, RATE, seed=61)


@pytest.fixture(scope="module")
def recordings(stack, tmp_path_factory):
    """Each file's address. The tune starts at 300 s in the MP3 and at 4 s in the film."""
    folder = tmp_path_factory.mktemp("media")
    long = write(folder / "long.mp3", np.concatenate([silence(300, RATE), TUNE]), RATE, vbr=True)
    film = write_video(folder / "film.mkv", np.stack([TUNE, TUNE], 1), RATE, start_s=4)
    archive = write_zip(folder / "media.zip", {"long": long, "film": film})
    files = stack.upload_and_wait(archive, collection="media routes")["files"]
    return {file["name"]: f"/api/v1/recordings/{file['recording_id']}" for file in files}


@pytest.mark.parametrize(("name", "tune_s", "channels"), [("long", 300, 1), ("film", 4, 2)])
def test_a_clip_holds_the_sound_at_its_time(stack, recordings, name, tune_s, channels):
    answer = stack.client.get(f"{recordings[name]}/clip?start={tune_s + 2}&end={tune_s + 99}")
    assert answer.headers["Content-Type"] == "audio/wav"
    sound, rate = soundfile.read(io.BytesIO(answer.content), always_2d=True)
    assert (rate, sound.shape[1]) == (RATE, channels)
    assert_twins(sound[:, 0], TUNE[2 * RATE :])


def test_a_clip_is_served_in_ranges(stack, recordings):
    url = f"{recordings['film']}/clip"
    whole = stack.client.get(url).content
    for asked, part in [
        ("0-1", whole[:2]),
        ("400001-500000", whole[400_001:500_001]),
        ("-9", whole[-9:]),
    ]:
        answer = stack.client.get(url, headers={"Range": f"bytes={asked}"})
        assert (answer.status_code, answer.content) == (206, part)
    assert stack.client.get(url, headers={"Range": "bytes=99999999-"}).status_code == 416


def test_a_browser_plays_and_seeks_a_clip(stack, recordings, page):
    page.set_extra_http_headers({"Authorization": f"Bearer {stack.token}"})
    page.goto(f"{stack.url}/docs")
    played = page.evaluate(
        """async (url) => {
            const audio = new Audio(url);
            const event = (name) => new Promise((resolve, reject) => {
                audio.addEventListener(name, resolve);
                audio.onerror = () => reject(audio.error.message);
            });
            await event("loadedmetadata");
            audio.currentTime = 305;
            await event("seeked");
            return [audio.duration, audio.currentTime];
        }""",
        f"{recordings['long']}/clip",
    )
    assert played == pytest.approx([310, 305], abs=0.01)


@pytest.mark.parametrize(
    ("start_s", "end_s"), [(0, 310), (0, 620), (295, 305), (299, 301), (290, 330)]
)
def test_pictures_show_the_sound_at_its_time(stack, recordings, start_s, end_s):
    view = {"start": start_s, "end": end_s, "width": 310}
    column_s = (end_s - start_s) / 310
    expected = pytest.approx([300, min(310, end_s)], abs=0.05 + column_s)

    png = stack.client.get(f"{recordings['long']}/spectrogram", params=view | {"height": 40})
    picture = np.asarray(Image.open(io.BytesIO(png.content)).convert("L"))
    assert picture.shape == (40, 310)
    assert start_s + np.flatnonzero(picture.max(axis=0) > 100)[[0, -1]] * column_s == expected

    waveform = stack.client.get(f"{recordings['long']}/peaks", params=view).json()
    peaks = np.array(waveform["peaks"])
    assert (waveform["start"], waveform["end"], len(peaks)) == (start_s, end_s, 310)
    assert start_s + np.flatnonzero(peaks > 0.01)[[0, -1]] * column_s == expected
    assert peaks.max() == pytest.approx(np.abs(TUNE).max(), rel=0.15)


@pytest.mark.parametrize("route", ["clip", "spectrogram"])
def test_what_a_browser_has_is_not_sent_again(stack, recordings, route):
    url = f"{recordings['film']}/{route}"
    first = stack.client.get(url)
    assert "private" in first.headers["Cache-Control"]
    again = {"If-None-Match": first.headers["ETag"]}
    assert stack.client.get(url, headers=again).status_code == 304
    assert stack.client.get(f"{recordings['long']}/{route}", headers=again).status_code == 200


@pytest.mark.parametrize("route", ["clip", "spectrogram", "peaks"])
def test_extreme_and_mistaken_stretches(stack, recordings, route):
    url = f"{recordings['film']}/{route}"
    for query in [
        "end=1e-300",
        "end=1e308",
        "start=13.99999&width=4096&height=512",
        "width=1&height=1",
    ]:
        assert stack.client.get(f"{url}?{query}").status_code == 200, query
    for query in ["start=-1", "start=nan", "start=5&end=5", "start=5&end=2", "start=99"]:
        assert stack.client.get(f"{url}?{query}").status_code == 400, query
    assert stack.client.get(f"/api/v1/recordings/987654321/{route}").status_code == 404
