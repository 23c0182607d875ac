"""Uploads that arrive in pieces."""

from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from earmark.store.tables.base import Base, Now


class Transfer(Base):
    """A file on its way. How far it has got is the size of its draft in the file store."""

    __tablename__ = "transfers"

    id: Mapped[UUID] = mapped_column(primary_key=True)
    name: Mapped[str]
    collection: Mapped[str]
    author: Mapped[str]
    folder_labels: Mapped[bool]
    size_bytes: Mapped[int]
    # What it became when its last byte arrived.
    upload_id: Mapped[int | None] = mapped_column(
        ForeignKey("uploads.id", ondelete="CASCADE"), index=True
    )
    created_at: Mapped[Now] = mapped_column(index=True)
