"""Opening a file with FFmpeg, safely, and finding the sound in it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import BinaryIO

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from earmark.ml.audio.frames import frame_samples
from earmark.ml.audio.source import Slice
from earmark.ml.audio.suffixes import UnknownFormatError
from earmark.ml.errors import DecodeError, NotAudioError

# Only formats that hold their own sound. Playlists (concat, hls, dash) would open other files.
FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,dtshd,dv,eac3,flac,flv,iff,ircam,loas,"
    "matroska,mlp,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,tak,truehd,"
    "tta,voc,w64,wav,wtv,wv,xwma"
)
SIGNATURES = {
    "AIFF": rb"FORM....AIF",
    "AVI": rb"RIFF....AVI",
    "CAF": rb"caff",
    "DSD": rb"DSD |FRM8",
    "FLAC": rb"fLaC",
    "Matroska": rb"\x1a\x45\xdf\xa3",
    "Monkey's Audio": rb"MAC ",
    "MP3": rb"ID3[\2-\4]",
    "MP4": rb"....ftyp(?!hei|mif1|avif|crx)",
    "Musepack": rb"MPCK|MP\+",
    "Ogg": rb"OggS",
    "WAV": rb"(RIF[FX]|RF64)....WAVE",
    "WavPack": rb"wvpk",
    "Windows Media": rb"\x30\x26\xb2\x75",
}
PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?(#EXTM3U|ffconcat|\[playlist\])")
# How a file begins, for the formats in which another may follow it: chained Ogg and joined FLAC.
OPENINGS = {b"OggS": b"OggS\0\2" + bytes(8), b"fLaC": b"fLaC\0\0\0\x22"}
MAX_PAGE_BYTES = 65_307
LAST_PAGE = 0x04
SCAN_BYTES = 1 << 20
MAX_PARTS = 100_000
SILENT_PEAK = 1e-3


def open_container(
    file: BinaryIO, start: int, end: int, format: str | None, options: Mapping[str, str]
) -> InputContainer:
    part = Slice(file, start, end)
    guards = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
    if format == "aac":  # its frames come whole, and the parser miscounts their offsets after junk
        options = {**options, "fflags": "noparse+nofillin"}
    try:
        container = av.open(part, "r", format=format, container_options={**options, **guards})
    except av.FFmpegError as error:
        part.seek(0)
        raise unreadable(part.read(16)) from error
    if format is None and container.format.name == "aac":
        container.close()
        return open_container(file, start, end, "aac", options)
    return container


def unreadable(head: bytes) -> DecodeError:
    """Why a file that begins so gave no sound."""
    for name, signature in SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            cause = "its header is damaged, or it was cut short"
            if name == "MP4":
                cause = "its index is damaged or missing, as when a recorder is cut off"
            return DecodeError(f"No sound could be read from this {name} file: {cause}.")
    if PLAYLIST.match(head):
        return NotAudioError("This is a playlist. Add the recordings that it lists instead.")
    if not head:
        return UnknownFormatError("The file is empty.")
    return UnknownFormatError("The content is not audio or video in any format that Earmark reads.")


def part_offsets(file: BinaryIO) -> list[int]:
    """Where each of the files that were joined end to end begins."""
    file.seek(0)
    offsets, header_end = [0], 0
    if opening := OPENINGS.get(file.read(4)):
        for offset in _find_all(file, opening):
            # Streams that play together open on neighbouring Ogg pages.
            if offset not in (0, header_end):
                offsets.append(offset)
            if len(offsets) > MAX_PARTS:
                raise DecodeError(f"The file is joined from over {MAX_PARTS:,} parts. Split it.")
            file.seek(offset + 26)
            lengths = file.read(int.from_bytes(file.read(1)))
            header_end = offset + 27 + len(lengths) + sum(lengths)
    return offsets


def lacks_last_page(file: BinaryIO) -> bool:
    """Ogg promises no length, but marks the page that ends it."""
    file.seek(max(0, file.seek(0, 2) - MAX_PAGE_BYTES))
    page = file.read().rpartition(b"OggS\0")[2]
    return not page or not page[0] & LAST_PAGE


def _find_all(file: BinaryIO, pattern: bytes) -> Iterator[int]:
    for start in range(0, file.seek(0, 2), SCAN_BYTES):
        file.seek(start)
        data = file.read(SCAN_BYTES + len(pattern) - 1)
        yield from (start + found.start() for found in re.finditer(re.escape(pattern), data))


def sound_tracks(container: InputContainer) -> list[AudioStream]:
    """The tracks that can be decoded, with the one that a player would choose first."""
    if not container.streams.audio:
        if any(not s.disposition & Disposition.attached_pic for s in container.streams.video):
            raise NotAudioError("The video has no sound track.")
        raise DecodeError("The file holds a header but no sound.")
    tracks = [stream for stream in container.streams.audio if stream.codec_context]
    if not tracks:
        raise DecodeError("The sound is encrypted, or in a codec that Earmark cannot decode.")
    return sorted(tracks, key=lambda stream: not stream.disposition & Disposition.default)


def is_silent(container: InputContainer, track: AudioStream) -> bool:
    with suppress(av.FFmpegError):
        for frame in container.decode(track):
            if np.abs(frame_samples(frame)).max(initial=0) > SILENT_PEAK:
                return False
    return True
