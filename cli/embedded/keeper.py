"""Runs one program for as long as our standard input stays open.

Usage: keeper.py STOP_SIGNAL GRACE_S PROGRAM [ARGUMENT...]

The supervisor holds the other end of the pipe, and the system closes it however the supervisor
ends, SIGKILL included. The keeper leads a process group and takes all of it along when it goes.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading


def keep(stop_signal: int, grace_s: float, command: list[str]) -> None:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    # A service manager signals every process at once; the child still deserves its grace.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def stop_at_end_of_input() -> None:
        os.read(sys.stdin.fileno(), 1)
        child.send_signal(stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(grace_s)
        child.kill()

    threading.Thread(target=stop_at_end_of_input, daemon=True).start()
    print(f"Exited with status {child.wait()}", flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
