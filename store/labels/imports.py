"""Storing many labels at once, whose classes are known only by name."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Double, Select, select, type_coerce
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.ml.learning.marks import NamedLabel
from earmark.ml.learning.names import fold
from earmark.store.classes import all_classes, ensure_classes
from earmark.store.labels.changes import DIGITS, NewLabel, import_labels
from earmark.store.tables.recordings import Collection, Content, Recording

MAX_NEW_CLASSES = 1000


@dataclass(frozen=True)
class Imported:
    change_id: int | None
    is_new: list[bool]  # for each label that was given
    classes: list[str]


def named_recordings(*conditions: ColumnElement[bool]) -> Select[str, str, int, float]:
    """Each recording's name, collection, content id and duration, oldest first."""
    duration_s = type_coerce(Content.duration_s, Double[float]())  # an indexed content has one
    return (
        select(Recording.name, Collection.name, Recording.content_id, duration_s)
        .join(Collection)
        .join(Content)
        .where(*conditions)
        .order_by(Recording.id)
    )


def import_named(session: Session, labels: Sequence[NamedLabel], author: str) -> Imported:
    """Add the labels that are not there yet, as one change, creating their classes."""
    names = dict.fromkeys(label.class_name for label in labels)
    unknown = set(map(fold, names)) - {each.key for each in all_classes(session)}
    if len(unknown) > MAX_NEW_CLASSES:
        raise EarmarkError(
            f"This would create {len(unknown):,} classes; the limit is {MAX_NEW_CLASSES:,}. "
            "Is the right column taken for the class? Name it with `column`."
        )
    classes = ensure_classes(session, names)
    wanted = [
        NewLabel(
            content_id, classes[name].id, round(start, DIGITS), round(end, DIGITS), rest, present
        )
        for content_id, name, (start, end, present, rest) in labels
    ]
    change, added = import_labels(session, wanted, author)
    uncounted, is_new = set(added), []
    for label in wanted:
        is_new.append(label in uncounted)
        uncounted.discard(label)
    class_names = sorted({each.name for each in classes.values()})
    return Imported(change.id if change else None, is_new, class_names)
