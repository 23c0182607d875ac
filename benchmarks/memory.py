"""A worker process's peak memory while it indexes one recording, for each length.

python -m benchmarks.memory [--hours 1 10]"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import soundfile

from tests.support import sounds
from tests.support.stack import Stack

RATE = 22_050


def peak_mb(folder, hours):
    minute = sounds.melody(60, RATE) + sounds.claps(60, RATE) / 4
    path = folder / "long.wav"
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(round(hours * 60)):
            file.write(minute)
    with Stack(folder / "data") as stack, ThreadPoolExecutor() as pool:
        indexing, peak = pool.submit(stack.upload_and_wait, path), 0
        worker = stack.part("worker")
        while not indexing.done():
            peak = max(peak, *(each.memory_info().rss for each in [worker, *worker.children()]))
            time.sleep(0.05)
        assert indexing.result()["files"][0]["state"] == "indexed"
    return peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, nargs="+", default=[1, 10])
    for hours in parser.parse_args().hours:
        with tempfile.TemporaryDirectory() as name:
            print(f"{hours:g} h: {peak_mb(Path(name), hours):.0f} MB")


if __name__ == "__main__":
    main()
