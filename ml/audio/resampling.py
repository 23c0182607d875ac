"""Changing a stream's sample rate. The usual ways down are matrix products, in half soxr's time."""

from functools import lru_cache
from typing import Protocol

import numpy as np
import soxr
from numpy.lib.stride_tricks import as_strided

from earmark.ml.audio.source import Samples

PERIODS_PER_S = 50  # the filter's phases repeat this often
GROUP = 16  # output samples that one matrix makes from one window of the input
REACH = 23  # output samples to each side that the filter spans
# Down to 16 kHz: flat to 7 kHz, 5 dB down at 7.6 kHz, and over 70 dB down from 8.6 kHz on.
CUTOFF = 0.956
KAISER_BETA = 7.5


class Resampler(Protocol):
    def resample_chunk(self, x: Samples, last: bool = False) -> Samples: ...


def resampler(from_rate: int, to_rate: int, channels: int) -> Resampler:
    is_periodic = not (from_rate % PERIODS_PER_S or to_rate % (PERIODS_PER_S * GROUP))
    if is_periodic and channels == 1 and from_rate > to_rate:
        return Polyphase(from_rate // PERIODS_PER_S, to_rate // PERIODS_PER_S)
    return soxr.ResampleStream(from_rate, to_rate, channels)


class Polyphase:
    """Makes `outputs` mono samples of each period of `inputs`, without delay."""

    def __init__(self, inputs: int, outputs: int) -> None:
        self.inputs, self.outputs = inputs, outputs
        self.filters, self.step, self.lead = _filters(inputs, outputs)
        self.pending = np.zeros(self.lead, np.float32)

    def resample_chunk(self, x: Samples, last: bool = False) -> Samples:
        groups, width, _ = self.filters.shape
        span = (groups - 1) * self.step + width
        sound, count = np.concatenate([self.pending, x]), None
        if last:
            count = int((len(sound) - self.lead) * self.outputs / self.inputs + 0.5)
            sound = np.pad(sound, (0, span))
        periods = max(0, (len(sound) - span) // self.inputs + 1)
        strides = [sound.itemsize * each for each in (self.step, self.inputs, 1)]
        made = np.empty((periods, groups, GROUP), np.float32)
        windows = as_strided(sound, (groups, periods, width), strides)
        np.matmul(windows, self.filters, out=made.swapaxes(0, 1))
        self.pending = sound[periods * self.inputs :]
        return made.ravel()[:count]


@lru_cache(8)
def _filters(inputs: int, outputs: int) -> tuple[Samples, int, int]:
    """[groups, width, GROUP], for windows that lie `step` apart and begin `lead` samples early."""
    ratio, groups = inputs / outputs, outputs // GROUP
    step, lead = inputs // groups, int(REACH * ratio)
    centres = np.arange(outputs).reshape(groups, 1, GROUP) * ratio
    centres += lead - step * np.arange(groups)[:, None, None]
    distances = (np.arange(int(centres.max()) + lead + 2)[:, None] - centres) / ratio
    inside = np.maximum(0, 1 - (distances / REACH) ** 2)
    taps = np.sinc(CUTOFF * distances) * (np.i0(KAISER_BETA * np.sqrt(inside)) - 1)
    return (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32), step, lead
