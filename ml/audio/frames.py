"""FFmpeg's frames on their way to blocks of samples."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile

from av.audio.fifo import AudioFifo
from av.audio.frame import AudioFrame
from av.packet import Packet

from earmark.ml.audio.source import BLOCK_SAMPLES, Block, Samples, as_float, check_layout

# A timestamp this far off is believed only once those of the sound after it have agreed so long.
SUSPECT_S = 1
PROOF_S = 10

Decoded = tuple[Packet, list[AudioFrame] | None]  # None if the packet is damaged
Timed = tuple[float, AudioFrame]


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


def gather(frames: Iterable[Timed], from_s: float) -> Iterator[Block]:
    """Joins neighbouring frames, as each is too small to be worth a call to numpy."""
    fifo, kind, start_s, next_s, count = AudioFifo(), (0, "", ""), 0.0, 0.0, 0
    for time_s, frame in dropwhile(lambda timed: _end_s(*timed) < from_s, frames):
        found = frame.sample_rate, frame.layout.name, frame.format.name
        if count and (count >= BLOCK_SAMPLES or found != kind or abs(time_s - next_s) > 1e-6):
            yield _drain(fifo, start_s)
            count = 0
        if not count:
            check_layout(frame.sample_rate, frame.layout.nb_channels)
            fifo, kind, start_s = AudioFifo(), found, time_s
        frame.pts = None
        fifo.write(frame)
        count += frame.samples
        next_s = start_s + count / kind[0]
    if count:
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
