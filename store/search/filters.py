"""Which recordings a list or a search looks at, and which moments in them."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from sqlalchemy import ColumnElement, Double, func, select

from earmark.store.tables.base import MAX_ID
from earmark.store.tables.recordings import Collection, Content, Recording

DAY_S = 86_400
# The time of recording is the recorder's own clock time. It is counted as if that were UTC.
RECORDED_S = func.date_part("epoch", Recording.recorded_at, type_=Double)

Floats = NDArray[np.float64]


def _moment(value: Any, *, days_on: int = 0) -> Any:
    """ISO 8601 alone, as 01/05 is another day in other countries."""
    if not isinstance(value, str):
        return value
    # An unescaped "+" in a URL arrives as a space.
    text = re.sub(r"(:\d\d) (\d\d:?\d\d)$", r"\1+\2", value.strip().replace("/", "-"))
    try:
        if len(text) <= len("2024-05-01"):
            day = min(date.fromisoformat(text), date.max - timedelta(days_on))
            return datetime.combine(day + timedelta(days_on), time())
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("Write the year first, as in 2024-05-31 or 2024-05-31T18:30") from None


def _clock(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if fields := re.fullmatch(r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)?", value.strip()):
        hour, minute, second = map(int, fields.groups("0"))
        return time(0 if (hour, minute, second) == (24, 0, 0) else hour, minute, second)
    raise ValueError("Write a time of day on the 24-hour clock, as in 04:30 or 18:00")


Since = Annotated[datetime, BeforeValidator(_moment)]
Until = Annotated[datetime, BeforeValidator(lambda value: _moment(value, days_on=1))]
Clock = Annotated[time, BeforeValidator(_clock)]
Text = Annotated[str, Field(max_length=1000), AfterValidator(lambda text: normalize("NFC", text))]


class Filters(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True)

    collection: Text | None = None
    """The name of a collection. This and the other names may be in any letter case."""
    recording_id: int | None = Field(default=None, ge=1, le=MAX_ID)
    name: Text | None = None
    """Part of a recording's name or, with `*` in it, a pattern for all of it."""
    folder: Text | None = None
    """Recordings in this folder, or in those below it."""
    min_length: float | None = Field(default=None, ge=0)
    """The shortest recording, in seconds."""
    max_length: float | None = Field(default=None, ge=0)
    uploaded_from: Since | None = None
    """In UTC, unless it names a zone."""
    uploaded_to: Until | None = None
    """A date alone takes in that whole day."""
    recorded_from: Since | None = None
    """By the recorder's own clock. This and the next three leave out undated recordings."""
    recorded_to: Until | None = None
    time_from: Clock | None = None
    """A time of day. From 22:00 to 04:00 passes midnight."""
    time_to: Clock | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        """For a query of Recording joined to Content."""
        found = self._overlaps(RECORDED_S, Content.duration_s, func.floor)
        if self.time_from or self.time_to:
            found.append(Recording.has_time_of_day)
        if self.collection is not None:
            named = (
                select(Collection.id).where(Collection.is_named(self.collection)).correlate(None)
            )
            found.append(Recording.collection_id == named.scalar_subquery())
        if self.recording_id is not None:
            found.append(Recording.id == self.recording_id)
        if self.name:
            pattern = re.sub(r"[\\%_]", r"\\\g<0>", self.name).replace("*", "%")
            found.append(Recording.name.ilike(pattern if "*" in self.name else f"%{pattern}%"))
        if self.folder and (folder := self.folder.strip("/")):
            found.append(Recording.name.istartswith(f"{folder}/", autoescape=True))
        if self.min_length is not None:
            found.append(Content.duration_s >= self.min_length)
        if self.max_length is not None:
            found.append(Content.duration_s <= self.max_length)
        if self.uploaded_from:
            found.append(Recording.created_at >= _zoned(self.uploaded_from))
        if self.uploaded_to:
            found.append(Recording.created_at < _zoned(self.uploaded_to))
        return found

    @property
    def is_timed(self) -> bool:
        return any((self.recorded_from, self.recorded_to, self.time_from, self.time_to))

    def admits(self, began_s: Floats, lengths_s: Floats | float) -> NDArray[np.bool_]:
        """Which stretches, each beginning so long after 1970, reach into the times asked for."""
        return np.logical_and.reduce(self._overlaps(began_s, lengths_s, np.floor))

    def seconds_within(self, began_s: Floats, starts_s: Floats | float, ends_s: Floats) -> Floats:
        """How much of each stretch, of recordings that began then, lies in the times asked for."""
        if not self.is_timed:
            return ends_s - starts_s
        first_s = _clock_s(self.recorded_from) if self.recorded_from else -np.inf
        last_s = _clock_s(self.recorded_to) if self.recorded_to else np.inf
        opens_s, open_for_s = self._hours()

        def open_until(times_s: Floats | float) -> Floats:
            days, late_s = np.divmod((began_s + times_s).clip(first_s, last_s) - opens_s, DAY_S)
            return days * open_for_s + np.minimum(late_s, open_for_s)

        return (open_until(ends_s) - open_until(starts_s)).round(6)

    def _hours(self) -> tuple[int, int]:
        """The second of the day at which they begin, and how long they last."""
        opens_s = _seconds(self.time_from)
        return opens_s, (_seconds(self.time_to) - opens_s) % DAY_S or DAY_S

    def _overlaps(self, began_s: Any, length_s: Any, floor: Callable[[Any], Any]) -> list[Any]:
        """Conditions on SQL columns or on numpy arrays, which share these operators."""
        found = []
        if self.recorded_from:
            found.append(began_s + length_s > _clock_s(self.recorded_from))
        if self.recorded_to:
            found.append(began_s < _clock_s(self.recorded_to))
        if self.time_from or self.time_to:
            opens_s, open_for_s = self._hours()
            late_s = began_s - opens_s - floor((began_s - opens_s) / DAY_S) * DAY_S
            found.append((late_s < open_for_s) | (late_s + length_s > DAY_S))
        return found


def _zoned(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _clock_s(moment: datetime) -> float:
    return moment.replace(tzinfo=UTC).timestamp()


def _seconds(clock: time | None) -> int:
    return clock.hour * 3600 + clock.minute * 60 + clock.second if clock else 0
