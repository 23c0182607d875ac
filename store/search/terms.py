"""A parsed query. `str(term)` is a query that parses back to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

KEYWORD = r"(?:and|or|not|then|within|for)"
WORD_CHARACTER = r"""[^\s()<>=,*"“”„&|!≥≤]"""
WORD = rf"""(?!{KEYWORD}(?!{WORD_CHARACTER}))(?!['\u2018-]){WORD_CHARACTER}+"""

Comparison = Literal[">", ">=", "<", "<="]


@dataclass(frozen=True)
class Sound:
    """A class. One that has no detector yet is heard only where labels say so."""

    name: str
    class_id: int
    detector_id: int | None = None
    detector_key: str | None = None  # unlike the id, it means the same in every database

    def __str__(self) -> str:
        if re.fullmatch(WORD, self.name, re.IGNORECASE):
            return self.name
        return '"{}"'.format(self.name.replace('"', '""'))


@dataclass(frozen=True)
class Compared:
    sound: Sound
    comparison: Comparison
    threshold: float

    def __str__(self) -> str:
        return f"{self.sound} {self.comparison} {self.threshold:.10g}"


@dataclass(frozen=True)
class Not:
    term: "Term"

    def __str__(self) -> str:
        return f"not {_part(self.term)}"


@dataclass(frozen=True)
class And:
    terms: tuple["Term", ...]

    def __str__(self) -> str:
        return " and ".join(map(_part, self.terms))


@dataclass(frozen=True)
class Or:
    terms: tuple["Term", ...]

    def __str__(self) -> str:
        return " or ".join(map(_part, self.terms))


@dataclass(frozen=True)
class Lasting:
    term: "Term"
    duration_s: float

    def __str__(self) -> str:
        return f"{_part(self.term)} for {self.duration_s:.10g}s"


@dataclass(frozen=True)
class Then:
    before: "Term"
    term: "Term"
    within_s: float

    def __str__(self) -> str:
        return f"{_part(self.before)} then {_part(self.term)} within {self.within_s:.10g}s"


Term = Sound | Compared | Not | And | Or | Lasting | Then


def sounds_in(term: Term) -> Iterator[Sound]:
    match term:
        case Sound():
            yield term
        case Compared(sound):
            yield sound
        case And(terms) | Or(terms):
            for each in terms:
                yield from sounds_in(each)
        case Then(before, after):
            yield from sounds_in(before)
            yield from sounds_in(after)
        case Not(inner) | Lasting(inner):
            yield from sounds_in(inner)


def subject(term: Term) -> str:
    """What the term's events are events of: a class's name, or else the combination."""
    match term:
        case Sound(name) | Compared(Sound(name), ">" | ">="):
            return name
        case Lasting(inner) | Then(_, inner):
            return subject(inner)
    return str(term)


def _part(term: Term) -> str:
    return str(term) if isinstance(term, Sound | Compared | Not) else f"({term})"
