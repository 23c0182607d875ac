"""Declaring a route. A view's signature says what is parsed, what is sent and what OpenAPI shows.

    @route("POST", "/things/<int:thing_id>", role="editor", status=201)
    def change_thing(thing_id: int, query: Options, body: Change) -> Thing:

`query` and `body` are pydantic models. A view returns a model (JSON), None (204) or a Response."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from flask import Response, current_app, request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic_core import from_json
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from earmark.server import auth
from earmark.store.database import Store, is_collision
from earmark.store.settings import Settings
from earmark.store.tables.base import MAX_ID

PREFIX = "/api/v1"
COLLISION_RETRIES = 3
MAX_JSON_BYTES = 16 << 20

View = TypeVar("View", bound=Callable[..., Any])


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


Id = Annotated[int, Field(ge=1, le=MAX_ID), BeforeValidator(_no_flag)]
Seconds = Annotated[float, Field(ge=0), BeforeValidator(_no_flag)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Schema(BaseModel):
    """The base of queries, bodies and answers. A field's docstring describes it in OpenAPI."""

    model_config = ConfigDict(
        allow_inf_nan=False,
        from_attributes=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
    )


class Deletion(Schema):
    force: bool = False
    """Delete labels too. Without it, a deletion that would lose some is a 409 with their number."""


@dataclass(frozen=True)
class Route:
    method: str
    rule: str
    view: Callable[..., Any]
    role: auth.Role | None
    status: int
    accepts: Sequence[str]
    produces: Sequence[str]

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.view)

    def respond(self, **arguments: Any) -> Response:
        if self.role:
            auth.require(self.role)
        if model := self.hints.get("query"):
            arguments["query"] = _parse_query(model)
        if model := self.hints.get("body"):
            arguments["body"] = _parse_body(model)
        answer = self._call(arguments)
        if answer is None:
            return Response(status=204)
        if isinstance(answer, BaseModel):
            document = answer.model_dump_json(by_alias=True)
            return Response(document, self.status, mimetype="application/json")
        return answer

    def _call(self, arguments: dict[str, Any]) -> Any:
        """A view that collides with another change runs again, unless it has used up a body."""
        for _ in range(0 if self.accepts else COLLISION_RETRIES):
            try:
                return self.view(**arguments)
            except Exception as error:
                if not is_collision(error):
                    raise
        return self.view(**arguments)


ROUTES: list[Route] = []


def route(
    method: str,
    path: str,
    *,
    role: auth.Role | None,
    status: int = 200,
    accepts: Sequence[str] = (),
    produces: Sequence[str] = (),
    prefix: str = PREFIX,
) -> Callable[[View], View]:
    """`role` is the least that may call it, or None for anyone. `accepts` and `produces` are the
    media types of a body that the view reads itself, and of a Response that it returns."""

    def register(view: View) -> View:
        ROUTES.append(Route(method, prefix + path, view, role, status, accepts, produces))
        return view

    return register


def store() -> Store:
    return current_app.extensions["store"]


def settings() -> Settings:
    return store().settings


def _parse_query(model: type[BaseModel]) -> BaseModel:
    """A list field takes a repeated parameter. A blank parameter, as forms send, is left out."""
    values: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        key = field.alias or name
        if given := [value for value in request.args.getlist(key) if value]:
            values[key] = given if _is_list(field.annotation) else given[-1]
    return model.model_validate(values)


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, tuple, set) or any(map(_is_list, get_args(annotation)))


def _parse_body(model: type[BaseModel]) -> BaseModel:
    """Unknown fields are ignored, unless one is a misspelling that would leave a default."""
    request.max_content_length = MAX_JSON_BYTES
    document = request.get_data()
    if document and not request.is_json:
        raise UnsupportedMediaType("Send JSON, with the header Content-Type: application/json.")
    body = model.model_validate_json(document or b"{}")
    names = {field.alias or name: name for name, field in model.model_fields.items()}
    defaulted = [key for key, name in names.items() if name not in body.model_fields_set]
    for key in from_json(document or b"{}").keys() - names.keys() - model.model_fields.keys():
        if meant := get_close_matches(key.lower(), defaulted, 1, cutoff=0.8):
            raise BadRequest(f"There is no field `{key}`. Did you mean `{meant[0]}`?")
    return body
