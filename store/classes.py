"""Classes, found by name or alias whatever the letter case."""

import difflib
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from earmark.ml.learning.names import clean_name, fold
from earmark.store.database import Lock, lock
from earmark.store.errors import ConflictError, LabelsAtStakeError, NotFoundError, UnknownClassError
from earmark.store.tables.labels import Label
from earmark.store.tables.models import ActiveModel, ModelClass, SoundClass


def all_classes(session: Session) -> Sequence[SoundClass]:
    return session.scalars(select(SoundClass).order_by(SoundClass.key)).all()


def ensure_class(
    session: Session, name: str, description: str = "", aliases: Sequence[str] = ()
) -> SoundClass:
    """The class of this name, created if there is none."""
    name = clean_name(name)
    session.execute(
        insert(SoundClass)
        .values(name=name, key=fold(name), description=description, aliases=list(aliases))
        .on_conflict_do_nothing()
    )
    return session.scalars(select(SoundClass).filter_by(key=fold(name))).one()


def ensure_classes(session: Session, names: Iterable[str]) -> dict[str, SoundClass]:
    """The class that each name or alias means. Those that there are not are created."""
    known = _by_spelling(all_classes(session))
    # In a fixed order, so that two imports cannot wait for each other.
    return {
        name: known.get(fold(name)) or ensure_class(session, name)
        for name in sorted(dict.fromkeys(names), key=fold)
    }


def named_class(session: Session, name: str) -> SoundClass:
    """The class with this name or, failing that, this alias. It need not have a detector."""
    known = _by_spelling(all_classes(session))
    if found := known.get(fold(name)):
        return found
    raise UnknownClassError(name, _nearest(name, known))


def get_class(session: Session, name_or_id: str) -> SoundClass:
    """A name can be a number, so `id:3` and `name:3` say which is meant."""
    classes, asked = all_classes(session), fold(name_or_id)
    by_id = {str(each.id): each for each in classes}.get(asked.removeprefix("id:"))
    by_name = _by_spelling(classes).get(fold(name_or_id.removeprefix("name:")))
    if by_id and by_name and by_id is not by_name and asked.isdigit():
        raise ConflictError(
            f'{asked} is a class\'s name, and the id of "{by_id.name}". '
            f"Write name:{asked} or id:{asked}."
        )
    if found := by_id or by_name:
        return found
    raise NotFoundError(f'There is no class "{name_or_id}".')


def active_members(session: Session) -> dict[int, ModelClass]:
    """The active model's detector and quality for each class that it has, by the class's id."""
    members = session.scalars(
        select(ModelClass).join(ActiveModel, ActiveModel.model_id == ModelClass.model_id)
    )
    return {member.class_id: member for member in members}


def label_counts(session: Session) -> dict[tuple[int, bool], int]:
    """How many labels there are, by class id and `present`."""
    counted = select(Label.class_id, Label.present, func.count()).group_by(
        Label.class_id, Label.present
    )
    return {(class_id, present): count for class_id, present, count in session.execute(counted)}


def create_class(session: Session, name: str, description: str) -> SoundClass:
    _require_free(session, name, own_id=None)
    return ensure_class(session, name, description)


def change_class(
    session: Session,
    sound_class: SoundClass,
    *,
    name: str | None,
    description: str | None,
    aliases: Sequence[str] | None,
) -> None:
    """Labels and models refer to its id, so they follow a new name."""
    lock(session, Lock.ACTIVE_MODEL)
    for spelling in [*([name] if name else []), *(aliases or [])]:
        _require_free(session, spelling, own_id=sound_class.id)
    if name:
        sound_class.name, sound_class.key = clean_name(name), fold(name)
    if description is not None:
        sound_class.description = description
    if aliases is not None:
        sound_class.aliases = [clean_name(alias) for alias in aliases]


def remove_class(session: Session, sound_class: SoundClass, *, force: bool) -> None:
    """Remove it from every model. Its labels go too, but only by `force`."""
    lock(session, Lock.ACTIVE_MODEL)
    session.get_one(SoundClass, sound_class.id, with_for_update=True)
    count = session.scalar(select(func.count()).where(Label.class_id == sound_class.id))
    if count and not force:
        raise LabelsAtStakeError(f'The class "{sound_class.name}"', count)
    if set(active_members(session)) == {sound_class.id}:
        raise ConflictError(f'"{sound_class.name}" is the active model\'s only class.')
    session.execute(delete(SoundClass).filter_by(id=sound_class.id))


def _require_free(session: Session, name: str, *, own_id: int | None) -> None:
    other = _by_spelling(all_classes(session)).get(fold(name))
    if other and other.id != own_id:
        what = "a class" if other.key == fold(name) else f'another name for "{other.name}"'
        raise ConflictError(f'"{name}" is already {what}.')


def _by_spelling(classes: Sequence[SoundClass]) -> dict[str, SoundClass]:
    by_alias = {fold(alias): each for each in classes for alias in each.aliases}
    return by_alias | {each.key: each for each in classes}


def _nearest(name: str, known: Mapping[str, SoundClass]) -> list[str]:
    near = difflib.get_close_matches(fold(name), known)
    return list(dict.fromkeys(known[key].name for key in near))
