"""Packed scores and events. The view `segment_scores` over them is defined in the migrations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Dialect, ForeignKey, SmallInteger, func
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.orm import Mapped, mapped_column
from sqlalchemy.types import TypeDecorator

from earmark.store.tables.base import Base

SCALE = 10_000  # a stored score is the probability times this, rounded

Packed = NDArray[np.int16]


class PackedScores(TypeDecorator[Packed]):
    """An int2[] that is read straight into numpy, with no Python object for each score."""

    impl = ARRAY(SmallInteger)
    cache_ok = True

    def column_expression(self, column: ColumnElement[Any]) -> ColumnElement[Packed]:
        return func.array_send(column, type_=self)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Any:
        # The binary form is a 20-byte header, then a 4-byte length and the value for each element.
        return lambda sent: np.frombuffer(sent, ">i2", offset=20)[2::3].astype(np.int16)


class Track(Base):
    """One detector's score for each segment of one content."""

    __tablename__ = "tracks"

    content_id: Mapped[int] = mapped_column(
        ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True
    )
    detector_id: Mapped[int] = mapped_column(
        ForeignKey("detectors.id"), primary_key=True, index=True
    )
    peak: Mapped[int] = mapped_column(SmallInteger)
    scores: Mapped[Packed] = mapped_column(PackedScores)


class Event(Base):
    """A track's events at the default threshold and gap, which totals add up."""

    __tablename__ = "events"

    content_id: Mapped[int] = mapped_column(
        ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True
    )
    detector_id: Mapped[int] = mapped_column(
        ForeignKey("detectors.id"), primary_key=True, index=True
    )
    start_s: Mapped[float] = mapped_column(primary_key=True)
    end_s: Mapped[float]
    score: Mapped[int] = mapped_column(SmallInteger)
