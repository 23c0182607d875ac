"""Times every command, route, export, label import and page, and ranks them by how far each is
from what the work needs. It fails if one is neither timed nor named in LEFT_OUT.

python -m benchmarks.interfaces [server | offline] [--hours 10] [--files 10000] [--top 20]"""

import argparse
import re
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.interfaces import changing, inputs, reading
from benchmarks.interfaces.bench import Bench, wait_for_cache
from earmark.cli.main import main as earmark
from earmark.store.database import Store
from earmark.store.settings import Settings
from earmark.web.app import PAGES
from tests.support.stack import Stack

OFFLINE = {"earmark scan", "earmark train", "earmark evaluate"}
LEFT_OUT = {
    "earmark serve": "`earmark up` starts it",
    "earmark worker": "`earmark up` starts it",
    "earmark scheduler": "`earmark up` starts it",
    "GET /api/v1/openapi.json": "the same view as at the root",
}
MANIFEST_CLIPS = 60
FIRST_CLIPS = 2  # the upload that follows the recording's


def server(bench: Bench) -> set[str]:
    """Returns what there is to time."""
    given = bench.inputs
    stack = Stack(bench.scratch / "data", workers=None, env={"EARMARK_ROOTS": str(given.folder)})
    with ExitStack() as running:
        with bench.step("`earmark up`, a new data folder", 10):
            bench.stack = running.enter_context(stack)
        bench.covered.add("earmark up")
        sending_s = bench.bulk_s(files_a_second=2000)
        bench.run("add", given.recording, "--no-wait", note="sent", need_s=2, once=True)
        clips = given.folder, "--collection", "clips", "--no-wait"
        bench.run("add", *clips, note="the clips sent", need_s=sending_s, once=True)
        for action in "pause", "resume":
            bench.call(f"POST /uploads/ID/{action}", FIRST_CLIPS)
        with bench.step("All of it is indexed", bench.bulk_s(200, 1000)):
            bench.wait("GET /uploads", "", _are_done)
        store = Store(Settings(stack.data, stack.database_url))
        with bench.step("The search cache is filled", bench.bulk_s(1000) + 2):
            wait_for_cache(store)
        store.engine.dispose()
        tour(bench)
        paths = bench.send("GET /openapi.json").json()["paths"]
    with ExitStack() as running, bench.step("`earmark up`, again", 10):
        running.enter_context(stack)
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    named = {f"page {page}" for page in PAGES} | routes | _commands(earmark, "earmark")
    return {re.sub(r"\{\w+\}|<\w+>", "ID", name) for name in named - OFFLINE - set(LEFT_OUT)}


def tour(bench: Bench) -> None:
    [found] = bench.send("GET /recordings", params={"collection": "default"}).json()["items"]
    recording = found["id"]
    reading.lists(bench, recording, FIRST_CLIPS)
    reading.searches(bench, recording)
    reading.exports(bench, recording)
    reading.media(bench, recording)
    reading.pages(bench, recording)
    changing.labels(bench, recording)
    changing.models(bench)
    changing.people(bench)
    changing.upkeep(bench)
    changing.folders(bench)
    changing.uploads(bench, FIRST_CLIPS)
    changing.housekeeping(bench, recording)


def offline(bench: Bench) -> set[str]:
    given = bench.inputs
    bench.run("scan", given.recording, note="the recording", need_s=bench.bulk_s(times_real=2000))
    bench.run("scan", given.folder, note="the clips", need_s=bench.bulk_s(500))
    if len(given.kinds) >= MANIFEST_CLIPS:
        manifest, model = given.manifest(MANIFEST_CLIPS), bench.scratch / "trained"
        note = f"{MANIFEST_CLIPS} clips"
        bench.run("train", manifest, "--out", model, note=note, need_s=60, once=True)
        bench.run("evaluate", manifest, "--model", model, note=note, need_s=5, once=True)
    return OFFLINE


def _are_done(uploads: dict) -> bool:
    return all(each["state"] in ("done", "failed") for each in uploads["items"])


def _commands(command: click.Command, name: str) -> set[str]:
    if not isinstance(command, click.Group):
        return {name}
    context = click.Context(command)
    below = {each: command.get_command(context, each) for each in command.list_commands(context)}
    return {found for each, one in below.items() for found in _commands(one, f"{name} {each}")}


def report(small: Bench, large: Bench, top: int) -> None:
    """A step's rank is that of the input on which it is further from its need."""

    def shares(name: str) -> list[float]:
        return [b.median_s(name) / b.needs_s[name] for b in (small, large) if name in b.needs_s]

    def cell(bench: Bench, name: str) -> str:
        is_timed = name in bench.needs_s
        return f"{bench.median_s(name):.2f} ({bench.needs_s[name]:.3g})" if is_timed else ""

    names = sorted(small.needs_s | large.needs_s, key=lambda name: -max(shares(name)))
    print(
        "| Step | Small: seconds (need) | Large: seconds (need) | Of its need |\n|---|---|---|---|"
    )
    for name in names[:top]:
        cells = [cell(bench, name) for bench in (small, large)]
        print(f"| {name} | {' | '.join(cells)} | {max(shares(name)):.0%} |")
    if rest := names[top:]:
        print(f"| {len(rest)} other steps | | | At most {max(shares(rest[0])):.0%} |")


def main(arguments: Sequence[str]) -> None:
    parts = {"server": server, "offline": offline}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="both unless given")
    parser.add_argument("--hours", type=float, default=10, help="of the large recording")
    parser.add_argument("--files", type=int, default=10_000, help="small files in the large input")
    parser.add_argument("--top", type=int, default=20, help="steps to list")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as name:
        few, many = Path(name, "small"), Path(name, "large")
        small = Bench(inputs.small(few), few)
        large = Bench(inputs.large(many, options.hours, options.files), many)
        chosen = [parts[options.part]] if options.part else parts.values()
        wanted = {each for part in chosen for bench in (small, large) for each in part(bench)}
    report(small, large, options.top)
    if missing := {each.replace("/api/v1", "") for each in wanted} - large.covered:
        sys.exit(f"Neither timed nor left out: {', '.join(sorted(missing))}")


if __name__ == "__main__":
    main(sys.argv[1:])
