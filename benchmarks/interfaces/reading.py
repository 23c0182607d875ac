"""The steps that change nothing: lists, searches, exports, sound, pictures and pages."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

from playwright.sync_api import sync_playwright

from benchmarks.interfaces.bench import PROMPT, WAITED, Bench
from earmark.formats.exports.export import Format
from earmark.store.search.groups import Grouping
from tests.support.pages import until, visit

BROWSER_CONNECTIONS = 6
EVERY_PICTURE = """document.querySelector("main[class]:not([aria-busy])") && [...document.images]
  .every((image) => image.complete || image.getBoundingClientRect().top > innerHeight)"""


def lists(bench: Bench, recording: int, upload: int) -> None:
    for path in "healthz", "metrics", "openapi.json", "system", "classes", "collections", "uploads":
        bench.get(f"/{path}")
    bench.get("/recordings")
    bench.get("/recordings", note="filtered and sorted", name="*2025*", order="name")
    bench.get("/recordings/ID", recording)
    bench.get("/recordings/ID/scores", recording, need_s=PROMPT)
    bench.get("/uploads/ID", upload)
    bench.get("/uploads/ID/files", upload, state="indexed")
    bench.run("--help")
    for command in "classes", "collections", "status":
        bench.run(command)
    bench.run("recordings", note="all", need_s=WAITED)


def searches(bench: Bench, recording: int) -> None:
    bench.get("/segments", q="applause")
    bench.get("/events", q="applause")
    for note, params in {
        "every class": {"q": "*"},
        "`then`": {"q": "music then (applause and not speech) within 10s"},
        "between": {"q": "applause", "between": True},
        "by time of day": {"q": "applause", "time_from": "4:00", "time_to": "7:00", "sort": "time"},
    }.items():
        bench.get("/events", note=note, need_s=PROMPT, **params)
    bench.get("/rankings", q="music")
    for by in get_args(Grouping):
        bench.get("/totals", note=f"by {by}", need_s=PROMPT, by=by)
    bench.get("/totals", note="every recording as csv", need_s=WAITED, by="recording", format="csv")
    bench.run("totals", "--by", "day")
    bench.get("/similar", need_s=WAITED, recording_id=recording)
    bench.call("POST /similar", need_s=WAITED, content=bench.inputs.clip.read_bytes())
    bench.get("/suggestions", note="built-in class", need_s=WAITED, **{"class": "music"})
    bench.run("search", "applause", "--limit", 100)
    bench.run("search", "*", note="every event", need_s=WAITED)
    bench.run("suggestions", "music", need_s=WAITED)
    bench.run("similar", recording, 0, need_s=WAITED)


def exports(bench: Bench, recording: int) -> None:
    for form in get_args(Format):
        if form == "clips":
            params = {"q": "applause", "limit": 100, "recording_id": recording}
            bench.get("/events", note="100 clips", need_s=3, format=form, **params)
            params = {"q": "applause", "limit": 1000, "collection": "clips"}
            bench.get("/events", note="clips of 1,000 files", need_s=3, format=form, **params)
        else:
            bench.get("/events", note=f"all as {form}", need_s=WAITED, q="*", format=form)
        bench.covered.add(f"export {form}")


def media(bench: Bench, recording: int) -> None:
    duration_s = bench.inputs.duration_s

    def last(length_s: float) -> dict[str, float]:
        return {"start": max(0, duration_s - length_s), "end": duration_s}

    bench.get("/recordings/ID/clip", recording, note="8 s", **last(8))
    bench.get("/recordings/ID/clip", recording, note="10 minutes", need_s=WAITED, **last(600))
    for path in "spectrogram", "peaks", "lanes":
        for note, length_s in {"whole": duration_s, "5 minutes": 299, "10 s": 10}.items():
            view = last(length_s) | {"width": 1600}
            bench.get(f"/recordings/ID/{path}", recording, note=note, need_s=PROMPT, **view)

    def thumbnail(number: int) -> None:
        start_s = duration_s * number / 50
        view = {"start": start_s, "end": start_s + 12, "width": 320, "height": 64}
        bench.send("GET /recordings/ID/spectrogram", recording, params=view)

    with ThreadPoolExecutor(BROWSER_CONNECTIONS) as pool:
        bench.repeat("50 thumbnails", 0.5, lambda: list(pool.map(thumbnail, range(50))))


def pages(bench: Bench, recording: int) -> None:
    """From the address until the page is drawn with the pictures in its window."""
    addresses = {
        "/": "/",
        "/search": "/search?q=applause",
        "/search, sounds like": f"/search?like={recording}&start=0",
        "/upload": "/upload",
        "/library": "/library",
        "/library, by day": "/library?by=day",
        "/recordings/ID": f"/recordings/{recording}",
        "/review": "/review?class=music",
        "/models": "/models",
        "/system": "/system",
        "/docs": "/docs",
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        visit(page, bench.stack.link)
        for name, address in addresses.items():
            with bench.step(f"The page {name}", WAITED):
                page.goto(bench.stack.url + address, wait_until="commit")
                until(page, EVERY_PICTURE)
            assert not page.get_by_text("This page cannot be shown").count(), address
            bench.covered.add(f"page {name}")
