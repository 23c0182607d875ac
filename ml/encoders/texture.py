"""Statistics of a block's sound texture, which tell rain from applause better than a small
network does."""

from itertools import pairwise

import numpy as np
import scipy.fft

from earmark.ml.encoders.mel import BANDS, BLOCK_FRAMES, Floats

_QUANTILES = (np.array([0.05, 0.25, 0.5, 0.75, 0.95, 0.998]) * BLOCK_FRAMES).astype(int)
# Bins of the modulation spectrum are 0.4 Hz wide, so these bands run from 0.4 Hz to 50 Hz.
_MODULATION_EDGES = np.array([1, 3, 6, 10, 18, 30, 50, 80, 125])
_MODULATION_MEANS = np.stack(
    [
        np.isin(np.arange(BLOCK_FRAMES // 2 + 1), range(low, high)) / (high - low)
        for low, high in pairwise(_MODULATION_EDGES)
    ],
    axis=1,
).astype(np.float32)
_DCT = scipy.fft.dct(np.eye(BANDS, dtype=np.float32), axis=0, norm="ortho")
_SIXTEENTHS = np.eye(16, dtype=np.float32).repeat(BANDS // 16, axis=1) * np.float32(16 / BANDS)
_ENVELOPE = 20  # Cepstral coefficients below this are the envelope; the rest is fine structure.
_PAIRS = np.triu_indices(8, 1)
_EPSILON = 1e-6


def _coarse(bands: Floats, count: int) -> Floats:
    return bands.reshape(len(bands), count, -1, BLOCK_FRAMES).mean(axis=2)


def _changes(bands: Floats) -> list[Floats]:
    found = []
    for lag in (1, 4):
        change = bands[..., lag:] - bands[..., :-lag]
        squares = np.square(change)
        skew = np.vecdot(squares, change) / (np.vecdot(change, change) + 0.25)
        found += [np.abs(change).mean(-1), change.max(-1), change.min(-1), skew]
    return found


def _modulation(bands: Floats) -> Floats:
    power = np.square(np.abs(scipy.fft.rfft(bands))) @ _MODULATION_MEANS
    return np.log(power + 1e-2)


def _correlations(bands: Floats) -> Floats:
    bands = bands - bands.mean(-1, keepdims=True)
    bands /= np.sqrt(np.vecdot(bands, bands))[..., None] + 1e-3
    return (bands @ bands.transpose(0, 2, 1))[:, _PAIRS[0], _PAIRS[1]]


def _rhythm(bands: Floats) -> list[Floats]:
    """The strongest repetition of onsets, in three ranges of period from 40 ms to 1.3 s."""
    onsets = np.maximum(np.diff(_coarse(bands, 2)), 0)
    onsets -= onsets.mean(-1, keepdims=True)
    echo = scipy.fft.irfft(np.square(np.abs(scipy.fft.rfft(onsets, 384))))
    echo /= echo[..., :1] + 1e-3
    return [echo[..., low:high].max(-1) for low, high in pairwise([4, 18, 50, 130])]


def _cepstral(levels: Floats, loudness: Floats) -> list[Floats]:
    """The envelope's mean and spread, and how long fine structure lasts, weighted by loudness."""
    cepstra = _DCT[1:] @ levels
    envelope, fine = cepstra[:, : _ENVELOPE - 1], cepstra[:, _ENVELOPE - 1 :]
    weights = (loudness / loudness.sum(-1, keepdims=True))[..., None]
    mean = envelope @ weights
    found = [mean, np.sqrt(np.square(envelope - mean) @ weights)]
    fine = fine.reshape(len(fine), 3, -1, BLOCK_FRAMES)
    energy = np.einsum("ngqt,ngqt->ngt", fine, fine) @ weights + _EPSILON
    found.append(np.log(energy + 1e-2))
    for lag in (1, 3, 8, 25, 80):
        shared = np.einsum("ngqt,ngqt->ngt", fine[..., lag:], fine[..., :-lag])
        found.append(np.tanh(shared @ weights[:, lag:] / energy))
    return found


def texture(levels: Floats) -> Floats:
    """(blocks, BANDS, BLOCK_FRAMES) relative levels to (blocks, values)."""
    bands16 = _SIXTEENTHS @ levels
    bands8 = _coarse(bands16, 8)
    loudness = np.exp(1.15 * bands16.max(axis=1))  # Amplitude of each frame's loudest band
    parts = [
        np.sort(bands16)[..., _QUANTILES],
        *_changes(bands8),
        _modulation(bands8),
        _correlations(bands8),
        _correlations(np.diff(bands8)),
        *_rhythm(bands8),
        *_cepstral(levels, loudness),
    ]
    return np.concatenate([part.reshape(len(levels), -1) for part in parts], axis=1)
