"""Whisper's 80-band mel spectrogram, in self-contained blocks of 2.5 s.

A segment is two neighbouring blocks, so each block is computed once and serves two segments.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from earmark.ml.segments import HOP_S

Floats = NDArray[np.float32]

SAMPLE_RATE = 16_000
BANDS = 80
FRAME = 400
FRAME_HOP = 160
BLOCK = round(HOP_S * SAMPLE_RATE)
BLOCK_FRAMES = (BLOCK - FRAME) // FRAME_HOP + 1
# Levels are log10 of power, so 1 is 10 dB. A full-scale tone is near 2.4, 16-bit dither near -9.
FLOOR = -10.0
# How far below its loudest cell a spectrogram is cut off, which makes it independent of gain.
RANGE = 7.0


def _filters() -> Floats:
    """Slaney's filters, (bands, bins). librosa has the same, but takes a second to import."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)
    corners = sliding_window_view(edges, 3)
    triangles = [np.interp(bins, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners]
    return np.stack(triangles).astype(np.float32)


def _strips(filters: Floats) -> Iterator[tuple[slice, Floats]]:
    """Most of the filters' matrix is zero. These are its other parts, each with its bins."""
    for strip in np.vsplit(filters, BANDS // 16):
        used = np.flatnonzero(strip.any(axis=0))
        bins = slice(used[0], used[-1] + 1)
        yield bins, strip[:, bins].copy()


_STRIPS = list(_strips(_filters()))
_TAPER = np.hanning(FRAME + 1)[:-1].astype(np.float32)


def block_mel(samples: Floats) -> Floats:
    """Levels of one block, (BANDS, BLOCK_FRAMES). A short one is mirrored, not padded."""
    samples = samples - samples.sum() / max(1, len(samples))  # A DC offset is not a sound.
    if len(samples) < FRAME:
        samples = np.pad(samples, (0, FRAME - len(samples)))
    spectra = scipy.fft.rfft(sliding_window_view(samples, FRAME)[::FRAME_HOP] * _TAPER)
    energy = np.square(np.abs(spectra))
    power = np.concatenate([strip @ energy.T[bins] for bins, strip in _STRIPS])
    if len(energy) < BLOCK_FRAMES:
        power = np.pad(power, ((0, 0), (0, BLOCK_FRAMES - len(energy))), mode="symmetric")
    power += 10**FLOOR
    return np.log(power, out=power) * np.float32(1 / np.log(10))


def blocks(chunks: Iterable[Floats]) -> Iterator[Floats]:
    """A stream's samples, a block at a time, and at least two blocks.

    The last block is the stream's last 2.5 s: it overlaps the one before and needs no padding.
    """
    count = 0
    last = pending = np.empty(0, np.float32)
    for chunk in chunks:
        pending = np.concatenate([pending, chunk])
        while len(pending) >= BLOCK:
            last, pending = pending[:BLOCK], pending[BLOCK:]
            count += 1
            yield last
    for _ in range(max(2 - count, len(pending) > 0)):
        yield np.concatenate([last, pending])[-BLOCK:]


def relative(levels: Floats) -> Floats:
    """Levels against the loudest cell of the last two axes, from -RANGE to 0."""
    return np.maximum(levels - levels.max(axis=(-2, -1), keepdims=True), -RANGE)


def segment_mel(samples: Floats) -> Floats:
    """Levels of a recording of one segment or less, (2, BANDS, BLOCK_FRAMES)."""
    return np.stack([block_mel(block) for block in blocks([samples])])
