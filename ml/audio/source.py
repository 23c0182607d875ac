"""What every reader of a file format gives: blocks of samples, each at its time."""

import io
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from earmark.ml.errors import DecodeError

BLOCK_SAMPLES = 1 << 18
MAX_DURATION_S = 240 * 3600
MAX_CHANNELS = 256
RATES = range(1000, 3_072_001)
# Reading may take this much CPU time, and as much again as the sound that it yields lasts.
GRACE_CPU_S = 120

Samples = NDArray[np.float32]


class Block(NamedTuple):
    start_s: float
    samples: Samples  # [n, channels]
    rate: int


class Source(ABC):
    """The attributes are complete once `blocks` has run from the start to the end."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size_bytes = file.seek(0, io.SEEK_END)
        self.codec = ""
        self.tags: dict[str, str] = {}
        self.notes: list[str] = []
        self.lost: list[tuple[float, float]] = []
        self.began_cpu_s = time.thread_time()

    @abstractmethod
    def blocks(self, start_s: float = 0) -> Iterator[Block]:
        """The sound from `start_s` or a little earlier, in order of time."""

    def seek_table(self) -> bytes:
        return b""

    def read_at(self, offset: int, size: int) -> bytes:
        self.file.seek(offset)
        return self.file.read(size)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def check_pace(self, reached_s: float) -> None:
        if time.thread_time() - self.began_cpu_s > GRACE_CPU_S + reached_s:
            raise DecodeError(
                f"Decoding was stopped at {clock_time(reached_s)}, as it is slower than playing "
                "the file would be. Convert it to WAV or FLAC."
            )


class Slice(io.RawIOBase):
    """A stretch of a file as a file of its own. It has no name for a decoder to follow."""

    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._size = file, start, end - start
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        self._file.seek(self._start + self._at)
        data = self._file.read(min(len(buffer), self._size - self._at))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def as_float(samples: NDArray[Any]) -> Samples:
    """Samples of any type, with full scale at 1."""
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            return samples.astype(np.float32, copy=False)
    scaled = samples.astype(np.float32)
    scaled *= 2.0 ** (1 - 8 * samples.itemsize)
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled


def check_duration(duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise DecodeError(
            f"The recording is longer than the limit of {MAX_DURATION_S // 3600} hours, or its "
            "header says so. Split it into shorter files."
        )


def check_layout(rate: int, channels: int) -> None:
    if rate not in RATES or not 0 < channels <= MAX_CHANNELS:
        raise DecodeError(
            f"The header gives {rate:,} Hz and {channels} channels. Earmark reads "
            f"{RATES[0]:,} to {RATES[-1]:,} Hz and 1 to {MAX_CHANNELS} channels."
        )


def clock_time(seconds: float) -> str:
    """As a player shows it: 1:02:03.4, or 2:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else f"{minutes}") + f":{tenths / 10:04.1f}"


def cut_short(reached_s: float, promised_s: float) -> str:
    return (
        f"The sound ends at {clock_time(reached_s)}, but the header promises "
        f"{clock_time(promised_s)}: the file may be cut short."
    )
