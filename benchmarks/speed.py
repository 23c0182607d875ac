"""From the start of an upload to searchable, beside YAMNet just decoding and scoring the files.

Both get every core, one process on each, and the same decoder. Neither's start-up is timed.

python -m benchmarks.speed [--hours 2] [--rounds 3] [--ways zip deflated-zip files]"""

import argparse
import itertools
import multiprocessing
import os
import statistics
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from joblib import cpu_count

from benchmarks.yamnet import RATE, Yamnet
from earmark.ml.audio.decode import Audio
from earmark.ml.clips import TEST
from tests.support import sounds
from tests.support.programmes import corpus, programme
from tests.support.stack import Stack

FILE_S = 600
serials = itertools.count()
peer = []


def stereo_programme(seconds):
    """Real clips at 44.1 kHz, over a faint hiss that fills the band and differs between sides."""
    rng = np.random.default_rng(0)
    mono = soxr.resample(programme(corpus(TEST), rng, stretches=10)[0], RATE, sounds.RATE)
    stereo = np.resize(mono, seconds * sounds.RATE)[:, None] * np.float32([1, 0.7])
    return np.clip(stereo + rng.standard_normal(stereo.shape, np.float32) / 2000, -1, 1)


def copies(original, count):
    """Files with the same sound, which differ in a trailing tag so that none is a duplicate."""
    content, paths = original.read_bytes(), []
    for number in range(count):
        paths.append(original.with_stem(f"copy-{number}"))
        paths[-1].write_bytes(content + f"TAG{next(serials)}".encode().ljust(128, b"\0"))
    return paths


def zipped(paths, compression):
    path = paths[0].with_name("upload.zip")
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        for member in paths:
            archive.write(member, member.name)
    return [path]


WAYS = {
    "zip": partial(zipped, compression=zipfile.ZIP_STORED),
    "deflated-zip": partial(zipped, compression=zipfile.ZIP_DEFLATED),
    "files": list,
}


def run_peer(path):
    if not peer:
        peer.append(Yamnet())
    return len(peer[0].scores(Audio(path, RATE))["applause"])


def send(stack, path, collection):
    with path.open("rb") as file:
        sent = stack.client.post(
            "/api/v1/uploads",
            params={"name": path.name, "collection": collection},
            content=iter(lambda: file.read(1 << 20), b""),
            headers={"Content-Length": str(path.stat().st_size)},
        )
    return f"/api/v1/uploads/{sent.raise_for_status().json()['id']}"


def time_earmark(stack, uploads, count):
    name, states = f"round {next(serials)}", []
    started = time.perf_counter()
    for address in [send(stack, path, name) for path in uploads]:
        while (upload := stack.client.get(address).json())["state"] in ("queued", "indexing"):
            time.sleep(0.1)
        states += [file["state"] for file in upload["files"]]
    hits = stack.client.get("/api/v1/segments", params={"q": "applause", "collection": name})
    seconds = time.perf_counter() - started
    assert states == ["indexed"] * count, states
    assert hits.json()["items"]
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["zip", "files"])
    parser.add_argument("--codecs", nargs="+", choices=["wav", "mp3"], default=["wav", "mp3"])
    options = parser.parse_args()
    count, cores = round(options.hours * 3600 / FILE_S), cpu_count()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with (
        tempfile.TemporaryDirectory() as name,
        multiprocessing.get_context("spawn").Pool(cores) as pool,
        Stack(Path(name, "data"), workers=cores) as stack,
    ):
        folder, samples = Path(name), stereo_programme(FILE_S)
        soundfile.write(folder / "original.wav", samples, sounds.RATE)
        sounds.write(folder / "original.mp3", samples)
        warm_up = copies(folder / "original.mp3", cores)
        pool.map(run_peer, warm_up, 1)
        time_earmark(stack, warm_up, cores)
        for suffix, way in itertools.product(options.codecs, options.ways):
            ours, theirs = [], []
            for _ in range(options.rounds):
                paths = copies(folder / f"original.{suffix}", count)
                uploads = WAYS[way](paths)
                os.sync()
                ours.append(time_earmark(stack, uploads, count))
                os.sync()
                started = time.perf_counter()
                pool.map(run_peer, paths, 1)
                theirs.append(time.perf_counter() - started)
            ratios = sorted(b / a for a, b in zip(ours, theirs, strict=True))
            print(
                f"{suffix.upper()} as {way}, {count * FILE_S / 3600:g} h, {cores} cores: "
                f"Earmark {statistics.median(ours):.2f} s, "
                f"YAMNet {statistics.median(theirs):.2f} s, "
                f"{statistics.median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
