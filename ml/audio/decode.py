"""Streaming decode of any audio or video file to mono, in constant memory."""

from collections.abc import Iterator
from pathlib import Path

from earmark.ml.audio.dates import time_from_tags
from earmark.ml.audio.info import AudioInfo
from earmark.ml.audio.source import Samples, clock_time
from earmark.ml.audio.timeline import Timeline
from earmark.ml.errors import DecodeError

LOSSES_LISTED = 3


class Audio:
    """Iterates once over a file's sound, as mono float32 chunks; after that `info` is set.

    Sample n is heard at n / `sample_rate` seconds on the file's clock: what is missing is silent.
    Raises DecodeError if no sound can be recovered.
    """

    info: AudioInfo

    def __init__(self, path: Path, sample_rate: int) -> None:
        self.path = path
        self.sample_rate = sample_rate

    def __iter__(self) -> Iterator[Samples]:
        count = 0
        with self.path.open("rb") as file:
            timeline = Timeline(file)
            for chunk in timeline.render(self.sample_rate):
                count += len(chunk)
                yield chunk
        if not count:
            raise DecodeError("The file holds a header, but no sound that can be decoded.")
        source = timeline.source
        recorded = time_from_tags(source.tags)
        self.info = AudioInfo(
            duration_s=count / self.sample_rate,
            codec=source.codec,
            sample_rate=timeline.rate,
            channels=timeline.channels,
            recorded_at=recorded.at if recorded else None,
            utc_offset_s=recorded.utc_offset_s if recorded else None,
            has_time_of_day=recorded.has_time_of_day if recorded else True,
            notes=(*_describe_losses(source.lost), *source.notes),
            seek_table=source.seek_table(),
        )


def _describe_losses(lost: list[tuple[float, float]]) -> list[str]:
    if not lost:
        return []
    places = ", ".join(f"{clock_time(a)} to {clock_time(b)}" for a, b in lost[:LOSSES_LISTED])
    if len(lost) > LOSSES_LISTED:
        places += f" and {len(lost) - LOSSES_LISTED:,} more"
    total_s = sum(end - start for start, end in lost)
    return [f"{total_s:.1f} s of sound is damaged or missing, and counts as silence: {places}."]
