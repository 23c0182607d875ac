"""Classes: what can be searched for, how well it is found, and how many labels it has."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from sqlalchemy.orm import Session

from earmark.ml.learning.names import fold
from earmark.ml.learning.report import LabelCounts
from earmark.ml.spec import Quality
from earmark.server.api import Deletion, Name, Schema, route, store
from earmark.server.paging import Page, PageQuery
from earmark.store import classes
from earmark.store.tables.models import SoundClass

Description = Annotated[str, Field(max_length=2000)]


class ClassOut(Schema):
    id: int
    name: str
    description: str
    aliases: list[str]
    """Other names that search and labels understand."""
    searchable: bool
    """The active model has a detector for it. If not, search finds only its labels."""
    built_in: bool
    quality: Quality | None
    """Measured on recordings that the detector was not trained on. Null if there were too few."""
    labels: LabelCounts


class ClassQuery(PageQuery):
    limit: int = Field(1000, ge=1, le=1000)


class NewClass(Schema):
    name: Name
    description: Description = ""


class ClassChange(Schema):
    name: Name | None = None
    description: Description | None = None
    aliases: list[Name] | None = Field(None, max_length=50)


@route("GET", "/classes", role="viewer")
def list_classes(query: ClassQuery) -> Page[ClassOut]:
    """List the classes by name, with their measured quality."""
    after = query.after(str) or ""
    with store().snapshot() as session:
        later = [each for each in classes.all_classes(session) if each.key > after]
        shown = _show(session, sorted(later, key=lambda each: each.key)[: query.limit + 1])
    return query.page(shown, lambda each: each, lambda each: fold(each.name))


@route("POST", "/classes", role="editor", status=201)
def create_class(body: NewClass) -> ClassOut:
    """Create a class. Labelling with a new name does that too."""
    with store().transaction() as session:
        return _show(session, [classes.create_class(session, body.name, body.description)])[0]


@route("GET", "/classes/<path:name>", role="viewer")
def get_class(name: str) -> ClassOut:
    """Show one class, by name or id. Where a number is both, write `name:3` or `id:3`."""
    with store().snapshot() as session:
        return _show(session, [classes.get_class(session, name)])[0]


@route("PATCH", "/classes/<path:name>", role="editor")
def change_class(name: str, body: ClassChange) -> ClassOut:
    """Rename or describe a class. Its labels and detectors follow."""
    with store().transaction() as session:
        found = classes.get_class(session, name)
        classes.change_class(
            session, found, name=body.name, description=body.description, aliases=body.aliases
        )
        return _show(session, [found])[0]


@route("DELETE", "/classes/<path:name>", role="admin")
def remove_class(name: str, query: Deletion) -> None:
    """Remove a class from every model. It is refused with 409 if the class has labels."""
    with store().transaction() as session:
        classes.remove_class(session, classes.get_class(session, name), force=query.force)


def _show(session: Session, found: Sequence[SoundClass]) -> list[ClassOut]:
    members, counts = classes.active_members(session), classes.label_counts(session)
    qualities = {id_: Quality(**each.quality) for id_, each in members.items() if each.quality}
    return [
        ClassOut(
            id=each.id,
            name=each.name,
            description=each.description,
            aliases=each.aliases,
            searchable=each.id in members,
            built_in=each.starter_name is not None,
            quality=qualities.get(each.id),
            labels=LabelCounts(
                present=counts.get((each.id, True), 0), absent=counts.get((each.id, False), 0)
            ),
        )
        for each in found
    ]
