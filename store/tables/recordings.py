"""Collections, recordings and their contents."""

from datetime import datetime

from sqlalchemy import ColumnElement, DateTime, ForeignKey, Index, func
from sqlalchemy.orm import Mapped, mapped_column, relationship

from earmark.store.tables.base import Base, Id, Now


class Collection(Base):
    __tablename__ = "collections"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Now]

    @classmethod
    def is_named(cls, name: str) -> ColumnElement[bool]:
        """In any letter case, and however its accents are composed."""
        return func.lower(func.normalize(cls.name)) == func.lower(func.normalize(name.strip()))


class Content(Base):
    """A recording's bytes. What decoding finds out is null until they are indexed."""

    __tablename__ = "contents"

    id: Mapped[Id]
    sha256: Mapped[str] = mapped_column(unique=True)
    size_bytes: Mapped[int]
    # Whether the file store has the original. If not, it lies in a watched folder.
    stored: Mapped[bool] = mapped_column(server_default="true")
    indexed_at: Mapped[datetime | None] = mapped_column(index=True)
    duration_s: Mapped[float | None]
    codec: Mapped[str | None]
    sample_rate: Mapped[int | None]
    channels: Mapped[int | None]
    recorded_at: Mapped[datetime | None] = mapped_column(DateTime)  # the recorder's clock, no zone
    utc_offset_s: Mapped[int | None]
    has_time_of_day: Mapped[bool] = mapped_column(server_default="true")
    notes: Mapped[list[str]] = mapped_column(server_default="{}")
    seek_table: Mapped[bytes] = mapped_column(server_default="", deferred=True)


class Recording(Base):
    """Exists only once its content is indexed."""

    __tablename__ = "recordings"
    __table_args__ = (Index(None, "collection_id", "id"),)

    id: Mapped[Id]
    collection_id: Mapped[int] = mapped_column(ForeignKey("collections.id"))
    content_id: Mapped[int] = mapped_column(ForeignKey("contents.id"), index=True)
    name: Mapped[str]
    # From the content's tags, or else from this name.
    recorded_at: Mapped[datetime | None] = mapped_column(DateTime)
    has_time_of_day: Mapped[bool] = mapped_column(server_default="false")
    created_at: Mapped[Now]

    collection: Mapped[Collection] = relationship(lazy="joined", innerjoin=True)
    content: Mapped[Content] = relationship(lazy="joined", innerjoin=True)
