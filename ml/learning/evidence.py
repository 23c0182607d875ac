"""What a class is retrained on, and what the gate is then shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from earmark.ml.learning.places import Labelled, Places, content_of, join_places
from earmark.ml.training.folds import FOLDS, assign_folds

# Labels in fewer groups than this say little about other recordings.
FEWEST_GROUPS = 3

Scores = NDArray[np.floating]


@dataclass(frozen=True)
class Lesson:
    """One class's labelled segments. `name` is its name among the rehearsal examples."""

    name: str
    labelled: Labelled
    folds: NDArray[np.int64]
    is_spread: bool  # The folds divide recordings. If not, they divide the time within them.


@dataclass(frozen=True)
class Bank:
    """The features of all the labelled segments, by rising place."""

    places: Places
    features: NDArray[np.float16]

    def at(self, places: Places) -> NDArray[np.float16]:
        return self.features[np.searchsorted(self.places, places)]


@dataclass(frozen=True)
class Trial:
    """A candidate's scores for one class. A held-out score is NaN where none could be had."""

    held_out: Scores  # of the labelled segments
    learned: Scores  # of the same, by the finished detector
    nothing: Scores  # of the rehearsal's silence and noise, by the finished detector
    rehearsed: "Rehearsed | None" = None
    original: Scores | None = None  # of the labelled segments, by the detector that was corrected
    is_coherent: bool = False  # The present segments are more alike than chance allows.


@dataclass(frozen=True)
class Rehearsed:
    """A corrected detector beside its original, on the rehearsal examples, both held out."""

    targets: NDArray[np.int8]
    before: Scores
    after: Scores
    nothing_before: Scores
    groups: NDArray[np.int64] | None  # None if the targets are only what the original said


def plan_lessons(classes: Sequence[tuple[str, Labelled]]) -> list[Lesson]:
    """Deal the labels into folds. A group lies in the same fold for every class that is spread."""
    kinds = (
        (str(group), [f"{number} {state}"])
        for number, (_, labelled) in enumerate(classes)
        for state in (True, False)
        for group in np.unique(labelled.groups[labelled.present == state])
    )
    fold_of = assign_folds(kinds, seed=0)
    lessons = []
    for name, labelled in classes:
        groups, index = np.unique(labelled.groups, return_inverse=True)
        folds = np.array([fold_of[str(group)] for group in groups], np.int64)[index]
        states = [rows for rows in (labelled.present, ~labelled.present) if rows.any()]
        is_spread = all(
            len(np.unique(labelled.groups[rows])) >= FEWEST_GROUPS and np.ptp(folds[rows]) > 0
            for rows in states
        )
        if not is_spread:
            for rows in states:
                folds[rows] = np.arange(rows.sum()) * FOLDS // rows.sum()
        lessons.append(Lesson(name, labelled, folds, is_spread))
    return lessons


def all_places(lessons: Sequence[Lesson]) -> Places:
    return np.unique(join_places([lesson.labelled.places for lesson in lessons]))


_RECORD = np.dtype([("place", "<i8"), ("score", "<f4")])


def remember(lesson: Lesson, trial: Trial) -> bytes:
    """A detector's held-out scores, by which it is later compared with its successors."""
    record = np.empty(len(trial.held_out), _RECORD)
    record["place"] = lesson.labelled.places
    record["score"] = trial.held_out if lesson.is_spread else np.nan
    return record.tobytes()


@dataclass(frozen=True)
class Incumbent:
    """The active detector's scores for the labelled segments: NaN where it has an unfair edge."""

    scores: Scores
    is_old: NDArray[np.bool_]  # It was trained on these, and the score is a held-out one.


def recall_incumbent(lesson: Lesson, stored: Scores, remembered: bytes | None) -> Incumbent:
    """`stored` are its scores in the archive, which flatter it where it learned from labels."""
    places, groups = lesson.labelled.places, lesson.labelled.groups
    record = np.frombuffer(remembered or b"", _RECORD)
    is_old = np.isin(places, record["place"])
    scores = np.array(stored, float)
    if lesson.is_spread:
        heard = groups[np.isin(content_of(places), content_of(record["place"]))]
        scores[np.isin(groups, heard)] = np.nan
    scores[is_old] = record["score"][np.searchsorted(record["place"], places[is_old])]
    return Incumbent(scores, is_old)
