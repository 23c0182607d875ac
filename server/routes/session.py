"""Signing a browser in and out."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated

from flask import Response, jsonify, request
from pydantic import Field
from werkzeug.exceptions import BadRequest, Forbidden, TooManyRequests

from earmark.server import auth
from earmark.server.api import Schema, route, store
from earmark.store.access import accounts
from earmark.store.access.credentials import Principal

NewPassword = Annotated[str, Field(min_length=8, max_length=1000)]


class SignIn(Schema):
    """A token, or an account's name and password."""

    token: str = Field("", max_length=1000)
    name: str = Field("", max_length=1000)
    password: str = Field("", max_length=1000)


class SignedIn(Schema):
    name: str
    role: auth.Role
    account_id: int | None
    """Null for the first-run token, and for tokens made with it."""


class PasswordChange(Schema):
    current: str = Field(max_length=1000)
    new: NewPassword


@route("POST", "/session", role=None, produces=["application/json"])
def sign_in(body: SignIn) -> Response:
    """Sign in. Answers as `GET /session` does, and sets a cookie that stands in for a token."""
    # Another site can send neither JSON nor a header here, so it cannot sign a visitor in.
    if body.token:
        who = auth.token_holder(body.token.strip())
    elif not body.name:
        raise BadRequest("Give a token, or a name and a password.")
    elif holder := _password_holder(body.name, body.password):
        who = holder
    else:
        raise auth.refusal("The name or the password is wrong.")
    response = jsonify(SignedIn.model_validate(who).model_dump())
    auth.sign_in(response, who)
    return response


@route("GET", "/session", role="viewer")
def who_am_i() -> SignedIn:
    """Tell who is signed in."""
    return SignedIn.model_validate(auth.current())


@route("DELETE", "/session", role="viewer", status=204)
def sign_out() -> Response:
    """Sign this browser out."""
    response = Response(status=204)
    auth.sign_out(response)
    return response


@route("PUT", "/session/password", role="viewer", status=204)
def change_password(body: PasswordChange) -> None:
    """Change your own password. Your other sessions and your tokens end."""
    who = auth.current()
    if who.account_id is None:
        raise BadRequest("You signed in with a token that has no account, and so no password.")
    if not _password_holder(who.name, body.current):
        raise Forbidden("The current password is wrong.")
    with store().transaction() as session:
        account = accounts.get_account(session, who.account_id)
        accounts.set_password(session, account, body.new, by=who)


def _password_holder(name: str, password: str) -> Principal | None:
    try:
        return accounts.password_holder(store(), name, password, _address())
    except accounts.ThrottledError as error:
        raise TooManyRequests(str(error), retry_after=error.wait_s) from None


def _address() -> str:
    """The sender's address. A proxy, which is on this machine or its network, adds it last."""
    peer = request.remote_addr or ""
    with suppress(ValueError):
        if ip_address(peer).is_private:
            return str(ip_address(request.access_route[-1]))
    return peer
