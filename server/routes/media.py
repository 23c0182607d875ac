"""A recording's sound: exact cuts to listen to, and its spectrogram and waveform at any zoom."""

from contextlib import ExitStack
from dataclasses import dataclass

from flask import Response, request
from pydantic import Field

from earmark.ml.audio import spectrogram
from earmark.ml.audio.clips import WavStream
from earmark.ml.audio.spectrum import DETAIL_S
from earmark.ml.audio.timeline import Timeline
from earmark.ml.errors import EarmarkError
from earmark.ml.segments import PEAKS_PER_S
from earmark.server.api import Schema, route, store
from earmark.store.recordings import get_recording
from earmark.store.storage.features import read_peaks
from earmark.store.storage.files import overview_key
from earmark.store.storage.originals import open_original
from earmark.store.tables.recordings import Content

MAX_CLIP_S = 3600
CLIP_RATES = (16_000, 48_000)  # every browser plays these and all between
# Part of each ETag. Raise it when the same request comes to give other bytes.
VERSION = 1


class Span(Schema):
    start: float = Field(0, ge=0)
    """Seconds from the recording's start."""
    end: float | None = Field(None, gt=0)
    """The recording's end, unless given. A clip stops there; a picture goes on, silent."""


class Strip(Span):
    width: int = Field(1000, ge=1, le=4096)
    """Columns, each an equal share of the time."""


class Picture(Strip):
    height: int = Field(128, ge=1, le=512)


class Peaks(Schema):
    start: float
    end: float
    peaks: list[float]
    """The largest magnitude in each column, from 0 to 1."""


@dataclass(frozen=True)
class Stretch:
    content: Content
    seek_table: bytes
    start_s: float
    end_s: float
    asked_end_s: float

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def columns(self, width: int) -> int:
        """How many of a picture's columns lie inside the recording."""
        return max(1, round(width * self.length_s / (self.asked_end_s - self.start_s)))


@route("GET", "/recordings/<int:recording_id>/clip", role="viewer", produces=["audio/wav"])
def get_clip(recording_id: int, query: Span) -> Response:
    """A stretch of up to an hour, exactly cut, as 16-bit WAV. Honours `Range`."""
    stretch = _stretch(recording_id, query)
    if stretch.length_s > MAX_CLIP_S:
        raise EarmarkError(f"A clip lasts at most {MAX_CLIP_S} s. Give a nearer start and end.")
    content = stretch.content
    with ExitStack() as held:
        file = held.enter_context(held.enter_context(open_original(store(), content)).open("rb"))
        wav = WavStream(
            Timeline(file, stretch.seek_table),
            stretch.start_s,
            stretch.end_s,
            rate=min(max(content.sample_rate or 0, CLIP_RATES[0]), CLIP_RATES[1]),
            stereo=content.channels == 2,
        )
        response = _cacheable(Response(wav, mimetype="audio/wav"), content)
        response.content_length = wav.size_bytes
        response.accept_ranges = "bytes"
        response.make_conditional(request, accept_ranges=True, complete_length=wav.size_bytes)
        response.call_on_close(held.pop_all().close)
    return response


@route("GET", "/recordings/<int:recording_id>/spectrogram", role="viewer", produces=["image/png"])
def get_spectrogram(recording_id: int, query: Picture) -> Response:
    """A spectrogram of any stretch, from 0 to 8 kHz on the mel scale."""
    stretch = _stretch(recording_id, query)
    response = _cacheable(Response(mimetype="image/png"), stretch.content)
    if request.if_none_match.contains_weak(_etag(stretch.content)):
        response.status_code = 304
        return response
    view = stretch.start_s, stretch.end_s, stretch.columns(query.width)
    if stretch.length_s > DETAIL_S:
        with store().files.local(overview_key(stretch.content.sha256)) as path:
            levels = spectrogram.from_overview(path, *view)
    else:
        with open_original(store(), stretch.content) as path:
            levels = spectrogram.from_sound(path, *view, query.height, stretch.seek_table)
    response.data = spectrogram.png(levels, query.width, query.height)
    return response


@route("GET", "/recordings/<int:recording_id>/peaks", role="viewer")
def get_peaks(recording_id: int, query: Strip) -> Peaks:
    """The waveform of any stretch."""
    stretch = _stretch(recording_id, query)
    columns = stretch.columns(query.width)
    view = stretch.start_s, stretch.end_s, columns
    if stretch.length_s * PEAKS_PER_S >= columns:
        stored = read_peaks(store().files, stretch.content.sha256)
        peaks = spectrogram.peaks_from_index(stored, *view)
    else:
        with open_original(store(), stretch.content) as path:
            peaks = spectrogram.peaks_from_sound(path, *view, stretch.seek_table)
    rounded = peaks.astype(float).clip(0, 1).round(5).tolist() + [0] * (query.width - columns)
    return Peaks(start=stretch.start_s, end=stretch.asked_end_s, peaks=rounded)


def _stretch(recording_id: int, span: Span) -> Stretch:
    with store().snapshot() as session:
        content = get_recording(session, recording_id).content
        seek_table = content.seek_table
    duration_s = content.duration_s or 0
    if span.start >= duration_s:
        raise EarmarkError(f"start must be before the recording's end, at {duration_s:.3f} s.")
    end_s = min(span.end or duration_s, duration_s)
    if end_s <= span.start:
        raise EarmarkError("end must be after start.")
    return Stretch(content, seek_table, span.start, end_s, span.end or end_s)


def _cacheable(response: Response, content: Content) -> Response:
    """A browser keeps the answer, but asks first: access can end, and a watched file change."""
    response.set_etag(_etag(content))
    response.headers["Cache-Control"] = "private, no-cache"
    return response


def _etag(content: Content) -> str:
    return f"{VERSION}-{content.sha256[:32]}"
