import numpy as np
import pytest
import soxr

from earmark.ml.audio import spectrum
from earmark.ml.audio.outline import outlining
from earmark.ml.audio.resampling import resampler
from tests.support.sounds import noise, tone

RATES = [8000, 11025, 22050, 24000, 32000, 44100, 44101, 48000, 96000, 384000]


def resample(chunks, rate):
    stream = resampler(rate, 16000, 1)
    made = [stream.resample_chunk(chunk) for chunk in chunks]
    return np.concatenate([*made, stream.resample_chunk(chunks[0][:0], last=True)])


@pytest.mark.parametrize("rate", RATES)
def test_a_tone_keeps_its_level_and_its_time(rate):
    for hz in 50, 1000, 0.42 * min(rate, 16000):
        found = resample([tone(0.2, hz, rate)], rate)
        assert found[200:-200] == pytest.approx(tone(0.2, hz, 16000)[200:-200], abs=2e-3)


@pytest.mark.parametrize("rate", [rate for rate in RATES if rate > 20000])
def test_nothing_folds_back_from_above(rate):
    for hz in np.geomspace(8600, 0.49 * rate, 20):
        folded = resample([tone(0.1, hz, rate)], rate)[200:-200]
        assert 20 * np.log10(np.abs(folded).max() / 0.5) < -70


@pytest.mark.parametrize("rate", RATES)
def test_the_cuts_between_chunks_change_nothing(rate):
    rng = np.random.default_rng(rate)
    for length in [1, 2, rate // 50, *rng.integers(3, rate // 4, 8)]:
        sound = rng.standard_normal(length, np.float32)
        found = resample(np.split(sound, np.sort(rng.integers(0, length, 5))), rate)
        assert len(found) == len(soxr.resample(sound, rate, 16000))
        np.testing.assert_allclose(found, resample([sound], rate), atol=1e-4)


@pytest.mark.parametrize(("seconds", "columns"), [(0.001, 0), (300, 0), (300.1, 601), (320, 641)])
def test_an_outline_covers_the_whole_recording(seconds, columns):
    sound, parts = noise(seconds, 2000), {"peaks": bytearray(), "overview": bytearray()}
    chunks = np.array_split(sound, 7)
    passed = list(outlining(chunks, 2000, lambda part, data: parts[part].extend(data)))
    assert np.array_equal(np.concatenate(passed), sound)
    peaks = np.abs(np.pad(sound, (0, -len(sound) % 40))).reshape(-1, 40).max(1)
    np.testing.assert_allclose(np.frombuffer(parts["peaks"], "<f2"), peaks, atol=1e-3)
    assert len(parts["overview"]) == columns * spectrum.OVERVIEW_BANDS
