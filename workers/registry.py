"""Declaring a kind of job. Its function takes a `Work`, and must be safe to run again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from earmark.store.jobs import Claim

if TYPE_CHECKING:
    from earmark.workers.work import Work

Run = Callable[["Work"], None]
GiveUp = Callable[[Session, Claim, str], None]


@dataclass(frozen=True)
class Kind:
    run: Run
    give_up: GiveUp | None
    every_s: float | None


KINDS: dict[str, Kind] = {}


def job(
    name: str, *, give_up: GiveUp | None = None, every_s: float | None = None
) -> Callable[[Run], Run]:
    """A job that raises an EarmarkError fails at once. Any other error, or a crash, is retried.

    `give_up(session, claim, reason)` records the failure, in the transaction that removes the job.
    `every_s` makes the job recur, with an empty payload and never twice at once."""

    def register(run: Run) -> Run:
        KINDS[name] = Kind(run, give_up, every_s)
        return run

    return register
