import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from core.audio.labels import read_labels
from core.audio.spectrogram import height_of
from tests.browser.conftest import click, drop, press
from tests.browser.test_explain import card, download, drag, explain, sound_in_player, switch_to
from tests.explain.test_frequency import BURIED, MODEL, RATE

GREEN_BOX = """() => {
    const line = document.querySelector('.em-plot .xy3 .js-line[style*="rgb(0, 158, 115)"]');
    if (!line) return false;
    const [box, area] = [line, document.querySelector('.em-bands')].map(each => each.getBoundingClientRect());
    const across = [box.left, box.right].map(x => (x - area.left) / area.width);
    return [...across, ...[box.bottom, box.top].map(y => (area.bottom - y) / area.height)];
}"""


def draw(page, start, end, low, high):
    """Times are shares of the clip."""
    bottom, top = (float(1 - height_of(hz, RATE)) for hz in (low, high))
    drag(page, ".em-bands", (start, bottom), (end, top))


def level_at(samples, hz):
    return np.abs(np.fft.rfft(samples))[round(hz * len(samples) / RATE)]


def test_a_box_is_drawn_heard_and_scored_and_the_models_own_is_downloaded(start_app, page, tmp_path):
    (tmp_path / "mine.py").write_text(MODEL)
    (tmp_path / "clips").mkdir()
    soundfile.write(tmp_path / "clips" / "pond.wav", BURIED.samples, RATE)
    page.goto(start_app("--model", f"{tmp_path}/mine.py:model", "--data", tmp_path / "clips"))
    expect(card(page, "original").locator(".em-score")).to_have_text("98%")
    expect(page.locator(".em-plot image")).to_be_attached()
    whole = sound_in_player(page)

    draw(page, 0.35, 0.65, 2000, 3000)
    expect(card(page, "box-alone")).to_have_attribute("aria-pressed", "true")
    expect(card(page, "box-alone").locator(".em-score")).to_have_text("98%")
    expect(card(page, "box-removed").locator(".em-score")).to_have_text(re.compile(r"^2(\.\d)?%"))
    alone = sound_in_player(page)
    assert level_at(alone, 2500) == pytest.approx(level_at(whole, 2500), rel=0.02)
    assert level_at(alone, 500) < 0.001 * level_at(whole, 500)
    page.get_by_role("button", name="Play", exact=True).click()
    page.wait_for_function("() => document.querySelector('.em-player audio').currentTime > 0.1")
    switch_to(page, "box-removed")
    assert level_at(sound_in_player(page), 2500) < 0.01 * level_at(whole, 2500)

    height = page.evaluate("document.querySelector('.em-box').offsetHeight")
    page.get_by_role("button", name="Magnify frequencies").click()
    page.wait_for_function("was => document.querySelector('.em-box').offsetHeight > 1.9 * was", arg=height)
    press(page, "Show more frequencies")
    press(page, "Clear mask")
    expect(card(page, "box-alone")).to_have_count(0)

    click(page.get_by_text("Frequency", exact=True))
    explain(page)
    expect(page.get_by_text(re.compile("depends most on .* s near 2.5 kHz"))).to_be_visible()
    expect(card(page, "important")).to_contain_text("Only that sound")
    expect(page.locator(".em-plot image")).to_have_count(2)  # the map lies over the spectrogram
    draw(page, 0.1, 0.2, 500, 1000)
    expect(card(page, "box-alone")).to_be_visible()
    table = download(page, "Raven table").rename(tmp_path / "pond.selections.txt")
    drawn, box = read_labels(table).for_clip("pond.wav").regions
    assert drawn.label == "Drawn box" and drawn.band == pytest.approx((500, 1000), rel=0.05)
    assert box.label == "bird" and 2300 < box.low_hz < 2500 < box.high_hz < 2700

    # A Raven table's box is drawn where it says, as a share of the spectrogram's width and height.
    raven = "Selection\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\n"
    (tmp_path / "truth.txt").write_text(f"{raven}1\t0.5\t1.5\t1000\t3000\n")
    click(page.get_by_text("Ground truth", exact=True))
    drop(page, "labels", tmp_path / "truth.txt")
    expect(page.get_by_text("the ground truth: AUC")).to_be_visible()
    assert page.wait_for_function(GREEN_BOX).json_value() == pytest.approx(
        [0.5 / BURIED.seconds, 1.5 / BURIED.seconds, height_of(1000, RATE), height_of(3000, RATE)], abs=0.01
    )
