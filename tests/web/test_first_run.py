"""From the link that `earmark up` prints to the first hit, on an empty installation."""

import csv

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.pages import EAR, heard
from tests.support.stack import Stack


def test_sign_in_upload_search_listen_and_export(page, services, tmp_path):
    concert = np.concatenate([sounds.silence(20), sounds.melody(10), sounds.silence(20)])
    files = {
        "1998/concert.flac": sounds.write(tmp_path / "concert.flac", concert),
        "1998/broken.mp3": np.random.default_rng(0).bytes(5000),
        "programme.pdf": b"%PDF-1.4\n",
    }
    archive = sounds.write_zip(tmp_path / "tapes.zip", files)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.add_init_script(EAR)

    with Stack(tmp_path / "data", env=services.fresh_env(tmp_path / "data")) as stack:
        page.goto(stack.link)
        expect(page.get_by_text("The library is empty")).to_be_visible()
        assert stack.token not in page.url
        [cookie] = page.context.cookies()
        assert cookie["httpOnly"] and cookie["sameSite"] in {"Lax", "Strict"}
        assert stack.token not in cookie["value"] + page.evaluate("JSON.stringify(localStorage)")

        page.get_by_role("link", name="Upload recordings").click()
        expect(page).to_have_title("Upload · Earmark")
        page.get_by_label("Collection").fill("Town hall")
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose files").click()
        chooser.value.set_files(archive)
        expect(page.get_by_text("done", exact=True)).to_be_visible()
        [upload] = stack.client.get("/api/v1/uploads").json()["items"]
        outcomes = stack.client.get(f"/api/v1/uploads/{upload['id']}").json()["files"]
        reasons = {file["name"]: file["message"] for file in outcomes}
        expect(page.get_by_role("row", name="broken.mp3")).to_contain_text(
            reasons["1998/broken.mp3"]
        )
        expect(page.get_by_role("button", name="Retry failed")).to_be_visible()
        page.get_by_role("button", name="1 skipped").click()
        expect(page.get_by_role("row", name="programme.pdf")).to_contain_text(
            reasons["programme.pdf"]
        )

        page.get_by_role("link", name="Search").click()
        page.get_by_role("combobox", name="Sounds to find").fill("music")
        page.keyboard.press("Enter")
        hit = page.locator("li.hit")
        expect(hit).to_have_count(1)
        expect(hit).to_contain_text("1998/concert.flac")
        expect(hit).to_contain_text("Town hall")
        hit.get_by_role("button", name="Play").click()
        assert max(clip["peak"] for clip in heard(page, 2)) > 0.1
        expect(hit.locator(".playhead")).to_be_visible()

        page.get_by_role("button", name="Export").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        [row] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert (float(row["start"]), float(row["end"])) == pytest.approx((20, 30), abs=2.5)
        page.goto("about:blank")

    assert all(url.startswith(f"{stack.url}/") and stack.token not in url for url in requested)
