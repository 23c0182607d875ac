"""Bringing a database, empty or from an earlier release, up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection
from sqlalchemy.orm import Session

from earmark.ml.errors import EarmarkError
from earmark.store.database import Lock, Store, lock
from earmark.store.learning import models
from earmark.store.settings import Settings


def upgrade(settings: Settings) -> None:
    """Migrate, and install the starter model. Several processes may do this at once."""
    store = Store(settings)
    try:
        migrate(store, "head")
        models.ensure_starter(store)
    finally:
        store.engine.dispose()


def migrate(store: Store, revision: str) -> None:
    with store.transaction() as session:
        migrate_within(session, revision)


def migrate_within(session: Session, revision: str) -> None:
    lock(session, Lock.MIGRATION)
    try:
        command.upgrade(configuration(session.connection()), revision)
    except CommandError as error:
        raise EarmarkError(f"This data is from a newer Earmark ({error}). Install that.") from error


def configuration(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
