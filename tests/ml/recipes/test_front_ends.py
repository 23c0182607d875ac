import numpy as np
import pytest

from earmark.ml.encoders import sai
from earmark.ml.encoders.contexts import Mfcc, Sif
from earmark.ml.encoders.kinds import encode_samples
from earmark.ml.encoders.kons import Kons
from earmark.ml.segments import segment_count
from tests.support import sounds
from tests.support.plain_kons import plain_kons

RATE = 16_000
FRONT_ENDS = [Kons(), Sif(), Mfcc(), sai.Sai(loudest=2), sai.Sai(frames=1, rectangles=True)]


def contexts(front_end, samples):
    (row,) = encode_samples(front_end, samples.astype(np.float32))
    return row.astype(np.float32).reshape(front_end.contexts, -1)


def test_the_192_features_match_plain_librosa():
    rate = Kons.sample_rate
    samples = (sounds.melody(13.3, rate) + sounds.claps(13.3, rate)).astype(np.float32)
    samples += 0.01 * sounds.noise(13.3, rate)
    ours = np.concatenate(list(Kons().encode([samples])))
    assert ours.shape == (5, 192)
    np.testing.assert_allclose(ours, plain_kons(samples), atol=5e-3)


@pytest.mark.parametrize("front_end", FRONT_ENDS, ids=lambda each: each.name)
def test_any_length_in_any_chunks_gives_each_segment_the_same_finite_features(front_end):
    rng, rate = np.random.default_rng(0), front_end.sample_rate
    for length, level in (2, 0.1), (rate, 0), (5 * rate, 0.1), (5 * rate + 1, 1):
        samples = level * rng.standard_normal(length, np.float32)
        whole = encode_samples(front_end, samples)
        chunks = np.split(samples, np.sort(rng.integers(length, size=5)))
        pieces = np.concatenate(list(front_end.encode(chunks))).astype(np.float16)
        assert len(whole) == segment_count(length / rate)
        assert np.isfinite(whole).all()
        np.testing.assert_array_equal(whole, pieces)


def test_a_spectrogram_image_is_24_bands_by_30_frames_and_an_energy():
    samples = sounds.tone(5, 3100, RATE) * np.repeat([1, 0.5], 2.5 * RATE)
    found = contexts(Sif(denoise=False), samples)
    assert found.shape == (32, 721 + 1)
    assert set(found[:, :720].reshape(-1, 24).argmax(1)) == {9}  # 2,961 to 3,289 Hz
    np.testing.assert_allclose(found[[0, -1], 720], [1, 0.5], atol=0.1)


def test_denoising_takes_out_a_steady_sound():
    samples = sounds.tone(5, 500, RATE)
    samples[:RATE] += 0.3 * sounds.tone(1, 3100, RATE)
    loudest = [contexts(Sif(denoise=on), samples)[0, :24].argmax() for on in (False, True)]
    assert loudest == [1, 9]


def test_an_auditory_image_shows_a_tone_in_its_channel_and_a_pitch_at_its_lag():
    length = sai.span(3)
    images = sai.auditory_images(sounds.tone(1, 1000, RATE)[:length].astype(np.float32), 3)
    assert images.shape == (3, 78, 561)
    assert images.sum((0, 2)).argmax() == np.abs(sai.CENTRES_HZ - 1000).argmin()
    clicks = (np.arange(length) % 130 == 0).astype(np.float32)
    assert 65 + sai.auditory_images(clicks, 3).sum((0, 1))[65:195].argmax() == 130


def test_marginals_are_the_means_of_each_rectangle():
    images = np.random.default_rng(0).random((2, 78, 561), np.float32)
    found = sai.marginals(images, whole=False)
    assert found.shape == (2, 9, 6, 40)
    cells = images[1, 12:36, :32]  # The second height and the second width
    expected = [*cells.mean(1), *cells.mean(0).reshape(16, 2).mean(1)]
    np.testing.assert_allclose(found[1, 1, 1], expected, rtol=1e-5)
    assert sai.marginals(images, whole=True).mean() == pytest.approx(images.mean(), rel=1e-5)
