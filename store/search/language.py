"""The query language: text in, terms out, or a mistake with its position."""

import difflib
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from earmark.ml.errors import EarmarkError
from earmark.store.search.terms import (
    KEYWORD,
    WORD,
    WORD_CHARACTER,
    And,
    Compared,
    Comparison,
    Lasting,
    Not,
    Or,
    Sound,
    Term,
    Then,
    sounds_in,
)
from earmark.store.search.vocabulary import Vocabulary

MAX_LENGTH = 2000
MAX_DEPTH = 20
WITHIN_S = 10.0

KEYWORDS = re.findall(r"\w+", KEYWORD)
UNITS = {
    "ms millisecond milliseconds": 0.001,
    "s sec secs second seconds": 1,
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
}
UNIT_S = {word: seconds for words, seconds in UNITS.items() for word in words.split()}
COMPARISONS: dict[str, Comparison] = {
    ">": ">",
    ">=": ">=",
    "≥": ">=",
    "<": "<",
    "<=": "<=",
    "≤": "<=",
}
NUMBER = r"(?:[0-9]{1,9}(?:[.,][0-9]+)?|\.[0-9]+)"
SPAN = rf"({NUMBER})\s*((?a:{'|'.join(UNIT_S)}))(?![a-z])"
END = rf"(?!{WORD_CHARACTER})"

GRAMMAR = rf"""
start: _OPENING? sequence ("," sequence)* | _OPENING? EVERYTHING
?sequence: either | sequence _THEN either [_WITHIN DURATION] -> then
?either: both (_OR both)*
?both: negation | both _AND negation | both _FOR DURATION -> lasting
?negation: atom | _NOT negation -> negated
?atom: name | name COMPARISON THRESHOLD -> compared | "(" sequence ")"
name: WORD+ | QUOTED

_OPENING.3: /(?:segments|events|recordings|clips)\s+(?:containing|with|of)\s/i
_AND.2: /(?:and|but){END}|&&?/i
_OR.2: /or{END}|\|\|?/i
_NOT.2: /not{END}|!|-/i
_THEN.2: /then{END}/i
_WITHIN.2: /within{END}/i
_FOR.2: /for{END}/i
EVERYTHING: "*"
COMPARISON: /[<>]=?|[≥≤]/
THRESHOLD: /{NUMBER}(?:\s*%)?/
DURATION: /(?:[0-9]{{1,6}}:){{1,2}}[0-5][0-9](?:\.[0-9]+)?|(?:{SPAN}\s*)+|{NUMBER}{END}/i
QUOTED: /"(?:[^"]|"")*"|'[^']*'|[“„][^“”]*[“”]|\u2018[^\u2019]*\u2019/
WORD: /{WORD}/i
%ignore /\s+/
"""
# The first of these that the parser could have taken is what the message asks for.
WANTED = {
    "DURATION": "a length of time, such as 10s or 2min",
    "THRESHOLD": "a score from 0 to 1, such as 0.8",
    "_NOT": "the name of a class",
    "_OR": '"and", "or", "then" or "for"',
}


class QueryError(EarmarkError):
    """`position` counts characters from 0. A suggestion replaces `length` of them from there."""

    def __init__(
        self, message: str, position: int, length: int, suggestions: Sequence[str] = ()
    ) -> None:
        hint = " or ".join(each if '"' in each else f'"{each}"' for each in suggestions)
        advice = f" Did you mean {hint}?" if hint else ""
        super().__init__(f"{message} (at character {position + 1}).{advice}")
        self.details = {"position": position, "length": length, "suggestions": list(suggestions)}


def parse_query(text: str, vocabulary: Vocabulary) -> list[Term]:
    """The searches that the text asks for: one, or several that commas separate."""
    if len(text) > MAX_LENGTH:
        raise QueryError(f"A query may have {MAX_LENGTH} characters, no more", MAX_LENGTH, 0)
    if whole := vocabulary.find(text):
        return [whole]
    try:
        parts: list[Any] = _parser().parse(text).children
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise _explain(error, text) from None
    if isinstance(parts[0], Token):
        return list(vocabulary.sounds)
    return list(dict.fromkeys(_build(part, vocabulary, 1) for part in parts))


