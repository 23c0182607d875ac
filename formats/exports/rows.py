"""What the writers are given, and the rules for text that they share."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import PurePosixPath

FORMULA_MARKS = ("=", "+", "-", "@")
MAX_NAME_BYTES = 150  # leaves room for what is added, within the 255 that file systems allow


@dataclass(frozen=True, slots=True)
class Origin:
    """The recording that a row lies in."""

    id: int
    name: str
    collection: str
    duration_s: float
    sample_rate: int


@dataclass(frozen=True, slots=True)
class Row:
    origin: Origin
    start_s: float
    end_s: float
    name: str
    score: float
    model_score: float | None
    confirmed: bool
    recorded_at: datetime | None


@dataclass(frozen=True)
class Context:
    """Only `iiif` needs the addresses, and only `clips` the sound."""

    title: str
    url: str = ""  # of this export
    api_url: str = ""
    cut: Callable[[Origin, float, float], Iterable[bytes]] = lambda *_: ()  # as a WAV file
    fps: float = 25
    pad_s: float = 0


def by_recording(rows: Iterable[Row]) -> Iterator[tuple[Origin, Iterator[Row]]]:
    return groupby(rows, lambda row: row.origin)


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text)


def inert(text: str, guard: str = "'") -> str:
    """Text that a spreadsheet will not run as a formula."""
    return guard + text if text.lstrip().startswith(FORMULA_MARKS) else text


def file_name(text: str) -> str:
    """One step of a path, which every system can create."""
    safe = re.sub(r'[<>:"/\\|?*]', "_", one_line(text)).encode()[:MAX_NAME_BYTES]
    name = safe.decode(errors="ignore").strip(". ") or "_"
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name


def stem_path(origin: Origin) -> str:
    """The recording's name without its ending, as a path that stays inside an archive."""
    path = PurePosixPath(origin.name)
    return "/".join(map(file_name, [*path.parent.parts, path.stem]))
