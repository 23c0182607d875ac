"""The library, and users' names on every page."""

import csv
from urllib.parse import quote

from playwright.sync_api import expect

from tests.support import sounds

MARKUP = """<img src=x onerror="alert(1)"> 'a' "b" & שלום #?%"""


def test_it_ranks_recordings_by_a_class_and_shows_what_each_holds(page, go, add, add_concert):
    add("ranked", "a little.wav", sounds.silence(30), sounds.melody(8, seed=50))
    add("ranked", "none.wav", sounds.silence(21))
    add_concert("ranked", "plenty.wav", seed=51)
    go("/library?collection=ranked")
    names = page.locator("tbody a")
    expect(names).to_have_text(["a little.wav", "none.wav", "plenty.wav"])
    expect(page.get_by_role("row", name="plenty.wav")).to_contain_text("music")
    page.get_by_role("link", name="music").click()
    expect(names).to_have_text(["plenty.wav", "a little.wav"])


def test_totals_by_hour_are_shown_and_downloaded(page, go, get, add_concert):
    add_concert("logger", "20240506_233000.wav", seed=53)
    [total] = get("/totals", collection="logger")
    seconds = total["classes"]["music"]["seconds"]
    go("/library?collection=logger&class=music")
    page.get_by_label("What to list").select_option("hour")
    cells = page.get_by_role("row", name="2024-05-06 23:00").get_by_role("cell")
    expect(cells.nth(1)).to_contain_text(f"0:{int(seconds + 0.5)}")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [float(row["seconds"]) for row in rows if row["class"] == "music"] == [seconds]


def test_rename_move_and_delete_with_a_second_question_for_labels(page, go, get, server, add):
    kept = add("tidied", "kept.wav", sounds.tone(6, 510))
    add("tidied", "other.wav", sounds.tone(6, 520))
    label = {"recording_id": kept, "class": "music", "start": 0, "end": 5, "present": False}
    server.client.post("/api/v1/labels", json=label).raise_for_status()
    go("/library?collection=tidied")

    page.get_by_role("button", name="More for kept.wav").click()
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("dialog").get_by_label("Name").fill("labelled.wav")
    page.keyboard.press("Enter")
    page.get_by_label("Select labelled.wav").check()
    page.get_by_role("button", name="Select all shown").click()
    page.get_by_role("button", name="Move").click()
    page.get_by_label("To collection").fill("moved")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="moved").click()

    page.get_by_label("Select labelled.wav").check()
    page.get_by_label("Select other.wav").check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 label would be lost")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("tbody a")).to_have_text(["labelled.wav"])

    page.get_by_role("button", name="More for this collection").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete with 1 label").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Library")
    assert "moved" not in [collection["name"] for collection in get("/collections")]


def test_names_with_markup_quotes_and_right_to_left_text_stay_text(page, go, server, add):
    name, collection, sound = f"file {MARKUP}.wav", f"shelf {MARKUP}", f"sound/{MARKUP}"
    recording_id = add(collection, name, sounds.melody(12, seed=52))
    label = {"recording_id": recording_id, "class": sound, "start": 0, "end": 10}
    server.client.post("/api/v1/labels", json=label).raise_for_status()

    def shows(*texts):
        for text in texts:
            expect(page.locator("main bdi").get_by_text(text, exact=True).first).to_be_visible()
        assert page.locator("img[onerror]").count() == 0

    go("/upload")
    shows(name, collection)
    go(f"/library?collection={quote(collection)}")
    shows(name, collection, sound)
    page.get_by_role("link", name=name).click()
    page.locator(".lane-name", has_text=sound).click()
    expect(page.locator("li.hit")).to_have_count(1)
    shows(name, collection, sound)
    go("/review")
    page.get_by_role("link", name=sound).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Teach {sound}")
    page.goto("about:blank")
    server.client.delete(
        f"/api/v1/classes/{quote(sound)}", params={"force": True}
    ).raise_for_status()
