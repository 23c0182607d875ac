"""Fixtures that start real servers and a real browser."""

import shutil
from pathlib import Path

import pytest

from tests.support.stack import CHECKOUT, Services, Stack

QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="session")
def shared():
    """The folder of real audio beside the checkout."""
    folder = CHECKOUT.parent / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("needs the corpus in ../shared")
    return folder


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    with Services.running(tmp_path_factory.mktemp("services")) as running:
        yield running


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One `earmark up` for all tests: keep to a collection and to sounds of your own."""
    with Stack(tmp_path_factory.mktemp("stack")) as running:
        # A run at night would otherwise train on the tests' labels.
        running.client.put("/api/v1/schedule", json={"enabled": False}).raise_for_status()
        yield running


@pytest.fixture(scope="module")
def browser():
    """Playwright holds the thread's event loop, so it is closed before other modules run."""
    from playwright.sync_api import sync_playwright

    names = ["chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        if not (path or Path(playwright.chromium.executable_path).exists()):
            pytest.skip("needs Chromium")
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page in a new profile. An uncaught error or a breach of the CSP fails the test."""
    errors = []

    def on_console(message):
        # Chromium reports every 4xx answer this way, also those that a test asks for.
        if message.type == "error" and "status of 4" not in message.text:
            errors.append(message.text)

    with browser.new_context() as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page
    assert errors == []
