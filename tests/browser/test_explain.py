import io
import json
import re
import shutil

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from core import api
from core.synthesis.drums import drum_sequence, synthesize_kit
from tests.browser.conftest import (
    assert_in_reach,
    choose,
    click,
    click_point,
    drop,
    enter,
    press,
    settle,
    throttle,
)
from tests.models.stand_ins import real_model

HOSTILE = "<b>x</b> $y$ ![](z) :red[w]"
MODELS = f"""
import time
import numpy as np
def model(waveforms):
    time.sleep(0.05)
    return np.c_[20 * np.abs(waveforms[:, 8000:11200]).mean(axis=1), np.ones(len(waveforms))]
model.labels = [{HOSTILE!r}, "other"]
"""
SLOW_LINK = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) { setTimeout(send.bind(this, data.slice()), 600); };
"""


def card(page, key):
    return page.locator(f'.em-version[data-key="{key}"]')


def loaded(page):
    """The player's audio element, once it holds the version that is chosen."""
    expect(audio := page.locator(".em-player audio")).to_have_attribute("aria-busy", "false")
    return audio


def position(page):
    return loaded(page).evaluate("audio => audio.currentTime")


def point_at(page, part, across, down):
    """Moves the pointer over a part of the timeline, by shares of its size, wherever the page now has it."""
    expect(area := page.locator(part)).to_be_visible()
    left, top, width, height = area.evaluate(
        "a => [a.offsetLeft, a.offsetTop, a.offsetWidth, a.offsetHeight]"
    )
    position = {"x": left + across * width, "y": top + down * height}
    page.locator(".em-stage").hover(position=position, force=True)  # Plotly covers the page during a drag


def drag(page, part, start, end):
    settle(page)
    point_at(page, part, *start)
    page.mouse.down()
    point_at(page, part, *end)
    page.mouse.up()


def sound_in_player(page):
    fetch = "async audio => [...new Uint8Array(await (await fetch(audio.src)).arrayBuffer())]"
    return soundfile.read(io.BytesIO(bytes(loaded(page).evaluate(fetch))))[0]


def switch_to(page, key):
    before = loaded(page).get_attribute("src")
    card(page, key).click()
    expect(loaded(page)).not_to_have_attribute("src", before)


def download(within, name):
    with getattr(within, "page", within).expect_download() as started:
        click(within.get_by_role("button", name=name).last)
    return started.value.path()


def explain(page):
    press(page.locator(".st-key-explain-run"), "Explain")


def upload(page, path):
    page.wait_for_selector(".em-plot .main-svg")  # a file given while the page first loads is not sent
    drop(page, "audio", path)
    expect(page.get_by_role("combobox", name="Audio")).to_have_value(path.name)


def use_the_forest(page, count):
    choose(page, "Method", "Random forest")
    expect(page.get_by_role("combobox", name="Mask with")).to_be_visible()
    click(page.get_by_text("Expert settings"))
    enter(page, "Queries", count)
    expect(page.get_by_text(re.compile(f"About .*: {count:,} queries"))).to_be_visible()


@pytest.fixture
def requested(page):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    return urls


