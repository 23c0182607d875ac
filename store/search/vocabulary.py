"""The classes that a query can name."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import QueryableAttribute, Session

from earmark.store.classes import fold
from earmark.store.search.terms import Sound
from earmark.store.tables.models import ActiveModel, Detector, ModelClass, SoundClass


class Vocabulary:
    def __init__(self, classes: Iterable[tuple[Sound, Sequence[str]]]) -> None:
        """Takes each class with its aliases. A name goes before another class's alias."""
        aliases = dict(classes)
        self.sounds = list(aliases)
        self._known = {fold(alias): sound for sound in aliases for alias in aliases[sound]}
        self._known |= {fold(sound.name): sound for sound in aliases}

    def find(self, name: str) -> Sound | None:
        return self._known.get(fold(name)) or self._known.get(fold(name.replace("-", " ")))

    def nearest(self, name: str) -> list[Sound]:
        """Up to three classes that are spelled much like this name, or share a word with it."""
        words = set(fold(name).split("_"))
        keys = difflib.get_close_matches(fold(name), self._known, cutoff=0.7)
        keys += [key for key in self._known if words & set(key.split("_"))]
        return list(dict.fromkeys(self._known[key] for key in keys))[:3]


def read_vocabulary(
    session: Session, model_id: QueryableAttribute[Any] = ActiveModel.model_id
) -> Vocabulary:
    active = ModelClass.model_id == select(model_id).scalar_subquery()
    rows = session.execute(
        select(
            SoundClass.name,
            SoundClass.id,
            Detector.id,
            Detector.run_key + "_" + cast(Detector.output, Text),
            SoundClass.aliases,
        )
        .select_from(SoundClass)
        .outerjoin(ModelClass, (ModelClass.class_id == SoundClass.id) & active)
        .outerjoin(Detector, Detector.id == ModelClass.detector_id)
        .order_by(SoundClass.id)
    )
    return Vocabulary((Sound(*row[:4]), row.aliases) for row in rows)
