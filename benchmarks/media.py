"""How soon clips and pictures of a long VBR MP3 arrive over HTTP, idle and while indexing runs."""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.decoding import stereo
from tests.support.sounds import write
from tests.support.stack import Stack, wait_for

BROWSER_CONNECTIONS = 6
HIT_S = 8  # a segment and some context


def write_long(path, minute, minutes):
    with path.open("wb") as file:
        for _ in range(minutes):
            file.write(minute)
    return path


def views(url, duration_s, rng):
    """The requests that each view makes, at a new place each time, and its target in ms."""

    def stretch(length_s):
        start_s = rng.uniform(0, max(0, duration_s - length_s))
        return f"start={start_s}&end={start_s + length_s}"

    def drawing(length_s):
        view = f"{stretch(length_s)}&width=1600"
        return [f"{url}/spectrogram?{view}&height=256", f"{url}/peaks?{view}"]

    def thumbnails():
        return [f"{url}/spectrogram?{stretch(HIT_S)}&width=240&height=64" for _ in range(50)]

    return [
        ("a hit's whole clip", lambda: [f"{url}/clip?{stretch(HIT_S)}"], 300),
        ("whole recording drawn", lambda: drawing(duration_s), 1000),
        ("5 minutes drawn", lambda: drawing(299), 1000),
        ("10 seconds drawn", lambda: drawing(10), 1000),
        ("50 thumbnails", thumbnails, 1000),
    ]


def web_cpu_ms(stack):
    return 1000 * sum(sum(each.cpu_times()[:2]) for each in stack.part("web").children())


def measure(stack, url, duration_s, repeats):
    client = stack.client
    print(f"  {'':24} {'median ms':>10} {'worst ms':>10} {'target':>8} {'web CPU ms':>12}")
    with ThreadPoolExecutor(BROWSER_CONNECTIONS) as pool:
        for title, requests, target_ms in views(url, duration_s, random.Random(0)):
            spent_ms, cpu_before_ms = [], web_cpu_ms(stack)
            for _ in range(repeats):
                began = time.perf_counter()
                list(pool.map(lambda each: client.get(each).raise_for_status(), requests()))
                spent_ms.append(1000 * (time.perf_counter() - began))
            cpu_ms = (web_cpu_ms(stack) - cpu_before_ms) / repeats
            walls = f"{np.median(spent_ms):10.0f} {max(spent_ms):10.0f}"
            print(f"  {title:24} {walls} {target_ms:8} {cpu_ms:12.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=600)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        Stack(Path(name) / "data", workers=options.workers) as stack,
    ):
        folder, client = Path(name), stack.client
        bare = {"write_xing": "0", "id3v2_version": "0"}
        minute = write(folder / "minute.mp3", stereo(60), vbr=True, options=bare).read_bytes()
        upload = stack.upload_and_wait(write_long(folder / "long.mp3", minute, options.minutes))
        url = f"/api/v1/recordings/{upload['files'][0]['recording_id']}"
        duration_s = client.get(url).json()["duration"]
        print(f"{duration_s / 3600:.2f} hours of 44.1 kHz stereo VBR MP3\nIdle")
        measure(stack, url, duration_s, options.repeats)

        uploads = []
        for worker in range(1, options.workers + 1):
            with write_long(folder / "more.mp3", minute, options.minutes + worker).open(
                "rb"
            ) as file:
                sent = client.post("/api/v1/uploads?name=more.mp3", content=file)
            uploads.append(f"/api/v1/uploads/{sent.raise_for_status().json()['id']}")

        def states():
            files = (file for each in uploads for file in client.get(each).json()["files"])
            return [file["state"] for file in files]

        wait_for(lambda: len(now := states()) == len(uploads) and "queued" not in now, "indexing")
        print(f"While {options.workers} workers index")
        measure(stack, url, duration_s, options.repeats)
        print(f"  Still indexing at the end: {states().count('indexing')} of {options.workers}")


if __name__ == "__main__":
    main()
