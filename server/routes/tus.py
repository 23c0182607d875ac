"""Resumable uploads: tus 1.0 (https://tus.io), with its creation and termination extensions."""

import base64
import re
from uuid import UUID

from flask import Response, after_this_request, request
from werkzeug import exceptions

from earmark.server import auth
from earmark.server.api import PREFIX, route, store
from earmark.server.receiving import body
from earmark.server.routes.uploads import UploadOptions
from earmark.store.tables.transfers import Transfer
from earmark.store.uploading import transfers
from earmark.store.uploading.uploads import MAX_UPLOAD_BYTES

VERSION = "1.0.0"
PIECE_TYPE = "application/offset+octet-stream"
TRANSFER = "/tus/<uuid:transfer_id>"


@route("OPTIONS", "/tus", role="editor", status=204)
def describe_tus() -> Response:
    """Tell which version and extensions of tus the server has."""
    headers = {
        "Tus-Resumable": VERSION,
        "Tus-Version": VERSION,
        "Tus-Max-Size": str(MAX_UPLOAD_BYTES),
    }
    return Response(status=204, headers=headers | {"Tus-Extension": "creation,termination"})


@route("POST", "/tus", role="editor", status=201)
def begin_transfer() -> Response:
    """Begin a resumable upload, and get its `Location`.

    Send the headers `Tus-Resumable: 1.0.0`, `Upload-Length`, and `Upload-Metadata` with
    `filename` and, if you like, `collection` and `folder_labels`."""
    _agree_on_version()
    size_bytes = _byte_count("Upload-Length")
    if size_bytes > MAX_UPLOAD_BYTES:
        raise exceptions.RequestEntityTooLarge(f"An upload may have {MAX_UPLOAD_BYTES:,} bytes.")
    options = UploadOptions.model_validate(_metadata())
    transfer = Transfer(**dict(options), author=auth.current().name, size_bytes=size_bytes)
    transfer_id = transfers.begin(store(), transfer)
    response = _report(transfer_id, 201)
    response.location = f"{request.root_path}{PREFIX}/tus/{transfer_id}"
    return response


@route("HEAD", TRANSFER, role="editor")
def find_offset(transfer_id: UUID) -> Response:
    """Get the `Upload-Offset` to go on from.

    Once every byte is stored, the header `Earmark-Upload-Id` names the upload."""
    _agree_on_version()
    return _report(transfer_id, 200)


@route("PATCH", TRANSFER, role="editor", status=204, accepts=[PIECE_TYPE])
def send_piece(transfer_id: UUID) -> Response:
    """Send the bytes from `Upload-Offset` on. What arrives is kept, even if the connection breaks.

    Once every byte is stored, the header `Earmark-Upload-Id` names the upload."""
    _agree_on_version()
    if request.mimetype != PIECE_TYPE:
        raise exceptions.UnsupportedMediaType(f"Send the header `Content-Type: {PIECE_TYPE}`.")
    offset, received = _byte_count("Upload-Offset"), transfers.settle(store(), transfer_id)
    if offset != received.offset:
        raise exceptions.Conflict(f"This upload has got to byte {received.offset}, not {offset}.")
    chunks = body(received.size_bytes - offset, "That is more than the upload's Upload-Length.")
    if not received.upload_id:
        transfers.append(store(), transfer_id, offset, chunks)
    return _report(transfer_id, 204)


@route("DELETE", TRANSFER, role="editor", status=204)
def cancel_transfer(transfer_id: UUID) -> None:
    """Give up a resumable upload, and delete what has arrived."""
    _agree_on_version()
    transfers.cancel(store(), transfer_id)


def _report(transfer_id: UUID, status: int) -> Response:
    received = transfers.settle(store(), transfer_id)
    headers = {"Upload-Offset": str(received.offset), "Upload-Length": str(received.size_bytes)}
    if received.upload_id:
        headers["Earmark-Upload-Id"] = str(received.upload_id)
    return Response(status=status, headers=headers | {"Cache-Control": "no-store"})


def _agree_on_version() -> None:
    @after_this_request
    def state_version(response: Response) -> Response:
        response.headers.update({"Tus-Resumable": VERSION, "Tus-Version": VERSION})
        return response

    if request.headers.get("Tus-Resumable") != VERSION:
        raise exceptions.PreconditionFailed(f"Send the header `Tus-Resumable: {VERSION}`.")


def _byte_count(header: str) -> int:
    if not re.fullmatch("[0-9]{1,20}", value := request.headers.get(header, "")):
        raise exceptions.BadRequest(f"The header {header} must be a number of bytes.")
    return int(value)


def _metadata() -> dict[str, str]:
    pairs = [
        pair.strip().partition(" ")
        for pair in request.headers.get("Upload-Metadata", "").split(",")
    ]
    try:
        values = {key: base64.b64decode(value, validate=True).decode() for key, _, value in pairs}
    except ValueError:
        raise exceptions.BadRequest("Upload-Metadata's values must be UTF-8, in base64.") from None
    values["name"] = values.get("filename") or values.get("name", "")
    return {key: value for key, value in values.items() if value}
