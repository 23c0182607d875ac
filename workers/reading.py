"""A job's one pass over a large file, with a checkpoint at each chunk."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from earmark.store.storage.files import BUFFER_BYTES
from earmark.workers.work import Work


def watched(work: Work, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        work.checkpoint()
        yield chunk


def hashing(chunks: Iterable[bytes], digest: "hashlib._Hash") -> Iterator[bytes]:
    for chunk in chunks:
        digest.update(chunk)
        yield chunk


def read(work: Work, path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from watched(work, iter(partial(file.read, BUFFER_BYTES), b""))


def sha256(work: Work, path: Path) -> str:
    digest = hashlib.sha256()
    for chunk in read(work, path):
        digest.update(chunk)
    return digest.hexdigest()