def test_from_the_demo_to_an_upload_run_play_mask_and_download(start_app, page, requested, tmp_path):
    url = start_app(HF_HUB_OFFLINE="1")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(url)
    expect(page.get_by_text("The model says “3 kicks”")).to_be_visible()
    expect(page.get_by_text("Recorded earlier")).to_be_visible()
    expect(page.locator(".em-plot image")).to_be_attached()
    for part in (".em-play", ".em-over", ".em-versions"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.locator(".em-over").bounding_box()["height"] >= 400  # the curve and the spectrogram
    masks = card(page, "query").locator(".em-title").inner_text().split()[-1]
    expect(page.get_by_text(f"It tried {masks} different masks")).to_be_attached()

    # A loop plays on while the share is stepped, and a browser that lags still finds each step's sound.
    page.get_by_label("Loop").check()
    page.get_by_role("button", name="Play", exact=True).click()
    for share in range(1, 7):
        page.get_by_role("slider", name="How much counts").press("ArrowRight")
        if share < 4:
            settle(page)
    expect(page.get_by_text("the most important")).to_be_attached()
    settle(page)
    assert not loaded(page).evaluate("audio => audio.paused")
    assert {page.request.get(each).status for each in requested if "/api/media/" in each} == {200}

    rng = np.random.default_rng(7)
    clip, (kick,) = drum_sequence(synthesize_kit(3, rng), 1, rng, hits=5)
    soundfile.write(tmp_path / "mine.flac", clip.samples, clip.rate)
    upload(page, tmp_path / "mine.flac")
    expect(page.get_by_role("button", name="Download YAMNet")).to_be_visible()
    choose(page, "Model", "drums")
    expect(page.get_by_text("to see which moments decide “1 kick”")).to_be_visible()
    expect(page.get_by_text(re.compile("About .*: roughly .* passes"))).to_be_visible()
    explain(page)
    expect(page.get_by_text("The model says “1 kick”")).to_be_visible()
    click(page.get_by_text("Ground truth").first)
    enter(page, "Where the sound really is", f"{kick.start}-{kick.end}")
    expect(page.get_by_text("the ground truth: AUC")).to_be_visible()

    # A click seeks, and another version keeps the position and the gain.
    drag(page, ".em-over", (0.25, 0.2), (0.25, 0.2))
    assert position(page) == pytest.approx(clip.seconds / 4, abs=0.02)
    whole = sound_in_player(page)
    switch_to(page, "removed")
    assert position(page) == pytest.approx(clip.seconds / 4, abs=0.02)
    rest = sound_in_player(page)
    assert 0.02 < np.mean(rest != whole) < 0.4

    page.get_by_label("Loop").check()
    page.get_by_role("button", name="Play", exact=True).click()
    page.wait_for_function("() => parseFloat(document.querySelector('.em-head').style.left) > 40")

    drag(page, ".em-over", (kick.start / clip.seconds, 0.2), (kick.end / clip.seconds, 0.2))
    expect(card(page, "spans")).to_have_attribute("aria-pressed", "true")
    expect(card(page, "spans").locator(".em-score")).to_have_text(re.compile(r"^(under )?\d(\.\d)?%"))
    page.wait_for_function("() => !document.querySelector('.em-player audio').paused")
    assert not sound_in_player(page)[
        round(kick.start * clip.rate) + 200 : round(kick.end * clip.rate) - 200
    ].any()

    result = json.loads(download(page, "JSON").read_text())
    assert (result["target"], result["settings"]["method"]) == ("1 kick", "auto")
    expect(page.get_by_text(f"Auto asked {result['queries']} queries")).to_be_attached()
    assert kick.start - 0.1 < np.argmax(result["importance"]) / 10 < kick.end
    assert download(page, "Audacity labels").read_text().endswith("\t1 kick\n")
    assert download(page, "CSV").read_text("utf-8-sig").count("\n") == len(result["importance"]) + 1
    report = download(page, "Report").rename(tmp_path / "report.html")
    press(page, "Masked WAV")
    assert len(soundfile.read(download(page.get_by_role("dialog"), "Your mask"))[0]) == len(clip.samples)

    page.reload()
    expect(page.get_by_text("the ground truth: AUC")).to_be_visible()
    expect(card(page, "spans")).to_be_visible()
    assert [each for each in requested if not each.startswith((url, "blob:", "data:"))] == []

    requested.clear()
    page.goto(report.as_uri())
    expect(page.locator(".em-plot image")).to_be_attached()
    expect(page.get_by_role("button", name="Clear mask")).to_be_hidden()
    card(page, "removed").click()
    page.keyboard.press("Space")
    page.wait_for_function("() => document.querySelector('audio').currentTime > 0.2")
    assert [each for each in requested if each.startswith("http")] == []


def test_uploads_stay_chosen_while_a_job_is_polled_over_a_slow_link(start_app, page, tmp_path):
    (tmp_path / "mine.py").write_text(MODELS)
    page.goto(start_app("--model", f"{tmp_path}/mine.py:model"))
    expect(page.get_by_test_id("stMain").get_by_text("to see which moments decide")).to_be_visible()
    use_the_forest(page, 100_000)
    explain(page)
    expect(page.get_by_text("Querying the model")).to_be_visible()
    page.add_init_script(SLOW_LINK)
    page.reload()
    for number in range(4):
        soundfile.write(path := tmp_path / f"{number}.wav", np.sin(np.arange(32_000) / (5 + number)), 16_000)
        upload(page, path)
        page.wait_for_timeout(1500)  # for the polls that left with the old choice to arrive
        assert page.get_by_role("combobox", name="Audio").input_value() == path.name


def test_a_long_run_of_ones_own_model_previews_survives_a_reload_and_cancels(start_app, page, tmp_path):
    (tmp_path / "mine.py").write_text(MODELS)
    (tmp_path / "clips").mkdir()
    soundfile.write(tmp_path / "clips" / "tone.wav", 0.5 * np.sin(np.arange(32_000) / 5), 16_000)
    page.goto(start_app("--model", f"{tmp_path}/mine.py:model", "--data", tmp_path / "clips"))
    expect(page.get_by_test_id("stMain").get_by_text("to see which moments decide")).to_be_visible()
    use_the_forest(page, 100_000)
    explain(page)
    expect(page.get_by_text("The curve sharpens")).to_be_visible()
    expect(page.locator(".em-plot .legendtext").first).to_contain_text(HOSTILE)
    classes = page.get_by_test_id("stMain").get_by_test_id("stButtonGroup")
    assert HOSTILE in classes.inner_text().replace("\u2060", "")

    page.get_by_role("link", name="Prioritize").click()
    expect(page.locator(".em-player")).to_have_count(0)
    page.get_by_role("link", name="Explain").click()
    expect(page.locator(".em-player")).to_be_visible()
    page.reload()
    expect(page.get_by_text(re.compile("Querying the model: .* of 100,000"))).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("Cancelled. The queries so far are saved")).to_be_visible()

    (tmp_path / "broken.wav").write_text("not sound")
    upload(page, tmp_path / "broken.wav")
    expect(page.get_by_text("broken.wav cannot be read as audio")).to_be_visible()

    choose(page, "Model", "I have a model")
    enter(page, "Hugging Face name", f"{tmp_path}/mine.py:model")
    expect(page.get_by_text("A Python file runs as code")).to_be_visible()


