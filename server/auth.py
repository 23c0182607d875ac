"""Who sent a request, by its bearer token or its session cookie, and whether they may."""

from dataclasses import dataclass, field

from flask import Flask, Response, current_app, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from earmark.store.access import credentials
from earmark.store.access.credentials import OWNER, SESSION_LIFETIME, Principal
from earmark.store.database import Store
from earmark.store.settings import Settings
from earmark.store.tables.accounts import Role as Role

COOKIE = "earmark_session"
SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}


@dataclass(frozen=True)
class _Keys:
    store: Store
    first_run_token: str = field(repr=False)


def install(app: Flask, settings: Settings, store: Store) -> None:
    app.extensions["auth"] = _Keys(store, settings.ensure_token())


def require(role: Role) -> Principal:
    """The sender of this request, who must have at least this role."""
    who = _sender()
    if not who.may_act_as(role):
        raise Forbidden(f"This needs the {role} role, and yours is {who.role}.")
    g.principal = who
    return who


def current() -> Principal:
    """The sender, in a route that needs a role."""
    return g.principal


def refusal(reason: str) -> Unauthorized:
    return Unauthorized(reason, www_authenticate=WWWAuthenticate("Bearer"))


def token_holder(token: str) -> Principal:
    if credentials.is_same_secret(token, _keys().first_run_token):
        return OWNER
    with _keys().store.transaction() as session:
        if who := credentials.token_holder(session, token):
            return who
    raise refusal("That token is wrong, or has been revoked.")


def refuse_other_sites() -> None:
    """A page elsewhere cannot add a header to a request, as the server allows no CORS."""
    if request.headers.get("X-Requested-With") != "earmark":
        raise Forbidden("Without a token, a change needs the header `X-Requested-With: earmark`.")


def sign_in(response: Response, who: Principal) -> None:
    with _keys().store.transaction() as session:
        credentials.close_session(session, _cookie(), _keys().first_run_token)
        secret = credentials.open_session(session, who, _keys().first_run_token)
    # Behind a proxy that ends TLS, the browser's Origin is what tells that it is in use.
    secure = request.is_secure or (request.origin or "").startswith("https:")
    response.set_cookie(
        COOKIE, secret, max_age=SESSION_LIFETIME, httponly=True, samesite="Lax", secure=secure
    )


def sign_out(response: Response) -> None:
    with _keys().store.transaction() as session:
        credentials.close_session(session, _cookie(), _keys().first_run_token)
    response.delete_cookie(COOKIE)


def _sender() -> Principal:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token_holder(token.strip())
    if not _cookie():
        raise refusal("Sign in, or send the header `Authorization: Bearer TOKEN`.")
    with _keys().store.transaction() as session:
        who = credentials.session_holder(session, _cookie(), _keys().first_run_token)
    if not who:
        raise refusal("Your session has ended. Sign in again.")
    if request.method not in SAFE_METHODS:
        refuse_other_sites()
    return who


def _cookie() -> str:
    return request.cookies.get(COOKIE, "")


def _keys() -> _Keys:
    return current_app.extensions["auth"]
