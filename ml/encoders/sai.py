"""The stabilised auditory image, as McLoughlin et al. (2015) use it in sections II-A and III-A."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy.fft
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import Field

from earmark.ml.encoders.contexts import BANDS, LENGTH, shares, tiles, to_unit_range
from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.encoders.windows import FrontEnd

CHANNELS = 78
FRAME = 560  # 35 ms
LAGS = 561
LAG_BINS = 16
MARGINALS = BANDS + LAG_BINS  # Values for each rectangle
_TAPS = 751
# Evenly spaced in equivalent rectangular bandwidths
CENTRES_HZ = np.geomspace(100 + 228.8, 7500 + 228.8, CHANNELS) - 228.8


def _pooling(start: int, stop: int, bins: int, size: int) -> Floats:
    """A (bins, size) matrix that downsamples the cells from `start` to `stop`, by their areas."""
    edges = np.linspace(start, stop, bins + 1)[:, None]
    overlaps = np.diff(np.clip(edges - np.arange(size), 0, 1), axis=0)
    return (overlaps / overlaps.sum(1, keepdims=True)).astype(np.float32)


@cache
def _rectangles(whole: bool) -> tuple[Floats, Floats]:
    """The poolings of channels and of lags. Each pair of one and the other is a rectangle.

    They start at 24 by 16, double, and overlap their neighbours by half: 9 by 6 of them.
    """
    heights, widths = [(0, CHANNELS)], [LAGS]
    if not whole:
        widths = [LAG_BINS << doublings for doublings in range(6)]
        heights = [
            (start, start + height)
            for height in (BANDS, 2 * BANDS)
            for start in [*range(0, CHANNELS - height, height // 2), CHANNELS - height]
        ]
    return (
        np.vstack([_pooling(start, stop, BANDS, CHANNELS) for start, stop in heights]),
        np.vstack([_pooling(0, width, LAG_BINS, LAGS) for width in widths]).T.copy(),
    )


@cache
def _gammatones(size: int) -> NDArray[np.complex64]:
    taps = [scipy.signal.gammatone(hz, "fir", 4, _TAPS, SAMPLE_RATE)[0] for hz in CENTRES_HZ]
    return scipy.fft.rfft(np.array(taps, np.float32), size)


def span(frames: int) -> int:
    """The samples that this many images need."""
    return _TAPS + frames * FRAME + LAGS


def auditory_images(stretch: Floats, frames: int) -> Floats:
    """(frames, CHANNELS, LAGS): the rectified filter bank's activity after each strobe, summed.

    A channel strobes at its highest peak in each half of a frame.
    """
    size = scipy.fft.next_fast_len(len(stretch), real=True)
    filtered = scipy.fft.irfft(scipy.fft.rfft(stretch, size) * _gammatones(size), size)
    activity = np.maximum(filtered, 0, out=filtered)[:, _TAPS:]
    searched = activity[:, : frames * FRAME].reshape(CHANNELS, 2 * frames, -1)
    strobes = searched.argmax(2) + np.arange(0, frames * FRAME, FRAME // 2)
    after = sliding_window_view(activity, LAGS, axis=1)
    early, late = (after[np.arange(CHANNELS), strobes.T[half::2]] for half in (0, 1))
    return early + late


def marginals(images: Floats, *, whole: bool) -> Floats:
    """(frames, heights, widths, MARGINALS): the means of each rectangle's rows and columns."""
    channels, lags = _rectangles(whole)
    small = channels @ (images @ lags)
    small = small.reshape(len(images), -1, BANDS, lags.shape[1] // LAG_BINS, LAG_BINS)
    return np.concatenate([small.mean(4).swapaxes(2, 3), small.mean(2)], axis=3)


class Sai(FrontEnd):
    """The marginals of `frames` whole images in a row, or of 54 `rectangles` of each.

    Only a segment's `loudest` contexts are computed. The usual 14 of 10 frames cover all of it.
    """

    name = "sai"
    frames: int = Field(default=10, ge=1, le=20)
    rectangles: bool = False
    loudest: int = Field(default=14, ge=1)

    @property
    def _tiles(self) -> int:
        return LENGTH // (self.frames * FRAME)

    @property
    def contexts(self) -> int:
        return min(self.loudest, self._tiles)

    def describe(self, segments: Iterator[Floats]) -> Iterator[Floats]:
        for samples in segments:
            stretches = tiles(samples, span(self.frames), self._tiles)
            energy = shares(stretches[:, _TAPS:-LAGS].std(1))
            kept = np.sort(np.argsort(-energy, kind="stable")[: self.contexts])
            images = (auditory_images(stretches[k], self.frames) for k in kept)
            values = np.stack([marginals(each, whole=not self.rectangles) for each in images])
            yield np.column_stack([to_unit_range(values), energy[kept]]).ravel()
