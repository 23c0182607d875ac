"""What rooms, microphones and lines do to a sound. Each effect keeps its length of one segment."""

from functools import cache
from io import BytesIO

import numpy as np
import scipy.fft
import soundfile
from numpy.random import Generator
from numpy.typing import NDArray

from earmark.ml.encoders.mel import BLOCK, SAMPLE_RATE, Floats

LENGTH = 2 * BLOCK
TIMES = np.arange(LENGTH, dtype=np.float32) / SAMPLE_RATE
HERTZ = np.maximum(np.fft.rfftfreq(LENGTH, 1 / SAMPLE_RATE), 1).astype(np.float32)
OCTAVES = np.log2(np.maximum(HERTZ, 31.25) / 31.25)
_ROOMS = 96


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def unit(samples: Floats) -> Floats:
    """The same sound with a root mean square of 1."""
    return samples / np.float32(np.sqrt(samples @ samples / len(samples)) + 1e-12)


def band(low_hz: float, high_hz: float, order: int) -> Floats:
    """The magnitude response of a Butterworth band-pass, at HERTZ."""
    outside = np.minimum(np.maximum(low_hz / HERTZ, HERTZ / high_hz), 50)
    return 1 / np.sqrt(1 + np.maximum(outside, 0.3) ** (2 * order))


def filtered(samples: Floats, response: NDArray[np.inexact]) -> Floats:
    return scipy.fft.irfft(scipy.fft.rfft(samples) * response)


def equaliser(rng: Generator, spread_db: float) -> Floats:
    """A smooth random response: a tilt, and a level for each octave."""
    knots = rng.normal(0, spread_db, 9) + rng.normal(0, spread_db / 2.5) * np.arange(-4, 5)
    return np.exp(np.interp(OCTAVES, np.arange(9), knots * np.log(10) / 20).astype(np.float32))


@cache
def _room(number: int) -> NDArray[np.complex64]:
    """A direct path, then noise that decays in 0.15 to 2.5 s, and sooner at high frequencies."""
    rng = np.random.default_rng(number)
    decay_s = log_uniform(rng, 0.15, 2.5)
    low, high = (
        scipy.fft.rfft(rng.standard_normal(LENGTH, np.float32) * np.exp(-6.9 * TIMES / seconds))
        for seconds in (decay_s, decay_s * rng.uniform(0.3, 0.9))
    )
    blend = np.clip((OCTAVES - 4) / 4, 0, 1)
    tail = low * (1 - blend) + high * blend
    return 1 + tail / np.abs(tail).mean() * gain(rng.uniform(-14, 8))


def room(rng: Generator) -> NDArray[np.complex64]:
    """A reverberant room's response. Its tail wraps round, like that of an earlier sound."""
    return _room(int(rng.integers(_ROOMS)))


def from_afar(samples: Floats, rng: Generator) -> Floats:
    """Down a street: echoed by the houses, coloured, and without its highest frequencies."""
    passed = band(log_uniform(rng, 20, 400), log_uniform(rng, 600, 8000), int(rng.choice([1, 2])))
    return unit(filtered(samples, room(rng) * equaliser(rng, rng.uniform(0, 6)) * passed))


def coloured_noise(rng: Generator) -> Floats:
    """Steady noise, anywhere from brown to blue."""
    white = rng.standard_normal(LENGTH + 2, np.float32).view(np.complex64)
    slope = rng.choice([0.0, 0.5, 1.0, rng.uniform(-0.5, 1.2)])
    return unit(scipy.fft.irfft(white * np.maximum(HERTZ, 20) ** np.float32(-slope)))


def hum(rng: Generator) -> Floats:
    """Mains hum, from a pure tone to a buzz."""
    mains_hz = int(rng.choice([50, 60]))
    numbers = np.arange(1, rng.choice([2, 4, 8, 20, 100]), rng.choice([1, 2]))
    strengths = rng.uniform(0.2, 1, len(numbers)) / numbers ** rng.uniform(0.3, 2)
    spectrum = np.zeros(len(HERTZ), np.complex64)
    spectrum[numbers * mains_hz * LENGTH // SAMPLE_RATE] = strengths * np.exp(
        2j * np.pi * rng.random(len(numbers))
    )
    return unit(scipy.fft.irfft(spectrum))


def tone(rng: Generator) -> Floats:
    hertz = rng.choice([440, 997, 1000, log_uniform(rng, 30, 7500)])
    return unit(np.sin(2 * np.pi * hertz / SAMPLE_RATE * np.arange(LENGTH)).astype(np.float32))


def _compressed(samples: Floats, rng: Generator) -> Floats:
    """Through a broadcast compressor, which evens out the level of each tenth of a second."""
    levels = np.sqrt(np.square(samples).reshape(50, -1).mean(axis=1)) + 0.05
    gains = np.interp(TIMES, np.arange(50) / 10 + 0.05, levels ** -rng.uniform(0.2, 0.7))
    return samples * gains.astype(np.float32)


def _companded(samples: Floats) -> Floats:
    """Through the telephone's codec, G.711: eight bits on a logarithmic scale."""
    peak = np.abs(samples).max() + np.float32(1e-12)
    step = np.float32(np.log(256) / 127)
    codes = np.round(np.log1p(255 * np.abs(samples) / peak) / step)
    return np.sign(samples) * np.expm1(codes * step) * peak / 255


def _coded(samples: Floats, rng: Generator) -> Floats:
    """Through MP3 at 8 to 40 kbit/s."""
    file = BytesIO()
    soundfile.write(
        file,
        unit(samples) / 30,
        SAMPLE_RATE,
        format="MP3",
        compression_level=rng.uniform(0.75, 0.97),
        bitrate_mode="CONSTANT",
    )
    file.seek(0)
    return np.resize(soundfile.read(file, dtype="float32")[0], LENGTH)


def _dropped(samples: Floats, rng: Generator) -> Floats:
    """With up to 0.7 s of digital silence, from a dropout or a hard edit at either end."""
    length = int(log_uniform(rng, 0.03, 0.7) * SAMPLE_RATE)
    start = rng.choice([0, LENGTH - length, int(rng.integers(LENGTH - length))])
    return np.concatenate(
        [samples[:start], np.zeros(length, np.float32), samples[start + length :]]
    )


def recorded(samples: Floats, rng: Generator) -> Floats:
    """The sound as some recording chain would have kept it, at any usual level."""
    samples = unit(samples)
    if rng.random() < 0.15:
        samples = _compressed(samples, rng)
    if rng.random() < 0.07:
        samples = np.tanh(samples / rng.uniform(1, 4))
    if rng.random() < 0.35:
        samples = unit(samples) + coloured_noise(rng) * gain(rng.uniform(-50, -12))
    if rng.random() < 0.08:
        samples = unit(samples) + hum(rng) * gain(rng.uniform(-35, -5))
    response = equaliser(rng, rng.uniform(0, 5))
    line = rng.random()
    if line < 0.1:
        response *= band(rng.uniform(200, 350), rng.uniform(3200, 3800), rng.choice([4, 8]))
    elif line < 0.3:
        response *= band(rng.uniform(20, 200), rng.uniform(2500, 7800), rng.choice([2, 4, 10]))
    samples = filtered(samples, response)
    if line < 0.03:
        samples = _companded(samples)
    elif line > 0.96:
        samples = _coded(samples, rng)
    if rng.random() < 0.12:
        samples = _dropped(samples, rng)
    return unit(samples) * gain(rng.uniform(-64, -12))
