"""Streaming a request's file to disk, whether it is the body or a multipart form's `file`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from flask import request
from werkzeug.exceptions import BadRequest, ClientDisconnected, RequestEntityTooLarge
from werkzeug.sansio.multipart import Data, Epilogue, Event, Field, File, MultipartDecoder, NeedData

from earmark.store.storage.files import BUFFER_BYTES, Files
from earmark.store.storage.streaming import write_through

FORM = "multipart/form-data"
FILE_TYPES = ("application/octet-stream", FORM)
MAX_PARTS = 20
MAX_FIELD_BYTES = 1 << 16
ONE_FILE = "Send one file, in the form's field `file`. Put several files in a zip."


@dataclass(frozen=True)
class Received:
    draft: Path
    fields: dict[str, str]  # a form's other fields; its file's own name is the default `name`


@contextmanager
def receive(files: Files, max_bytes: int) -> Iterator[Received]:
    chunks = body(max_bytes, f"A file can be at most {max_bytes:,} bytes.")
    files.require_room(request.content_length or 0)
    with files.draft() as draft:
        fields: dict[str, str] = {}
        if request.mimetype == FORM:
            chunks = _file_in_form(chunks, fields)
        write_through(draft, chunks, files.require_room)
        yield Received(draft, {name: value for name, value in fields.items() if value})


def body(max_bytes: int, refusal: str) -> Iterator[bytes]:
    """The request's bytes. A body that is known to be too long is refused at once."""
    if (request.content_length or 0) > max_bytes:
        raise RequestEntityTooLarge(refusal)
    return _chunks(max_bytes, refusal)


def _chunks(max_bytes: int, refusal: str) -> Iterator[bytes]:
    size_bytes = 0
    try:
        while chunk := request.stream.read(BUFFER_BYTES):
            size_bytes += len(chunk)
            if size_bytes > max_bytes:
                raise RequestEntityTooLarge(refusal)
            yield chunk
    except OSError as error:
        raise ClientDisconnected("The connection broke before the file had arrived.") from error
    if size_bytes < (request.content_length or 0):
        raise ClientDisconnected("The connection closed before the whole file had arrived.")


def _file_in_form(chunks: Iterator[bytes], fields: dict[str, str]) -> Iterator[bytes]:
    """The bytes of the form's one file. Its other fields are put in `fields`."""
    texts: dict[str, bytes] = {}
    part: Field | File | None = None
    file_name = None
    for event in _form_events(chunks):
        if isinstance(event, File):
            if file_name is not None or event.name != "file":
                raise BadRequest(ONE_FILE)
            part, file_name = event, event.filename
        elif isinstance(event, Field):
            part, texts[event.name] = event, b""
        elif isinstance(event, Data) and isinstance(part, File):
            yield event.data
        elif isinstance(event, Data) and part:
            texts[part.name] += event.data
            if len(texts[part.name]) > MAX_FIELD_BYTES:
                raise BadRequest(ONE_FILE)
    if file_name is None:
        raise BadRequest(ONE_FILE)
    fields |= {"name": file_name} | {k: text.decode(errors="replace") for k, text in texts.items()}


def _form_events(chunks: Iterator[bytes]) -> Iterator[Event]:
    boundary = request.mimetype_params.get("boundary", "").encode()
    decoder = MultipartDecoder(boundary, 4 * BUFFER_BYTES, max_parts=MAX_PARTS)
    try:
        for chunk in chain(chunks, [None]):
            decoder.receive_data(chunk)
            while not isinstance(event := decoder.next_event(), NeedData | Epilogue):
                yield event
    except ValueError as error:
        raise BadRequest(f"The form is cut off or malformed ({error}).") from error
