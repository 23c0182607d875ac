"""Exact cuts of a recording, on the same clock as its index.

`seek_table` is the one that decoding the whole file gave. Without it a cut is as exact, but some
formats, such as MP3, are decoded from their start.
"""

import struct
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Self

import numpy as np

from earmark.ml.audio.source import BLOCK_SAMPLES, Samples
from earmark.ml.audio.timeline import Timeline

WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")


def read_range(
    path: Path, start_s: float, end_s: float, sample_rate: int, seek_table: bytes = b""
) -> Samples:
    """Mono samples. There are fewer than asked for if the recording ends first."""
    count = round((end_s - start_s) * sample_rate)
    with path.open("rb") as file:
        chunks = Timeline(file, seek_table).render(sample_rate, start_s)
        return np.concatenate([np.empty(0, np.float32), *_first(count, chunks)])


class WavStream:
    """The bytes of a 16-bit WAV file of a stretch, made as they are read, from any byte on."""

    def __init__(
        self, timeline: Timeline, start_s: float, end_s: float, *, rate: int, stereo: bool
    ) -> None:
        self.timeline, self.start_s, self.rate, self.stereo = timeline, start_s, rate, stereo
        self.frame_bytes = 4 if stereo else 2
        self.frames = max(1, round((end_s - start_s) * rate))
        self.size_bytes = WAV_HEADER.size + self.frames * self.frame_bytes
        self.seek(0)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int) -> None:
        self._at, self._pieces = offset, self._from(offset)

    def tell(self) -> int:
        return self._at

    def close(self) -> None:
        self._pieces.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        piece = next(self._pieces)
        self._at += len(piece)
        return piece

    def _from(self, offset: int) -> Generator[bytes, None, None]:
        if offset < WAV_HEADER.size:
            yield _header(self.rate, 1 + self.stereo, self.frames * self.frame_bytes)[offset:]
        frame, skip = divmod(max(0, offset - WAV_HEADER.size), self.frame_bytes)
        start_s = (round(self.start_s * self.rate) + frame) / self.rate
        chunks = self.timeline.render(self.rate, start_s, stereo=self.stereo)
        for chunk in _first(self.frames - frame, chunks):
            yield _pcm(chunk)[skip:]
            skip = 0
        # The length is promised, and rounding can put the end just past the sound's.
        while (left := self.size_bytes - self._at) > 0:
            yield bytes(min(left, BLOCK_SAMPLES))


def _first(count: int, chunks: Generator[Samples, None, None]) -> Generator[Samples, None, None]:
    with closing(chunks):
        while count > 0 and (chunk := next(chunks, None)) is not None:
            yield chunk[:count]
            count -= len(chunk)


def _pcm(chunk: Samples) -> bytes:
    return np.clip(np.rint(chunk * 32768), -32768, 32767).astype("<i2").tobytes()


def _header(rate: int, channels: int, data_bytes: int) -> bytes:
    layout = (1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    riff_bytes = WAV_HEADER.size - 8 + data_bytes
    return WAV_HEADER.pack(b"RIFF", riff_bytes, b"WAVE", b"fmt ", 16, *layout, b"data", data_bytes)
