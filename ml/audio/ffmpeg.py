"""Compressed audio and the sound of video, decoded by FFmpeg and placed on the file's clock."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.packet import Packet
from av.stream import Discard

from earmark.ml.audio import containers, mp3
from earmark.ml.audio.frames import (
    Decoded,
    Run,
    Timed,
    decode_each,
    gather,
    without_stray_timestamps,
)
from earmark.ml.audio.source import (
    BLOCK_SAMPLES,
    Block,
    Source,
    check_duration,
    clock_time,
    cut_short,
)
from earmark.ml.errors import DecodeError

# Bare streams of frames have no timestamps: the clock is the count of samples before a frame.
BARE = ("mp3", "aac", "ac3", "eac3")
# Broadcast streams can be opened at any byte, and their clocks may jump where they were joined.
BROADCAST = ("mpeg", "mpegts")
TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")
MARK_EVERY_S = 3
CUT_BLOCK_SAMPLES = 1 << 16  # a cut should not decode far past its end
PREROLL_S = 0.3  # a decoder needs some frames before its output is right
JITTER_S = 0.04  # timestamps are rounded, and some are a frame off
MAX_GAP_S = 3600
MAX_OVERLAP_S = 1
MAX_FRAME_BYTES = 8192
PROOF_PACKETS = 4  # noise passes for one frame now and then, but not for so many in a row
CHANCE_S = 0.1  # so much of any large file may pass for sound
MAX_READ_ERRORS = 100


class Mark(NamedTuple):
    """A byte at which the file can be opened afresh, and the time of the sound there.

    A timestamp plus `shift_s` is that time. It is NaN where timestamps cannot be sought.
    """

    time_s: float
    offset: int
    shift_s: float


class FFmpeg(Source):
    def __init__(
        self, file: BinaryIO, seek_table: bytes = b"", options: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(file)
        self.options = options or {}
        self.format: str | None = None
        self.track = 0
        self.marks: list[Mark] = []
        self.known = np.empty((0, 3))  # the marks that indexing left
        self.now_s = 0.0
        self.block_samples = CUT_BLOCK_SAMPLES if seek_table else BLOCK_SAMPLES
        if seek_table:
            format, track, marks = seek_table.split(b" ", 2)
            self.format, self.track = format.decode(), int(track)
            self.known = np.frombuffer(marks, "<f8").reshape(-1, 3)

    def seek_table(self) -> bytes:
        return f"{self.format} {self.track} ".encode() + np.array(self.marks, "<f8").tobytes()

    def blocks(self, start_s: float = 0) -> Iterator[Block]:
        from_s = max(0, start_s - PREROLL_S)
        frames = self._resume(from_s) if len(self.known) else self._from_start(from_s)
        return gather(frames, from_s, self.block_samples)

    def _from_start(self, from_s: float) -> Iterator[Timed]:
        offsets = containers.part_offsets(self.file)
        for start, end in zip(offsets, [*offsets[1:], self.size_bytes], strict=True):
            try:
                container = self._open(start, end)
            except DecodeError:
                if not start:
                    raise
                self.note(f"A damaged part at {clock_time(self.now_s)} was left out.")
                continue
            with container:
                if not start:
                    self._describe(container, end)
                stream, zero_s = self._stream(container), self.now_s
                shift_s = zero_s - _first_timestamp_s(container)
                self.marks.append(Mark(zero_s, start, shift_s))
                promised_s = _promised_s(container, stream)
                check_duration(zero_s + promised_s)
                if len(offsets) == 1 and self.format not in BARE + BROADCAST:
                    _seek(container, stream, self.marks[-1], from_s)
                yield from self._play(container, stream, self.marks[-1])
                if self.now_s - zero_s < promised_s - 0.5:
                    self.note(cut_short(self.now_s, zero_s + promised_s))
        if self.format == "ogg" and containers.lacks_last_page(self.file):
            self.note(f"The sound breaks off at {clock_time(self.now_s)}: it may be cut short.")

    def _resume(self, from_s: float) -> Iterator[Timed]:
        first = max(0, int((self.known[:, 0] <= from_s).sum()) - 1)
        rows = self.known[first : first + 1 if self.format in BARE else None].tolist()
        marks = [Mark(time_s, int(offset), shift_s) for time_s, offset, shift_s in rows]
        ends = [*(mark.offset for mark in marks[1:]), self.size_bytes]
        for mark, end in zip(marks, ends, strict=True):
            with suppress(DecodeError), self._open(mark.offset, end) as container:
                stream, self.now_s = self._stream(container), mark.time_s
                if math.isnan(mark.shift_s):
                    mark = mark._replace(shift_s=mark.time_s - _first_timestamp_s(container))
                elif self.format not in BARE:
                    _seek(container, stream, mark, from_s)
                self.marks.append(mark)
                yield from self._play(container, stream, mark)

    def _open(self, start: int, end: int) -> InputContainer:
        return containers.open_container(self.file, start, end, self.format, self.options)

    def _describe(self, container: InputContainer, end: int) -> None:
        self.format = container.format.name.split(",")[0]
        order = [track.index for track in containers.sound_tracks(container)]
        if len(order) > 1:
            self.track = next((n for n in range(len(order)) if not self._is_silent(n, end)), 0)
            number = sorted(order).index(order[self.track]) + 1
            self.note(f"Of the {len(order)} sound tracks, number {number} was indexed.")
        stream = containers.sound_tracks(container)[self.track]
        self.codec = stream.codec_context.codec.canonical_name
        tags = {**stream.metadata, **container.metadata}
        self.tags = {key.lower(): value for key, value in tags.items()} | self.tags

    def _is_silent(self, track: int, end: int) -> bool:
        self.check_pace(0)
        with self._open(0, end) as container:
            return containers.is_silent(container, containers.sound_tracks(container)[track])

    def _stream(self, container: InputContainer) -> AudioStream:
        tracks = containers.sound_tracks(container)
        stream = tracks[min(self.track, len(tracks) - 1)]
        stream.codec_context.thread_count = 1
        for other in container.streams:
            if other.index != stream.index:
                other.discard = Discard.all
        return stream

    def _play(self, container: InputContainer, stream: AudioStream, mark: Mark) -> Iterator[Timed]:
        packets, decoder = self._packets(container, stream), stream.codec_context
        if self.format == "mp3":
            runs = mp3.decode_runs(packets, decoder, self.block_samples // 2048)
            return self._by_count(runs, mark)
        decoded = decode_each(packets, decoder)
        if self.format in BARE:
            return self._by_count(decoded, mark)
        tick_s = float(stream.time_base)
        return self._by_timestamp(without_stray_timestamps(decoded, tick_s), mark, tick_s)

    def _packets(self, container: InputContainer, stream: AudioStream) -> Iterator[Packet]:
        for _ in range(MAX_READ_ERRORS):
            with suppress(av.FFmpegError):
                for count, packet in enumerate(container.demux(stream)):
                    if not count % 256:
                        self.check_pace(self.now_s)
                    yield packet
                return
        self.note(f"The file is damaged, and unreadable after {clock_time(self.now_s)}.")

    def _by_timestamp(
        self, packets: Iterable[Decoded], mark: Mark, tick_s: float
    ) -> Iterator[Timed]:
        shift_s, is_first, is_damaged = mark.shift_s, True, False
        for packet, frames in packets:
            is_damaged |= frames is None
            for frame in frames or ():
                jump_s = 0 if frame.pts is None else frame.pts * tick_s + shift_s - self.now_s
                if not is_first and not -MAX_OVERLAP_S < jump_s < MAX_GAP_S:
                    shift_s -= jump_s
                    self._mark_new_clock(packet, mark, shift_s)
                elif is_first or is_damaged or abs(jump_s) > JITTER_S:
                    if jump_s > JITTER_S and (is_damaged or not is_first):
                        self.lost.append((self.now_s, self.now_s + jump_s))
                    self.now_s += jump_s
                is_first = is_damaged = False
                yield self.now_s, frame
                self.now_s += frame.samples / frame.sample_rate

    def _mark_new_clock(self, packet: Packet | Run, opened_at: Mark, shift_s: float) -> None:
        self.note("The file's clock jumps, so times are counted on from the sound before the jump.")
        if self.format in BROADCAST and packet.pos:
            self.marks.append(Mark(self.now_s, opened_at.offset + packet.pos, shift_s))
        else:
            self.marks[-1] = self.marks[-1]._replace(shift_s=math.nan)

    def _by_count(self, packets: Iterable[Decoded], mark: Mark) -> Iterator[Timed]:
        """Damage is as long as its bytes would have played, at the mean bit rate so far,
        unless an MP3's header tells better."""
        max_bytes = mp3.MAX_FRAME_BYTES if self.format == "mp3" else MAX_FRAME_BYTES
        good_bytes, good_s, rate = 0, 0.0, 0
        at, next_at, damage_at = mark.offset, self.size_bytes, None
        held: list[tuple[int, int, AudioFrame]] = []
        for packet, frames in packets:
            size, is_run = packet.size, type(packet) is Run
            at = at if packet.pos is None else mark.offset + packet.pos
            is_bad = frames is None or (size > max_bytes and not is_run)
            new_rate = frames[0].sample_rate if frames else rate
            if is_bad or at > next_at or rate not in (0, new_rate):
                damage_at = min(at, next_at) if damage_at is None else damage_at
                held.clear()
            rate, next_at = new_rate, at + size
            if is_bad or not frames:
                continue
            held += [(at, size, frame) for frame in frames]
            if damage_at is not None:
                if len(held) < PROOF_PACKETS and not is_run:
                    continue
                byte_s = good_s / good_bytes if good_bytes else 0
                self._pass_damage(damage_at, held[0][0], byte_s)
                damage_at = None
            for offset, size, frame in held:
                if self.now_s >= self.marks[-1].time_s + MARK_EVERY_S:
                    self.marks.append(Mark(self.now_s, offset, 0))
                yield self.now_s, frame
                length_s = frame.samples / rate
                if self.now_s:  # the first frame has the encoder's delay cut off it
                    good_bytes, good_s = good_bytes + size, good_s + length_s
                self.now_s += length_s
            held.clear()
        left_at = next_at if damage_at is None else damage_at
        if self.size_bytes - left_at > max_bytes and not self.read_at(left_at, 8).startswith(TAGS):
            if good_s < CHANCE_S and not len(self.known):
                raise containers.unreadable(self.read_at(0, 16))
            self.note(f"The file is damaged, and unreadable after {clock_time(self.now_s)}.")

    @cached_property
    def _stated_times(self) -> dict[int, float]:
        if self.format != "mp3" or len(self.known):
            return {}
        with self._open(0, self.size_bytes) as container:
            return mp3.times_after_damage(container)

    def _pass_damage(self, start: int, end: int, byte_s: float) -> None:
        if known_s := self.known[self.known[:, 1] == end, 0].tolist():
            self.now_s = known_s[0]
        elif not self.read_at(start, 8).startswith(TAGS):
            stated_s = self._stated_times.get(end)
            lost_s = (end - start) * byte_s if stated_s is None else max(0, stated_s - self.now_s)
            if lost_s > JITTER_S:
                self.lost.append((self.now_s, self.now_s + lost_s))
            self.now_s += lost_s
        self.marks.append(Mark(self.now_s, end, 0))


def _first_timestamp_s(container: InputContainer) -> float:
    """A player's zero. Samples before 0 only prime the decoder, and are not played."""
    return max(0, container.start_time or 0) / av.time_base


def _promised_s(container: InputContainer, stream: AudioStream) -> float:
    if container.duration_estimation_method == "bitrate":
        return 0
    if stream.duration:
        padding_s = stream.codec_context.initial_padding / (stream.codec_context.sample_rate or 1)
        return stream.duration * float(stream.time_base) - padding_s
    if container.streams.video:  # the picture may outlast the sound
        return 0
    return (container.duration or 0) / av.time_base - _first_timestamp_s(container)


def _seek(container: InputContainer, stream: AudioStream, mark: Mark, time_s: float) -> None:
    if time_s > mark.time_s + 1:
        with suppress(av.FFmpegError):  # without an index, decoding runs from the start
            container.seek(int((time_s - mark.shift_s) / float(stream.time_base)), stream=stream)
