"""Adding, editing and deleting labels. Each call is one change, which can be undone."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.store.database import among, copy_rows
from earmark.store.errors import ConflictError, NotFoundError
from earmark.store.labels.verdicts import rewrite_verdicts
from earmark.store.tables.labels import ChangeKind, Label, LabelChange
from earmark.store.tables.models import SoundClass
from earmark.store.tables.recordings import Content

DIGITS = 6  # of a second, as label files have: a label exported and imported is the same label
LABEL_TYPES = {"content_id": "int8", "class_id": "int8", "start_s": "float8", "end_s": "float8"}
LABEL_TYPES |= {"rest": "bool", "present": "bool", "change_id": "int8"}


class NewLabel(NamedTuple):
    """All but `present` identify a label: another with the same takes its place."""

    content_id: int
    class_id: int
    start_s: float
    end_s: float
    rest: bool
    present: bool


@dataclass(frozen=True)
class Undone:
    change: LabelChange
    removed: int
    restored: int


def new_label(
    content: Content, class_id: int, start_s: float, end_s: float, *, present: bool
) -> NewLabel:
    """A label on this content, cut at its end."""
    duration_s = content.duration_s or 0
    if end_s < start_s:
        raise EarmarkError(f"The label ends at {end_s:g} s, before it starts at {start_s:g} s.")
    if start_s >= duration_s and start_s > 0:
        raise EarmarkError(
            f"The label starts at {start_s:g} s, but the recording lasts {duration_s:g} s."
        )
    end_s = min(end_s, duration_s)
    return NewLabel(
        content.id, class_id, round(start_s, DIGITS), round(end_s, DIGITS), False, present
    )


def rest_label(content: Content, class_id: int) -> NewLabel:
    """Says that the content is fully labelled for the class."""
    return NewLabel(
        content.id, class_id, 0, round(content.duration_s or 0, DIGITS), rest=True, present=False
    )


def get_label(session: Session, label_id: int) -> Label:
    if label := session.get(Label, label_id, populate_existing=True):
        return label
    raise NotFoundError(f"There is no label {label_id}.")


def add_label(session: Session, new: NewLabel, author: str) -> Label:
    _lock(session, [new])
    change = _begin(session, "add", author, _remove(session, _same_as(new)))
    return _insert(session, new._asdict(), change)


def edit_label(session: Session, label: Label, new: NewLabel, author: str) -> Label:
    """The label keeps its id, and becomes the newest."""
    _lock(session, [label, new])
    label_id = get_label(session, label.id).id
    replaced = _remove(session, (Label.id == label_id) | _same_as(new))
    change = _begin(session, "edit", author, replaced)
    return _insert(session, new._asdict() | {"id": label_id}, change)


def delete_label(session: Session, label: Label, author: str) -> None:
    _lock(session, [label])
    replaced = _remove(session, Label.id == get_label(session, label.id).id)
    _begin(session, "delete", author, replaced)
    rewrite_verdicts(session, _pairs(replaced))


def import_labels(
    session: Session, labels: Sequence[NewLabel], author: str
) -> tuple[LabelChange | None, list[NewLabel]]:
    """Add those that are not there yet, later ones being newer. Returns the change and them."""
    _lock(session, labels)
    wanted = {label[:-1]: label for label in labels}
    columns = (getattr(Label, name) for name in NewLabel._fields)
    overruled = []
    for label_id, *known in session.execute(
        select(Label.id, *columns).where(
            among(Label.content_id, {label.content_id for label in labels}),
            among(Label.class_id, {label.class_id for label in labels}),
        )
    ):
        if same := wanted.get(tuple(known[:-1])):
            if same.present == known[-1]:
                del wanted[same[:-1]]
            else:
                overruled.append(label_id)
    added = list(wanted.values())
    if not added:
        return None, []
    change = _begin(session, "import", author, _remove(session, among(Label.id, overruled)))
    copy_rows(session, "labels", LABEL_TYPES, ((*label, change.id) for label in added))
    rewrite_verdicts(session, {(label.class_id, label.content_id) for label in added})
    return change, added


def copy_labels(session: Session, from_content_id: int, to_content_id: int) -> None:
    """Give a content the labels of another that holds the same sound, with who and when."""
    sources = session.scalars(
        select(Label).filter_by(content_id=from_content_id).order_by(Label.id)
    ).all()
    rows = [
        {name: getattr(label, name) for name in LABEL_TYPES} | {"content_id": to_content_id}
        for label in sources
    ]
    if rows:
        _lock_classes(session, {label.class_id for label in sources})
        session.execute(insert(Label).on_conflict_do_nothing(), rows)
        rewrite_verdicts(session, _pairs(rows))


def undo(session: Session, author: str, change_id: int | None) -> Undone:
    """Take back a change: the author's latest, unless one is named."""
    query = select(LabelChange).with_for_update()
    if change_id is None:
        query = query.filter_by(author=author, undone_at=None).order_by(LabelChange.id.desc())
    else:
        query = query.filter_by(id=change_id)
    if not (change := session.scalars(query.limit(1)).first()):
        raise NotFoundError("There is no such change." if change_id else "Nothing is left to undo.")
    if change.undone_at:
        raise ConflictError(f"Change {change.id} has already been undone.")
    change.undone_at = session.scalar(select(func.now()))

    added_to = session.scalars(select(Label.class_id).filter_by(change_id=change.id).distinct())
    classes = _lock_classes(session, {*added_to, *(row["class_id"] for row in change.replaced)})
    contents = _lock_contents(session, {row["content_id"] for row in change.replaced})
    removed = _remove(session, Label.change_id == change.id)
    standing = set(
        session.scalars(
            select(LabelChange.id).where(
                among(LabelChange.id, {row["change_id"] for row in change.replaced}),
                LabelChange.undone_at.is_(None),
            )
        )
    )
    back = [
        row
        for row in change.replaced
        if row["class_id"] in classes
        and row["content_id"] in contents
        and row["change_id"] in standing
    ]
    restoring = insert(Label).on_conflict_do_nothing().returning(Label.id)
    restored = session.scalars(restoring, back).all() if back else []
    rewrite_verdicts(session, _pairs(removed + back))
    return Undone(change, len(removed), len(restored))


