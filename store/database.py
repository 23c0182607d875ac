"""One process's connections to PostgreSQL, the file store and the broker."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any, Literal, TypeVar

from psycopg.errors import DeadlockDetected, ForeignKeyViolation, UniqueViolation
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Engine,
    any_,
    cast,
    create_engine,
    func,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, NoResultFound, StatementError
from sqlalchemy.orm import InstrumentedAttribute, Session
from sqlalchemy.orm.exc import StaleDataError

from earmark.ml.errors import EarmarkError
from earmark.store.broker import Broker
from earmark.store.settings import Settings
from earmark.store.storage.files import open_files
from earmark.store.storage.streaming import keep_freed_memory

QUERY_TIMEOUT_S = 30
COLLISIONS = DeadlockDetected, ForeignKeyViolation, NoResultFound, StaleDataError, UniqueViolation

T = TypeVar("T")


class Lock(IntEnum):
    """Kinds of advisory lock. Take the active model's before any content's."""

    MIGRATION = 0x4541_0001
    ACTIVE_MODEL = 0x4541_0002
    CONTENT = 0x4541_0003
    COLLECTION_NAMES = 0x4541_0004
    ERASING = 0x4541_00FF  # a backup holds it, so that no file goes while it is being copied


class Store:
    """Make it after forking: a child must not share its parent's connections."""

    def __init__(self, settings: Settings) -> None:
        keep_freed_memory()
        self.settings = settings
        self.engine = connect(settings)
        self.files = open_files(settings)
        self.broker = Broker(settings.broker_url) if settings.broker_url else None
        self._snapshots = self.engine.execution_options(
            isolation_level="REPEATABLE READ", postgresql_readonly=True
        )

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """Commits at the end, and only then wakes workers for the jobs that it added."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session
        if self.broker:
            self.broker.wake(session.info.get("new_jobs", 0))

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """Reads that all see one moment, and so one model, each under a time limit."""
        with Session(self._snapshots) as session:
            session.execute(text(f"SET LOCAL statement_timeout = '{QUERY_TIMEOUT_S}s'"))
            yield session


def connect(settings: Settings) -> Engine:
    try:
        url = make_url(settings.database_url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise EarmarkError(
            "Set EARMARK_DATABASE_URL to postgresql://USER:PASSWORD@HOST/DATABASE, "
            "or run `earmark up`, which brings its own PostgreSQL."
        ) from None
    # Keepalives notice a server that vanished without closing its connections.
    options = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5}
    return create_engine(url, pool_pre_ping=True, max_overflow=27, connect_args=options)


def lock(
    session: Session,
    kind: Lock,
    keys: Iterable[int] = (0,),
    mode: Literal["exclusive", "shared"] = "exclusive",
) -> None:
    """Hold these locks until the transaction ends. Their fixed order rules out deadlocks."""
    take = "pg_advisory_xact_lock_shared" if mode == "shared" else "pg_advisory_xact_lock"
    session.execute(
        text(f"SELECT {take}(:kind, key) FROM unnest(CAST(:keys AS int4[])) AS key"),
        {"kind": kind.value, "keys": sorted(set(keys))},
    )


def among(column: InstrumentedAttribute[T], values: Iterable[T]) -> ColumnElement[bool]:
    """Like `in_`, but as one parameter: a statement can have only 65,535."""
    return column == any_(cast(list(values), ARRAY(column.type)))


def is_collision(error: BaseException) -> bool:
    """Whether a transaction failed only because another changed the same rows meanwhile."""
    cause = error.orig if isinstance(error, StatementError) else error
    return isinstance(cause, COLLISIONS)


def try_shared_lock(session: Session, kind: Lock) -> bool:
    return bool(session.scalar(select(func.pg_try_advisory_xact_lock_shared(kind.value, 0))))


def copy_rows(
    session: Session, table: str, types: dict[str, str], rows: Iterable[Sequence[Any]]
) -> None:
    """Insert by binary COPY. `types` maps each column, in order, to its PostgreSQL type."""
    with (
        session.connection().connection.cursor() as cursor,  # type: ignore[attr-defined]
        cursor.copy(f"COPY {table} ({', '.join(types)}) FROM STDIN (FORMAT BINARY)") as copy,
    ):
        copy.set_types(list(types.values()))
        for row in rows:
            copy.write_row(row)
