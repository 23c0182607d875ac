"""Clips that users search by. Only a clip's direction is kept, and only for a day."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from earmark.store.tables.base import Base, Id, Now


class ExampleClip(Base):
    """It waits for a worker until it has a direction or an error."""

    __tablename__ = "example_clips"

    id: Mapped[Id]
    encoder_key: Mapped[str | None] = mapped_column(ForeignKey("encoders.key", ondelete="CASCADE"))
    direction: Mapped[bytes | None]  # little-endian float32
    error: Mapped[str | None]
    created_at: Mapped[Now]
