"""A file store in an S3 bucket. Credentials and the endpoint come from the usual AWS_* settings."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from earmark.store.errors import UnavailableError
from earmark.store.storage.files import DRAFT_LIFETIME_S, Entry, Folder

CACHE_BYTES = 10 << 30
CACHE_LIFETIME_S = 3600
EVICTION_INTERVAL_S = 5
THREADS = 8
LARGE_FILES = ("uploads/", "originals/", "features/", "overviews/", "peaks/", "weights/")


class Bucket:
    """Drafts, and a cache of what was read lately, lie in the local folder `scratch`."""

    def __init__(self, url: str, scratch: Path) -> None:
        self.url = url.rstrip("/")
        self._bucket, _, self._prefix = f"{self.url}/".removeprefix("s3://").partition("/")
        self._scratch = Folder(scratch)
        self._cache = scratch / "downloads"
        self._cache.mkdir(exist_ok=True)
        self._evicted_at = 0.0
        self.drafts = self._scratch.drafts

    def draft(self) -> AbstractContextManager[Path]:
        return self._scratch.draft()

    def put(self, key: str, draft: Path) -> None:
        with self._calling(key) as s3:
            s3.upload_file(str(draft), self._bucket, self._prefix + key)
        draft.unlink()

    def put_all(self, drafts: Mapping[str, Path]) -> None:
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(self.put, drafts, drafts.values()))

    @contextmanager
    def local(self, key: str, version: str = "") -> Iterator[Path]:
        """The store's own keys never get other bytes. For those that may, give a `version`."""
        cached = self._cached(key, version)
        with self.draft() as own:  # a second name, which eviction cannot take away
            with cached.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                try:
                    own.hardlink_to(cached)
                    os.utime(own, (time.time(), own.stat().st_mtime))
                except FileNotFoundError:
                    with self._calling(key) as s3:
                        s3.download_file(self._bucket, self._prefix + key, str(own))
                    with suppress(FileExistsError):
                        cached.hardlink_to(own)
                    self._evict()
            yield own

    def read(self, key: str, offset: int, size: int) -> bytes:
        with self._calling(key) as s3:
            span = f"bytes={offset}-{offset + size - 1}"
            return s3.get_object(**self._object(key), Range=span)["Body"].read()

    def stat(self, key: str) -> Entry:
        with self._calling(key) as s3:
            head = s3.head_object(**self._object(key))
        return Entry(key, head["ContentLength"], _nanoseconds(head))

    def exists(self, key: str) -> bool:
        try:
            self.stat(key)
        except FileNotFoundError:
            return False
        return True

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._calling(key) as s3:
            s3.delete_object(**self._object(key))
        self._cached(key, "").unlink(missing_ok=True)

    def entries(self) -> Iterator[Entry]:
        for page in self._pages():
            for item in page.get("Contents", []):
                yield Entry(
                    item["Key"].removeprefix(self._prefix), item["Size"], _nanoseconds(item)
                )

    def subfolders(self) -> list[str]:
        found = (
            each for page in self._pages(Delimiter="/") for each in page.get("CommonPrefixes", [])
        )
        return [each["Prefix"].removeprefix(self._prefix).rstrip("/") for each in found]

    def require_room(self, size_bytes: int) -> None:
        self._scratch.require_room(size_bytes)

    def tidy(self) -> None:
        self._scratch.tidy()
        self._evict()
        with suppress(UnavailableError, FileNotFoundError):  # the credentials may not allow it
            for folder in LARGE_FILES:
                self._abort_unfinished(folder)

    def _abort_unfinished(self, folder: str) -> None:
        """The parts that a killed process had sent are billed until their upload is aborted."""
        before_ns = (time.time() - DRAFT_LIFETIME_S) * 1e9
        with self._calling(folder) as s3:
            listing = s3.list_multipart_uploads(Bucket=self._bucket, Prefix=self._prefix + folder)
            for each in listing.get("Uploads", []):
                upload = {"Bucket": self._bucket, "Key": each["Key"], "UploadId": each["UploadId"]}
                parts = s3.list_parts(**upload).get("Parts", [])
                if parts and max(map(_nanoseconds, parts)) < before_ns:
                    s3.abort_multipart_upload(**upload)

    def _object(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _cached(self, key: str, version: str) -> Path:
        return self._cache / hashlib.sha256(f"{self.url}/{key} {version}".encode()).hexdigest()

    def _pages(self, **options: str) -> Iterator[Any]:
        with self._calling("") as s3:
            pages = s3.get_paginator("list_objects_v2")
            yield from pages.paginate(Bucket=self._bucket, Prefix=self._prefix, **options)

    def _evict(self) -> None:
        """Keep the files that were read last, within the cache's size and lifetime."""
        if time.time() - self._evicted_at < EVICTION_INTERVAL_S:
            return
        self._evicted_at, found, kept_bytes = time.time(), [], 0
        for path in self._cache.iterdir():
            with suppress(FileNotFoundError):
                found.append((path.stat(), path))
        for stat, path in sorted(found, key=lambda each: -each[0].st_atime):
            kept_bytes += stat.st_size
            is_spare = kept_bytes > CACHE_BYTES and kept_bytes > stat.st_size
            if is_spare or stat.st_atime < time.time() - CACHE_LIFETIME_S:
                path.unlink(missing_ok=True)

    @contextmanager
    def _calling(self, key: str) -> Iterator[Any]:
        try:
            yield _client()
        except (ClientError, BotoCoreError, Boto3Error) as error:
            if isinstance(error, ClientError) and error.response["Error"]["Code"] in (
                "404",
                "NoSuchKey",
            ):
                raise FileNotFoundError(f"{self.url}/{key}") from error
            raise UnavailableError(f"{self.url} cannot be used: {error}") from error


@cache
def _client() -> Any:
    config = Config(connect_timeout=10, max_pool_connections=64, retries={"mode": "standard"})
    return boto3.Session().client("s3", config=config)


def _nanoseconds(item: Mapping[str, Any]) -> int:
    """Whole seconds, as a listing gives fractions and an object's headers do not."""
    return int(item["LastModified"].timestamp()) * 10**9
