from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.ml.audio.dates import Recorded, time_from_name, time_from_tags
from tests.support.sounds import tone, write
from tests.support.twins import chunk, decode, wav_bytes

DAWN = datetime(2024, 1, 31, 5, 45, 7)


def bext(day, time):
    return chunk(b"bext", (bytes(320) + day + time).ljust(602, b"\0"))


def info_list(name, text):
    return chunk(b"LIST", b"INFO" + chunk(name, text + b"\0"))


@pytest.mark.parametrize(
    ("metadata", "offset_s"),
    [
        (bext(b"2024-01-31", b"05:45:07"), None),
        (bext(b"2024:01:31", b"05-45-07"), None),
        (bext(b"2024-01-31", b" 5:45:07"), None),
        (bext(b"2024-01-31", b"05:45:07") + info_list(b"ICRD", b"2024"), None),
        (chunk(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2024-01-31T05:45:07.25-03:30\n"), -12600),
        (chunk(b"guan", b"GUANO|Version:1.0\r\nTimestamp:2024-01-31 05:45:07+2:00\r\n"), 7200),
        (info_list(b"ICMT", b"Recorded at 05:45:07 31/01/2024 (UTC) by AudioMoth 24"), 0),
        (info_list(b"ICMT", b"Recorded at 05:45:07 31/01/2024 (UTC+10) by AudioMoth 24"), 36000),
        (info_list(b"ICRD", b"2024-01-31T05:45:07Z"), 0),
    ],
    ids=range(9),
)
@pytest.mark.parametrize("place", ["before", "after"])
def test_wav_metadata(tmp_path, metadata, offset_s, place):
    (tmp_path / "a").write_bytes(wav_bytes(tone(0.1), **{place: metadata}))
    info = decode(tmp_path / "a")[1]
    assert (info.recorded_at, info.utc_offset_s, info.has_time_of_day) == (DAWN, offset_s, True)


@pytest.mark.parametrize(
    ("suffix", "tags", "offset_s"),
    [
        ("flac", {"DATE": "2024-01-31 05:45:07"}, None),
        ("opus", {"date": "2024-01-31T05:45:07+01:00"}, 3600),
        ("mp3", {"date": "2024-01-31T05:45:07"}, None),
        ("m4a", {"creation_time": "2024-01-31T05:45:07Z"}, 0),
    ],
)
def test_tags(tmp_path, suffix, tags, offset_s):
    info = decode(write(tmp_path / f"a.{suffix}", tone(0.5), tags=tags))[1]
    assert (info.recorded_at, info.utc_offset_s) == (DAWN, offset_s)


def test_a_stated_date_wins_over_the_time_of_conversion():
    tags = {"date": "1968-05-01", "creation_time": "2024-01-31T05:45:07.000000Z"}
    assert time_from_tags(tags) == Recorded(datetime(1968, 5, 1), None, has_time_of_day=False)


def test_an_old_year_is_not_replaced_by_the_time_of_conversion():
    assert time_from_tags({"date": "1968", "creation_time": "2024-01-31T05:45:07Z"}) is None


@pytest.mark.parametrize(
    "text", ["", "2019", "spring", "2024-13-40", "0000-00-00 00:00:00", "1970-01-01T00:00:09Z"]
)
def test_what_is_no_date_is_ignored(text):
    assert time_from_tags({"date": text}) is None


@pytest.mark.parametrize(
    "name",
    [
        "20240131_054507.WAV",
        "site 20200101_000000/24F319055FDF2F5B_20240131_054507T.WAV",
        "S4A01234_0+1_20240131$054507.wav",
        "20240131T054507+1000_pond.flac",
        "REC20240131054507.mp3",
        "2024-01-31 05.45.07.m4a",
        "2024-01-31_05h45m07s.ogg",
        "Screen Recording 2024-01-31 at 5.45.07\u202fAM.mov",
        "PXL_20240131_054507123.mp4",
        "65B9DE63.WAV",
    ],
)
def test_names(name):
    assert time_from_name(name) == DAWN


@pytest.mark.parametrize(
    "name",
    [
        "take 12.wav",
        "20240131.wav",
        "20241331_054507.wav",
        "60012345.WAV",
        "2024-01-31_0001.wav",
        "20240131_0012.wav",
        "201901011234567890.mp3",
    ],
)
def test_names_that_hold_no_time(name):
    assert time_from_name(name) is None


@settings(derandomize=True, deadline=None)
@given(st.datetimes(datetime(1981, 1, 1), datetime(2099, 1, 1)), st.integers(-48, 56))
def test_any_time_survives_a_tag_and_a_name(at, quarters):
    at, zone = at.replace(microsecond=0), timezone(timedelta(minutes=15 * quarters))
    tag = at.replace(tzinfo=zone).isoformat()
    assert time_from_tags({"guano": tag}) == Recorded(at, 900 * quarters, has_time_of_day=True)
    assert time_from_name(f"pond_{at:%Y%m%d_%H%M%S}.wav") == at
