"""The search page, by keyboard where it can be."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.pages import heard, until


@pytest.fixture(scope="module")
def concerts(add_concert):
    return [add_concert("halls", f"hall {seed}.wav", seed) for seed in (30, 31)]


def query_of(page):
    return {name: value for name, [value] in parse_qs(urlsplit(page.url).query).items()}


def test_the_box_completes_classes_and_the_address_holds_the_search(page, go, concerts):
    go("/search?collection=halls")
    page.keyboard.type("mus")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("and not silence")
    page.keyboard.press("Enter")
    hits = page.locator("li.hit")
    expect(hits).to_have_count(4)

    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Name contains").fill("hall 31")
    page.keyboard.press("Enter")
    expect(hits).to_have_count(2)
    wanted = {"q": "music and not silence", "collection": "halls", "name": "hall 31"}
    assert query_of(page) == wanted
    page.reload()
    expect(hits).to_have_count(2)
    expect(page.get_by_label("Name contains")).to_have_value("hall 31")
    page.go_back()
    expect(hits).to_have_count(4)


def test_a_mistake_is_marked_and_its_suggestion_mends_it(page, go, concerts):
    go("/search?collection=halls&q=not silence and musik")
    expect(page.locator("mark")).to_have_text("musik")
    page.get_by_role("alert").get_by_role("link", name="music").click()
    expect(page.locator("li.hit")).to_have_count(4)
    assert query_of(page)["q"] == "not silence and music"


def test_hits_are_heard_and_corrected_with_the_keyboard(page, go, get, add_concert):
    recording_id = add_concert("corrected", "concert.wav", seed=32)
    go("/search?q=music&collection=corrected&sort=time")
    first, second = page.locator("li.hit").all()
    page.keyboard.press("j")
    page.keyboard.press("Space")
    assert heard(page)
    page.keyboard.press("y")
    expect(first).to_contain_text("confirmed")
    page.keyboard.press("j")
    page.keyboard.press("n")
    expect(second).to_contain_text("rejected")
    labels = sorted(get("/labels", recording_id=recording_id), key=lambda label: label["start"])
    assert [(label["class"], label["present"]) for label in labels] == [
        ("music", True),
        ("music", False),
    ]
    [left] = get("/events", q="music", recording_id=recording_id)
    assert left["confirmed"] and left["end"] < 30

    page.keyboard.press("n")
    expect(second).not_to_contain_text("rejected")
    assert len(get("/events", q="music", recording_id=recording_id)) == 2
    page.keyboard.press("o")
    expect(page.get_by_role("textbox", name="Start")).to_have_value(f"0:{labels[1]['start']:05.2f}")


def test_what_lies_between_events_is_exported_at_a_chosen_frame_rate(page, go, server, concerts):
    go("/search?q=music&collection=halls&show=between")
    expect(page.get_by_label("Order").locator(":checked")).to_have_text("In order of time")
    page.get_by_role("button", name="Export").click()
    page.get_by_role("button", name="EDL").click()
    page.get_by_label("Frames a second").select_option("29.97")
    with page.expect_download() as download:
        page.get_by_role("dialog").get_by_role("button", name="Export").click()
    wanted = server.client.get(
        "/api/v1/events?q=music&collection=halls&between=true&format=edl&fps=29.97"
    )
    assert download.value.path().read_bytes() == wanted.content


def test_sounds_like_this_finds_the_other_music(page, go, concerts):
    go("/search?q=music&collection=halls")
    page.get_by_role("link", name="Sounds like this").first.click()
    expect(page.get_by_text("The example")).to_be_visible()
    page.get_by_label("Collection").select_option("halls")
    until(page, "location.search.includes('halls') && !document.querySelector('[aria-busy]')")
    assert int(query_of(page)["like"]) in concerts
    best = page.locator("li.hit .about a").first.get_attribute("href")
    start, end = map(float, best.partition("#t=")[2].split(","))
    assert 15 <= (start + end) / 2 <= 25 or 40 <= (start + end) / 2 <= 50
