"""Two front ends of McLoughlin et al. (2015): spectrogram images, and their MFCC baseline.

That paper classifies short contexts, which then vote. So a segment's features are those of the
contexts that tile it, each followed by its energy as a share of the loudest one's.
"""

from collections.abc import Iterator

import librosa
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from earmark.ml.encoders.mel import SAMPLE_RATE, Floats
from earmark.ml.encoders.windows import FrontEnd
from earmark.ml.segments import WINDOW_S

LENGTH = round(WINDOW_S * SAMPLE_RATE)
BANDS = 24

_SIF_FRAME = 2048  # 128 ms
_SIF_FRAMES = 30
_SIF_BINS = _SIF_FRAME // (2 * BANDS)
_HAMMING = np.hamming(_SIF_FRAME).astype(np.float32)

_MFCC_FRAME, _MFCC_HOP, _MFCC_FRAMES = 400, 160, 11


def tiles(samples: Floats, span: int, count: int) -> Floats:
    """`count` evenly spaced stretches of `span` samples. Too short a recording is repeated."""
    stretches = sliding_window_view(np.resize(samples, max(span, len(samples))), span)
    return stretches[np.linspace(0, len(stretches) - 1, count).astype(int)]


def to_unit_range(contexts: Floats) -> Floats:
    """Each context by its own least and greatest value (eq. 10), which takes out the gain."""
    rows = contexts.reshape(len(contexts), -1)
    rows = rows - rows.min(1, keepdims=True)
    return rows / (rows.max(1, keepdims=True) + 1e-12)


def shares(energies: Floats) -> Floats:
    return (energies + 1e-12) / (energies.max() + 1e-12)


class Sif(FrontEnd):
    """24 bands by 30 frames of magnitudes, `step` samples apart, and their sum (eq. 1 to 5)."""

    name = "sif"
    step: int = Field(default=16, ge=4, le=1024)
    denoise: bool = True

    @property
    def _span(self) -> int:
        return _SIF_FRAME + (_SIF_FRAMES - 1) * self.step

    @property
    def contexts(self) -> int:
        return -(-LENGTH // self._span)

    def describe(self, segments: Iterator[Floats]) -> Iterator[Floats]:
        for samples in segments:
            images = np.stack([self._image(t) for t in tiles(samples, self._span, self.contexts)])
            energy = shares(images.sum((1, 2)))
            if self.denoise:
                images -= images.min((0, 1))
            yield np.column_stack([to_unit_range(images), energy, energy]).ravel()

    def _image(self, stretch: Floats) -> Floats:
        frames = sliding_window_view(stretch, _SIF_FRAME)[:: self.step]
        magnitudes = np.abs(scipy.fft.rfft(frames * _HAMMING))[:, 1 : 1 + BANDS * _SIF_BINS]
        return np.einsum("tbk->tb", magnitudes.reshape(_SIF_FRAMES, BANDS, _SIF_BINS)) / _SIF_BINS


class Mfcc(FrontEnd):
    """12 MFCCs with their first and second differences, for a frame and five on either side."""

    name = "mfcc"

    @property
    def contexts(self) -> int:
        return LENGTH // (_MFCC_FRAMES * _MFCC_HOP)

    def describe(self, segments: Iterator[Floats]) -> Iterator[Floats]:
        filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=_MFCC_FRAME, n_mels=BANDS)
        for samples in segments:
            samples = np.resize(samples, max(len(samples), _MFCC_FRAMES * _MFCC_HOP))
            spectra = librosa.stft(samples, n_fft=_MFCC_FRAME, hop_length=_MFCC_HOP)
            power = filters @ np.square(np.abs(spectra))
            cepstra = librosa.feature.mfcc(S=librosa.power_to_db(power), n_mfcc=12)
            changes = [librosa.feature.delta(cepstra, order=n, mode="nearest") for n in (1, 2)]
            frames = np.vstack([cepstra, *changes]).T
            at = tiles(np.arange(len(frames), dtype=np.float32), _MFCC_FRAMES, self.contexts)
            rows = at.astype(int)
            energy = shares(np.sqrt(power.sum(0))[rows].sum(1))
            yield np.column_stack([frames[rows].reshape(self.contexts, -1), energy]).ravel()
