import struct
import tracemalloc

import numpy as np
import pytest
import soundfile

from earmark.ml.audio.clips import read_range
from earmark.ml.audio.decode import Audio
from earmark.ml.errors import DecodeError
from tests.support.sounds import RATE, melody
from tests.support.twins import assert_twins, chunk, decode, heard, wav_bytes

SOUND = melody(4)
CLEAN = heard(SOUND)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sound.wav"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("width", range(1, 9))
def test_integers_of_every_width_and_byte_order(path, width, order):
    path.write_bytes(wav_bytes(np.stack([SOUND, SOUND], 1), width=width, order=order))
    found, info = decode(path)
    np.testing.assert_allclose(found, CLEAN, atol=0.01 if width == 1 else 1e-4)
    assert (info.duration_s, info.sample_rate, info.channels, info.notes) == (4, RATE, 2, ())


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        ("WAV", "FLOAT"),
        ("WAV", "DOUBLE"),
        ("WAV", "ULAW"),
        ("WAV", "IMA_ADPCM"),
        ("WAV", "MS_ADPCM"),
        ("WAVEX", "PCM_24"),
        ("WAVEX", "FLOAT"),
        ("RF64", "PCM_24"),
        ("W64", "PCM_16"),
        ("AIFF", "PCM_24"),
        ("CAF", "ALAC_16"),
        ("AU", "PCM_16"),
    ],
)
def test_files_as_libsndfile_writes_them(path, format, subtype):
    soundfile.write(path, SOUND, RATE, subtype, format=format)
    found, info = decode(path)
    assert_twins(found, CLEAN)
    assert info.notes == ()


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 48000, 192_000, 384_000])
def test_every_rate(path, rate):
    path.write_bytes(wav_bytes(melody(4, rate), rate))
    found, info = decode(path)
    assert_twins(found, CLEAN)
    assert (info.duration_s, info.sample_rate) == (4, rate)


@pytest.mark.parametrize("size", [0, 1000, 100_000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wrong_data_size_loses_nothing(path, size):
    path.write_bytes(wav_bytes(SOUND, size=size))
    found, info = decode(path)
    np.testing.assert_allclose(found, CLEAN, atol=1e-4)
    assert any("too small a size" in note for note in info.notes) == (size <= 100_000)


def test_a_wrong_size_is_mended_in_compressed_wav_too(path):
    soundfile.write(path, SOUND, RATE, "ULAW")
    data = path.read_bytes()
    at = data.index(b"data") + 4
    path.write_bytes(data[:at] + struct.pack("<I", 1000) + data[at + 4 :])
    assert_twins(decode(path)[0], CLEAN)


def test_a_size_that_overflowed_past_4_gb(path):
    head = wav_bytes(SOUND[:0], size=2 * len(SOUND))
    with path.open("wb") as file:
        file.write(head)
        file.seek(1 << 32, 1)
        file.write(wav_bytes(SOUND)[len(head) :] + chunk(b"LIST", b"INFO" + bytes(2 * RATE)))
    start_s = (1 << 31) / RATE
    assert_twins(read_range(path, start_s, start_s + 10, 16000), CLEAN)


@pytest.mark.parametrize(
    "after", [chunk(b"LIST", b"INFO" + b"\x7f" * 9000), b"TAG" + b"x" * 125, bytes(300)]
)
def test_what_follows_the_sound_is_not_played(path, after):
    path.write_bytes(wav_bytes(SOUND, before=chunk(b"JUNK", b"odd"), after=after))
    found, info = decode(path)
    assert (len(found), info.notes) == (len(CLEAN), ())


def test_files_joined_with_a_change_of_rate_and_channels(path):
    second = np.stack([melody(3, 22050, seed=1)] * 2, 1)
    path.write_bytes(wav_bytes(SOUND) + wav_bytes(second, 22050, width=3))
    assert_twins(decode(path)[0], np.concatenate([CLEAN, heard(second[:, 0], 22050)]))


@pytest.mark.parametrize("channels", range(2, 9))
def test_sound_on_one_channel_keeps_its_level(path, channels):
    samples = np.random.default_rng(0).normal(0, 1e-4, (len(SOUND), channels))
    samples[:, channels - 1] = SOUND
    path.write_bytes(wav_bytes(samples))
    np.testing.assert_allclose(decode(path)[0], CLEAN, atol=2e-3)


@pytest.mark.parametrize("gains", [(1, -1), (0.9, -1.1), (1, 1, -1, -1)])
def test_inverted_channels_do_not_cancel(path, gains):
    path.write_bytes(wav_bytes(np.outer(SOUND, gains)))
    np.testing.assert_allclose(decode(path)[0], CLEAN, atol=1e-3)


def test_different_sounds_on_two_channels_are_both_heard(path):
    other = melody(4, seed=1)
    path.write_bytes(wav_bytes(np.stack([SOUND, other], 1)))
    np.testing.assert_allclose(decode(path)[0], heard((SOUND + other) / 2), atol=1e-3)


def test_samples_that_are_not_numbers_become_silence(path):
    samples = np.stack([SOUND, SOUND], 1).astype(float)
    samples[[0, 50_000, 90_000, 170_000], 0] = np.nan, np.inf, -np.inf, 1e300
    soundfile.write(path, samples, RATE, "DOUBLE")
    found, info = decode(path)
    np.testing.assert_allclose(found, CLEAN, atol=0.1)
    assert "not valid numbers" in info.notes[0]


def test_a_truncated_file_keeps_its_start_and_says_so(path):
    path.write_bytes(wav_bytes(SOUND)[: 44 + 2 * 3 * RATE + 1])
    found, info = decode(path)
    assert_twins(found, CLEAN[:48000])
    assert "ends at 0:03.0, but the header promises 0:04.0" in info.notes[0]


@pytest.mark.parametrize(
    ("size", "cause"), [(0, "empty"), (12, "no sound"), (30, "part of a header"), (44, "no sound")]
)
def test_a_file_without_samples_names_the_cause(path, size, cause):
    path.write_bytes(wav_bytes(SOUND)[:size])
    with pytest.raises(DecodeError, match=cause):
        decode(path)


def test_two_milliseconds_are_a_recording(path):
    path.write_bytes(wav_bytes(SOUND[:88]))
    assert decode(path)[1].duration_s == pytest.approx(0.002, abs=1e-4)


def test_a_rate_that_would_stretch_a_file_for_ever_is_refused(path):
    path.write_bytes(wav_bytes(SOUND, rate=1))
    with pytest.raises(DecodeError, match="1 Hz"):
        decode(path)


def test_a_recording_past_the_duration_limit_is_refused_before_it_is_read(path):
    with path.open("wb") as file:
        file.write(wav_bytes(SOUND[:0], 1000, width=1))
        file.truncate(241 * 3600 * 1000)
    with pytest.raises(DecodeError, match="limit of 240 hours"):
        next(iter(Audio(path, 16000)))


def test_memory_does_not_grow_with_length(path):
    with path.open("wb") as file:
        file.write(wav_bytes(np.zeros((0, 2)), 192_000))
        file.truncate(44 + 400 * 192_000 * 4)
    tracemalloc.start()
    count = sum(map(len, Audio(path, 16000)))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 400 * 16000
    assert peak_bytes < 12e6  # the decoded sound alone would take 26 MB
