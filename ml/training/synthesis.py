"""What recordings are short of: a lone pair of hands, and one or a few instruments playing live."""

import numpy as np
import scipy.signal
from numpy.random import Generator

from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.training import effects
from earmark.ml.training.effects import LENGTH, TIMES, gain, log_uniform, unit

_STROKE = SAMPLE_RATE // 4
_ATTACK = 48  # samples before a stroke's peak
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_NOTES = 60
_CYCLE = 4096


def strokes(samples: Floats, rng: Generator) -> Floats:
    """A segment's loudest few strokes, cut out and struck again at a pace of their own."""
    magnitudes = np.abs(samples[_ATTACK:-_STROKE])
    peaks = np.r_[0, scipy.signal.find_peaks(magnitudes, distance=SAMPLE_RATE // 10)[0]]
    loudest = peaks[np.argsort(-magnitudes[peaks])[:4]]
    decay = np.maximum(TIMES[:_STROKE] - TIMES[_ATTACK], 0) / log_uniform(rng, 0.008, 0.05)
    envelope = np.minimum(TIMES[:_STROKE] / 0.001, np.exp(-decay))
    gaps = rng.normal(1, rng.uniform(0.02, 0.12), 40)
    starts = (gaps.cumsum() - rng.random()) * SAMPLE_RATE / log_uniform(rng, 1.1, 6)
    struck = np.zeros(LENGTH + _STROKE, np.float32)
    for start in starts[(starts >= 0) & (starts < LENGTH)].astype(int):
        stroke = unit(samples[rng.choice(loudest) :][:_STROKE] * envelope)
        struck[start : start + _STROKE] += stroke * gain(rng.normal(0, 3))
    return struck[:LENGTH]


def tune(rng: Generator) -> Floats:
    """One to four parts, in one key and tempo. The second is the bass."""
    beat_s, key_hz = log_uniform(rng, 0.15, 0.6), log_uniform(rng, 110, 330)
    parts = [
        _part(rng, beat_s, key_hz / (1 + (number == 1))) * gain(rng.uniform(-8, 0))
        for number in range(rng.choice([1, 1, 2, 3, 4]))
    ]
    return np.sum(parts, axis=0)


def _part(rng: Generator, beat_s: float, key_hz: float) -> Floats:
    """A walk along the scale, on an instrument that holds its notes or on one that is plucked."""
    lengths_s = rng.choice([1, 1, 1, 2, 2, 3, 4], _NOTES) * beat_s * rng.normal(1, 0.03, _NOTES)
    note = np.searchsorted(lengths_s.cumsum(), TIMES)
    age_s = TIMES - (lengths_s.cumsum() - lengths_s)[note]
    steps = rng.choice([-3, -2, -1, -1, 0, 1, 1, 2, 3], _NOTES)
    octaves, degrees = np.divmod(np.clip(steps.cumsum() + rng.integers(9), -5, 15), len(_SCALE))
    semitones = (_SCALE[degrees] + 12.0 * octaves)[note]
    attack_s, decay_s = 0.003, log_uniform(rng, 0.1, 0.8)
    if rng.random() < 0.65:
        attack_s, decay_s = log_uniform(rng, 0.01, 0.08), 10 * decay_s
        glide = np.exp(-1 / (SAMPLE_RATE * log_uniform(rng, 0.003, 0.04)))
        semitones = scipy.signal.lfilter([1 - glide], [1, -glide], semitones)
        vibrato = np.sin(2 * np.pi * rng.uniform(4.5, 7) * TIMES) * np.minimum(3 * age_s, 1)
        drift = np.interp(TIMES, np.linspace(0, TIMES[-1], 60), rng.normal(0, 0.08, 60))
        semitones += rng.uniform(0, 0.5) * vibrato + drift

    strengths = rng.uniform(0.2, 1, 13) / np.arange(1, 14) ** rng.uniform(0.3, 1.8)
    cycle = np.fft.irfft(np.r_[0, strengths * np.exp(2j * np.pi * rng.random(13))], _CYCLE)
    phase = np.cumsum(key_hz * np.exp2(semitones / 12)) / SAMPLE_RATE
    played = unit(cycle[(phase * _CYCLE).astype(int) % _CYCLE].astype(np.float32))
    played += effects.coloured_noise(rng) * gain(rng.uniform(-40, -15))  # breath, or the bow

    accents = 10 ** rng.normal(0, 0.1, _NOTES) * (rng.random(_NOTES) > 0.08)  # some are rests
    release = np.clip((lengths_s[note] * rng.uniform(0.8, 1.05) - age_s) / 0.03, 0, 1)
    played *= np.minimum(age_s / attack_s, 1) * np.exp(-age_s / decay_s) * release * accents[note]
    return unit(effects.filtered(played, effects.equaliser(rng, 6)))
