"""Teaching a new sound from the first example to a search, and rolling the model back."""

import numpy as np
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.pages import heard
from tests.support.stack import wait_for


def warble(seconds, seed):
    """A whistle that sweeps up and down."""
    rng = np.random.default_rng(seed)
    time = np.arange(seconds * sounds.RATE) / sounds.RATE
    hz = rng.uniform(2400, 2600) + 700 * np.sin(2 * np.pi * rng.uniform(5.5, 6.5) * time)
    return (0.3 * np.sin(2 * np.pi * np.cumsum(hz) / sounds.RATE)).astype(np.float32)


def test_teach_review_train_search_and_roll_back(page, go, get, add, server):
    # Other tests' labels would have their classes retrained too.
    for label in get("/labels"):
        server.client.delete(f"/api/v1/labels/{label['id']}").raise_for_status()
    ids = [
        add("garden", f"take {seed}.wav", warble(10, seed), sounds.melody(10, seed=seed))
        for seed in range(60, 72)
    ]
    [before] = [model["id"] for model in get("/models") if model["active"]]
    go("/review")
    page.get_by_role("button", name="Teach a new sound").click()
    page.get_by_label("Name").fill("garden warbler")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Open a recording").click()
    page.get_by_role("link", name="garden 12").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("garden")
    page.get_by_role("link", name="take 60.wav").click()
    for edge, time in ("Start", "0"), ("End", "0:10"):
        page.get_by_role("textbox", name=edge).fill(time)
        page.keyboard.press("Tab")
    page.get_by_role("button", name="Present").click()
    expect(page.get_by_role("row", name="garden warbler")).to_be_visible()

    for recording_id in ids[1:3]:
        go(f"/recordings/{recording_id}#t=0,10")
        page.keyboard.press("c")
        page.keyboard.type("garden warbler\n")
        expect(page.get_by_role("row", name="garden warbler")).to_be_visible()

    go("/review?class=garden warbler")
    shown, tally = page.locator(".stage a"), page.locator(".deck").get_by_role("status")
    first = shown.get_attribute("href")
    page.keyboard.press("n")
    page.keyboard.press("s")
    expect(tally).to_have_text("0 yes · 1 no · 1 skipped")
    page.keyboard.press("u")
    page.keyboard.press("u")
    expect(shown).to_have_attribute("href", first)
    page.keyboard.press("r")
    assert heard(page)

    answers = []
    for _ in range(8):
        path, _, times = shown.get_attribute("href").partition("#t=")
        answers.append(int(path.split("/")[-1]) in ids and float(times.split(",")[0]) <= 7.5)
        page.keyboard.press("y" if answers[-1] else "n")
    assert any(answers)
    page.get_by_role("button", name="Train now").click()
    wait_for(lambda: page.wait_for_timeout(10) or get("/trainings"))
    labels = get("/labels", **{"class": "garden warbler"})
    assert sorted(label["present"] for label in labels) == sorted([True] * 3 + answers)

    page.get_by_role("link", name="Find garden warbler in the archive").click()
    expect(page.locator("li.hit").first).to_be_visible()
    found = set(page.locator("li.hit .about a").all_inner_texts())
    unlabelled = {f"take {seed}.wav" for seed in range(60, 72)} - {x["recording"] for x in labels}
    assert unlabelled and unlabelled <= found

    page.get_by_role("link", name="Models").click()
    expect(page.locator(".decisions li", has_text="garden warbler")).to_contain_text("promoted")
    earlier = page.get_by_role("row", name=f"Version {before} ")
    earlier.get_by_role("button", name="Use this version").click()
    page.get_by_role("button", name="Switch", exact=True).click()
    expect(earlier).to_contain_text("active")
    expect(page.get_by_role("heading", name=f"Version {before}:")).to_be_visible()
    assert [model["id"] for model in get("/models") if model["active"]] == [before]


def test_a_class_s_curves_have_a_point_for_each_threshold(page, go, server):
    curves = server.client.get("/api/v1/models/1").json()["classes"]["music"]["curves"]
    go("/models?id=1")
    page.get_by_role("button", name="Curves of music").click()
    line = page.get_by_role("img", name="Precision against recall").locator("polyline")
    points = np.array([pair.split(",") for pair in line.get_attribute("points").split()], float)
    wanted = np.column_stack([curves["recall"], 1 - np.array(curves["precision"])])
    np.testing.assert_allclose(points / 200, wanted, atol=0.001)


def test_a_class_that_is_named_like_another_s_id_is_renamed_and_deleted(page, go, get, server):
    before = get("/classes")
    number = str(before[0]["id"])
    server.client.post("/api/v1/classes", json={"name": number}).raise_for_status()
    go(f"/review?class={number}")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Teach {number}")
    page.get_by_role("link", name="All classes").click()
    page.get_by_role("button", name=f"More for {number}", exact=True).click()
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill("rotor / blades")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="More for rotor / blades").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("row", name="rotor / blades")).to_have_count(0)
    assert [each["name"] for each in get("/classes")] == [each["name"] for each in before]


def test_a_downloaded_model_is_imported_and_deleted(page, go, get):
    before = [model["id"] for model in get("/models")]
    go("/models")
    page.get_by_role("button", name="More for version 1", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Import").click()
    chooser.value.set_files(download.value.path())
    imported = page.get_by_role("row", name="Imported")
    imported.get_by_role("button", name="More").click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(imported).to_have_count(0)
    assert [model["id"] for model in get("/models")] == before


def test_the_schedule_is_changed_and_a_bad_line_is_explained(page, go, server):
    go("/models")
    page.get_by_role("button", name="Change").click()
    page.get_by_label("Train on a schedule").check()
    page.get_by_label("When").fill("on Sundays")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("on Sundays")
    page.get_by_label("When").fill("30 4 * * 0")
    page.get_by_label("Time zone").fill("Europe/Berlin")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Every Sunday at 04:30 (Europe/Berlin)")).to_be_visible()
    server.client.put("/api/v1/schedule", json={"enabled": False}).raise_for_status()
