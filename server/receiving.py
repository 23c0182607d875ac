"""Streaming a request's file to disk, whether it is the body or a multipart form's `file`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from flask import request
from werkzeug.exceptions import BadRequest, ClientDisconnected, RequestEntityTooLarge
from werkzeug.formparser import FormDataParser

from earmark.store.files import BUFFER_BYTES, Files
from earmark.store.streaming import write_through

FORM = "multipart/form-data"
FILE_TYPES = ("application/octet-stream", FORM)
ONE_FILE = "Send one file, in the form's field `file`. Put several files in a zip."


@dataclass(frozen=True)
class Received:
    draft: Path
    fields: dict[str, str]  # a form's other fields; its file's own name is the default `name`


@contextmanager
def receive(files: Files, max_bytes: int) -> Iterator[Received]:
    if (request.content_length or 0) > max_bytes:
        raise _too_large(max_bytes)
    files.require_room(request.content_length or 0)
    with files.draft() as draft:
        if request.mimetype == FORM:
            request.max_content_length = max_bytes
            yield Received(draft, _read_form(draft))
        else:
            write_through(draft, _chunks(max_bytes), files.require_room)
            yield Received(draft, {})


def _chunks(max_bytes: int) -> Iterator[bytes]:
    size_bytes = 0
    while chunk := _read():
        size_bytes += len(chunk)
        if size_bytes > max_bytes:
            raise _too_large(max_bytes)
        yield chunk
    if size_bytes < (request.content_length or 0):
        raise ClientDisconnected("The connection closed before the whole file had arrived.")


def _read() -> bytes:
    try:
        return request.stream.read(BUFFER_BYTES)
    except OSError as error:
        raise ClientDisconnected("The connection broke before the file had arrived.") from error


def _read_form(draft: Path) -> dict[str, str]:
    with ExitStack() as stack:

        def open_draft(*_: Any, **__: Any) -> IO[bytes]:
            if draft.exists():
                raise BadRequest(ONE_FILE)
            return stack.enter_context(draft.open("wb+"))

        parser = FormDataParser(open_draft, BUFFER_BYTES, silent=False, max_form_parts=20)
        try:
            _, fields, parts = parser.parse(
                request.stream, FORM, request.content_length, request.mimetype_params
            )
        except ValueError as error:
            raise BadRequest(f"The form is cut off or malformed ({error}).") from error
    if "file" not in parts:
        raise BadRequest(ONE_FILE)
    given = {"name": parts["file"].filename} | fields.to_dict()
    return {name: value for name, value in given.items() if value}


def _too_large(max_bytes: int) -> RequestEntityTooLarge:
    return RequestEntityTooLarge(f"A file can be at most {max_bytes:,} bytes.")
