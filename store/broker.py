"""Waking workers. A message says only "look at the ledger", so losing one loses nothing."""

import logging

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

WORK_TASK = "earmark.work"
# A woken worker goes on until the ledger is empty, so a backlog needs no message for each job.
MAX_WAKES = 16
WAKE_LIFETIME_S = 30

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
        try:
            for _ in range(min(count, MAX_WAKES)):
                self._celery.send_task(
                    WORK_TASK, retry=False, ignore_result=True, expires=WAKE_LIFETIME_S
                )
        except (OperationalError, RedisError, OSError) as error:
            log.warning("The broker cannot be reached (%s); the sweeper will wake workers.", error)
