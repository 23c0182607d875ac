"""Labels as a CSV file that holds all that they say, and that imports as the same labels."""

import csv
from collections.abc import Iterable, Sequence
from typing import IO

from earmark.formats.exports.rows import inert

FIELDS = ("collection", "file", "start", "end", "class", "present", "rest", "author", "created_at")


def write_csv(file: IO[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row has a value for each of `FIELDS`."""
    writer = csv.writer(file)
    writer.writerow(FIELDS)
    writer.writerows([inert(v) if isinstance(v, str) else v for v in row] for row in rows)
