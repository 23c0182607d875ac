"""A server of the pages' own, since these tests train models and count what is in the library."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.pages import EAR, visit
from tests.support.stack import Stack

expect.set_options(timeout=120_000)


@pytest.fixture(scope="session")
def readable(tmp_path_factory):
    """The folder that the server may index in place."""
    return tmp_path_factory.mktemp("readable")


@pytest.fixture(scope="session")
def server(services, readable, tmp_path_factory):
    data = tmp_path_factory.mktemp("pages")
    with Stack(data, env=services.fresh_env(data) | {"EARMARK_ROOTS": str(readable)}) as running:
        # Its nightly run would train on whatever labels the tests have made by then.
        running.client.put("/api/v1/schedule", json={"enabled": False}).raise_for_status()
        yield running


@pytest.fixture(scope="session")
def add(server, tmp_path_factory):
    """Indexes samples under a name, and returns the recording's id."""

    def add(collection, name, *parts):
        path = sounds.write(tmp_path_factory.mktemp("sound") / "a.wav", np.concatenate(parts))
        upload = server.upload_and_wait(path, name=name, collection=collection)
        return upload["files"][0]["recording_id"]

    return add


@pytest.fixture(scope="session")
def add_concert(add):
    """A minute with music from 15 to 25 s and from 40 to 50 s. Each seed is other content."""

    def add_concert(collection, name, seed):
        first, second = sounds.melody(10, seed=seed), sounds.melody(10, seed=seed + 1000)
        pause = sounds.silence(15)
        return add(collection, name, pause, first, pause, second, sounds.silence(10))

    return add_concert


@pytest.fixture
def go(page, server):
    """Signs `page` in with the first-run token, and returns a function that opens a path."""
    page.add_init_script(EAR)
    signed_in = page.request.post(
        f"{server.url}/api/v1/session",
        data={"token": server.token},
        headers={"X-Requested-With": "earmark"},
    )
    assert signed_in.ok
    return lambda path: visit(page, server.url + path)


@pytest.fixture
def get(server):
    """The items of one of the API's lists."""

    def get(path, **params):
        return server.client.get(f"/api/v1{path}", params=params).raise_for_status().json()["items"]

    return get
