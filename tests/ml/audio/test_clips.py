import io

import numpy as np
import pytest
import soundfile
from PIL import Image

from earmark.ml.audio import spectrogram
from earmark.ml.audio.clips import WavStream, read_range
from earmark.ml.audio.decode import Audio
from earmark.ml.audio.timeline import Timeline
from tests.support.sounds import RATE, melody, noise, silence, tone, write
from tests.support.twins import assert_twins, decode, outline, wav_bytes

STEREO = np.stack([melody(6), melody(6, seed=1)], 1)


@pytest.fixture(scope="module")
def flac(tmp_path_factory):
    return write(tmp_path_factory.mktemp("clips") / "stereo.flac", STEREO)


def cut_wav(path, start_s, end_s):
    with path.open("rb") as file:
        return b"".join(WavStream(Timeline(file), start_s, end_s, rate=RATE, stereo=True))


def brightness(levels, width, height):
    """[rows from the bottom, columns]"""
    png = spectrogram.png(levels, width, height)
    return np.asarray(Image.open(io.BytesIO(png)).convert("L"), float)[::-1]


def row_of(hz, height):
    return np.log1p(hz / 700) / np.log1p(8000 / 700) * height


def test_a_cut_of_lossless_sound_is_exact_to_the_sample(flac):
    cut, rate = soundfile.read(io.BytesIO(cut_wav(flac, 2.5, 4)), dtype="float32")
    assert rate == RATE
    np.testing.assert_allclose(cut, STEREO[int(2.5 * RATE) : 4 * RATE], atol=1e-4)


def test_a_cut_ends_with_the_recording(flac):
    assert len(read_range(flac, 5, 60, 16000)) == 16000
    assert len(read_range(flac, 50, 60, 16000)) == 0


@pytest.mark.parametrize("offset", [0, 7, 44, 45, 100_003])
def test_a_stream_gives_the_same_bytes_from_any_offset(flac, offset):
    with flac.open("rb") as file:
        stream = WavStream(Timeline(file), 2.5, 4, rate=RATE, stereo=True)
        stream.seek(offset)
        assert b"".join(stream) == cut_wav(flac, 2.5, 4)[offset:]
        assert stream.tell() == stream.size_bytes


def test_a_stream_keeps_its_promised_length(flac):
    with flac.open("rb") as file:
        stream = WavStream(Timeline(file), 5, 6.01, rate=16000, stereo=False)
        assert len(b"".join(stream)) == stream.size_bytes == 44 + 2 * 16160


def test_cuts_are_exact_three_hours_into_a_vbr_mp3(tmp_path):
    def frames(sound):
        bare = {"write_xing": "0", "id3v2_version": "0"}
        return write(tmp_path / "part.mp3", sound, 8000, vbr=True, options=bare).read_bytes()

    tune = melody(20, 8000)
    path = tmp_path / "long.mp3"
    path.write_bytes(frames(noise(60, 8000)) * 5 + frames(silence(60, 8000)) * 175 + frames(tune))
    tune_alone = decode(tmp_path / "part.mp3")[0]
    audio = Audio(path, 8000)
    duration_s = sum(map(len, audio)) / 8000
    tune_s = duration_s - len(tune_alone) / 16000
    assert tune_s > 3 * 3600
    for second in (1, 9, 15):
        cut = read_range(path, tune_s + second, tune_s + second + 3, 16000, audio.info.seek_table)
        assert_twins(cut, tune_alone[second * 16000 :][:48000])


def test_a_file_that_only_libsndfile_reads_can_be_cut(shared):
    path = shared / "formats/other/hr-savino-ocean.ogg"
    found, info = decode(path)
    assert_twins(read_range(path, 40, 42, 16000, info.seek_table), found[640_000:672_000])


@pytest.fixture(scope="module")
def beep(tmp_path_factory):
    """Ten minutes with one second of 2 kHz, at 400 s."""
    path = tmp_path_factory.mktemp("beep") / "beep.wav"
    sound = np.concatenate([silence(400, 16000), tone(1, 2000, 16000), silence(199, 16000)])
    path.write_bytes(wav_bytes(sound, 16000))
    return path


@pytest.mark.parametrize(("start_s", "end_s"), [(399.9, 400.1), (398, 403), (200, 500), (0, 600)])
def test_a_spectrogram_shows_a_tone_at_its_time_and_pitch(beep, tmp_path, start_s, end_s):
    if end_s - start_s > 300:
        (tmp_path / "overview").write_bytes(outline(beep)["overview"])
        levels = spectrogram.from_overview(tmp_path / "overview", start_s, end_s, 600)
    else:
        levels = spectrogram.from_sound(beep, start_s, end_s, 600, 200)
    picture, column_s = brightness(levels, 600, 200), (end_s - start_s) / 600
    assert picture.shape == (200, 600)
    assert picture.sum(axis=1).argmax() == pytest.approx(row_of(2000, 200), abs=2)
    lit_s = start_s + np.flatnonzero(picture.max(axis=0) > 200) * column_s
    assert lit_s[[0, -1]] == pytest.approx([400, min(401, end_s)], abs=0.02 + column_s)


def test_silence_is_drawn_dark(beep):
    assert brightness(spectrogram.from_sound(beep, 0, 5, 50, 20), 50, 20).max() < 5


def test_a_short_recording_needs_no_overview(flac):
    assert "overview" not in outline(flac)


def test_peaks_keep_a_brief_sound_at_any_zoom(beep):
    stored = np.zeros(50 * 36000, np.float16)
    stored[50 * 18010] = 0.25
    peaks = spectrogram.peaks_from_index(stored, 0, 36000, 1000)
    assert (np.flatnonzero(peaks).tolist(), peaks.max()) == ([500], 0.25)
    assert not spectrogram.peaks_from_index(stored, 0, 18010, 1000).any()
    close = spectrogram.peaks_from_sound(beep, 399.99, 400.01, 10)
    np.testing.assert_allclose(close, [0] * 5 + [0.5] * 5, atol=1e-3)
