"""How soon the pages answer in Chromium, while the server is indexing.

python -m benchmarks.pages [--hours 10] [--repeats 5]
"""

import argparse
import itertools
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.interfaces.inputs import minute
from tests.support.pages import EAR, heard, until, visit
from tests.support.stack import Stack, wait_for

HITS = 50
BACKGROUND_MINUTES = 120
WINDOW_PX = 900
ALL_HITS_PX = 3700  # pictures load only near the window, so this one shows every hit

RECORDING_IS_DRAWN = """[".spectrogram img", ".tracks .waveform svg", ".lane"]
  .every((part) => document.querySelector(part)) && performance.now()"""
HITS_ARE_COMPLETE = f"""[...document.querySelectorAll("li.hit img")]
  .filter((image) => image.complete && image.naturalWidth).length === {HITS} && performance.now()"""


class Background:
    """Keeps more long recordings in the queue than there are workers."""

    def __init__(self, stack: Stack, tile: bytes, workers: int) -> None:
        self.stack, self.tile, self.workers = stack, tile, workers
        self.lengths: Iterator[int] = itertools.count(BACKGROUND_MINUTES)

    def under_way(self) -> int:
        uploads = self.stack.client.get("/api/v1/uploads").json()["items"]
        return sum(upload["state"] in {"queued", "indexing"} for upload in uploads)

    def top_up(self) -> None:
        for _ in range(self.workers + 2 - self.under_way()):
            body = self.tile * next(self.lengths)
            params = {"name": "background.mp3", "collection": "background"}
            self.stack.client.post("/api/v1/uploads", params=params, content=body)
        wait_for(lambda: self.stack.client.get("/api/v1/system").json()["files_waiting"])


def open_ms(page: Page, url: str, condition: str) -> float:
    """From asking for the address, as for a link from elsewhere, until `condition` holds."""
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    return until(page, condition)


def search_ms(page: Page) -> float:
    """From pressing Enter in the search box until every hit has its picture."""
    page.get_by_label("Sounds to find").fill("music")
    pressed = page.evaluate("performance.now()")
    page.keyboard.press("Enter")
    return until(page, HITS_ARE_COMPLETE) - pressed


def play_ms(page: Page) -> float:
    """From pressing Play until the first sample is due: as soon as the hits appear, while their
    pictures are still loading, and with nothing fetched ahead."""
    page.get_by_label("Sounds to find").fill("music")
    page.keyboard.press("Enter")
    button = page.get_by_role("button", name="Play").nth(3)
    pressed = button.evaluate(
        "(button) => { const now = performance.now(); button.click(); return now; }"
    )
    return heard(page)[0]["audibleAt"] - pressed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10, help="of the recording; 1 or more")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    with (
        tempfile.TemporaryDirectory() as scratch,
        Stack(Path(scratch) / "data", workers=options.workers) as stack,
        sync_playwright() as playwright,
    ):
        path = Path(scratch) / "long.mp3"
        tile = minute(path.parent, seed=0)
        path.write_bytes(tile * round(options.hours * 60))
        [file] = stack.upload_and_wait(path, collection="long")["files"]
        background = Background(stack, minute(path.parent, seed=1), options.workers)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        recording = f"{stack.url}/recordings/{file['recording_id']}"
        search = f"{stack.url}/search?q=music&collection=long"
        drawn = partial(open_ms, url=recording, condition=RECORDING_IS_DRAWN)
        linked = partial(open_ms, url=search, condition=HITS_ARE_COMPLETE)
        cases: list[tuple[str, int, int, Callable[[Page], float]]] = [
            (f"A {options.hours:g}-hour recording is drawn, from a link", 1000, WINDOW_PX, drawn),
            (f"{HITS} hits are complete, from the search box", 1000, ALL_HITS_PX, search_ms),
            (f"{HITS} hits are complete, from a link", 1000, ALL_HITS_PX, linked),
            ("A hit starts playing", 300, WINDOW_PX, play_ms),
        ]
        print(f"{'With an empty browser cache, while indexing':48}  median     worst    target")
        for title, target_ms, height, measure in cases:
            times_ms = []
            for _ in range(options.repeats):
                with browser.new_context(viewport={"width": 1440, "height": height}) as context:
                    page = context.new_page()
                    page.add_init_script(EAR)
                    visit(page, stack.link)
                    page.context.new_cdp_session(page).send("Network.clearBrowserCache")
                    background.top_up()
                    times_ms.append(measure(page))
                    assert background.under_way(), "Indexing ended before the measurement did."
            figures = statistics.median(times_ms), max(times_ms), target_ms
            print(f"{title:46}", *(f"{each:6.0f} ms" for each in figures), flush=True)


if __name__ == "__main__":
    main()
