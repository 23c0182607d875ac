"""The OpenAPI description, made from the routes' signatures and docstrings."""

import inspect
import re
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_args

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from earmark.server.api import Route
from earmark.server.problems import MEDIA_TYPE, Problem
from earmark.store.tables.base import MAX_ID

Json = dict[str, Any]
References = dict[tuple[Any, JsonSchemaMode], Json]

ARGUMENT = re.compile(r"<(?:(\w+):)?(\w+)>")
ID = {"type": "integer", "minimum": 1, "maximum": MAX_ID}
FILE = {"type": "string", "format": "binary"}
FORM = {"type": "object", "properties": {"file": FILE}, "required": ["file"]}


def describe(routes: Sequence[Route]) -> Json:
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Problem, "serialization")]
    for route in routes:
        models += [(route.hints[n], "validation") for n in ("query", "body") if n in route.hints]
        models += [(model, "serialization") for model in _answers(route)]
    references, shared = models_json_schema(models, ref_template="#/components/schemas/{model}")
    paths: defaultdict[str, Json] = defaultdict(dict)
    for route in routes:
        operation = _operation(route, references, shared["$defs"])
        paths[ARGUMENT.sub(r"{\2}", route.rule)][route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Earmark",
            "version": version("earmark"),
            "description": "Search audio archives by sound. Times are in seconds.",
        },
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, references: References, schemas: Json) -> Json:
    summary, _, description = (inspect.getdoc(route.view) or "").partition("\n\n")
    topic = route.view.__module__.rpartition(".")[2]
    path = ARGUMENT.sub(r"\2", route.rule)
    parameters = [
        {
            "name": n,
            "in": "path",
            "required": True,
            "schema": ID if k == "int" else {"type": "string"},
        }
        for k, n in ARGUMENT.findall(route.rule)
    ]
    if query := route.hints.get("query"):
        name = references[query, "validation"]["$ref"].rpartition("/")[2]
        parameters += _query_parameters(schemas[name])
    problem = {MEDIA_TYPE: {"schema": references[Problem, "serialization"]}}
    operation: Json = {
        "operationId": "_".join(re.findall(r"\w+", f"{route.method} {path}".lower())),
        "tags": [topic],
        "summary": " ".join(summary.split()),
        "description": description,
        "parameters": parameters,
        "responses": _success(route, references)
        | {"default": {"description": "A problem", "content": problem}},
    }
    if route.role:
        operation["x-role"] = route.role
    else:
        operation["security"] = []
    content = {t: {"schema": FORM if t == "multipart/form-data" else FILE} for t in route.accepts}
    if body := route.hints.get("body"):
        content["application/json"] = {"schema": references[body, "validation"]}
    if content:
        required = not body or any(field.is_required() for field in body.model_fields.values())
        operation["requestBody"] = {"required": required, "content": content}
    return operation


def _query_parameters(model: Json) -> list[Json]:
    parameters = []
    for name, field in model.get("properties", {}).items():
        schema = {k: v for k, v in field.items() if v is not None and k not in ("title", "anyOf")}
        # A parameter is left out, never null.
        options = [option for option in field.get("anyOf", []) if option != {"type": "null"}]
        if options:
            schema |= options[0] if len(options) == 1 else {"anyOf": options}
        parameters.append(
            {
                "name": name,
                "in": "query",
                "required": name in model.get("required", []),
                "description": schema.pop("description", ""),
                "schema": schema,
            }
        )
    return parameters


def _success(route: Route, references: References) -> Json:
    content: Json = {media_type: {} for media_type in route.produces}
    for model in _answers(route):
        content["application/json"] = {"schema": references[model, "serialization"]}
    if route.hints["return"] is type(None):
        return {"204": {"description": "Done"}}
    return {str(route.status): {"description": "Success", "content": content}}


def _answers(route: Route) -> list[type[BaseModel]]:
    kinds = get_args(route.hints["return"]) or [route.hints["return"]]
    return [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
