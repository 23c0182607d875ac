"""Labels, the changes that made them, and the verdicts that follow from them."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ForeignKey, Index, Integer, Text, UniqueConstraint
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import Mapped, mapped_column, relationship

from earmark.store.tables.base import Base, Id, Now
from earmark.store.tables.models import SoundClass

ChangeKind = Literal["add", "edit", "delete", "import"]


class LabelChange(Base):
    """One step that can be undone: its labels go, and those that it `replaced` come back."""

    __tablename__ = "label_changes"
    __table_args__ = (Index(None, "author", "id"),)

    id: Mapped[Id]
    kind: Mapped[ChangeKind] = mapped_column(Text)
    author: Mapped[str]
    created_at: Mapped[Now]
    undone_at: Mapped[datetime | None]
    replaced: Mapped[list[dict[str, Any]]] = mapped_column(
        JSONB, server_default="[]", deferred=True
    )


class Label(Base):
    """Where labels disagree, the one with the highest (change_id, id) wins."""

    __tablename__ = "labels"
    __table_args__ = (
        UniqueConstraint("content_id", "class_id", "start_s", "end_s", "rest"),
        Index(None, "class_id", "id"),
    )

    id: Mapped[Id]
    content_id: Mapped[int] = mapped_column(ForeignKey("contents.id", ondelete="CASCADE"))
    class_id: Mapped[int] = mapped_column(ForeignKey("classes.id", ondelete="CASCADE"))
    start_s: Mapped[float]
    end_s: Mapped[float]
    present: Mapped[bool]
    # "Fully labelled": the class is absent wherever no other label speaks, whichever is newer.
    rest: Mapped[bool] = mapped_column(server_default="false")
    change_id: Mapped[int] = mapped_column(ForeignKey("label_changes.id"), index=True)

    sound_class: Mapped[SoundClass] = relationship(lazy="joined", innerjoin=True)
    change: Mapped[LabelChange] = relationship(lazy="joined", innerjoin=True)


class Verdict(Base):
    """The numbers of the segments that labels decide, rising; no segment is in both lists.

    Rewritten in the transaction of every label change. There is no row without a label."""

    __tablename__ = "verdicts"

    class_id: Mapped[int] = mapped_column(
        ForeignKey("classes.id", ondelete="CASCADE"), primary_key=True
    )
    content_id: Mapped[int] = mapped_column(
        ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    present: Mapped[list[int]] = mapped_column(ARRAY(Integer))
    absent: Mapped[list[int]] = mapped_column(ARRAY(Integer))
