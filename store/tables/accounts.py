"""Accounts, and the secrets that stand for them."""

from datetime import datetime
from typing import Literal

from sqlalchemy import ForeignKey, Text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from earmark.store.tables.base import Base, Id, Now

Role = Literal["viewer", "editor", "admin"]  # each may do all that those before it may


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[Id]
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    role: Mapped[Role] = mapped_column(Text)
    created_at: Mapped[Now]


class Credential(Base):
    """An API token or a browser's session. Only a digest of its secret is kept."""

    __tablename__ = "credentials"

    id: Mapped[Id]
    kind: Mapped[Literal["token", "session"]] = mapped_column(Text)
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    # The most that it allows. Its account's role, as that is now, limits it further.
    role: Mapped[Role] = mapped_column(Text)
    # None if it stems from the first-run token.
    account_id: Mapped[int | None] = mapped_column(
        ForeignKey("accounts.id", ondelete="CASCADE"), index=True
    )
    # The API token that this was opened or made with, and whose revocation ends it.
    token_id: Mapped[int | None] = mapped_column(ForeignKey("credentials.id", ondelete="CASCADE"))
    created_at: Mapped[Now]
    used_at: Mapped[datetime | None]

    account: Mapped[Account | None] = relationship(lazy="joined")


class PasswordAttempt(Base):
    """A recent try at a password that has not turned out right."""

    __tablename__ = "password_attempts"

    id: Mapped[Id]
    name_digest: Mapped[str]  # people do type their password into the name's box
    address: Mapped[str]
    created_at: Mapped[Now]