def class_names(terms: Sequence[Term]) -> list[str]:
    return list(dict.fromkeys(sound.name for term in terms for sound in sounds_in(term)))


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, parser="lalr", propagate_positions=True)


def _build(tree: Tree[Any], vocabulary: Vocabulary, depth: int) -> Term:
    if depth > MAX_DEPTH:
        message = f"A query may be nested {MAX_DEPTH} deep, no more"
        raise QueryError(message, tree.meta.start_pos, 1)

    def build(child: Any) -> Term:
        return _build(child, vocabulary, depth + 1)

    match tree.data, tree.children:
        case "name", words:
            return _sound(words, vocabulary)
        case "compared", [name, comparison, threshold]:
            sound = _sound(name.children, vocabulary)
            return Compared(sound, COMPARISONS[str(comparison)], _threshold(threshold))
        case "lasting", [inner, duration]:
            return Lasting(build(inner), _seconds(duration))
        case "then", [before, after, within]:
            return Then(build(before), build(after), _seconds(within) if within else WITHIN_S)
        case "either", children:
            return Or(tuple(map(build, children)))
        case "both", children:
            while children[0].data == "both":  # a chain of `and` is not nesting
                children = [*children[0].children, *children[1:]]
            return And(tuple(map(build, children)))
    return Not(build(tree.children[0]))


def _sound(words: Sequence[Any], vocabulary: Vocabulary) -> Sound:
    is_quoted = words[0].type == "QUOTED"
    name = words[0][1:-1].replace('""', '"') if is_quoted else " ".join(words)
    if sound := vocabulary.find(name):
        return sound
    known = [vocabulary.find(word) for word in words]
    suggestions = [str(sound) for sound in vocabulary.nearest(name)]
    if len(words) > 1 and all(known):
        suggestions = [f" {joint} ".join(map(str, known)) for joint in ("and", "or")]
    elif len(words) > 1 and any(known):
        for word, sound in zip(words, known, strict=True):
            if not sound and (near := _keywords_like(word)):
                raise QueryError(f'"{word}" is not understood', word.start_pos, len(word), near)
    start, end = words[0].start_pos, words[-1].end_pos
    raise QueryError(f'There is no class "{name}"', start, end - start, suggestions)


def _threshold(token: Any) -> float:
    number = float(token.rstrip("%").replace(",", "."))
    threshold = round(number / 100 if token.endswith("%") else number, 4)
    if threshold > 1:
        suggestions = [f"{number / 100:g}"] if number <= 100 else []
        raise QueryError("A score lies between 0 and 1", token.start_pos, len(token), suggestions)
    return threshold


def _seconds(token: Any) -> float:
    text = token.casefold().replace(",", ".")
    if spans := re.findall(SPAN, text):
        return round(sum(float(number) * UNIT_S[unit] for number, unit in spans), 3)
    fields = reversed(text.split(":"))
    return round(sum(float(field) * 60**place for place, field in enumerate(fields)), 3)


def _explain(error: UnexpectedCharacters | UnexpectedToken, text: str) -> QueryError:
    is_token = isinstance(error, UnexpectedToken)
    at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
    position = len(text) if at_end else error.pos_in_stream or 0
    possible = error.accepts if isinstance(error, UnexpectedToken) else error.allowed
    wanted = next((words for name, words in WANTED.items() if name in possible), WANTED["_OR"])
    if at_end:
        wanted = 'a closing ")"' if "RPAR" in possible else wanted
        return QueryError(f"The query ends where it needs {wanted}", position, 0)
    found = re.split(r"(?<=.)[\s()]", text[position:])[0]
    if not is_token and found[0] in "\"'“„\u2018":
        return QueryError("This quotation mark is never closed", position, 1)
    if found[0] == ")" and wanted == WANTED["_OR"]:
        return QueryError('This ")" closes nothing', position, 1)
    if found.casefold() == "not" and "_OR" in possible:
        suggestions = ["and not"]
    elif found.casefold() == "within":
        return QueryError('"within" ends a "then": write A then B within 10s', position, len(found))
    else:
        suggestions = _keywords_like(found) if "_OR" in possible else []
    return QueryError(f'Expected {wanted}, not "{found}"', position, len(found), suggestions)


def _keywords_like(word: str) -> list[str]:
    return difflib.get_close_matches(word.casefold(), KEYWORDS, n=1)
