import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmark.formats.times import TimeError, decimal_mark, parse_seconds

seeded = settings(derandomize=True, max_examples=150, deadline=None)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("90.5", 90.5),
        ("90,5", 90.5),
        (".5", 0.5),
        ("1.234", 1.234),
        ("9.05E+01", 90.5),
        ("1:30", 90),
        ("75:30.5", 4530.5),
        ("1:02:03", 3723),
        ("00:01:30,250", 90.25),
        ("1h 2m 3s", 3723),
        ("90 s", 90),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\N{NO-BREAK SPACE}234,5", 1234.5),
    ],
)
def test_a_time_is_read_as_it_was_meant(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "soon", "-1", "nan", "inf", "1e999", "1:75", "1:61:00", "01:02:03:04", "9" * 99]
)
def test_other_text_is_refused(text):
    with pytest.raises(TimeError, match="not a time"):
        parse_seconds(text)


@pytest.mark.parametrize(
    ("others", "separator", "seconds"),
    [(["0,500"], "\t", 1.234), (["12.5"], ",", 1234), (["2,250"], ";", 1.234)],
)
def test_the_files_other_times_tell_a_fraction_from_thousands(others, separator, seconds):
    assert parse_seconds("1,234", decimal_mark(["1,234", *others], separator)) == seconds


def test_where_nothing_tells_them_apart_the_message_gives_both():
    with pytest.raises(TimeError, match=r"Write 1\.234 or 1234"):
        parse_seconds("1,234", decimal_mark(["1,234", "900"], ","))


@seeded
@given(st.integers(0, 10**8), st.sampled_from(".,"))
def test_every_spelling_of_a_time_gives_the_same(milliseconds, mark):
    seconds, fraction = divmod(milliseconds, 1000)
    for whole in (
        f"{seconds}",
        f"{seconds // 60}:{seconds % 60:02}",
        f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}",
    ):
        parsed = parse_seconds(f"{whole}{mark}{fraction:03}", mark)
        assert parsed == pytest.approx(milliseconds / 1000, abs=1e-9)


@seeded
@given(st.text("0123456789.,: hms+-e'", max_size=12))
def test_any_text_gives_a_time_or_a_message(text):
    try:
        assert 0 <= parse_seconds(text) < float("inf")
    except TimeError as error:
        assert "Write" in str(error)
