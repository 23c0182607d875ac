"""Watched folders, and their files as the last scan saw them."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from earmark.store.tables.base import Base, Id
from earmark.store.tables.recordings import Collection

# `unreachable`: absent in the way that an unmounted share's files are.
Presence = Literal["present", "gone", "unreachable"]


class WatchedFolder(Base):
    __tablename__ = "watched_folders"

    id: Mapped[Id]
    path: Mapped[str] = mapped_column(unique=True)  # a folder, or s3://BUCKET/PREFIX
    root: Mapped[str]  # the configured root that holds it, which no link may lead out of
    collection_id: Mapped[int] = mapped_column(ForeignKey("collections.id", ondelete="CASCADE"))
    every_minutes: Mapped[int | None]
    folder_labels: Mapped[bool]
    scanned_at: Mapped[datetime | None]
    error: Mapped[str | None]
    upload_id: Mapped[int | None] = mapped_column(ForeignKey("uploads.id", ondelete="SET NULL"))

    collection: Mapped[Collection] = relationship(lazy="joined", innerjoin=True)


class WatchedFile(Base):
    __tablename__ = "watched_files"

    folder_id: Mapped[int] = mapped_column(
        ForeignKey("watched_folders.id", ondelete="CASCADE"), primary_key=True
    )
    path: Mapped[bytes] = mapped_column(primary_key=True)  # bytes, as a name need not be UTF-8
    name: Mapped[str]
    size_bytes: Mapped[int]
    modified_ns: Mapped[int]
    sha256: Mapped[str | None] = mapped_column(index=True)  # null for a label file
    presence: Mapped[Presence] = mapped_column(Text)
    # Read, but its outcome has not been taken in. A later scan reads such a file again.
    pending: Mapped[bool]
    recording_id: Mapped[int | None] = mapped_column(
        ForeignKey("recordings.id", ondelete="SET NULL"), index=True
    )
