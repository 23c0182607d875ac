"""FFmpeg's frames on their way to blocks of samples."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import NamedTuple

import av
from av.audio.codeccontext import AudioCodecContext
from av.audio.fifo import AudioFifo
from av.audio.frame import AudioFrame
from av.packet import Packet

from earmark.ml.audio.source import Block, Samples, as_float, check_layout

# A timestamp this far off is believed only once those of the sound after it have agreed so long.
SUSPECT_S = 1
PROOF_S = 10


class Run(NamedTuple):
    """Stands for packets that were decoded as one."""

    pos: int
    size: int


Decoded = tuple[Packet | Run, list[AudioFrame] | None]  # None if the packet is damaged
Timed = tuple[float, AudioFrame]


def decode_each(
    packets: Iterable[Packet], decoder: AudioCodecContext
) -> Iterator[tuple[Packet, list[AudioFrame] | None]]:
    decode = decoder.decode
    for packet in packets:
        try:
            frames = decode(packet)
        except av.FFmpegError:
            frames = None
        yield packet, frames


def without_stray_timestamps(packets: Iterable[Decoded], tick_s: float) -> Iterator[Decoded]:
    """Clears timestamps that leap and soon return: one damaged byte must not move all the rest."""
    held: list[Decoded] = []
    counted_s: float | None = None
    held_s = 0.0
    for decoded in packets:
        frames = decoded[1]
        if frames and frames[0].pts is not None:
            stamped_s = frames[0].pts * tick_s
            if counted_s is None or abs(stamped_s - counted_s) < SUSPECT_S:
                for _, strays in held:
                    for stray in strays or ():
                        stray.pts = None
            elif held_s < PROOF_S:
                length_s = sum(frame.samples / frame.sample_rate for frame in frames)
                counted_s, held_s = counted_s + length_s, held_s + length_s
                held.append(decoded)
                continue
            counted_s = stamped_s
        yield from held
        held.clear()
        held_s = 0
        if frames and counted_s is not None:
            counted_s += sum(frame.samples / frame.sample_rate for frame in frames)
        yield decoded
    yield from held


def gather(frames: Iterable[Timed], from_s: float, size: int) -> Iterator[Block]:
    """Joins neighbouring frames, as each is too small to be worth a call to numpy."""
    fifo, start_s, rate = AudioFifo(), 0.0, 0
    for time_s, frame in dropwhile(lambda timed: _end_s(*timed) < from_s, frames):
        frame.pts = None
        if count := fifo.samples:
            is_next = -1e-6 < time_s - start_s - count / rate < 1e-6
            if is_next and count + frame.samples <= size:
                try:
                    fifo.write(frame)
                    continue
                except ValueError:  # another rate, layout or type of sample
                    pass
            yield _drain(fifo, start_s)
        fifo, start_s, rate = AudioFifo(), time_s, frame.sample_rate
        check_layout(rate, frame.layout.nb_channels)
        if 2 * frame.samples > size:
            yield Block(time_s, frame_samples(frame), rate)
        else:
            fifo.write(frame)
    if fifo.samples:
        yield _drain(fifo, start_s)


def _end_s(start_s: float, frame: AudioFrame) -> float:
    return start_s + frame.samples / frame.sample_rate


def _drain(fifo: AudioFifo, start_s: float) -> Block:
    frame = fifo.read()
    assert frame is not None
    return Block(start_s, frame_samples(frame), frame.sample_rate)


def frame_samples(frame: AudioFrame) -> Samples:
    """[n, channels]"""
    samples = as_float(frame.to_ndarray())
    return samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
