"""What is particular to MP3: frames that cost too much one at a time, and have no timestamps."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice

import av
from av.audio.codeccontext import AudioCodecContext
from av.audio.fifo import AudioFifo
from av.audio.frame import AudioFrame
from av.container import InputContainer
from av.packet import Packet

from earmark.ml.audio.frames import Decoded, Run, decode_each

MAX_FRAME_BYTES = 2881
RESUMES_WITHIN = 8  # frames after damage, of which one is the first that decodes


def decode_runs(
    packets: Iterator[Packet], decoder: AudioCodecContext, count: int
) -> Iterator[Decoded]:
    """`count` whole frames in a row are decoded in one call, and give one long frame."""
    before = b""
    while run := list(islice(packets, count)):
        data = b"".join(packet for packet in run if packet.size)
        # The first and last packets say how much of the encoder's padding to cut off.
        if before and run[0].pos and not run[-1].has_sidedata("skip_samples") and _whole(run, data):
            if frame := _decode_joined(decoder, data, len(run)):
                yield Run(run[0].pos, len(data)), [frame]
                before = data
                continue
            _decode_joined(decoder, before, 0)  # a frame builds on those before it
        for packet, frames in decode_each(run, decoder):
            # The decoder passes over zeros before a frame without a word.
            is_junk = packet.size > MAX_FRAME_BYTES or bytes(packet).startswith(b"\0")
            yield packet, None if is_junk else frames
        before = data


def _whole(run: list[Packet], data: bytes) -> bool:
    sizes = [packet.size for packet in run]
    if not 0 < min(sizes) <= max(sizes) <= MAX_FRAME_BYTES:
        return False
    return {data[at] for at in accumulate(sizes[:-1], initial=0)} == {0xFF}


def _decode_joined(decoder: AudioCodecContext, data: bytes, count: int) -> AudioFrame | None:
    """None unless the data gives so many frames, all of one kind."""
    fifo = AudioFifo()
    with suppress(av.FFmpegError, ValueError):
        if len(frames := decoder.decode(Packet(data))) == count:
            for frame in frames:
                frame.pts = None
                fifo.write(frame)
            return fifo.read()
    return None


def times_after_damage(container: InputContainer) -> dict[int, float]:
    """By their offsets, the times of the frames that follow damage, if a header gives the length.

    At a variable bit rate only the time that the whole frames leave over tells how much is lost."""
    stream = container.streams.audio[0]
    if container.duration_estimation_method == "bitrate" or not stream.duration:
        return {}
    opening, frame_s, tick_s = b"", 0.0, float(stream.time_base)
    delay_s, bit_rate = (stream.start_time or 0) * tick_s, stream.codec_context.bit_rate or 0
    frames = whole_bytes = damaged_bytes = junk_bytes = wanted = 0
    places = {}
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            if not opening:
                opening, frame_s = bytes(packet)[:2], (packet.duration or 0) * tick_s
            if packet.size > MAX_FRAME_BYTES or not bytes(packet).startswith(opening):
                junk_bytes, wanted = junk_bytes + packet.size, RESUMES_WITHIN
                continue
            damaged_bytes, junk_bytes = damaged_bytes + junk_bytes, 0
            if wanted and packet.pos:
                places[packet.pos], wanted = (frames, damaged_bytes), wanted - 1
            frames, whole_bytes = frames + 1, whole_bytes + packet.size
    stated_s = stream.duration * tick_s + delay_s
    # A file that was also cut or joined has another size than its header states.
    excess_bytes = whole_bytes + damaged_bytes - stated_s * bit_rate / 8
    if abs(excess_bytes) > MAX_FRAME_BYTES + stated_s / 8 or not (places and frame_s):
        return {}
    byte_s = max(0, math.ceil(stated_s / frame_s) - frames) * frame_s / max(1, damaged_bytes)
    return {at: count * frame_s + lost * byte_s - delay_s for at, (count, lost) in places.items()}
