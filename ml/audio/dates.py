"""The time of recording, from a file's tags or its name.

A time keeps the clock that the recorder wrote, so that "at dawn" means dawn where it stood.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

# Best first.
DATE_TAGS = (
    "guano",
    "origination",
    "com.apple.quicktime.creationdate",
    "date_recorded",
    "date",
)
# What a clock shows that was never set.
UNSET_DAYS = {(1904, 1, 1), (1970, 1, 1), (1980, 1, 1)}

_DAY = r"(?P<year>(?:18|19|20)\d\d)(?P<dash>[-_:./ ]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
_TIME = r"(?P<hour>\d\d|\d(?=:))[-_:.h ]?(?P<minute>\d\d)(?:[-_:.m ]?(?P<second>\d\d))?"
_ZONE = r"(?P<zone>Z|UTC)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
IN_TAG = re.compile(rf"\s*{_DAY}(?:[T ]+{_TIME}(?:[.,]\d+)? ?{_ZONE})?")
# Four digits alone are no time of day in a name: as often, they number the take.
IN_NAME = re.compile(
    rf"(?<!\d){_DAY}(?:[-_T$ ]| at | - )?(?P<hour>\d\d|\d(?=[.:]))"
    r"(?:[-:.h]|_?(?=\d\d_?\d\d))(?P<minute>\d\d)(?:[-_:.m]?(?P<second>\d\d)(?:\d{3})?)?"
    r"(?!\d)(?:\s?(?P<half>[AP]M)\b)?",
    re.IGNORECASE,
)
AUDIOMOTH_COMMENT = re.compile(
    rf"Recorded at {_TIME} (?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{{4}}) \({_ZONE}\)"
)
# Early AudioMoths name a file by its Unix time in hexadecimal: these span 2016 to 2029.
AUDIOMOTH_NAME = re.compile(r"(?!\d{8})(5[7-9A-F]|6[0-9A-F])[0-9A-F]{6}\.WAV")


@dataclass(frozen=True)
class Recorded:
    at: datetime
    utc_offset_s: int | None
    has_time_of_day: bool


def time_from_tags(tags: Mapping[str, str]) -> Recorded | None:
    """`tags` has lower-case keys. The best tag gives the day, and any that agrees the time."""
    # FFmpeg splits a BWF time in two, and gives the parts these names.
    day = tags.get("origination_date") or tags.get("date", "")
    joined = f"{day} {tags.get('origination_time') or tags.get('creation_time', '')}"
    if re.fullmatch(r"\S{10} \d\d\D\d\d\D\d\d", joined):
        tags = {"origination": joined, **tags}
    year = tags.get("date", "")[:4]
    texts = [tags.get(key, "") for key in DATE_TAGS]
    # Programs that convert a file set `creation_time` anew, so a stated year overrules it.
    if not year.isdigit() or tags.get("creation_time", "").startswith(year):
        texts.append(tags.get("creation_time", ""))
    matches = [AUDIOMOTH_COMMENT.search(tags.get("comment", "")), *map(IN_TAG.match, texts)]
    found = [recorded for match in matches if match and (recorded := _recorded(match))]
    if not found:
        return None
    same_day = (other for other in found if other.at.date() == found[0].at.date())
    return next((other for other in same_day if other.has_time_of_day), found[0])


def time_from_name(name: str) -> datetime | None:
    """The date and time in a name such as 20240131_054500.WAV, as written there."""
    last = PurePosixPath(name).name
    if AUDIOMOTH_NAME.fullmatch(last):
        return datetime.fromtimestamp(int(last[:8], 16), UTC).replace(tzinfo=None)
    found = (_recorded(match) for match in IN_NAME.finditer(last))
    return next((recorded.at for recorded in found if recorded), None)


def _recorded(match: re.Match[str]) -> Recorded | None:
    parts = match.groupdict()
    year, month, day, hour, minute, second, hours, minutes = (
        int(parts.get(key) or 0)
        for key in ("year", "month", "day", "hour", "minute", "second", "hours", "minutes")
    )
    if half := parts.get("half"):
        hour = hour % 12 + 12 * (half.upper() == "PM")
    offset_s = None
    if (parts.get("zone") or parts.get("sign")) and hours <= 14:
        offset = timedelta(hours=hours, minutes=minutes)
        offset_s = offset.seconds * (-1 if parts["sign"] == "-" else 1)
    with suppress(ValueError):
        if (year, month, day) not in UNSET_DAYS:
            at = datetime(year, month, day, hour, minute, second)
            return Recorded(at, offset_s, has_time_of_day=parts["hour"] is not None)
    return None
