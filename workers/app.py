"""The Celery app. Its tasks carry nothing: the work is in the job ledger."""

import logging
import signal
import sys
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import psutil
from celery import Celery, signals
from sqlalchemy.exc import OperationalError

from earmark.store.broker import MAX_WAKES, WORK_TASK
from earmark.store.database import Store
from earmark.store.jobs import count_due, wake_after_commit
from earmark.store.logs import configure_logging
from earmark.store.settings import Settings

if TYPE_CHECKING:
    from earmark.workers.runner import Runner

SWEEP_TASK = "earmark.sweep"
SWEEP_INTERVAL_S = 2
STOP_SIGNAL = signal.SIGUSR2

log = logging.getLogger(__name__)

app = Celery("earmark", broker=Settings.from_env().broker_url)
app.conf.update(
    beat_schedule={"sweep": {"task": SWEEP_TASK, "schedule": SWEEP_INTERVAL_S}},
    broker_connection_max_retries=None,
    # No message needs delivering twice, and an acknowledgement that Redis's death cuts off would
    # hold its prefetch slot for ever.
    broker_transport_options={"ack_emulation": False},
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=300,
    # The parent never loads torch, so CUDA is safe with fork. macOS's own libraries are not.
    worker_pool_start_method="fork" if sys.platform == "linux" else "spawn",
)


@cache
def runner() -> "Runner":
    from earmark.workers.runner import Runner  # only the children load the networks

    started = Runner(Store(Settings.from_env()))
    signal.signal(STOP_SIGNAL, lambda *_: setattr(started, "stopping", True))
    started.start()
    return started


@app.task(name=WORK_TASK)
def work() -> None:
    try:
        runner().drain()
    except OperationalError as error:
        log.warning("The database cannot be reached: %s", error.orig)


@app.task(name=SWEEP_TASK)
def sweep() -> None:
    """Wake workers for jobs whose message was lost, whose time has come or whose worker died."""
    store = runner().store
    if store.broker:
        store.broker.clear()
    with suppress(OperationalError), store.transaction() as session:
        wake_after_commit(session, count_due(session, MAX_WAKES))


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    configure_logging()


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    runner()


@signals.worker_shutting_down.connect
def _stop_children(**_: Any) -> None:
    """Celery would wait for the whole queue. Have each child hand its job back instead."""
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            child.send_signal(STOP_SIGNAL)
    log.info("Stopping")
