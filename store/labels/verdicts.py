"""Reading labels in bulk, and keeping the verdicts that search reads in step with them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from earmark.ml.learning.marks import ABSENT, PRESENT, Mark, decide
from earmark.store.database import among, copy_rows
from earmark.store.tables.labels import Label, Verdict
from earmark.store.tables.recordings import Content

VERDICT_TYPES = {"class_id": "int8", "content_id": "int8", "present": "int4[]", "absent": "int4[]"}


@dataclass(frozen=True)
class Marked:
    """One class's labels on one content, from oldest to newest."""

    duration_s: float
    marks: list[Mark]


def read_marks(
    session: Session, class_id: int, *conditions: ColumnElement[bool]
) -> dict[int, Marked]:
    """By content id."""
    rows = session.execute(
        select(
            Content.id, Content.duration_s, Label.start_s, Label.end_s, Label.present, Label.rest
        )
        .join(Label)
        .where(Label.class_id == class_id, *conditions)
        .order_by(Label.content_id, Label.change_id, Label.id)
    )
    marked: dict[int, Marked] = {}
    for content_id, duration_s, start_s, end_s, present, rest in rows:
        if content_id not in marked:
            marked[content_id] = Marked(duration_s or 0, [])
        marked[content_id].marks.append(Mark(start_s, end_s, present, rest))
    return marked


def rewrite_verdicts(session: Session, pairs: Collection[tuple[int, int]]) -> None:
    """Derive the verdicts of these (class id, content id) anew. Their classes must be locked."""
    by_class = defaultdict(set)
    for class_id, content_id in pairs:
        by_class[class_id].add(content_id)
    for class_id, content_ids in by_class.items():
        session.execute(
            delete(Verdict).where(
                Verdict.class_id == class_id, among(Verdict.content_id, content_ids)
            )
        )
        rows = []
        marked = read_marks(session, class_id, among(Label.content_id, content_ids))
        for content_id, each in marked.items():
            states = decide(each.marks, each.duration_s)
            present, absent = (np.flatnonzero(states == s).tolist() for s in (PRESENT, ABSENT))
            rows.append((class_id, content_id, present, absent))
        copy_rows(session, "verdicts", VERDICT_TYPES, rows)
