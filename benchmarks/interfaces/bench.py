"""Timing one step through one interface, and noting which parts of the product it covers."""

import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from benchmarks.interfaces.inputs import Inputs
from earmark.store.database import Store
from earmark.store.search.catalogue import open_catalogue
from earmark.store.search.totals import TOTALS_KEY
from tests.support.stack import EARMARK, Stack, clean_env, wait_for

# What the work needs, in seconds, on two cores. A step on the large input may name more.
INSTANT = 0.1  # one click, or one of the many calls that make a page
PROMPT = 0.3  # a client command, a list, a sound that starts
WAITED = 1.0  # a page, or a change to thousands of things
REPEATS, REPEATS_S = 3, 0.35


def wait_for_cache(store: Store) -> None:
    """The totals of the last shard are the last copy that the server makes for search."""
    with store.snapshot() as session:
        catalogue = open_catalogue(store, session)
    last = f"shards/{catalogue.shards[-1].name}/{TOTALS_KEY}.*"
    wait_for(lambda: any(catalogue.mirror.root.glob(last)), "the search cache", timeout_s=1800)


class Bench:
    """The steps on one input. `needs_s` and `times_s` are by the step's name."""

    def __init__(self, inputs: Inputs, scratch: Path) -> None:
        self.inputs, self.scratch = inputs, scratch
        self.stack: Stack
        self.needs_s: dict[str, float] = {}
        self.times_s: defaultdict[str, list[float]] = defaultdict(list)
        self.covered: set[str] = set()

    def median_s(self, name: str) -> float:
        return statistics.median(self.times_s[name])

    @contextmanager
    def step(self, name: str, need_s: float) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.times_s[name].append(time.perf_counter() - started)
        self.needs_s[name] = need_s

    def repeat(self, name: str, need_s: float, action: Callable[[], Any]) -> Any:
        """For a step that changes nothing. One that is slow is timed once."""
        for _ in range(REPEATS):
            with self.step(name, need_s):
                result = action()
            if sum(self.times_s[name]) > REPEATS_S:
                break
        return result

    def send(self, route: str, at: object = "", **options: Any) -> httpx.Response:
        """Not timed. `route` is as in OpenAPI, with `ID` for the argument `at`."""
        method, path = route.split()
        is_at_root = path in ("/healthz", "/metrics", "/openapi.json")
        url = ("" if is_at_root else "/api/v1") + path.replace("ID", str(at))
        answer = self.stack.client.request(method, url, **options)
        assert answer.is_success, f"{route}: {answer.text}"
        return answer

    def call(
        self,
        route: str,
        at: object = "",
        *,
        note: str = "",
        need_s: float = INSTANT,
        **options: Any,
    ) -> httpx.Response:
        self.covered.add(route)
        name = f"`{route}`, {note}" if note else f"`{route}`"
        if route.startswith("GET"):
            return self.repeat(name, need_s, lambda: self.send(route, at, **options))
        with self.step(name, need_s):
            return self.send(route, at, **options)

    def get(
        self,
        path: str,
        at: object = "",
        /,
        *,
        note: str = "",
        need_s: float = INSTANT,
        **params: Any,
    ) -> httpx.Response:
        return self.call(f"GET {path}", at, note=note, need_s=need_s, params=params)

    def run(
        self,
        command: str,
        *more: object,
        note: str = "",
        need_s: float = PROMPT,
        once: bool = False,
    ) -> str:
        """`earmark COMMAND MORE...`, and what it printed."""

        def action() -> str:
            line = [*EARMARK, *command.split(), *map(str, more)]
            env = clean_env(EARMARK_DATA=str(self.scratch / "data"))
            done = subprocess.run(line, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{command}: {done.stderr}"
            return done.stdout

        self.covered.add(f"earmark {command}")
        name = f"`earmark {command}`, {note}" if note else f"`earmark {command}`"
        if not once:
            return self.repeat(name, need_s, action)
        with self.step(name, need_s):
            return action()

    def wait(self, route: str, at: object, is_done: Callable[[Any], object]) -> None:
        pause_s = 0.02
        while not is_done(self.send(route, at).json()):
            time.sleep(pause_s := min(pause_s * 1.1, 0.5))

    def bulk_s(self, files_a_second: float = 0, times_real: float = 0) -> float:
        """What work on all the clips, on the recording or on both needs: a start, then a rate."""
        files_s = len(self.inputs.kinds) / files_a_second if files_a_second else 0
        return 2 + files_s + (self.inputs.duration_s / times_real if times_real else 0)
