"""How long learning takes, through HTTP: first suggestions, retraining, and rescoring.

python -m benchmarks.learning [--hours 100] [--segments 50000] [--workers 2]"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from sqlalchemy import text

from benchmarks.tiling import SEGMENTS, Tiler, listen
from earmark.ml.segments import HOP_S
from earmark.store.database import Store
from earmark.store.settings import Settings
from tests.support import sounds
from tests.support.stack import CHECKOUT, Stack

POLL_S = 0.05
# Three classes are taught and one is corrected, each with what a built-in detector finds.
TAUGHT = {f"like {name}": name for name in ("music", "speech", "crowd")} | {"traffic": "traffic"}


def call(stack: Stack, method: str, path: str, **options: Any) -> Any:
    return stack.client.request(method, f"/api/v1/{path}", **options).raise_for_status().json()


def seconds_until(is_done: Callable[[], bool]) -> float:
    started = time.perf_counter()
    while not is_done():
        time.sleep(POLL_S)
    return time.perf_counter() - started


def time_suggestions(stack: Stack) -> float:
    hits = call(stack, "GET", "events", params={"q": "music", "limit": 5})["items"]
    for hit in hits:
        started = time.perf_counter()
        label = {"class": "jingle", "start": hit["start"], "end": hit["start"] + 5}
        call(stack, "POST", "labels", json=label | {"recording_id": hit["recording_id"]})
    assert len(call(stack, "GET", "suggestions", params={"class": "jingle"})["items"]) == 20
    elapsed_s = time.perf_counter() - started
    stack.client.delete("/api/v1/classes/jingle?force=true").raise_for_status()
    return elapsed_s


def import_labels(stack: Stack, segments: int) -> int:
    """Each label is one segment that no other has."""
    recordings = call(stack, "GET", "recordings", params={"limit": 1000})["items"]
    rng, lines = np.random.default_rng(0), ["file,start,end,class,present"]
    names, count = list(TAUGHT), min(SEGMENTS // 2, -(-segments // len(recordings)))
    for recording in recordings:
        scores = call(stack, "GET", f"recordings/{recording['id']}/scores")["scores"]
        for turn, at in enumerate(2 * rng.choice(SEGMENTS // 2, count, replace=False)):
            name = names[turn % len(names)]
            times = f"{at * HOP_S},{at * HOP_S + 5}"
            lines.append(f"{recording['name']},{times},{name},{scores[TAUGHT[name]][at] >= 0.5}")
    started = time.perf_counter()
    answer = call(stack, "POST", "labels/import", content="\n".join(lines[: segments + 1]))
    print(f"Importing {answer['imported']:,} labels: {time.perf_counter() - started:.1f} s")
    return answer["imported"]


def time_training(stack: Stack) -> tuple[float, float]:
    """Until the model is stored, and from then until search answers from it."""
    path = f"trainings/{call(stack, 'POST', 'trainings')['id']}"

    def has(field: str) -> bool:
        training = call(stack, "GET", path)
        return bool(training[field] or training["finished_at"])

    times = seconds_until(lambda: has("model_id")), seconds_until(lambda: has("finished_at"))
    training = call(stack, "GET", path)
    assert training["promoted"], training["reason"]
    print(training["reason"])
    return times


def time_indexing(stack: Stack, folder: Path, minutes: int) -> float:
    """Audio hours a second, for 44.1 kHz stereo WAV: the kind that indexes fastest."""
    minute = np.tile(sounds.claps(10), 6)
    files = {}
    for number in range(minutes // 5):
        files[f"{number}.wav"] = path = folder / f"{number}.wav"
        stereo = np.stack([minute, np.roll(minute, number)], 1)
        soundfile.write(path, np.tile(stereo, (5, 1)), sounds.RATE)
    archive = sounds.write_zip(folder / "audio.zip", files)
    started = time.perf_counter()
    assert stack.upload_and_wait(archive)["state"] == "done"
    return minutes / 60 / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=100)
    parser.add_argument("--segments", type=int, default=50_000)
    parser.add_argument("--minutes", type=int, default=120, help="of audio, to time indexing")
    parser.add_argument("--clips", type=int, default=400, help="that the archive is tiled from")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--manifest", type=Path, default=CHECKOUT.parent / "shared/corpus/manifest.csv"
    )
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder, "data"), workers=options.workers) as stack,
    ):
        store = Store(Settings(stack.data, stack.database_url))
        Tiler(store, stack.data / "files", listen(options.manifest, options.clips), 1).grow(
            options.hours
        )
        with store.transaction() as session:
            for table in ("contents", "recordings"):
                session.execute(text(f"ALTER TABLE {table} ALTER id RESTART WITH 1000000"))
        suggesting_s = time_suggestions(stack)
        print(f"First suggestions on {options.hours:g} hours: {suggesting_s:.1f} s (target 5)")
        count = import_labels(stack, options.segments)
        training_s, rescoring_s = time_training(stack)
        print(f"Retraining on {count:,} labelled segments: {training_s:.0f} s (target 120)")
        indexing = time_indexing(stack, Path(folder), options.minutes)
        rescoring = options.hours / rescoring_s
        print(f"Audio hours a second: rescoring {rescoring:.1f}, indexing WAV {indexing:.2f}")
        print(f"Rescoring is {rescoring / indexing:.0f}x as fast as indexing (target 30)")
        store.engine.dispose()


if __name__ == "__main__":
    main()
