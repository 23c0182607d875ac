"""axe on every page in both themes, and nothing wider than a narrow window."""

import pytest
from axe_playwright_python.sync_playwright import Axe

# Each path, with something that appears once the page is complete.
PAGES = {
    "/search": ".example",
    "/search?q=music&collection=checked&min_score=0.4": "li.hit",
    "/search?q=musik": "mark",
    "/upload": ".job",
    "/library?collection=checked": "svg.strip",
    "/recordings/<id>#t=15,25": ".lane",
    "/review": "table",
    "/review?class=music": ".stage .picture",
    "/models": "table",
    "/system": ".figures",
    "/system?tab=tokens": ".card",
    "/docs": ".operation",
}
CONTRAST_ONLY = {"runOnly": ["color-contrast"], "resultTypes": ["violations"]}


@pytest.fixture(scope="module")
def recording_id(server, add_concert):
    recording_id = add_concert("checked", "concert.wav", seed=80)
    label = {"recording_id": recording_id, "class": "music", "start": 15, "end": 25}
    server.client.post("/api/v1/labels", json=label).raise_for_status()
    return recording_id


def violations(page):
    light = Axe().run(page)
    page.emulate_media(color_scheme="dark")
    dark = Axe().run(page, options=CONTRAST_ONLY)
    return [
        (found["id"], node["html"][:200])
        for found in light.response["violations"] + dark.response["violations"]
        for node in found["nodes"]
        if found["impact"] in {"serious", "critical"}
    ]


@pytest.mark.parametrize("path", PAGES)
def test_no_serious_violation_and_no_sideways_scrolling(page, go, recording_id, path):
    go(path.replace("<id>", str(recording_id)))
    page.locator(PAGES[path]).first.wait_for()
    assert violations(page) == []
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_sign_in_page_has_no_serious_violation(page, server):
    page.goto(server.url)
    page.get_by_label("Password").wait_for()
    assert violations(page) == []
