"""What decoding finds out about a recording. Importing this loads no decoder."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class AudioInfo:
    """`notes` tells the user what was lost or mended.

    `recorded_at` is the recorder's own clock, with no zone; `utc_offset_s` is that clock's offset
    where the file states it. `seek_table` makes later cuts quick and exact.
    """

    duration_s: float
    codec: str
    sample_rate: int
    channels: int
    recorded_at: datetime | None = None
    utc_offset_s: int | None = None
    has_time_of_day: bool = True
    notes: tuple[str, ...] = ()
    seek_table: bytes = field(default=b"", repr=False)
