"""Streaming decode to mono."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray


@dataclass(frozen=True)
class AudioInfo:
    """What decoding found out. `notes` tells the user what was lost or mended."""

    duration_s: float
    codec: str
    sample_rate: int
    channels: int
    recorded_at: datetime | None = None
    notes: tuple[str, ...] = ()
    seek_table: bytes = b""


class Audio:
    """Iterates once over a file's sound, as mono float32 chunks; after that `info` is set."""

    info: AudioInfo

    def __init__(self, path: Path, sample_rate: int) -> None:
        self.path = path
        self.sample_rate = sample_rate

    def __iter__(self) -> Iterator[NDArray[np.float32]]:
        with soundfile.SoundFile(self.path) as file:
            resampler = soxr.ResampleStream(file.samplerate, self.sample_rate, 1)
            count = 0
            for block in file.blocks(1 << 17, dtype="float32", always_2d=True):
                chunk = resampler.resample_chunk(block.mean(axis=1))
                count += len(chunk)
                yield chunk
            chunk = resampler.resample_chunk(np.empty(0, np.float32), last=True)
            yield chunk
            duration_s = (count + len(chunk)) / self.sample_rate
            self.info = AudioInfo(duration_s, file.subtype, file.samplerate, file.channels)
