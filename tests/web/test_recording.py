"""The recording page: that it plays what it draws, and labelling on it."""

import io

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.pages import heard, mp3_frames, until

RATE = 16000

# The time, as a share of the view, of the spectrogram's brightest column.
BRIGHTEST = """(image) => {
  const canvas = new OffscreenCanvas(image.naturalWidth, 1).getContext("2d");
  canvas.imageSmoothingQuality = "high";
  canvas.drawImage(image, 0, 0, image.naturalWidth, 1);
  const reds = canvas.getImageData(0, 0, image.naturalWidth, 1).data.filter((_, n) => n % 4 === 0);
  return (reds.indexOf(Math.max(...reds)) + 0.5) / reds.length;
}"""
# The same for the waveform's highest column.
HIGHEST = """(path) => {
  const heights = [...path.getAttribute("d").matchAll(/V-([\\d.]+)/g)].map((each) => +each[1]);
  return (heights.indexOf(Math.max(...heights)) + 0.5) / heights.length;
}"""


def length_s(mp3):
    with av.open(io.BytesIO(mp3), format="mp3") as container:
        return sum(frame.samples for frame in container.decode(audio=0)) / RATE


def drag(page, start_share, end_share):
    box = page.locator(".spectrogram").bounding_box()
    y = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start_share * box["width"], y)
    page.mouse.down()
    page.mouse.move(box["x"] + end_share * box["width"], y, steps=3)
    page.mouse.up()


def test_three_hours_into_a_vbr_mp3_what_is_heard_is_what_is_drawn(page, go, server, tmp_path):
    # The bit rate changes halfway, so a position guessed from bytes would be an hour out.
    quiet = mp3_frames(tmp_path / "a.mp3", sounds.silence(60, RATE), RATE)
    loud = mp3_frames(tmp_path / "b.mp3", sounds.melody(60, RATE), RATE)
    bang = [sounds.silence(45, RATE), 8 * sounds.noise(0.02, RATE), sounds.silence(45, RATE)]
    last = mp3_frames(tmp_path / "c.mp3", np.concatenate(bang).clip(-1, 1), RATE)
    (tmp_path / "long.mp3").write_bytes(quiet * 90 + loud * 90 + last)
    [file] = server.upload_and_wait(tmp_path / "long.mp3", collection="long")["files"]
    bang_s = 90 * length_s(quiet) + 90 * length_s(loud) + 45

    cursor_s = round(bang_s - 2, 1)
    go(f"/recordings/{file['recording_id']}#t={cursor_s}")
    expect(page.get_by_label("Position")).to_contain_text("3:0")
    page.keyboard.press("Space")
    first, second = heard(page, 2)[:2]
    heard_s = cursor_s + first["peakAt"]
    drawn = [
        page.locator(".spectrogram img").evaluate(BRIGHTEST),
        page.locator(".tracks .waveform path").evaluate(HIGHEST),
    ]
    # A link shows the minute around its moment.
    assert [cursor_s - 30 + 60 * share for share in drawn] == pytest.approx([heard_s] * 2, abs=0.1)
    assert heard_s == pytest.approx(bang_s, abs=0.1)
    assert second["when"] >= first["when"] + first["duration"] - 1e-6


def test_keys_jump_between_events_and_zoom(page, go, add_concert):
    go(f"/recordings/{add_concert('jumps', 'concert.wav', seed=40)}")
    expect(page.locator('.lane[data-class="music"]')).to_be_visible()
    page.get_by_label("Which events to jump to").select_option("music")
    page.locator("main").focus()
    for wanted_s in (15, 40):
        page.keyboard.press("j")
        position = page.get_by_label("Position").inner_text()
        assert float(position.removeprefix("0:")) == pytest.approx(wanted_s, abs=2.5)
    assert float(until(page, "location.hash.match(/=([34][\\d.]+),/)?.[1]")) > 37

    with page.expect_request("**/spectrogram?*start=2*") as zoomed:
        page.keyboard.press("+")
    assert zoomed.value.response().ok


def test_a_drag_makes_a_label_that_can_be_changed_removed_and_restored(page, go, get, add_concert):
    recording_id = add_concert("labelled", "concert.wav", seed=41)

    def labels():
        found = get("/labels", recording_id=recording_id)
        return [(each["class"], round(each["start"]), round(each["end"])) for each in found]

    go(f"/recordings/{recording_id}")
    drag(page, 0.5, 0.6)
    page.get_by_role("combobox", name="Class").fill("laughter")
    page.keyboard.press("Enter")
    expect(page.locator('.lane[data-class="laughter"]')).to_be_visible()
    assert labels() == [("laughter", 30, 36)]

    row = page.get_by_role("row", name="laughter")
    row.get_by_role("button", name="Change or remove").click()
    page.get_by_role("button", name="Change", exact=True).click()
    page.get_by_role("dialog").get_by_label("End").fill("0:38,0")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("0:38.0")
    row.get_by_role("button", name="Change or remove").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(row).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(row).to_have_count(1)
    assert labels() == [("laughter", 30, 38)]


def test_an_import_names_the_rows_that_it_leaves_out(page, go, add_concert, tmp_path):
    sheet = tmp_path / "labels.txt"
    sheet.write_text("15\t25\tmusic\n500\t510\tmusic\n")
    go(f"/recordings/{add_concert('imported', 'concert.wav', seed=42)}")
    page.get_by_role("button", name="Import labels").click()
    page.get_by_label("Label file").set_input_files(sheet)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("1 label imported. 1 row could not be")
    expect(page.get_by_role("dialog").get_by_role("cell").first).to_have_text("2")
    page.keyboard.press("Escape")
    expect(page.get_by_role("row", name="music")).to_contain_text("0:15.0")


def test_a_missing_recording_says_so(page, go):
    go("/recordings/999999")
    expect(page.get_by_text("There is no recording 999999")).to_be_visible()
