import re
import zipfile

import numpy as np
import soundfile
from playwright.sync_api import expect

from core.scan.result import MARKS
from tests.browser.conftest import assert_in_reach, click, enter, press
from tests.browser.reruns import settle
from tests.browser.test_explain import card, download, position
from tests.scan.beeper import SOURCE, record

SOUNDS = [(10.1, 0.95), (30.1, 0.85), (50.1, 0.75, 3400), (70.1, 0.65, 3400), (90.1, 0.495)]


def test_the_page_opens_on_an_example_that_plays(start_app, page):
    page.goto(f"{start_app()}/scan")
    expect(page.get_by_text("An example, recorded earlier")).to_be_visible()
    expect(page.get_by_text("“little” raises")).to_be_visible()
    first = page.get_by_label("Detections").get_by_role("listitem").first
    page.wait_for_function("picture => picture.naturalWidth", arg=first.locator("img").element_handle())
    with page.expect_response(lambda response: response.headers.get("content-type") == "audio/wav") as sound:
        press(first, "Play")
    assert sound.value.ok
    page.set_viewport_size({"width": 390, "height": 800})
    assert_in_reach(page)


def test_alarms_are_reviewed_by_keyboard_and_downloaded_as_hard_negatives(start_app, page, tmp_path):
    record(tmp_path / "site" / "night.wav", 120, SOUNDS)
    page.goto(f"{start_app('--model', SOURCE, '--data', tmp_path / 'site')}/scan")
    press(page, re.compile("^Scan$"))
    expect(page.get_by_text("“beep” fires 4 times in 2 min.")).to_be_visible()
    rows = page.get_by_label("Detections").get_by_role("listitem")
    click(rows.first.locator("b"))
    for key in ("r", "ArrowDown", "f"):
        page.keyboard.press(key)
    expect(page.get_by_text("“beep” raises at least 1 false alarm in 2 min, or 30 an hour.")).to_be_visible()
    assert [each.is_right for path in MARKS.paths() for each in MARKS.load(path).marks] == [True, False]

    click(page.get_by_text("also whistle (2)"))
    expect(rows).to_have_count(2)
    press(page, "All are false")
    expect(page.get_by_text("“beep” raises 3 false alarms in 2 min, or 90 an hour.")).to_be_visible()
    click(page.get_by_text("All detections"))
    settle(page)
    page.get_by_role("slider", name="Threshold").press("ArrowLeft")
    expect(rows).to_have_count(5)
    page.reload()
    expect(rows.locator(".verdict")).to_have_text(["right, by ear", *["false, by ear"] * 3, ""])

    with page.expect_download() as saved:
        press(page, "Hard negatives (3)")
    names = zipfile.ZipFile(saved.value.path()).namelist()
    assert [(name.split("/")[0], name.split("_")[-1]) for name in names] == [
        ("not beep", f"{start}s.wav") for start in ("27.50", "47.50", "67.50")
    ]
    press(rows.nth(1), "Explain")
    expect(page.get_by_text("The model says “beep” (85%, with a threshold of 49%)")).to_be_visible()
    assert 29 < float(download(page, "Audacity labels").read_text().split()[0]) < 30.2  # the recording's time


def test_explain_reads_only_a_minute_of_a_recording_that_is_too_long_to_hold(start_app, page, tmp_path):
    (tmp_path / "site").mkdir()
    samples = np.zeros(2000 * 3700, np.float32)
    samples[2000 * 3640 :][:400] = 0.75
    with soundfile.SoundFile(tmp_path / "site" / "long.flac", "w", 10_000, 1) as file:
        for part in np.split(samples, 100):
            file.write(part.repeat(5))
    page.goto(start_app("--model", SOURCE, "--data", tmp_path / "site"))
    expect(page.get_by_text("This recording lasts 1:01:40.0")).to_be_visible()
    enter(page, "From", "1:00:00")
    expect(page.get_by_label("From", exact=True).first).to_have_value("1:00:00.0")
    expect(card(page, "original").locator(".em-score")).to_have_text(re.compile(r"[78]\d%"))


def test_one_event_of_a_long_clip_plays_from_just_before_it(start_app, page, tmp_path):
    record(tmp_path / "site" / "night.wav", 40, [(20.1, 0.9), (30.1, 0.9)])
    page.goto(start_app("--model", SOURCE, "--data", tmp_path / "site"))
    click(page.locator(".st-key-explain-run button:enabled"))
    click(page.get_by_text(re.compile(r"^(29|30)\S* s · ")))
    expect(card(page, "event-alone")).to_have_attribute("aria-pressed", "true")
    assert 28 < position(page) < 30.1
