"""CMX3600 edit decision lists, which lay the hits end to end, in non-drop-frame timecode."""

import math
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from earmark.formats.exports.rows import Context, Row, one_line

MAX_EDITS = 999
DAY_S = 86_400


def write_edls(rows: Iterable[Row], context: Context) -> Iterator[str]:
    """One whole list at a time. Another begins when one has 999 edits, or would pass 24 hours."""
    # At 29.97, timecode counts 30 frames to its second, and 30000 of them last 1001 real ones.
    fps, edits, elapsed = round(context.fps), list[str](), 0
    rate = fps / 1.001 if abs(context.fps - fps / 1.001) < 0.01 < fps - context.fps else context.fps
    head = f"TITLE: {one_line(context.title)[:70]}\nFCM: NON-DROP FRAME\n"
    for row in rows:
        start, end = math.floor(round(row.start_s * rate, 6)), math.ceil(round(row.end_s * rate, 6))
        if edits and (len(edits) == MAX_EDITS or elapsed + end - start >= DAY_S * fps):
            yield head + "".join(edits)
            edits, elapsed = [], 0
        times = " ".join(_timecode(at, fps) for at in (start, end, elapsed, elapsed + end - start))
        edits.append(
            f"\n{len(edits) + 1:03}  AX       AA    C        {times}\n"
            f"* FROM CLIP NAME: {one_line(PurePosixPath(row.origin.name).name)}\n"
            f"* COMMENT: {one_line(row.name)} {row.score:.2f}\n"
        )
        elapsed += end - start
    yield head + "".join(edits)


def _timecode(frames: int, fps: int) -> str:
    seconds, frame = divmod(frames, fps)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frame:02}"
