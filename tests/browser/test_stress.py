import io
import re
import shutil
import zipfile

import soundfile
from playwright.sync_api import expect

from core.api import load_model, stress
from tests.browser.conftest import choose, click, drop, enter, press
from tests.browser.test_clever_hans import fits, heading, plays
from tests.browser.test_explain import upload
from tests.stress import stand_ins

FRAIL, STURDY, DEAF = (f"{stand_ins.__file__}:{name}" for name in ("frail", "sturdy", "deaf"))


def level_of(page, sound):
    data = page.request.get(sound.evaluate("sound => sound.src")).body()
    return round(float(abs(soundfile.read(io.BytesIO(data))[0]).max()), 3)


def test_a_model_is_stressed_heard_and_compared_with_a_baseline(start_app, page, tmp_path):
    clips = stand_ins.write_clips(tmp_path / "clips")
    stress(clips, STURDY, edits=["gain", "pad"])
    page.set_viewport_size({"width": 1280, "height": 800})
    url = start_app("--model", STURDY, "--model", FRAIL, "--model", DEAF)
    page.goto(f"{url}/audit")
    heading(page, "No change that was tried flips the answer for any of the 12 clips")

    drop(page, "audio", shutil.make_archive(tmp_path / "tones", "zip", tmp_path, "clips"))
    choose(page, "Model", "frail")
    expect(page.get_by_text("12 clips under 38 conditions: 473 passes")).to_be_visible()
    click(page.get_by_text("Edits and sample"))
    click(page.get_by_text("Choose the levels"))
    enter(page, "gain (dB)", "-6 dB")
    expect(page.get_by_text("Give the levels of “gain” as numbers")).to_be_visible()
    expect(page.get_by_role("button", name="Run the stress test")).to_be_disabled()
    enter(page, "gain (dB)", "−3, 3")  # in place of the usual five
    expect(page.get_by_text("12 clips under 35 conditions")).to_be_visible()
    press(page, "Repeat the test below")
    heading(page, "6 of 12 clips flip: 12 dB quieter")
    expect(page.get_by_text("It fails against the baseline, on 2 counts")).to_be_visible()
    expect(page.locator(".legendtext")).to_have_text(
        ["Now: stand_ins.py:frail", "Baseline: stand_ins.py:sturdy"]
    )

    click(page.get_by_role("tab", name="Flips"))
    expect(page.locator(".em-tile")).to_contain_text(["high (right)", "low (wrong)"])
    plays(page, (sounds := page.locator("audio")).last)
    assert [level_of(page, each) for each in sounds.all()] == [0.1, 0.025]
    fits(page, sounds)
    shown = page.get_by_role("combobox", name="Stress test").input_value()
    press(page, "Mark “gain” as expected")
    expect(page.get_by_role("button", name="is expected to matter")).to_be_visible()
    expect(page.get_by_role("combobox", name="Stress test")).to_have_value(shown)
    click(page.get_by_role("tab", name="Compare"))
    expect(page.get_by_text("It passes against the baseline")).to_be_visible()

    # The flip opens on Explain, and every page has the same audio and model.
    click(page.get_by_role("tab", name="Flips"))
    press(page, "Explain this flip")
    expect(page.get_by_text("The model says “low”")).to_be_visible()
    expect(page.get_by_role("combobox", name="Clip")).to_have_value(re.compile("^high., 12 dB quieter"))
    click(page.get_by_role("link", name="Scan"))
    expect(page.get_by_role("button", name="Scan", exact=True)).to_be_enabled()
    for box, chosen in (("Model", "stand_ins.py:frail"), ("Audio", "tones")):
        expect(page.get_by_role("combobox", name=box)).to_have_value(chosen)
    assert str(tmp_path) not in page.content()

    stress(stand_ins.write_recordings(tmp_path / "takes"), recognizer=DEAF, edits="gain=-6")
    page.goto(f"{url}/audit")
    heading(page, "WER rises from 0.0% to 25.0%: 6 dB quieter")
    expect(page.locator(".em-tile")).to_contain_text(["red green blue gold", "red green blue"])
    with page.expect_download() as download:
        press(page, "Regression set")
    assert "regression-set/baseline.json" in zipfile.ZipFile(download.value.path()).namelist()
    press(page, "Explain this failure")
    expect(page.get_by_test_id("stButtonGroup").get_by_text("(dropped: gold)")).to_be_visible()

    stress(clips, load_model(stand_ins.meter), edits="gain=-24,6")
    page.goto(f"{url}/audit")
    heading(page, "“level” falls by 24: 24 dB quieter")
    expect(page.locator(".em-tile")).to_contain_text(["-20", "-44"])


def test_explain_finds_the_gain_that_rescues_a_miss(start_app, page, tmp_path):
    soundfile.write(clip := tmp_path / "faint.wav", stand_ins.tone(2000, 0.1, 8000), stand_ins.RATE)
    page.goto(start_app("--model", f"{stand_ins.__file__}:detector"))
    upload(page, clip)
    click(page.get_by_text("What small change would flip this answer?"))
    press(page, "Try small changes")
    expect(page.get_by_text("The smallest change found that makes the model say “high”")).to_be_visible()
    choose(page, "The change to hear", "3.8 dB louder")  # its peak passes 0.15 at 3.52 dB
    expect(page.locator(".em-tile figcaption")).to_have_text(["Untouched", "3.8 dB louder"])
    assert [level_of(page, each) for each in page.locator(".em-tile audio").all()] == [0.1, 0.155]
