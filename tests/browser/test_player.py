"""The player by itself, in a report, which needs no server."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from core.audio.codec import load_audio
from core.audio.regions import Region
from core.edits.masks import CUT, Masked
from core.explain.demos import DEMOS
from core.explain.explanation import known_explanations
from core.explain.versions import Version
from core.report.explanation.exports import as_html
from core.report.explanation.view import View
from tests.browser.test_explain import loaded, point_at, position, switch_to


def test_the_playhead_skips_what_is_cut_out_and_keeps_its_place_across_versions(page, tmp_path):
    clip = load_audio(DEMOS[0].audio)
    result = known_explanations("local", clip.digest)[1][0]
    view = View.of(clip, result)
    cut = Version("cut", "Cut", Masked(result.segments, (Region(0.5, 1.5), Region(2, 2.5)), CUT))
    crop = Version("crop", "Crop", Masked(result.segments, (Region(1, clip.seconds),), CUT))
    (report := tmp_path / "report.html").write_bytes(
        as_html(replace(view, versions=[*view.versions, cut, crop]))
    )
    page.goto(report.as_uri())

    def seek(seconds):
        point_at(page, ".em-over", seconds / clip.seconds, 0.2)
        page.mouse.down()
        page.mouse.up()

    def assert_playhead_at(seconds):
        near = "at => Math.abs(parseFloat(document.querySelector('.em-head').style.left) - at) < 0.3"
        page.wait_for_function(near, arg=100 * seconds / clip.seconds)

    seek(3)
    switch_to(page, "cut")
    assert loaded(page).evaluate("audio => audio.duration") == pytest.approx(clip.seconds - 1.5, abs=0.01)
    assert position(page) == pytest.approx(1.5, abs=0.02)
    assert_playhead_at(3)
    expect(page.locator(".em-mask")).to_have_count(2)

    loaded(page).evaluate("audio => audio.currentTime = 0.7")
    assert_playhead_at(1.7)
    seek(2.2)  # inside a cut
    assert_playhead_at(2.5)
    switch_to(page, "original")
    assert position(page) == pytest.approx(2.5, abs=0.02)

    page.get_by_role("button", name="Play", exact=True).click()
    loaded(page).evaluate("audio => audio.defaultPlaybackRate = audio.playbackRate = 0.0625")  # so none ends
    switch_to(page, "crop")  # which has nothing after the playhead
    page.wait_for_function(
        "audio => !audio.paused && audio.currentTime < 0.9", arg=loaded(page).element_handle()
    )
