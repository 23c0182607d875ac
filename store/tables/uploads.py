"""Uploads and the files found in them."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Index, Text, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from earmark.store.tables.base import Base, Id, Now
from earmark.store.tables.recordings import Collection

UploadState = Literal["queued", "indexing", "done", "failed"]
FileState = Literal["queued", "indexing", "indexed", "duplicate", "skipped", "failed"]


class Upload(Base):
    """Its state is not stored: it follows from its jobs and its files."""

    __tablename__ = "uploads"

    id: Mapped[Id]
    collection_id: Mapped[int] = mapped_column(ForeignKey("collections.id"), index=True)
    name: Mapped[str]
    size_bytes: Mapped[int]
    key: Mapped[str | None]  # where its bytes lie in the file store, until they are unpacked
    author: Mapped[str] = mapped_column(server_default="")
    folder_labels: Mapped[bool] = mapped_column(server_default="false")
    cancelled: Mapped[bool] = mapped_column(server_default="false")
    created_at: Mapped[Now]
    unpacked_at: Mapped[datetime | None]
    error: Mapped[str | None]  # why it could not be read to its end

    collection: Mapped[Collection] = relationship(lazy="joined", innerjoin=True)


class UploadFile(Base):
    __tablename__ = "upload_files"
    __table_args__ = (
        Index(None, "upload_id", "state"),
        Index(None, "upload_id", "position", postgresql_where=text("state = 'failed'")),
        Index(None, "content_id", postgresql_where=text("content_id IS NOT NULL")),
    )

    upload_id: Mapped[int] = mapped_column(
        ForeignKey("uploads.id", ondelete="CASCADE"), primary_key=True
    )
    position: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    size_bytes: Mapped[int | None]
    state: Mapped[FileState] = mapped_column(Text)
    message: Mapped[str | None]
    indexed_s: Mapped[float] = mapped_column(server_default="0")
    body: Mapped[bytes | None] = mapped_column(deferred=True)  # a label file's, until it is read
    # Set until that content is indexed. A failed file keeps it, so that it can be tried again.
    content_id: Mapped[int | None] = mapped_column(ForeignKey("contents.id"))
    recording_id: Mapped[int | None] = mapped_column(
        ForeignKey("recordings.id", ondelete="SET NULL"), index=True
    )
