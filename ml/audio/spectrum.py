"""The levels that spectrograms show: mel bands up to 8 kHz, one byte each."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.ml.audio.source import Samples

RATE = 16000
TOP_HZ = RATE / 2
FRAME_S = 0.032
LEVELS_PER_DB = 2  # level 255 is a full-scale sine

OVERVIEW_BANDS = 128
OVERVIEW_COLUMN_S = 0.5
OVERVIEW_FRAMES = 4
# Up to this length, a stretch is drawn from its sound. Longer ones are drawn from the overview.
DETAIL_S = 300

Levels = NDArray[np.uint8]


def levels(sound: Samples, rate: int, centres: NDArray[np.float64], bands: int) -> Levels:
    """[columns, bands]: the mean power of the frames at `centres`, [columns, frames] in samples."""
    size = round(FRAME_S * rate)
    window, filters = _analysis(rate, size, bands)
    starts = np.clip(centres - size / 2, 0, len(sound) - size).astype(np.intp)
    # Without a norm, numpy transforms in double precision, several times slower.
    spectra = np.fft.rfft(sliding_window_view(sound, size)[starts] * window, norm="forward")
    power = (spectra.real**2 + spectra.imag**2).mean(axis=1) @ filters
    return np.clip(255 + LEVELS_PER_DB * 10 * np.log10(power + 1e-20), 0, 255).astype(np.uint8)


@lru_cache(maxsize=16)
def _analysis(rate: int, size: int, bands: int) -> tuple[Samples, Samples]:
    """The window, and [bins, bands] triangles that are never narrower than the bins are apart."""
    window = np.hanning(size)
    edges = 700 * np.expm1(np.linspace(0, np.log1p(TOP_HZ / 700), bands + 1))
    widths = np.maximum(np.diff(edges), rate / size)
    distances = np.abs(np.fft.rfftfreq(size, 1 / rate)[:, None] - (edges[:-1] + edges[1:]) / 2)
    filters = np.maximum(0, 1 - distances / widths)
    return (2 * window / window.mean()).astype(np.float32), filters.astype(np.float32)
