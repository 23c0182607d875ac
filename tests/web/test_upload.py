"""Folders, broken connections, and folders on the server."""

import hashlib

from playwright.sync_api import expect

from tests.support import sounds
from tests.support.pages import mp3_frames
from tests.support.stack import wait_for


def choose(page, path, button="Choose files"):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(path)


def test_a_folder_keeps_its_paths_and_brings_its_labels(page, go, get, tmp_path):
    long_name = f"{'ü' * 80} 🐸.wav"
    day = tmp_path / "pond" / "day 1"
    day.mkdir(parents=True)
    sounds.write(day / long_name, sounds.tone(6, 310))
    sounds.write(day / "dusk.wav", sounds.tone(6, 320))
    (day / "dusk.txt").write_text("1.5\t4.0\tapplause\n")
    go("/upload?collection=pond")
    choose(page, tmp_path / "pond", "Choose a folder")

    expect(page.locator(".job", has_text="pond.tar").get_by_text("done")).to_be_visible()
    names = {recording["name"] for recording in get("/recordings", collection="pond")}
    assert names == {"pond/day 1/dusk.wav", f"pond/day 1/{long_name}"}
    [label] = get("/labels", collection="pond")
    assert (label["recording"], label["start"], label["end"]) == ("pond/day 1/dusk.wav", 1.5, 4)


def test_a_dropped_folder_is_walked_and_its_archive_goes_by_itself(page, go, get, tmp_path):
    side = tmp_path / "box" / "side a"
    side.mkdir(parents=True)
    sounds.write(side / "one.wav", sounds.tone(1, 330))
    sounds.write(side.parent / "two.wav", sounds.tone(1, 331))
    zipped = {"three.wav": sounds.write(tmp_path / "three.wav", sounds.tone(1, 332))}
    sounds.write_zip(side.parent / "more.zip", zipped)
    go("/upload?collection=dropped")
    zone = page.locator(".dropzone").bounding_box()
    carried = {"items": [], "files": [str(side.parent)], "dragOperationsMask": 1}
    mouse = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        place = {"x": zone["x"] + 20, "y": zone["y"] + 20}
        mouse.send("Input.dispatchDragEvent", {"type": step, "data": carried, **place})

    for name in ("box.tar", "box/more.zip"):
        expect(page.locator(".job", has_text=name).get_by_text("done")).to_be_visible()
    names = {recording["name"] for recording in get("/recordings", collection="dropped")}
    assert names == {"box/side a/one.wav", "box/two.wav", "three.wav"}


def test_an_upload_survives_a_busy_server_a_pause_and_a_reload(page, go, get, tmp_path):
    path = sounds.write(tmp_path / "long.wav", sounds.noise(60, seed=20))
    offsets, held = [], []

    def unreliable(route):
        """The second chunk meets a busy server, and the next two never get through."""
        if route.request.method != "PATCH":
            return route.continue_()
        offsets.append(int(route.request.headers["upload-offset"]))
        if len(offsets) == 2:
            return route.fulfill(status=423)
        return held.append(route) if len(offsets) in {3, 4} else route.continue_()

    def sent_chunks(count):
        wait_for(lambda: page.wait_for_timeout(10) or len(offsets) == count)

    page.route("**/api/v1/tus/*", unreliable)
    page.on("dialog", lambda leaving: leaving.accept())
    go("/upload?collection=resumed")
    choose(page, path)
    row = page.locator(".job", has_text="long.wav")
    sent_chunks(3)
    row.get_by_role("button", name="Pause").click()
    row.get_by_role("button", name="Resume").click()
    sent_chunks(4)

    go("/upload")
    expect(row).to_contain_text("1.0 MB of 5.3 MB arrived")
    choose(page, path)
    expect(row.get_by_text("done")).to_be_visible()
    [recording] = get("/recordings", collection="resumed")
    assert recording["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    assert offsets.count(0) == 1


def test_an_upload_waits_for_the_network_to_come_back(browser, server, get, tmp_path):
    # In a context of its own, as the browser reports each lost request as a console error.
    path = sounds.write(tmp_path / "offline.wav", sounds.noise(30, seed=21))
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/upload?collection=offline#token={server.token}")
        is_down = [True]

        def connection(route):
            is_later_chunk = route.request.headers.get("upload-offset", "0") != "0"
            return route.abort() if is_down and is_later_chunk else route.continue_()

        page.route("**/api/v1/tus/*", connection)
        choose(page, path)
        row = page.locator(".job", has_text="offline.wav")
        expect(row.get_by_text("reconnecting")).to_be_visible()
        is_down.clear()
        expect(row.get_by_text("done")).to_be_visible()
    [recording] = get("/recordings", collection="offline")
    assert recording["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_indexing_is_resumed_paused_and_cancelled(page, go, get, server, tmp_path):
    # Twenty hours, which leaves ample time to press the buttons.
    body = mp3_frames(tmp_path / "a.mp3", sounds.silence(60, 8000), 8000) * 1200
    params = {"name": "endless.mp3", "collection": "steered"}
    sent = server.client.post("/api/v1/uploads", params=params, content=body)
    path = f"/api/v1/uploads/{sent.json()['id']}"
    server.client.post(f"{path}/pause").raise_for_status()
    go("/upload")
    row = page.locator(".job", has_text="endless.mp3")
    row.get_by_role("button", name="Resume").click()
    row.get_by_role("button", name="Pause").click()
    expect(row.get_by_text("paused")).to_be_visible()
    assert server.client.get(path).json()["paused"]
    row.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Stop indexing").click()
    expect(row.get_by_text("cancelled", exact=True)).to_be_visible()
    assert get("/recordings", name="endless.mp3") == []


def test_a_folder_on_the_server_is_indexed_in_place_and_removed(page, go, get, readable):
    (readable / "reels").mkdir()
    original = sounds.write(readable / "reels" / "reel 1.wav", sounds.tone(6, 340))
    go("/upload")
    page.get_by_role("button", name="Add a folder").click()
    page.get_by_role("button", name=readable.name).click()
    page.get_by_role("button", name="reels").click()
    expect(page.get_by_role("textbox", name="Folder")).to_have_value(str(readable / "reels"))
    page.get_by_role("button", name="Index", exact=True).click()
    [recording] = wait_for(lambda: get("/recordings", name="reel 1.wav"))
    assert recording["collection"] == "reels"

    page.get_by_role("row", name="reels").get_by_role("button", name="More for").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("row", name="reels")).to_have_count(0)
    assert get("/recordings", name="reel 1.wav") == []
    assert original.exists()
