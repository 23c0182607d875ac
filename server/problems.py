"""Every error as an RFC 9457 problem document."""

import json
import logging
from http import HTTPStatus
from typing import Any

import psycopg
from flask import Response, request
from pydantic import ValidationError
from sqlalchemy import exc
from werkzeug.exceptions import HTTPException

from earmark.ml.errors import DecodeError, EarmarkError
from earmark.server.api import Schema
from earmark.store.database import is_collision
from earmark.store.errors import ConflictError, NotFoundError, UnavailableError
from earmark.store.storage.files import is_disk_full

MEDIA_TYPE = "application/problem+json"
STATUSES = {NotFoundError: 404, ConflictError: 409, DecodeError: 422, UnavailableError: 503}

log = logging.getLogger(__name__)


class Problem(Schema):
    """What went wrong. Some problems add fields, such as `errors` or `suggestions`."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """What happened and what to do next, in words for the user."""


def problem(status: int, detail: str, **details: Any) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    response = Response(json.dumps(dict(document) | details), status, mimetype=MEDIA_TYPE)
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        response.retry_after = 5
    return response


def answer_error(error: Exception) -> Response:
    cause = error.orig if isinstance(error, exc.StatementError) else error
    if isinstance(cause, HTTPException):
        response = problem(cause.code or 500, cause.description or cause.name)
        response.headers.extend(h for h in cause.get_headers() if h[0] != "Content-Type")
        return response
    if isinstance(cause, EarmarkError):
        status = next((code for kind, code in STATUSES.items() if isinstance(cause, kind)), 400)
        return problem(status, str(cause), **getattr(cause, "details", {}))
    if isinstance(cause, ValidationError):
        return _invalid(cause)
    if isinstance(cause, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
        return problem(400, f"A value cannot be used: {str(cause).splitlines()[0]}.")
    if is_collision(error):
        return problem(409, "Someone else changed this at the same moment. Try again.")
    if cause and is_disk_full(cause):
        log.error("The disk is full")
        return problem(507, "The server's disk is full, so nothing was saved. Free some space.")
    if isinstance(cause, psycopg.errors.QueryCanceled):
        return problem(503, "The database took too long to answer. Ask for less, or try again.")
    if isinstance(cause, psycopg.OperationalError | exc.TimeoutError):
        log.warning("The database cannot be reached: %s", cause)
        return problem(503, "The database cannot be reached. Try again shortly.")
    log.error("%s %s failed", request.method, request.path, exc_info=error)
    return problem(500, "Earmark failed to answer this. The server's log has the cause.")


def _invalid(error: ValidationError) -> Response:
    errors = [
        {
            "field": ".".join(map(str, each["loc"])),
            "detail": each["msg"].removeprefix("Value error, ").rstrip("."),
        }
        for each in error.errors()[:20]
    ]
    detail = " ".join(f"{': '.join(filter(None, each.values()))}." for each in errors)
    return problem(400, detail, errors=errors)
