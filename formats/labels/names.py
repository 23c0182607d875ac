"""Finding the recording that a label file means. Names repeat between folders, so paths decide."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from earmark.ml.errors import EarmarkError

# What programs and people put between a recording's name and the label file's suffix.
_ADDED = re.compile(
    r"(?:\.table\.\d+|\.birdnet)?[._ -](?:selections?(?:\.table)?|labels?|annotations?)$"
)
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]{1,3}$")
_ROOT = ""
MAX_DEPTH = 32

Parts = tuple[str, ...]


class UnplacedError(EarmarkError):
    """No recording has that name, or several do."""


@dataclass(frozen=True, slots=True)
class Named:
    """A recording. Those of one content are the same to a label."""

    name: str
    collection: str
    content_id: int
    duration_s: float


class Names:
    def __init__(self, recordings: Iterable[Named]) -> None:
        # Each recording is listed under every ending of its path, and under the whole.
        self._by_ending: dict[Parts, list[Named]] = defaultdict(list)
        self._collections: dict[str, str] = {}
        for recording in recordings:
            self._collections[caseless(recording.collection)] = recording.collection
            *folders, name = _parts(recording.name)
            for last in {name, posixpath.splitext(name)[0]}:
                whole = (_ROOT, *folders, last)
                for first in range(len(whole)):
                    self._by_ending[whole[first:]].append(recording)

    def knows(self, file: str) -> bool:
        """Whether any recording, in any folder, has this name."""
        return any((name,) in self._by_ending for name in _spellings(_parts(file)[-1]))

    def find(self, file: str, *, sheet: str = "", collection: str = "") -> Named:
        """The recording that the label file at the path `sheet` calls `file`.

        One path must end with the other: `site2/a.wav` is `a.wav`, but never `site1/a.wav`."""
        wanted = _parts(file)
        # A path counts from the label file's folder, or from one above it.
        folders = _parts(sheet)[:-1]
        bases = ("/".join(folders[:depth]) for depth in range(len(folders), -1, -1))
        paths = [(_ROOT, *_parts(posixpath.join(base, *wanted))) for base in bases]
        paths += [wanted, *((_ROOT, *wanted[first:]) for first in range(1, len(wanted)))]
        # A collection that is not here, as in another server's export, narrows nothing.
        within = self._collections.get(caseless(collection), "")
        if found := self._first(paths, within):
            return _only(found, file)
        near = self._first([wanted[-1:]], within)
        hint = f' The nearest is "{near[0].name}".' if near else ""
        where = f" in {within}" if within else ""
        raise UnplacedError(f'There is no recording "{file}"{where}.{hint}')

    def find_for_sheet(self, sheet: str) -> Named:
        """The recording that a label file is named after, such as `a.wav` for `a.labels.txt`."""
        *folders, name = _parts(sheet)
        for last in _stems(name):
            # Beside it; `x/labels/a.txt` for `x/a.wav`; `labels/x/a.txt` for `audio/x/a.wav`.
            paths = [(_ROOT, *folders, last), (_ROOT, *folders[:-1], last)]
            paths += [(*folders[first:], last) for first in range(len(folders) + 1)]
            if found := next(filter(None, map(self._by_ending.get, paths)), None):
                # `x/labels/a.txt` for `x/audio/a.wav`
                cousins = [f for f in found if _parts(f.name)[:-2] == tuple(folders[:-1])]
                return _only(cousins or found, sheet)
        like = f'no recording is named like "{sheet}"' if sheet else "no recording was given"
        raise UnplacedError(f"It names no file, and {like}.")

    def _first(self, paths: list[Parts], collection: str) -> list[Named]:
        endings = ((*path[:-1], name) for path in paths for name in _spellings(path[-1]))
        for ending in endings:
            named = self._by_ending.get(ending, [])
            if found := [each for each in named if collection in ("", each.collection)]:
                return found
        return []


def caseless(name: str) -> str:
    """The form in which paths, and the names of collections, are compared."""
    return unicodedata.normalize("NFC", name).casefold()


def sheets_beside(sheets: Iterable[str], recordings: Iterable[str]) -> list[str]:
    """The label files that lie beside one of these recordings, and are named after it."""
    paths = {(*p[:-1], name) for p in map(_parts, recordings) for name in _spellings(p[-1])}
    return [
        sheet
        for sheet in sheets
        if any((*_parts(sheet)[:-1], stem) in paths for stem in _stems(_parts(sheet)[-1]))
    ]


def _stems(sheet_name: str) -> tuple[str, str]:
    stem = posixpath.splitext(sheet_name)[0]
    return stem, _ADDED.sub("", stem)


def _parts(path: str) -> Parts:
    plain = caseless(path).replace("\\", "/")
    return tuple(posixpath.normpath(plain).lstrip("/").split("/")[-MAX_DEPTH:])


def _spellings(name: str) -> tuple[str, ...]:
    """As written, then without its suffix: the audio may have been converted since."""
    return (name, posixpath.splitext(name)[0]) if _SUFFIX.search(name) else (name,)


def _only(found: list[Named], file: str) -> Named:
    found = [each for each in found if each.name == file] or found
    if other := next((each for each in found if each.content_id != found[0].content_id), None):
        both = " or ".join(f'"{each.name}" in {each.collection}' for each in (found[0], other))
        raise UnplacedError(f'"{file}" could be {both}. Give its folder, or name the recording.')
    return found[0]
