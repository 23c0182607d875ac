"""Spectrogram images and waveform peaks of any stretch, a given number of pixels wide."""

import io
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from earmark.ml.audio import spectrum
from earmark.ml.audio.clips import read_range
from earmark.ml.audio.source import Samples
from earmark.ml.audio.spectrum import FRAME_S, LEVELS_PER_DB, RATE, Levels
from earmark.ml.segments import PEAKS_PER_S

MAX_FRAMES = 8192
RANGE_DB = 70
# The loudest part is drawn brightest, down to this level, so that near-silence stays dark.
QUIETEST_TOP_DB = -50
COLOURS = [
    (0, 0, 8),
    (48, 18, 104),
    (137, 40, 129),
    (222, 73, 104),
    (254, 159, 109),
    (252, 253, 191),
]


def from_sound(
    path: Path, start_s: float, end_s: float, width: int, height: int, seek_table: bytes = b""
) -> Levels:
    """[width, height]"""
    sound = _padded(path, start_s - FRAME_S, end_s + FRAME_S, seek_table)
    column_s = (end_s - start_s) / width
    frames = max(1, min(math.ceil(column_s / FRAME_S * 2), MAX_FRAMES // width))
    centres_s = FRAME_S + (np.arange(width * frames) + 0.5) * column_s / frames
    return spectrum.levels(sound, RATE, centres_s.reshape(width, -1) * RATE, height)


def from_overview(path: Path, start_s: float, end_s: float, width: int) -> Levels:
    """[width, OVERVIEW_BANDS], from a file that holds a recording's overview."""
    columns = np.memmap(path, np.uint8, "r").reshape(-1, spectrum.OVERVIEW_BANDS)
    per_s = 1 / spectrum.OVERVIEW_COLUMN_S
    return _largest(columns, start_s * per_s, end_s * per_s, width)


def png(levels: Levels, width: int, height: int) -> bytes:
    """Time runs to the right, and pitch up. Columns past the last of `levels` are silent."""
    levels = np.pad(levels, ((0, width - len(levels)), (0, 0)))
    top = max(int(levels.max()), 255 + QUIETEST_TOP_DB * LEVELS_PER_DB)
    stops = np.linspace(max(0, top - RANGE_DB * LEVELS_PER_DB), top, len(COLOURS))
    palette = [np.interp(np.arange(256), stops, channel) for channel in zip(*COLOURS, strict=True)]
    image = Image.fromarray(np.ascontiguousarray(levels.T[::-1]))
    image = image.resize((width, height), Image.Resampling.BILINEAR)
    image.putpalette(np.stack(palette, axis=1).astype(np.uint8).tobytes())
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()


def peaks_from_sound(
    path: Path, start_s: float, end_s: float, width: int, seek_table: bytes = b""
) -> Samples:
    """The largest magnitude in each of `width` equal parts of the stretch."""
    sound = _padded(path, start_s, max(end_s, start_s + 1 / RATE), seek_table)
    return _largest(np.abs(sound), 0, len(sound), width)


def peaks_from_index(
    peaks: NDArray[np.float16], start_s: float, end_s: float, width: int
) -> Samples:
    """The same from a recording's stored peaks."""
    # Positive floats order as their bits do, and numpy compares 16-bit integers far faster.
    bits = _largest(peaks.view(np.uint16), start_s * PEAKS_PER_S, end_s * PEAKS_PER_S, width)
    return bits.view(np.float16).astype(np.float32)


def _padded(path: Path, start_s: float, end_s: float, seek_table: bytes) -> Samples:
    """Silent where it lies outside the recording."""
    sound = read_range(path, max(0, start_s), end_s, RATE, seek_table)
    before = round(max(0, -start_s) * RATE)
    return np.pad(sound, (before, max(0, round((end_s - start_s) * RATE) - before - len(sound))))


def _largest(rows: NDArray, start: float, end: float, width: int) -> NDArray:
    """Pools rows `start` to `end` into `width`, so that a brief sound shows at any zoom."""
    firsts = np.linspace(start, end, width, endpoint=False).astype(np.intp).clip(0, len(rows) - 1)
    return np.maximum.reduceat(np.asarray(rows[: max(math.ceil(end), firsts[-1] + 1)]), firsts)
