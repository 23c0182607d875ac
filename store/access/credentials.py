"""Who a secret stands for: the first-run token, API tokens and browsers' sessions."""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import get_args

from sqlalchemy import ColumnElement, delete, func, select, true, update
from sqlalchemy.orm import Session

from earmark.store.errors import NotFoundError
from earmark.store.tables.accounts import Credential, Role

ROLES: tuple[Role, ...] = get_args(Role)
SESSION_LIFETIME = timedelta(days=30)
USE_PRECISION = timedelta(minutes=1)


@dataclass(frozen=True)
class Principal:
    """Who is asking, and with which credential, unless with a password or the first-run token."""

    name: str
    role: Role
    account_id: int | None = None
    credential_id: int | None = None
    token_id: int | None = None  # the API token that was sent, or that opened the session

    def may_act_as(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


OWNER = Principal("owner", "admin")


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def is_same_secret(one: str, other: str) -> bool:
    return hmac.compare_digest(digest(one), digest(other))


def token_holder(session: Session, token: str) -> Principal | None:
    return _holder(session, Credential.kind == "token", Credential.digest == digest(token))


def session_holder(session: Session, secret: str, first_run_token: str) -> Principal | None:
    return _holder(
        session,
        Credential.digest == _session_digest(secret, first_run_token),
        Credential.kind == "session",
        Credential.created_at > func.now() - SESSION_LIFETIME,
    )


def open_session(session: Session, who: Principal, first_run_token: str) -> str:
    """Returns the secret for the cookie."""
    expired = Credential.created_at < func.now() - SESSION_LIFETIME
    session.execute(delete(Credential).filter_by(kind="session").where(expired))
    secret = secrets.token_urlsafe(32)
    session.add(
        Credential(
            kind="session",
            digest=_session_digest(secret, first_run_token),
            name=who.name,
            # One opened by password follows its account's role up as well as down.
            role=who.role if who.credential_id else "admin",
            account_id=who.account_id,
            token_id=who.token_id,
        )
    )
    return secret


def close_session(session: Session, secret: str, first_run_token: str) -> None:
    session.execute(delete(Credential).filter_by(digest=_session_digest(secret, first_run_token)))


def revoke_others(session: Session, account_id: int, *, keeping: Principal) -> None:
    """End an account's sessions and tokens, but for those that `keeping` is using."""
    kept = [id_ for id_ in (keeping.credential_id, keeping.token_id) if id_]
    others = delete(Credential).filter_by(account_id=account_id).where(Credential.id.not_in(kept))
    session.execute(others)


def create_token(session: Session, who: Principal, name: str, role: Role) -> tuple[Credential, str]:
    """The new token's row, and its secret, which cannot be had again.

    One made with a token ends with that token, so revoking a leaked one leaves no way in."""
    secret = f"earmark_{secrets.token_urlsafe(32)}"
    token = Credential(
        kind="token",
        digest=digest(secret),
        name=name,
        role=role,
        account_id=who.account_id,
        token_id=who.token_id,
    )
    session.add(token)
    session.flush()
    session.refresh(token)
    return token, secret


def list_tokens(
    session: Session, who: Principal, *, after: int, limit: int
) -> Sequence[Credential]:
    tokens = select(Credential).filter_by(kind="token").where(_managed_by(who))
    return session.scalars(
        tokens.where(Credential.id > after).order_by(Credential.id).limit(limit)
    ).all()


def revoke_token(session: Session, who: Principal, token_id: int) -> None:
    token = delete(Credential).filter_by(kind="token", id=token_id).where(_managed_by(who))
    if not session.scalar(token.returning(Credential.id)):
        raise NotFoundError(f"You have no token {token_id}.")


def effective_role(credential: Credential) -> Role:
    limit = credential.account.role if credential.account else credential.role
    return min(credential.role, limit, key=ROLES.index)


def _holder(session: Session, *conditions: ColumnElement[bool]) -> Principal | None:
    credential = session.scalar(select(Credential).where(*conditions))
    if not credential:
        return None
    if not credential.used_at or credential.used_at < datetime.now(UTC) - USE_PRECISION:
        session.execute(update(Credential).filter_by(id=credential.id).values(used_at=func.now()))
    name = credential.account.name if credential.account else credential.name
    token_id = credential.id if credential.kind == "token" else credential.token_id
    role = effective_role(credential)
    return Principal(name, role, credential.account_id, credential.id, token_id)


def _managed_by(who: Principal) -> ColumnElement[bool]:
    """All tokens for an admin. For others, those of their account that are not above them."""
    if who.role == "admin":
        return true()
    if who.account_id is None:
        return (Credential.id == who.token_id) | (Credential.token_id == who.token_id)
    not_above = Credential.role.in_([role for role in ROLES if who.may_act_as(role)])
    has_full_role = Credential.account.has(role=who.role)
    return (Credential.account_id == who.account_id) & (not_above | has_full_role)


def _session_digest(secret: str, first_run_token: str) -> str:
    """Replacing the first-run token, as after a leak, signs every browser out."""
    return digest(f"{digest(first_run_token)}{secret}")
