"""Uncompressed WAV, read directly: the quickest way, and one that can mend a wrong header."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from earmark.ml.audio.source import (
    BLOCK_SAMPLES,
    Block,
    Samples,
    Source,
    as_float,
    check_duration,
    check_layout,
    cut_short,
)
from earmark.ml.errors import DecodeError

SIGNATURE = re.compile(rb"(RIFF|RIFX|RF64|BW64)....WAVE", re.DOTALL)
CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
TRAILING_TAGS = (b"TAG", b"ID3", b"APETAGEX")
INTEGER, FLOAT, EXTENSIBLE = 1, 3, 0xFFFE
SIZE_WRAP = 1 << 32
MAX_CHUNKS = 100_000
MAX_TAG_BYTES = 1 << 16
INFO_TAGS = {b"ICRD": "date", b"ICMT": "comment", b"IDIT": "creation_time"}


@dataclass(frozen=True)
class Layout:
    encoding: int
    order: str
    channels: int
    rate: int
    width: int

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.width

    @property
    def is_plain(self) -> bool:
        return self.width in {INTEGER: range(1, 9), FLOAT: (4, 8)}.get(self.encoding, ())

    @property
    def codec(self) -> str:
        if (self.encoding, self.width) == (INTEGER, 1):
            return "pcm_u8"
        kind = "f" if self.encoding == FLOAT else "s"
        return f"pcm_{kind}{8 * self.width}{'le' if self.order == '<' else 'be'}"

    def samples(self, data: bytes) -> Samples:
        count = len(data) // self.frame_bytes * self.channels
        if self.width in (1, 2, 4, 8):
            kind = "f" if self.encoding == FLOAT else "u" if self.width == 1 else "i"
            values = np.frombuffer(data, f"{self.order}{kind}{self.width}", count)
        else:  # a 32-bit view of each sample's top three bytes and a neighbouring one
            first = self.width - 3 if self.order == "<" else 1
            padded = b"".join((b"\0", data, b"\0"))
            values = np.ndarray(count, f"{self.order}i4", padded, first, (self.width,)) & -256
        return as_float(values).reshape(-1, self.channels)


@dataclass(frozen=True)
class Data:
    layout: Layout
    offset: int
    frames: int


class Wav(Source):
    """Holds several stretches of `data` where files were joined end to end."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.data: list[Data] = []
        self.size_is_wrong = False
        self._read_chunks()
        if not self.data:
            raise DecodeError("The WAV file holds a header but no sound: it was cut short.")
        self.codec = self.data[0].layout.codec

    @property
    def is_plain(self) -> bool:
        return all(data.layout.is_plain for data in self.data)

    def blocks(self, start_s: float = 0) -> Iterator[Block]:
        check_duration(sum(data.frames / data.layout.rate for data in self.data))
        zero_s = 0.0
        for data in self.data:
            layout = data.layout
            step = BLOCK_SAMPLES // max(1, layout.channels // 8)
            for frame in range(max(0, int((start_s - zero_s) * layout.rate)), data.frames, step):
                size = min(step, data.frames - frame) * layout.frame_bytes
                raw = self.read_at(data.offset + frame * layout.frame_bytes, size)
                yield Block(zero_s + frame / layout.rate, layout.samples(raw), layout.rate)
            zero_s += data.frames / layout.rate

    def _read_chunks(self) -> None:
        at, order, layout, long_size = 0, "<", None, None
        for _ in range(MAX_CHUNKS):
            head = self.read_at(at, 12)
            if SIGNATURE.match(head):
                at, order, long_size = at + 12, ">" if head.startswith(b"RIFX") else "<", None
                continue
            if len(head) < 8 or (self.data and not self._is_boundary(at, order)):
                return
            name, size = struct.unpack_from(f"{order}4sI", head)
            at += 8
            if name == b"data":
                if layout is None:
                    raise DecodeError("The WAV header is damaged: it does not describe the sound.")
                size = self._true_size(at, size if long_size is None else long_size, layout)
                self.data.append(Data(layout, at, size // layout.frame_bytes))
            elif name == b"fmt ":
                layout = _layout(self.read_at(at, min(size, 40)), order)
            elif name == b"ds64":
                long_size = int.from_bytes(self.read_at(at + 8, 8), "little")
            elif name in (b"bext", b"guan", b"LIST"):
                self.tags = _tags(name, self.read_at(at, min(size, MAX_TAG_BYTES))) | self.tags
            at += size
            # An odd size is followed by a byte of padding, which some writers leave out.
            at += size % 2 and not self._is_boundary(at, order)
        raise DecodeError(f"The WAV header is damaged: it has over {MAX_CHUNKS:,} parts.")

    def _is_boundary(self, at: int, order: str) -> bool:
        """Whether the file ends here, or something other than sound begins."""
        head = self.read_at(at, 12)
        if len(head) < 8 or SIGNATURE.match(head) or head.startswith(TRAILING_TAGS):
            return True
        name, size = struct.unpack_from(f"{order}4sI", head)
        fits = at + 8 + size <= self.size_bytes or name in (b"data", b"LIST", b"id3 ")
        return fits and bool(CHUNK_NAME.match(name))

    def _true_size(self, at: int, stated: int, layout: Layout) -> int:
        present = self.size_bytes - at
        for size in reversed(range(stated, present + 1, SIZE_WRAP)):
            if any(self._is_boundary(at + size + pad, layout.order) for pad in {0, size % 2}):
                break
        else:
            size = present
            if 0 < stated < present < stated + 4096:  # padding to the end of a disk block
                return stated
        byte_rate = layout.rate * layout.frame_bytes
        is_placeholder = stated % (1 << 31) >= (1 << 31) - 4096 or stated >= 1 << 62
        self.size_is_wrong |= size > stated
        if size > stated:
            self.note("The header gave too small a size, so the sound was read to the file's end.")
        elif size < stated and not is_placeholder and layout.is_plain:
            self.note(cut_short(size / byte_rate, stated / byte_rate))
        return size


def _layout(chunk: bytes, order: str) -> Layout:
    if len(chunk) < 16:
        raise DecodeError("The WAV file holds only part of a header: it was cut short.")
    encoding, channels, rate, _, frame_bytes, bits = struct.unpack_from(f"{order}HHIIHH", chunk)
    if encoding == EXTENSIBLE and len(chunk) >= 28:
        encoding = struct.unpack_from(f"{order}I", chunk, 24)[0] & 0xFFFF
    check_layout(rate, channels)
    width = max(1, -(-bits // 8))
    if frame_bytes % channels == 0 and width < frame_bytes // channels <= 4:
        width = frame_bytes // channels  # such as 24 bits, each stored in 32
    return Layout(encoding, order, channels, rate, width)


def _tags(name: bytes, chunk: bytes) -> dict[str, str]:
    if name == b"bext":
        return {"origination": f"{_text(chunk[320:330])} {_text(chunk[330:338])}"}
    if name == b"guan":
        found = re.search(r"^\s*Timestamp\s*:(.*)", _text(chunk), re.MULTILINE)
        return {"guano": found[1]} if found else {}
    tags, at = {}, 4
    while chunk.startswith(b"INFO") and at + 8 <= len(chunk):
        key, size = struct.unpack_from("<4sI", chunk, at)
        if key in INFO_TAGS:
            tags[INFO_TAGS[key]] = _text(chunk[at + 8 : at + 8 + size])
        at += 8 + size + size % 2
    return tags


def _text(data: bytes) -> str:
    return data.decode(errors="replace").strip("\0 ")
