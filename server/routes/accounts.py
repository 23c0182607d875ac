"""Accounts, which admins manage, and API tokens, which everyone manages for themselves."""

from datetime import datetime

from werkzeug.exceptions import Forbidden

from earmark.server import auth
from earmark.server.api import Name, Schema, route, store
from earmark.server.paging import Page, PageQuery
from earmark.server.routes.session import NewPassword
from earmark.store.access import accounts, credentials
from earmark.store.tables.accounts import Credential


class Account(Schema):
    id: int
    name: str
    role: auth.Role
    created_at: datetime


class NewAccount(Schema):
    name: Name
    password: NewPassword
    role: auth.Role = "viewer"


class AccountChange(Schema):
    role: auth.Role | None = None
    password: NewPassword | None = None


class Token(Schema):
    id: int
    name: str
    role: auth.Role
    account: str | None
    created_at: datetime
    used_at: datetime | None
    """To the minute."""


class NewToken(Schema):
    name: Name
    role: auth.Role | None = None
    """Your own role unless given, and never more."""


class IssuedToken(Token):
    token: str
    """The secret. It is not shown again."""


@route("GET", "/accounts", role="admin")
def list_accounts(query: PageQuery) -> Page[Account]:
    """List the accounts."""
    with store().snapshot() as session:
        rows = accounts.list_accounts(session, after=query.after(int) or 0, limit=query.limit + 1)
        return query.page(rows, Account.model_validate, lambda account: account.id)


@route("POST", "/accounts", role="admin", status=201)
def create_account(body: NewAccount) -> Account:
    """Create an account."""
    with store().transaction() as session:
        account = accounts.create_account(session, body.name, body.password, body.role)
        return Account.model_validate(account)


@route("PATCH", "/accounts/<int:account_id>", role="admin")
def change_account(account_id: int, body: AccountChange) -> Account:
    """Change an account's role, or set its password, which ends its sessions and tokens."""
    with store().transaction() as session:
        account = accounts.get_account(session, account_id)
        account.role = body.role or account.role
        if body.password:
            accounts.set_password(session, account, body.password, by=auth.current())
        return Account.model_validate(account)


@route("DELETE", "/accounts/<int:account_id>", role="admin", status=204)
def delete_account(account_id: int) -> None:
    """Delete an account with its sessions and tokens. Its uploads and labels stay."""
    with store().transaction() as session:
        session.delete(accounts.get_account(session, account_id))


@route("GET", "/tokens", role="viewer")
def list_tokens(query: PageQuery) -> Page[Token]:
    """List your API tokens; for an admin, everyone's."""
    with store().snapshot() as session:
        after, limit = query.after(int) or 0, query.limit + 1
        rows = credentials.list_tokens(session, auth.current(), after=after, limit=limit)
        return query.page(rows, _show, lambda token: token.id)


@route("POST", "/tokens", role="viewer", status=201)
def create_token(body: NewToken) -> IssuedToken:
    """Create an API token."""
    who = auth.current()
    role = body.role or who.role
    if not who.may_act_as(role):
        raise Forbidden(f"A token cannot have more than your own role, {who.role}.")
    with store().transaction() as session:
        token, secret = credentials.create_token(session, who, body.name, role)
        return IssuedToken(**dict(_show(token)), token=secret)


@route("DELETE", "/tokens/<int:token_id>", role="viewer", status=204)
def revoke_token(token_id: int) -> None:
    """Revoke an API token, with the sessions and tokens that were made with it."""
    with store().transaction() as session:
        credentials.revoke_token(session, auth.current(), token_id)


def _show(token: Credential) -> Token:
    return Token(
        id=token.id,
        name=token.name,
        role=credentials.effective_role(token),
        account=token.account.name if token.account else None,
        created_at=token.created_at,
        used_at=token.used_at,
    )
