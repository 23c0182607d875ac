"""Streaming a search's hits as a file to download."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import chain
from urllib.parse import quote

from flask import Response, request
from sqlalchemy.orm import Session

from earmark.formats.exports.export import Export, Format, export
from earmark.formats.exports.rows import Context, Origin, Row
from earmark.ml.audio.clips import WavStream
from earmark.ml.audio.timeline import Timeline
from earmark.server.api import PREFIX, store
from earmark.store.database import Store
from earmark.store.errors import UnavailableError
from earmark.store.recordings import get_recording
from earmark.store.search.hits import Hit, Search
from earmark.store.search.sources import Source, read_sources
from earmark.store.storage.originals import open_original

MAX_WAV_BYTES = 2**32 - 1
# Those that hold more than 16 bits, or may.
DEEP_CODECS = re.compile(r"pcm_[fs]?(24|32|40|48|56|64)|flac|alac|wavpack|ape|tta|truehd")


def stream_export(
    held: ExitStack,
    session: Session,
    search: Search,
    hits: Iterable[Hit],
    form: Format,
    *,
    title: str,
    fps: float,
    pad_s: float,
) -> Response:
    """The answer takes over `held`, which keeps the session open until the last byte is sent."""
    only = None
    if recording_id := search.filters.recording_id:
        get_recording(session, recording_id)
        only = _origin(read_sources(session, [recording_id])[recording_id])
    api_url = request.url_root.rstrip("/") + PREFIX
    url = f"{request.base_url}?{quote(request.query_string, safe='=&%+')}"
    context = Context(title, url, api_url, partial(_cut, store(), session), fps, pad_s)
    # Finding the first hit now lets a search that fails answer with a problem document.
    rows = _rows(hits)
    first = next(rows, None)
    response = download(export(form, chain([first] if first else [], rows), context, only))
    response.call_on_close(held.pop_all().close)
    return response


def download(file: Export) -> Response:
    response = Response(file.chunks, mimetype=file.media_type)
    plain = "".join(c if c.isascii() and c.isprintable() else "_" for c in file.name)
    names = {"filename": plain, "filename*": f"UTF-8''{quote(file.name, safe='')}"}
    response.headers.set("Content-Disposition", "attachment", **names)
    return response


def _rows(hits: Iterable[Hit]) -> Iterator[Row]:
    origin = lru_cache(1)(_origin)
    for hit in hits:
        scores = hit.score, hit.model_score, hit.confirmed
        moment = hit.source.moment(hit.start_s)
        yield Row(origin(hit.source), hit.start_s, hit.end_s, hit.name, *scores, moment)


def _origin(source: Source) -> Origin:
    return Origin(source.id, source.name, source.collection, source.duration_s, source.sample_rate)


def _cut(
    from_store: Store, session: Session, origin: Origin, start_s: float, end_s: float
) -> Iterator[bytes]:
    """At the recording's own rate and depth, so that nothing of a master is lost."""
    content = get_recording(session, origin.id).content
    bits = 24 if DEEP_CODECS.match(content.codec or "") else 16
    with open_original(from_store, content) as path, path.open("rb") as file:
        timeline, stereo = Timeline(file, content.seek_table), content.channels == 2
        wav = WavStream(timeline, start_s, end_s, rate=origin.sample_rate, stereo=stereo, bits=bits)
        if wav.size_bytes > MAX_WAV_BYTES:
            raise UnavailableError("This stretch is longer than a WAV file can be.")
        yield from wav