DETECTOR = """
import numpy as np
def model(waveforms):
    frames = waveforms[:, : waveforms.shape[1] // 1600 * 1600].reshape(len(waveforms), -1, 1600)
    spectrum = np.abs(np.fft.rfft(frames))
    return np.c_[tuple(3.0 * (spectrum[..., at] > 100).sum(axis=1).clip(0, 2) - 2 for at in (100, 200))]
model.labels, model.multi_label, model.max_seconds = ["owl", "frog"], True, 2
"""


def test_detections_targets_and_overlays_on_a_slow_processor_and_in_two_tabs(start_app, page, tmp_path):
    (tmp_path / "mine.py").write_text(DETECTOR)
    (tmp_path / "clips").mkdir()
    samples = 0.001 * np.random.default_rng(0).standard_normal(20 * 16_000)
    for start, tenths, hertz in ((3.2, 2, 1000), (9.2, 1, 2000), (15.2, 1, 1000)):
        at = round(start * 16_000) + np.arange(1600 * tenths)
        samples[at] += 0.3 * np.sin(2 * np.pi * hertz * at / 16_000)
    soundfile.write(tmp_path / "clips" / "pond.wav", samples, 16_000)
    soundfile.write(second := tmp_path / "clips" / "well.wav", samples[48_000:64_000], 16_000)
    api.explain(second, model := f"{tmp_path}/mine.py:model")
    page.goto(url := start_app("--model", model, "--data", tmp_path / "clips"))
    throttle(page)
    expect(page.get_by_text("The model gives “owl” in 2 stretches")).to_be_visible()

    def on_the_frogs_row():
        cells = page.locator(".stPlotlyChart .nsewdrag").evaluate("cells => cells.getBoundingClientRect()")
        return cells["x"] + cells["width"] * 9.1 / 20, cells["y"] + cells["height"] * 0.75

    click_point(page, on_the_frogs_row, "8.00–10.00 s")  # explains that window by itself
    expect(page.get_by_text("The model says “frog” (73%). That depends most on 1.20–1.30 s")).to_be_visible()
    assert download(page, "Audacity labels").read_text() == "9.200000\t9.300000\tfrog\n"

    press(page, "Rival or threshold")
    enter(page, "The detector fires at", 90)
    page.keyboard.press("Escape")
    expect(page.get_by_text("to see which moments decide “frog”")).to_be_visible()
    explain(page)
    expect(page.get_by_text("does not hear “frog” (73%, with a threshold of 90%)")).to_be_visible()

    throttle(page, 1)
    choose(page, "Clip", "well.wav")  # which keeps the threshold at which it was explained
    expect(page.get_by_text("The model says “owl”")).to_be_visible()
    choose(page, "Clip", "pond.wav")
    expect(page.get_by_text("with a threshold of 90%)")).to_be_visible()

    # An overlay outlives new results, and a method that has not run borrows no verdict.
    choose(page, "Overlay other results", "frog")
    page.keyboard.press("Escape")
    expect(page.locator(".em-plot .legendtext", has_text="frog")).to_have_count(2)
    choose(page, "Method", "Linear")
    expect(page.get_by_text("to see which moments decide “frog”")).to_be_visible()
    expect(page.get_by_role("button", name="Show the result of Auto")).to_be_visible()
    explain(page)
    expect(page.get_by_text("Linear (LIME) fitted to")).to_be_attached()
    expect(page.locator(".em-plot .legendtext", has_text="frog")).to_have_count(2)
    expect(page.get_by_test_id("stSlider").get_by_text("The events").first).to_be_visible()
    click(page.get_by_role("link", name="Saved"))
    press(page.get_by_test_id("stHorizontalBlock").filter(has_text="Linear").first, "Open")
    expect(page.locator(".em-plot .legendtext", has_text="frog")).to_have_count(2)

    other = page.context.new_page()
    other.set_viewport_size({"width": 390, "height": 800})
    other.goto(url)
    expect(other.get_by_text("Linear (LIME) fitted to")).to_be_attached()
    assert_in_reach(other)
    press(other, "Whole recording")
    expect(other.locator(".em-clock")).to_contain_text("20.00 s")
    expect(page.locator(".em-clock")).to_contain_text("2.00 s")


