"""Accounts and their passwords."""

import math
import unicodedata
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Interval, delete, func, select, text, type_coerce
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session
from werkzeug.security import check_password_hash, generate_password_hash

from earmark.ml.errors import EarmarkError
from earmark.store.access.credentials import Principal, digest, revoke_others
from earmark.store.database import Store
from earmark.store.errors import ConflictError, NotFoundError
from earmark.store.tables.accounts import Account, PasswordAttempt, Role

# Wrong passwords allowed in the window. The first limit is the tight one, so that a stranger's
# guesses from one address do not lock the account's holder out.
ATTEMPT_WINDOW = timedelta(minutes=10)
MAX_FOR_NAME_FROM_ADDRESS = 5
MAX_FOR_NAME = 30
MAX_FROM_ADDRESS = 100


class ThrottledError(EarmarkError):
    def __init__(self, wait: timedelta) -> None:
        self.wait_s = math.ceil(wait.total_seconds())
        super().__init__(
            f"Too many wrong passwords. Try again in {math.ceil(self.wait_s / 60)} min."
        )


def create_account(session: Session, name: str, password: str, role: Role) -> Account:
    values = {"name": name, "folded_name": _fold(name), "password_hash": _hash(password)}
    new = insert(Account).values(**values, role=role).on_conflict_do_nothing()
    if account := session.scalar(new.returning(Account)):
        return account
    raise ConflictError(f'The name "{name}" is taken. Letter case makes no difference.')


def get_account(session: Session, account_id: int) -> Account:
    if account := session.get(Account, account_id):
        return account
    raise NotFoundError(f"There is no account {account_id}.")


def list_accounts(session: Session, *, after: int, limit: int) -> Sequence[Account]:
    accounts = select(Account).where(Account.id > after).order_by(Account.id)
    return session.scalars(accounts.limit(limit)).all()


def set_password(session: Session, account: Account, password: str, *, by: Principal) -> None:
    """Whoever knew the old one may have made a token, so those end too. Lifts the throttle."""
    account.password_hash = _hash(password)
    revoke_others(session, account.id, keeping=by)
    session.execute(delete(PasswordAttempt).filter_by(name_digest=digest(account.folded_name)))


def password_holder(store: Store, name: str, password: str, address: str) -> Principal | None:
    """The account with this name and password. Raises ThrottledError after too many wrong ones."""
    attempt = {"name_digest": digest(_fold(name)), "address": address}
    with store.transaction() as session:
        _count_attempt(session, PasswordAttempt(**attempt))
        account = session.scalar(select(Account).filter_by(folded_name=_fold(name)))
    if not account:
        _hash(password)  # so that the time taken does not tell which names exist
        return None
    if not check_password_hash(account.password_hash, _normal(password)):
        return None
    with store.transaction() as session:
        session.execute(delete(PasswordAttempt).filter_by(**attempt))
    return Principal(account.name, account.role, account.id)


def _count_attempt(session: Session, attempt: PasswordAttempt) -> None:
    """Attempts are counted before they are checked, one at a time, so a burst gains nothing."""
    session.execute(text(f"LOCK {PasswordAttempt.__tablename__} IN EXCLUSIVE MODE"))
    age = type_coerce(func.now() - PasswordAttempt.created_at, Interval)
    session.execute(delete(PasswordAttempt).where(age >= ATTEMPT_WINDOW))
    same_name = PasswordAttempt.name_digest == attempt.name_digest
    same_address = PasswordAttempt.address == attempt.address
    for alike, limit in [
        (same_name & same_address, MAX_FOR_NAME_FROM_ADDRESS),
        (same_name, MAX_FOR_NAME),
        (same_address, MAX_FROM_ADDRESS),
    ]:
        count, oldest = session.execute(select(func.count(), func.max(age)).where(alike)).one()
        if count >= limit:
            raise ThrottledError(ATTEMPT_WINDOW - oldest)
    session.add(attempt)


def _hash(password: str) -> str:
    return generate_password_hash(_normal(password), "scrypt")


def _normal(typed: str) -> str:
    """Keyboards differ in how they encode an accent."""
    return unicodedata.normalize("NFKC", typed)


def _fold(name: str) -> str:
    return _normal(name).strip().casefold()
