"""The 192 features of Kons and Toledo-Ronen (2013), section 3.1."""

from collections.abc import Iterator

import librosa
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from earmark.ml.encoders.mel import Floats
from earmark.ml.encoders.windows import FrontEnd
from earmark.ml.segments import HOP_S

SAMPLE_RATE = 22_050
BANDS = 64
FRAME = 1024  # 46 ms
# Nearly half a frame. It divides 2.5 s, so that neighbouring segments share their frames.
FRAME_HOP = 525
_FRAMES_PER_HOP = round(HOP_S * SAMPLE_RATE) // FRAME_HOP
_TAPER = np.hanning(FRAME + 1)[:-1].astype(np.float32)
_FILTERS = np.ascontiguousarray(librosa.filters.mel(sr=SAMPLE_RATE, n_fft=FRAME, n_mels=BANDS).T)
_MEANS = _FILTERS / _FILTERS.sum(0)
_DCT = scipy.fft.dct(np.eye(BANDS, dtype=np.float32), norm="ortho")


def _decibels(power: Floats) -> Floats:
    return np.log(np.maximum(power, 1e-10)) * np.float32(10 / np.log(10))


def _levels(frames: Floats) -> Floats:
    """Each frame's MFCCs, and then its log spectrum."""
    power = np.square(np.abs(scipy.fft.rfft(frames * _TAPER)))
    return np.hstack([_decibels(power @ _FILTERS) @ _DCT, _decibels(power)])


class Kons(FrontEnd):
    """The mean and the spread of 64 MFCCs, and the log spectrum's spread in 64 mel bands."""

    name = "kons"
    sample_rate = SAMPLE_RATE

    def describe(self, segments: Iterator[Floats]) -> Iterator[Floats]:
        shared = np.empty((0, BANDS + len(_FILTERS)), np.float32)
        for samples in segments:
            if len(samples) < FRAME:
                samples = np.resize(samples, FRAME)
            frames = sliding_window_view(samples, FRAME)[::FRAME_HOP]
            levels = np.vstack([shared, _levels(frames[len(shared) :])])
            mean, spread = levels[:, :BANDS].mean(0), levels.std(0)
            yield np.concatenate([mean, spread[:BANDS], spread[BANDS:] @ _MEANS])
            shared = levels[_FRAMES_PER_HOP:]
