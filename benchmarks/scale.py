"""Ingest at scale: more audio, more workers, many clips, and searches meanwhile.

python -m benchmarks.scale [--hours 1] [--clips 20000] [--clients 20] [--only PART...]"""

import argparse
import itertools
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil

from tests.support import sounds
from tests.support.stack import Stack

PROGRAMME_S = 600
QUERIES = ["applause", "music", "speech", "music and not speech", "applause or laughter"]
SERVERS = ["postgres", "valkey"]
PARTS = ["growth", "clips", "wav", "searching"]

_serials = itertools.count()


@dataclass(frozen=True)
class Ingest:
    files: int
    hours: float
    wall_s: float
    worker_bytes: int
    cpu_s: dict[str, float]


def programme(folder: Path, suffix: str) -> bytes:
    kinds = itertools.cycle([sounds.melody, sounds.claps, sounds.noise])
    minute = np.concatenate([next(kinds)(20, 44_100) for _ in range(3)])
    stereo = np.tile(np.column_stack([minute, 0.8 * minute]), (PROGRAMME_S // 60, 1))
    return sounds.write(folder / f"programme{suffix}", stereo, 44_100).read_bytes()


def archive(folder: Path, name: str, contents: Iterable[bytes]) -> Path:
    """Each member ends in an ID3v1 tag of its own, so that none is a duplicate."""
    with zipfile.ZipFile(path := folder / "upload.zip", "w") as file:
        for content, serial in zip(contents, _serials, strict=False):
            file.writestr(f"{serial}{name}", content + f"TAG{serial}".encode().ljust(128, b"\0"))
    return path


def cpu_s(stack: Stack, name: str) -> float:
    part, total = stack.part(name), 0.0
    for process in [part, *part.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def ingest(stack: Stack, path: Path) -> Ingest:
    """From the first byte sent until everything can be searched."""
    before = {name: cpu_s(stack, name) for name in [*SERVERS, "web", "worker"]}
    workers, started = stack.part("worker").children(), time.perf_counter()
    with path.open("rb") as file:
        body = iter(partial(file.read, 1 << 20), b"")
        size = {"Content-Length": str(path.stat().st_size)}
        upload = stack.client.post("/api/v1/uploads", content=body, headers=size).json()
    worker_bytes = 0
    while upload["state"] in ("queued", "indexing"):
        time.sleep(min(0.5, (time.perf_counter() - started) / 50))
        worker_bytes = max(worker_bytes, *(each.memory_info().rss for each in workers))
        upload = stack.client.get(f"/api/v1/uploads/{upload['id']}?files=false").json()
    wall_s = time.perf_counter() - started
    path.unlink()
    files = upload["counts"]["indexed"]
    assert files == sum(upload["counts"].values()), upload
    used = {name: cpu_s(stack, name) - start for name, start in before.items()}
    return Ingest(files, upload["indexed_seconds"] / 3600, wall_s, worker_bytes, used)


def report(title: str, run: Ingest) -> Ingest:
    cpu = ", ".join(f"{name} {seconds:.1f}" for name, seconds in run.cpu_s.items())
    print(
        f"{title}: {run.files:,} files, {run.hours:.1f} h in {run.wall_s:.1f} s; largest worker "
        f"{run.worker_bytes >> 20} MB; CPU seconds: {cpu}",
        flush=True,
    )
    return run


def report_capacity(run: Ingest) -> None:
    for name in SERVERS:
        spent_s = max(run.cpu_s[name], 0.01)  # the clock's resolution
        print(
            f"  {name}: {spent_s / run.hours:.3f} CPU s an audio hour, so one of its cores "
            f"feeds about {run.cpu_s['worker'] / spent_s:.0f} workers"
        )


@contextmanager
def warm_stack(folder: Path, workers: int, mp3: bytes) -> Iterator[Stack]:
    with (
        tempfile.TemporaryDirectory(dir=folder) as data,
        Stack(data, workers=workers) as stack,
    ):
        ingest(stack, archive(folder, ".mp3", [mp3] * 2 * workers))
        yield stack


def search_until(stack: Stack, done: threading.Event, first: int) -> list[tuple[float, bool]]:
    """One client, which sends its next search as soon as it has an answer."""
    results = []
    requests = itertools.cycle(itertools.product(QUERIES, ["segments", "events"]))
    with httpx.Client(
        headers=stack.client.headers, timeout=60, trust_env=False, verify=False
    ) as client:
        for query, route in itertools.islice(requests, first, None):
            started, is_ok = time.perf_counter(), False
            with suppress(httpx.TransportError):
                is_ok = client.get(f"{stack.url}/api/v1/{route}", params={"q": query}).is_success
            results.append((time.perf_counter() - started, is_ok))
            if done.is_set():
                break
    return results


def searching(stack: Stack, path: Path, clients: int) -> None:
    done = threading.Event()
    with ThreadPoolExecutor(clients) as pool:
        futures = [pool.submit(search_until, stack, done, n) for n in range(clients)]
        try:
            report(f"With {clients} clients searching", ingest(stack, path))
        finally:
            done.set()
    seconds, are_ok = np.array([each for future in futures for each in future.result()]).T
    median, high = np.percentile(seconds, [50, 95]) * 1000
    print(
        f"  {len(seconds):,} searches, {int((are_ok == 0).sum())} errors (target 0), median "
        f"{median:.0f} ms, 95th percentile {high:.0f} ms (target under 500)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=1, help="the smaller amount of audio")
    parser.add_argument("--clips", type=int, default=20_000)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    count = max(1, round(options.hours * 3600 / PROGRAMME_S))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mp3 = programme(folder, ".mp3")

        def mp3s(files: int) -> Path:
            return archive(folder, ".mp3", [mp3] * files)

        if "growth" in options.only:
            with warm_stack(folder, 1, mp3) as stack:
                small = report("One worker", ingest(stack, mp3s(count)))
                large = report("One worker", ingest(stack, mp3s(10 * count)))
            print(f"  10x the audio takes {large.wall_s / small.wall_s:.1f}x (target at most 11)")
        with warm_stack(folder, 2, mp3) as stack:
            if "growth" in options.only:
                both = report("Two workers", ingest(stack, mp3s(10 * count)))
                print(f"  two give {large.wall_s / both.wall_s:.2f}x one (target at least 1.8)")
                report_capacity(both)
            if "wav" in options.only:
                wavs = [programme(folder, ".wav")] * 2 * count
                report("WAV, two workers", ingest(stack, archive(folder, ".wav", wavs)))
            if "searching" in options.only:
                searching(stack, mp3s(count), options.clients)
            if "clips" in options.only:
                clip = sounds.write(folder / "clip.wav", sounds.claps(5, 16_000), 16_000)
                path = archive(folder, ".wav", [clip.read_bytes()] * options.clips)
                run = report("Five-second clips", ingest(stack, path))
                print(f"  {run.files / run.wall_s:.0f} files a second (target at least 50)")
                report_capacity(run)


if __name__ == "__main__":
    main()
