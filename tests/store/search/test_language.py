import random

import pytest

from earmark.store.search.language import MAX_DEPTH, MAX_LENGTH, QueryError, parse_query
from earmark.store.search.terms import Sound
from earmark.store.search.vocabulary import Vocabulary

NAMES = ["applause", "music", "speech", "dog", "cat", "rain", "church_bells", "rock and roll"]
NAMES += ["notes", "forest", "808", "hi-hat", "Vogel/Käuzchen", 'the "ping"', "baby's cry", "or"]
SOUNDS = [Sound(name, number) for number, name in enumerate(NAMES)]
VOCABULARY = Vocabulary((s, ["clapping"] if s.name == "applause" else []) for s in SOUNDS)


def read(text):
    return ", ".join(map(str, parse_query(text, VOCABULARY)))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("applause AND Not Music", "applause and not music"),
        ("  Segments containing clapping\n", "applause"),
        ("(dog or cat) and rain > 0.8", "(dog or cat) and rain > 0.8"),
        ("dog or cat and rain>=.8", "dog or (cat and rain >= 0.8)"),
        ("(dog|cat)&&!rain", "(dog or cat) and not rain"),
        ("dog but not cat and -rain", "dog and not cat and not rain"),
        ("rain ≤ 80 %, dog < 0,25", "rain <= 0.8, dog < 0.25"),
        ("speech then applause within 10s", "speech then applause within 10s"),
        ("speech then dog or cat", "speech then (dog or cat) within 10s"),
        ("dog then cat within 1m then rain", "(dog then cat within 60s) then rain within 10s"),
        (
            "music for 2min then applause within 500 ms",
            "(music for 120s) then applause within 0.5s",
        ),
        ("music and not speech for 2 Minutes", "(music and not speech) for 120s"),
        ("music for 1h30m and not speech", "(music for 5400s) and not speech"),
        ("dog for 1:30 or cat for 1,5 min", "(dog for 90s) or (cat for 90s)"),
        ("music for 1 min 30 sec, dog for 5", "music for 90s, dog for 5s"),
        ("music for 10, dog for 1:00:00.5", "music for 10s, dog for 3600.5s"),
        ('Church Bells or "church bells" or church-bells', " or ".join(["church_bells"] * 3)),
        ("“rock and roll” or 'Rock and Roll'", '"rock and roll" or "rock and roll"'),
        ("Rock and Roll", '"rock and roll"'),
        ("not notes or forest or 808 or hi-hat", "not notes or forest or 808 or hi-hat"),
        ("vogel/KA\u0308UZCHEN and baby's cry", 'Vogel/Käuzchen and "baby\'s cry"'),
        ("(" * 500 + "dog" + ")" * 500, "dog"),
        (" and ".join(["dog"] * 100), " and ".join(["dog"] * 100)),
    ],
)
def test_a_query_is_read_as_meant(text, meaning):
    assert read(text) == meaning


def test_every_name_can_be_written():
    assert parse_query("*", VOCABULARY) == SOUNDS
    assert parse_query(", ".join(map(str, SOUNDS)), VOCABULARY) == SOUNDS


@pytest.mark.parametrize(
    ("text", "culprit", "words", "suggestions"),
    [
        ("dog and aplause", "aplause", 'no class "aplause"', ["applause"]),
        ("claping", "claping", "Did you mean", ["applause"]),
        ("not bells", "bells", "at character 5", ["church_bells"]),
        ("dog cat", "dog cat", "no class", ["dog and cat", "dog or cat"]),
        ("dog adn cat", "adn", "not understood", ["and"]),
        ("dog then cat withn 10s", "withn", "not understood", ["within"]),
        ("(dog) thn cat", "thn", "Expected", ["then"]),
        ("dog not cat", "not", "Expected", ["and not"]),
        ("dog and or cat", "or", "the name of a class", []),
        ("rain > 80", "80", "between 0 and 1", ["0.8"]),
        ("rain > high", "high", "a score", []),
        ("music for ages", "ages", "a length of time", []),
        ("music for 2 weeks", "weeks", "Expected", []),
        ("dog within 5s", "within", "A then B within", []),
        ('dog or "church bells', '"', "never closed", []),
        ("dog) or cat", ")", "closes nothing", []),
        ("(dog or cat", "", 'closing ")"', []),
        ("dog and", "", "the name of a class", []),
        (" ", "", "the name of a class", []),
        ("not " * (MAX_DEPTH + 1) + "dog", "n", "nested", []),
        ("dog" + " for 1s" * 200, "d", "nested", []),
        ("x" * (MAX_LENGTH + 1), "", f"{MAX_LENGTH} characters", []),
    ],
)
def test_a_mistake_gets_its_position_and_advice(text, culprit, words, suggestions):
    with pytest.raises(QueryError) as raised:
        read(text)
    details = raised.value.details
    assert text[details["position"] :][: details["length"]] == culprit
    assert words in str(raised.value)
    assert details["suggestions"] == suggestions


def test_any_text_is_refused_politely_or_reads_back_the_same():
    rng, understood = random.Random(0), 0
    names = [*map(str, SOUNDS), "not dog", "(dog or cat)", "x"]
    joints = [" and ", " or ", " then ", " for 2s and ", " > .5 or ", ",", " within 1:05,"]
    litter = [*"()\"'<>=*-!.:,%\0\\ 9²٣İ", "😀", " for ", "9" * 30, " for 2m\u0131n"]
    for _ in range(3000):
        parts = [rng.choice(kind) for _ in range(rng.randint(1, 4)) for kind in (names, joints)][
            :-1
        ]
        for _ in range(rng.randrange(3)):
            parts.insert(rng.randint(0, len(parts)), rng.choice(litter))
        text = "".join(parts)
        try:
            meaning = read(text)
        except QueryError as error:
            assert 0 <= error.details["position"] <= len(text)
        else:
            assert read(meaning) == meaning
            understood += 1
    assert understood > 500
