"""Waking workers. A message says only "look at the ledger", so losing one loses nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

WORK_TASK = "earmark.work"
# A woken worker goes on until the ledger is empty, so a backlog needs no message for each job.
MAX_WAKES = 16

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, url: str) -> None:
        self._celery = Celery(broker=url, set_as_current=False)
        # A request must not wait for a broker that is down.
        self._celery.conf.broker_transport_options = {
            "max_retries": 0,
            "socket_timeout": 2,
            "socket_connect_timeout": 2,
        }

    def wake(self, count: int) -> None:
        with _if_reachable():
            for _ in range(min(count, MAX_WAKES)):
                self._celery.send_task(WORK_TASK, retry=False, ignore_result=True)

    def clear(self) -> None:
        """Drop the messages that have piled up while every worker was busy or away."""
        with _if_reachable():
            self._celery.control.purge()


@contextmanager
def _if_reachable() -> Iterator[None]:
    try:
        yield
    except (OperationalError, RedisError, OSError) as error:
        log.warning("The broker cannot be reached (%s); the sweeper will wake workers.", error)
