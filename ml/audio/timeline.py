"""From a file's blocks to one unbroken signal, at one rate, on the file's clock."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from typing import BinaryIO

import numpy as np

from earmark.ml.audio import wav
from earmark.ml.audio.resampling import resampler
from earmark.ml.audio.source import BLOCK_SAMPLES, Block, Samples, Source, check_duration
from earmark.ml.errors import DecodeError

# Float files may pass full scale, some by using the 16-bit range. Beyond that is damage.
MAX_SAMPLE = 65536.0
IDLE_POWER = 1e-3  # a channel 30 dB under the loudest carries none of the sound
INVERTED_CORRELATION = -0.5
FADE_SAMPLES = 512
SAMPLING_STEP = 61


class Downmix:
    """The mean of the channels that carry sound, with inverted ones turned the right way up."""

    def __init__(self, channels: int) -> None:
        self.covariance = np.zeros((channels, channels))
        self.weights: Samples | None = None

    def __call__(self, samples: Samples) -> Samples:
        if samples.shape[1] == 1:
            return samples[:, 0]
        some = np.ascontiguousarray(samples[::SAMPLING_STEP].T)
        some = some - some.mean(axis=1, keepdims=True)
        self.covariance = 0.5 * self.covariance + some @ some.T
        power = self.covariance.diagonal()
        loudest = power.argmax()
        active = power >= IDLE_POWER * power[loudest]
        limit = INVERTED_CORRELATION * np.sqrt(power * power[loudest])
        signs = np.where(active & (self.covariance[loudest] < limit), -1, 1)
        weights = (signs * signs[active.argmax()] / active.sum()).astype(np.float32)
        mono = samples @ weights
        if self.weights is not None and (weights != self.weights).any():
            head = samples[:FADE_SAMPLES]
            fade = np.linspace(1, 0, len(head), dtype=np.float32)
            mono[: len(head)] += fade * (head @ (self.weights - weights))
        self.weights = weights
        return mono


class Timeline:
    """Gaps become silence. `rate` and `channels` are those of the first block, once it is read."""

    def __init__(self, file: BinaryIO, seek_table: bytes = b"") -> None:
        self.file = file
        self.seek_table = seek_table
        self.source: Source
        self.rate = self.channels = 0

    def render(
        self, rate: int, start_s: float = 0, *, stereo: bool = False
    ) -> Generator[Samples, None, None]:
        """Chunks of shape [n], or [n, 2] in stereo, from `start_s` to the end of the sound."""
        at = round(start_s * rate)
        with closing(self.blocks(start_s)) as blocks:
            for first, chunk in _resample(self._mix(blocks, stereo), rate):
                check_duration(first / rate)
                for silent in range(at, first, BLOCK_SAMPLES):
                    length = min(BLOCK_SAMPLES, first - silent)
                    yield np.zeros((length, *chunk.shape[1:]), np.float32)
                at = max(at, first)
                if len(chunk := chunk[at - first :]):
                    at += len(chunk)
                    yield chunk

    def blocks(self, start_s: float = 0) -> Generator[Block, None, None]:
        """The blocks of the first reader that gives any."""
        failure = None
        for source in self._readers():
            self.source = source
            try:
                for block in source.blocks(start_s):
                    if not self.rate:
                        self.rate, self.channels = block.rate, block.samples.shape[1]
                    paused_cpu_s = time.thread_time()
                    yield block
                    # What the caller does meanwhile does not count against the reader's pace.
                    source.began_cpu_s += time.thread_time() - paused_cpu_s
            except DecodeError as error:
                if self.rate:
                    raise
                failure = failure or error
            if self.rate:
                return
        if failure:
            raise failure

    def _readers(self) -> Iterator[Source]:
        self.file.seek(0)
        head = self.file.read(12)
        header = wav.Wav(self.file) if wav.SIGNATURE.match(head) else None
        if header and header.is_plain:
            yield header
            return
        # These load large libraries, which plain WAV can do without.
        from earmark.ml.audio.ffmpeg import FFmpeg

        if header:
            options = {"ignore_length": str(int(header.size_is_wrong))}
            reader = FFmpeg(self.file, self.seek_table, options)
            reader.tags, reader.notes = header.tags, header.notes
            yield reader
        else:
            yield FFmpeg(self.file, self.seek_table)
        if header or head.startswith((b"OggS", b"FORM", b"caff")):
            from earmark.ml.audio.sndfile import Sndfile

            with suppress(DecodeError):
                yield Sndfile(self.file)

    def _mix(self, blocks: Iterable[Block], stereo: bool) -> Iterator[Block]:
        downmix = Downmix(0)
        for start_s, samples, rate in blocks:
            if not _is_valid(samples):
                samples = np.where(np.abs(samples) <= MAX_SAMPLE, samples, np.float32(0))
                self.source.note("Samples that were not valid numbers were replaced by silence.")
            if not (stereo and samples.shape[1] == 2):
                if len(downmix.covariance) != samples.shape[1]:
                    downmix = Downmix(samples.shape[1])
                samples = downmix(samples)
                samples = np.stack([samples, samples], axis=1) if stereo else samples
            yield Block(start_s, np.ascontiguousarray(samples), rate)


def _is_valid(samples: Samples) -> bool:
    flat = samples.ravel("K")
    with np.errstate(all="ignore"):  # the sum of squares settles it in one pass, as a rule
        return bool(flat @ flat <= MAX_SAMPLE**2 or np.abs(flat).max() <= MAX_SAMPLE)


def _resample(blocks: Iterable[Block], rate: int) -> Iterator[tuple[int, Samples]]:
    """Chunks with the number of their first sample. A gap or a new rate starts a new resampler."""
    stream, tail, from_rate, next_s, at = None, np.empty(0, np.float32), 0, 0.0, 0
    for block in blocks:
        if block.rate != from_rate or abs(block.start_s - next_s) > 1e-5:
            if stream:
                yield at, stream.resample_chunk(tail, last=True)
            tail, from_rate, at = block.samples[:0], block.rate, round(block.start_s * rate)
            channels = 1 if tail.ndim == 1 else 2
            stream = None if from_rate == rate else resampler(from_rate, rate, channels)
        chunk = stream.resample_chunk(block.samples) if stream else block.samples
        yield at, chunk
        at += len(chunk)
        next_s = block.start_s + len(block.samples) / from_rate
    if stream:
        yield at, stream.resample_chunk(tail, last=True)