def _begin(
    session: Session, kind: ChangeKind, author: str, replaced: list[dict[str, Any]]
) -> LabelChange:
    change = LabelChange(kind=kind, author=author, replaced=replaced)
    session.add(change)
    session.flush()
    return change


def _insert(session: Session, values: dict[str, Any], change: LabelChange) -> Label:
    inserting = insert(Label).values(values | {"change_id": change.id}).returning(Label.id)
    label_id = session.scalars(inserting).one()
    rewrite_verdicts(session, _pairs([values, *change.replaced]))
    return get_label(session, label_id)


def _remove(session: Session, condition: ColumnElement[bool]) -> list[dict[str, Any]]:
    removed = session.execute(
        delete(Label).where(condition).returning(*Label.__table__.columns),
        execution_options={"synchronize_session": False},
    )
    return [dict(row) for row in removed.mappings()]


def _same_as(new: NewLabel) -> ColumnElement[bool]:
    return (
        (Label.content_id == new.content_id)
        & (Label.class_id == new.class_id)
        & (Label.start_s == new.start_s)
        & (Label.end_s == new.end_s)
        & (Label.rest == new.rest)
    )


def _pairs(rows: Iterable[dict[str, Any]]) -> set[tuple[int, int]]:
    return {(row["class_id"], row["content_id"]) for row in rows}


def _lock(session: Session, labels: Sequence[Label | NewLabel]) -> None:
    class_ids = {label.class_id for label in labels}
    content_ids = {label.content_id for label in labels}
    if _lock_classes(session, class_ids) != class_ids:
        raise ConflictError("The class has just been removed.")
    if _lock_contents(session, content_ids) != content_ids:
        raise ConflictError("The recording has just been deleted.")


def _lock_classes(session: Session, ids: Collection[int]) -> set[int]:
    """Changes to one class's labels take turns, so that none derives a stale verdict."""
    query = select(SoundClass.id).where(among(SoundClass.id, ids)).order_by(SoundClass.id)
    return set(session.scalars(query.with_for_update(key_share=True)))


def _lock_contents(session: Session, ids: Collection[int]) -> set[int]:
    query = select(Content.id).where(among(Content.id, ids)).order_by(Content.id)
    return set(session.scalars(query.with_for_update(read=True, key_share=True)))
