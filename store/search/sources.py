"""What a hit says of the recording that it lies in."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from earmark.store.database import among
from earmark.store.tables.recordings import Collection, Content, Recording


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    collection: str
    content_id: int
    duration_s: float
    sample_rate: int
    recorded_at: datetime | None
    has_time_of_day: bool

    def moment(self, start_s: float) -> datetime | None:
        """When this point of it was recorded, by the recorder's clock."""
        if not (self.recorded_at and self.has_time_of_day):
            return None
        return self.recorded_at + timedelta(seconds=start_s)


def read_sources(session: Session, recording_ids: Iterable[int]) -> dict[int, Source]:
    rows = session.execute(
        select(
            Recording.id,
            Recording.name,
            Collection.name,
            Content.id,
            Content.duration_s,
            Content.sample_rate,
            Recording.recorded_at,
            Recording.has_time_of_day,
        )
        .join_from(Recording, Collection)
        .join_from(Recording, Content)
        .where(among(Recording.id, set(recording_ids)))
    )
    return {row[0]: Source(*row) for row in rows}  # type: ignore[arg-type]  # known once indexed
