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
    """The bytes of a WAV file of a stretch, made as they are read, from any byte on."""

    def __init__(
        self,
        timeline: Timeline,
        start_s: float,
        end_s: float,
        *,
        rate: int,
        stereo: bool,
        bits: int = 16,
    ) -> None:
        self.timeline, self.start_s, self.rate, self.stereo = timeline, start_s, rate, stereo
        self.bits, self.frame_bytes = bits, bits // 8 * (1 + stereo)
        self.frames = max(1, round((end_s - start_s) * rate))
        self.data_bytes = self.frames * self.frame_bytes
        self.size_bytes = WAV_HEADER.size + self.data_bytes + self.data_bytes % 2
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

    def _header(self) -> bytes:
        layout = 1, 1 + self.stereo, self.rate, self.frame_bytes * self.rate, self.frame_bytes
        head = b"RIFF", self.size_bytes - 8, b"WAVE", b"fmt ", 16
        return WAV_HEADER.pack(*head, *layout, self.bits, b"data", self.data_bytes)

    def _from(self, offset: int) -> Generator[bytes, None, None]:
        if offset < WAV_HEADER.size:
            yield self._header()[offset:]
        frame, skip = divmod(max(0, offset - WAV_HEADER.size), self.frame_bytes)
        start_s = (round(self.start_s * self.rate) + frame) / self.rate
        chunks = self.timeline.render(self.rate, start_s, stereo=self.stereo)
        for chunk in _first(self.frames - frame, chunks):
            yield _pcm(chunk, self.bits)[skip:]
            skip = 0
        # The length is promised, and rounding can put the end just past the sound's.
        while (left := self.size_bytes - self._at) > 0:
            yield bytes(min(left, BLOCK_SAMPLES))


def _first(count: int, chunks: Generator[Samples, None, None]) -> Generator[Samples, None, None]:
    with closing(chunks):
        while count > 0 and (chunk := next(chunks, None)) is not None:
            yield chunk[:count]
            count -= len(chunk)


def _pcm(chunk: Samples, bits: int) -> bytes:
    full = 1 << (bits - 1)
    levels = np.clip(np.rint(chunk * full), -full, full - 1)
    if bits == 16:
        return levels.astype("<i2").tobytes()
    return levels.astype("<i4").reshape(-1, 1).view(np.uint8)[:, : bits // 8].tobytes()