def test_a_real_clip_and_yamnet_are_downloaded_then_heard(start_app, page, mirror, corpora):
    shutil.copy(corpora / "music" / "sorohanro_-_solo-trumpet-06.ogg", mirror.folder)
    shutil.copy(real_model("yamnet.tflite"), mirror.folder / "yamnet_audio_classifier_with_metadata.tflite")
    page.goto(start_app(EARMARK_MIRROR=mirror.url))
    expect(page.get_by_text("The model says “3 kicks”")).to_be_visible()
    choose(page, "Clip", "Real: A trumpet")
    press(page, "Download YAMNet")
    expect(page.get_by_text("YAMNet names 521")).to_be_hidden()
    press(page, re.compile("^Download$"))
    expect(page.get_by_text(re.compile("About .*passes"))).to_be_visible()
    explain(page)
    expect(page.get_by_text(re.compile("The model .* “Trumpet”")).first).to_be_visible()
    expect(page.get_by_text("the ground truth: AUC")).to_be_visible()
    page.get_by_role("button", name="Play", exact=True).click()
    page.wait_for_function("() => document.querySelector('.em-player audio').currentTime > 0.2")


def test_an_upload_falls_back_to_soundscape_if_yamnet_cannot_be_had(start_app, page, mirror, tmp_path):
    page.goto(start_app(EARMARK_MIRROR=mirror.url, HF_HUB_OFFLINE="1"))
    expect(page.get_by_text("The model says “3 kicks”")).to_be_visible()
    soundfile.write(tmp_path / "voice.wav", 0.3 * np.sin(np.arange(32_000) / 9), 16_000)
    upload(page, tmp_path / "voice.wav")
    press(page, "Download YAMNet")
    expect(page.get_by_text("so the model in use is soundscape")).to_be_visible()
    expect(page.get_by_test_id("stMain").get_by_text("kicks")).to_have_count(0)
