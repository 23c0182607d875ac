"""How long `earmark up` and the client commands take to start, and `earmark add` on small files.

python -m benchmarks.startup [--starts 3] [--files 10000]"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import soundfile

from tests.support import sounds
from tests.support.stack import Stack


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def command_s(stack: Stack, *arguments: object) -> float:
    return seconds_of(lambda: stack.run(*arguments).check_returncode())


def time_start(folder: Path, title: str, seed: int) -> None:
    clip = sounds.write(folder / "clip.wav", sounds.claps(10, seed=seed))
    started = time.perf_counter()
    with Stack(folder / "data", workers=None) as stack:
        ready_s = time.perf_counter() - started
        assert stack.upload_and_wait(clip)["state"] == "done"
        indexed_s = time.perf_counter() - started
    stopped_s = time.perf_counter() - started - indexed_s
    print(
        f"{title}: ready in {ready_s:.1f} s, a clip indexed by {indexed_s:.1f} s, "
        f"stopped in {stopped_s:.1f} s"
    )


def time_commands(folder: Path, files: int) -> None:
    (folder / "clips").mkdir()
    for number in range(files):
        samples = sounds.noise(1, 16_000, seed=number)
        soundfile.write(folder / f"clips/{number}.wav", samples, 16_000)
    with Stack(folder / "data", workers=None) as stack:
        assert stack.upload_and_wait(folder / "clips/0.wav")["state"] == "done"
        for command in "--help", "search --help", "search applause":
            median_s = statistics.median(command_s(stack, *command.split()) for _ in range(7))
            print(f"earmark {command}: {median_s:.2f} s")
        sent_s = command_s(stack, "add", folder / "clips", "--no-wait")
        print(f"earmark add --no-wait, {files:,} files of 1 s: {sent_s:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=3, help="starts after the first")
    parser.add_argument("--files", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for number in range(options.starts + 1):
            time_start(Path(name), "A later start" if number else "A new data folder", number)
        time_commands(Path(name), options.files)


if __name__ == "__main__":
    main()
