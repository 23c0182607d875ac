"""The server's health and its own description."""

import json
from functools import cache

from flask import Response
from sqlalchemy.exc import ProgrammingError

from earmark.ml.errors import ModelError
from earmark.server.api import ROUTES, Schema, route, store
from earmark.server.openapi import describe
from earmark.store.errors import UnavailableError
from earmark.store.learning.models import active_model_id


class Health(Schema):
    status: str = "ok"


@route("GET", "/healthz", role=None, prefix="")
def health() -> Health:
    """200 once uploads and queries can be served."""
    with store().snapshot() as session:
        try:
            active_model_id(session)
        except (ModelError, ProgrammingError) as error:
            raise UnavailableError("The database is not set up. Run `earmark migrate`.") from error
    return Health()


@route("GET", "/openapi.json", role="viewer", prefix="", produces=["application/json"])
@route("GET", "/openapi.json", role="viewer", produces=["application/json"])
def openapi() -> Response:
    """This description of the API."""
    return Response(_description(), mimetype="application/json")


@cache
def _description() -> str:
    return json.dumps(describe(ROUTES))
