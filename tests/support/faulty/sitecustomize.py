"""With this folder on PYTHONPATH, a worker's decoder misbehaves on cue.

A file's last bytes name a fault. While the file that HOLD names exists, the worker stands still in
the middle of a recording, and says so by writing its process id to HOLD.reached."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def hang(sleep=time.sleep):
    guard.STALL_S, guard.LAST_WORDS_S = 1, 60 if sleep is time.sleep else 0
    app.runner().guard.progress()
    sleep(1000)


def freeze():
    hang(ctypes.PyDLL(None).sleep)  # native code that keeps the interpreter's lock


def swell():
    hoard = b"x" * (guard.MAX_GROWTH_BYTES + (50 << 20))
    time.sleep(len(hoard))


def faulty(path, model, *, on_features, **options):
    ending = path.read_bytes()[-10:]
    for fault in crash, hang, freeze, swell:
        if ending.endswith(fault.__name__.encode()):
            fault()

    def holding(*batch):
        on_features(*batch)
        if (hold := Path(os.environ["HOLD"])).exists():
            hold.with_suffix(".reached").write_text(str(os.getpid()))
            while hold.exists():
                time.sleep(0.05)

    return analyse(path, model, on_features=holding, **options)


if "worker" in sys.orig_argv:
    from earmark.ml.pipeline import analyse
    from earmark.workers import app, guard, runner
    from earmark.workers.jobs import index

    index.analyse = faulty
    guard.MAX_GROWTH_BYTES = 200 << 20
    runner.MAX_ATTEMPTS = 2
