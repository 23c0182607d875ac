"""Indexing folders and bucket prefixes in place."""

from datetime import datetime
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.server.api import Deletion, Name, Schema, route, settings, store
from earmark.server.paging import Page, PageQuery
from earmark.store.errors import UnavailableError
from earmark.store.recordings import ensure_collection
from earmark.store.tables.watching import WatchedFolder
from earmark.store.watching import folders, places

MINUTES_A_YEAR = 365 * 24 * 60

PathText = Annotated[str, Field(min_length=1, max_length=2000)]
Minutes = Annotated[int, Field(ge=1, le=MINUTES_A_YEAR)]


class Location(Schema):
    path: str


class RootsQuery(PageQuery):
    path: PathText | None = None
    """List this folder's subfolders instead."""


class NewFolder(Schema):
    path: PathText
    """A folder as the server sees it, or s3://BUCKET/PREFIX, inside one of the roots."""
    collection: Name | None = None
    """The folder's own name unless given."""
    every_minutes: Minutes | None = 60
    """How often it is scanned again. Null for only when asked."""
    folder_labels: bool = False
    """Label each recording with the name of the folder that it lies in."""


class FolderChange(Schema):
    every_minutes: Minutes | None


class ScanOptions(Schema):
    forget_missing: bool = False
    """Treat absent files as deleted, even where that looks like an unmounted share."""


class Folder(Schema):
    id: int
    path: str
    collection: str
    every_minutes: int | None
    folder_labels: bool
    scanning: bool
    """True until search reflects the scan."""
    scanned_at: datetime | None
    error: str | None
    files: int
    missing: int
    """Absent files whose recordings are kept, as they have labels or may only be unmounted."""
    upload_id: int | None
    """The upload that reports on the latest scan that found new or changed files."""


@route("GET", "/roots", role="admin")
def list_roots(query: RootsQuery) -> Page[Location]:
    """List the roots that may be indexed in place, or browse inside them."""
    paths = places.roots(settings())
    if query.path:
        path, root = places.locate(settings(), query.path)
        paths = [f"{path.rstrip('/')}/{name}" for name in _subfolders(path, root)]
    after = query.after(str) or ""
    rest = sorted(path for path in paths if path > after and path.isprintable())
    return query.page(rest, lambda path: Location(path=path), lambda path: path)


@route("POST", "/folders", role="admin", status=201)
def watch_folder(body: NewFolder) -> Folder:
    """Index a folder in place, and keep watching it. It is never copied or changed."""
    path, root = places.locate(settings(), body.path)
    _subfolders(path, root)
    with store().transaction() as session:
        folder = WatchedFolder(
            path=path,
            root=root,
            collection=ensure_collection(session, body.collection or path.split("/")[-1] or path),
            every_minutes=body.every_minutes,
            folder_labels=body.folder_labels,
        )
        folders.watch(session, folder)
        return _describe(session, folder.id)


@route("GET", "/folders", role="admin")
def list_folders(query: PageQuery) -> Page[Folder]:
    """List the watched folders."""
    with store().snapshot() as session:
        later = WatchedFolder.id > (query.after(int) or 0)
        rows = folders.statuses(session, later, query.limit + 1)
        return query.page(rows, _show, lambda status: status.folder.id)


@route("GET", "/folders/<int:folder_id>", role="admin")
def get_folder(folder_id: int) -> Folder:
    """Describe a watched folder."""
    with store().snapshot() as session:
        return _describe(session, folder_id)


@route("PATCH", "/folders/<int:folder_id>", role="admin")
def change_folder(folder_id: int, body: FolderChange) -> Folder:
    """Change how often a folder is scanned."""
    with store().transaction() as session:
        folders.get_folder(session, folder_id).every_minutes = body.every_minutes
        return _describe(session, folder_id)


@route("POST", "/folders/<int:folder_id>/scan", role="admin", status=202)
def scan_folder(folder_id: int, body: ScanOptions) -> Folder:
    """Scan a folder now."""
    with store().transaction() as session:
        folders.scan_now(session, folder_id, forget_missing=body.forget_missing)
        return _describe(session, folder_id)


@route("DELETE", "/folders/<int:folder_id>", role="admin")
def unwatch_folder(folder_id: int, query: Deletion) -> None:
    """Stop watching a folder, and delete its recordings. Its files are not touched."""
    with store().transaction() as session:
        folders.unwatch(session, folders.get_folder(session, folder_id), force=query.force)


def _subfolders(path: str, root: str) -> list[str]:
    try:
        names = places.open_place(settings(), path, root).subfolders()
    except UnavailableError as error:  # here it is the path that is wrong
        raise EarmarkError(str(error)) from error
    return [name for name in names if not places.is_hidden(name)]


def _describe(session: Session, folder_id: int) -> Folder:
    folders.get_folder(session, folder_id)
    return _show(*folders.statuses(session, WatchedFolder.id == folder_id))


def _show(status: folders.FolderStatus) -> Folder:
    folder = status.folder
    return Folder(
        id=folder.id,
        path=folder.path,
        collection=folder.collection.name,
        every_minutes=folder.every_minutes,
        folder_labels=folder.folder_labels,
        scanning=status.scanning,
        scanned_at=folder.scanned_at,
        error=folder.error,
        files=status.files,
        missing=status.missing,
        upload_id=folder.upload_id,
    )
