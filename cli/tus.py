"""Sending a file by the tus protocol, carrying on after a broken connection or an earlier run."""

import base64
import errno
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import httpx

from earmark.cli.client import Client, RefusedError, UnreachableError, patiently

VERSION = {"Tus-Resumable": "1.0.0"}
PIECE_BYTES = 64 << 20  # proxies limit a request's size
BLOCK_BYTES = 1 << 20


class Transfer:
    """One file's way to the server. The file `bookmark` remembers it between runs."""

    def __init__(
        self,
        client: Client,
        file: BinaryIO,
        metadata: Mapping[str, str],
        bookmark: Path,
        on_progress: Callable[[float], None],
    ) -> None:
        self._client = client
        self._file = file
        self._size = file.seek(0, os.SEEK_END)
        self._metadata = metadata
        self._bookmark = bookmark
        self._on_progress = on_progress
        self._path = ""
        self._offset = 0
        self._is_in_step = False  # whether the server is known to be at that offset

    def send(self) -> int:
        """Returns the id of the upload that the file has become."""
        while not (upload_id := patiently(self._step)):
            pass
        return upload_id

    def _step(self) -> int | None:
        """Returns only when more has arrived, so that patience runs out if nothing ever does."""
        before = self._offset
        if not self._is_in_step:
            upload_id = self._follow(self._resume_or_create())
            if upload_id or self._offset > before:
                return upload_id
        self._is_in_step = False
        return self._follow(self._patch(self._offset))

    def _follow(self, response: httpx.Response) -> int | None:
        self._offset, self._is_in_step = int(response.headers["Upload-Offset"]), True
        upload_id = response.headers.get("Earmark-Upload-Id")
        return int(upload_id) if upload_id else None

    def _resume_or_create(self) -> httpx.Response:
        if not self._path and self._bookmark.exists():
            self._path = self._bookmark.read_text()
        if self._path:
            try:
                response = self._client.request("HEAD", self._path, headers=VERSION)
                if int(response.headers["Upload-Length"]) == self._size:
                    return response
            except RefusedError as refusal:
                if refusal.status != 404:
                    raise
        pairs = (f"{k} {base64.b64encode(v.encode()).decode()}" for k, v in self._metadata.items())
        headers = {"Upload-Length": str(self._size), "Upload-Metadata": ",".join(pairs)}
        response = self._client.request("POST", "/tus", headers=VERSION | headers)
        self._path = "/tus/" + response.headers["Location"].rpartition("/")[2]
        self._bookmark.write_text(self._path)
        return response

    def _patch(self, offset: int) -> httpx.Response:
        end = min(offset + PIECE_BYTES, self._size)
        headers = VERSION | {
            "Content-Length": str(end - offset),
            "Content-Type": "application/offset+octet-stream",
            "Upload-Offset": str(offset),
        }
        blocks = self._blocks(offset, end)
        try:
            return self._client.request("PATCH", self._path, headers=headers, content=blocks)
        except RefusedError as refusal:
            # The rest of a broken request may land late, and a transfer may expire: ask again.
            if refusal.status in (404, 409):
                raise UnreachableError(str(refusal)) from refusal
            raise

    def _blocks(self, offset: int, end: int) -> Iterator[bytes]:
        self._file.seek(offset)
        while offset < end:
            if not (block := self._file.read(min(BLOCK_BYTES, end - offset))):
                raise OSError(errno.EIO, "It became shorter while it was being sent")
            yield block
            offset += len(block)
            self._on_progress(offset / self._size)
