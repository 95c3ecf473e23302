import json
import re
import zipfile

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from core.benchmark.result import BENCHMARKS, RECORDED
from core.benchmark.summary import best_curve
from core.report.benchmark_text import clips_table, curve_title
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
    until_sent,
)


def click_dot(page, number):
    """Clicks a dot of the first row, and returns its clip's name and AUC."""
    dot = page.locator(".scatterlayer .trace").first.locator(".point").nth(number)

    def middle():
        box = dot.evaluate("dot => dot.getBoundingClientRect()")
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    return re.match(r"(.*): AUC ([\d.]{4})", click_point(page, middle, "Click to open")).groups()


def click_first_row(page):
    """Clicks the button in the last table's first row. The table is a canvas, so that is done by position."""
    table, button = page.get_by_test_id("stDataFrame").last, {"x": 45, "y": 53}

    def hover_and_click():
        table.locator("td").first.wait_for(state="attached")
        table.hover(position=button)
        settle(page)  # the table takes a click only on a button that it has drawn under the pointer
        table.click(position=button)

    until_sent(page, hover_and_click)


def play(page):
    click(page.get_by_role("button", name="Play", exact=True))
    page.wait_for_function("() => document.querySelector('.em-player audio').currentTime > 0.2")


def test_from_a_chart_to_a_clip_that_plays_with_its_truth_and_every_curve(start_app, page, home):
    run = BENCHMARKS.load(RECORDED / "drums-synthetic.json")
    page.goto(start_app(HF_HUB_OFFLINE="1") + "/benchmark")
    expect(page.get_by_text("Recorded earlier")).to_be_visible()
    expect(page.locator(".legendtext").last).to_have_text("The paper, on real drums")
    name, auc = click_dot(page, 0)
    expect(page.get_by_role("combobox", name="Clip")).to_have_value(f"{name}.wav")
    legend = page.locator(".em-plot .legendtext")
    expect(legend.filter(has_text="AUC")).to_have_count(7)
    expect(legend.filter(has_text="Auto")).to_contain_text(f"AUC {auc}")
    expect(page.locator('.em-version[data-key="removed"] .em-score')).to_contain_text("%")
    play(page)

    click(page.get_by_role("link", name="Benchmark"))
    for tab in ("Mask settings", "Faithfulness", "Trimmed truth", "Number of queries"):
        click(page.get_by_role("tab", name=tab))
        expect(page.get_by_role("tabpanel", name=tab).locator(".main-svg").first).to_be_visible()
    click(page.get_by_role("tab", name="Command and skipped clips"))
    expect(page.get_by_text("earmark benchmark drums --clips 20")).to_be_visible()
    worst = clips_table(run).iloc[0]
    click_first_row(page)
    expect(page.get_by_role("combobox", name="Clip")).to_have_value(f"{worst['Clip']}.wav")
    expect(
        page.get_by_text(f"the ground truth: AUC {worst[curve_title(best_curve(run))]:.2f}")
    ).to_be_visible()
    stored = list(home.glob("owners/local/uploads/copies/*/*"))
    click(page.get_by_role("link", name="Benchmark"))
    click_first_row(page)
    expect(page.get_by_role("combobox", name="Clip")).to_have_value(f"{worst['Clip']}.wav")
    assert list(home.glob("owners/local/uploads/copies/*/*")) == stored


def test_a_clip_without_its_audio_shows_its_curves_and_offers_the_download(start_app, page, mirror):
    with zipfile.ZipFile(mirror.folder / "master.zip", "w") as archive:
        archive.writestr("ESC-50-master/README.md", "")
    page.goto(start_app(HF_HUB_OFFLINE="1", EARMARK_MIRROR=mirror.url) + "/benchmark")
    click(page.get_by_text("Dog", exact=True))
    expect(page.get_by_text("Stand-in", exact=True)).to_be_visible()
    expect(page.get_by_text("347 MB. Licence: CC BY 4.0")).to_be_visible()
    click(page.locator(".st-key-fetch_table_esc50 button"))
    expect(page.get_by_text("Downloaded")).to_be_visible()
    click(page.locator(".st-key-fetch_table_librispeech-test-clean button"))
    expect(page.get_by_text("answered 404")).to_be_visible()

    click_first_row(page)
    dialog = page.get_by_role("dialog")
    expect(dialog.locator(".legendtext").last).to_have_text("Truth")
    click(dialog.get_by_role("button", name="Hear a synthetic clip of this task"))
    expect(page.get_by_text("The model says “dog”")).to_be_visible()
    play(page)


def test_a_run_of_ones_own_uploads(start_app, page, tmp_path, home):
    rng, rows = np.random.default_rng(3), ["file;start;end;label", "lost;0;1;kick"]
    for name in ("one", "two"):
        clip, (kick,) = drum_sequence(synthesize_kit(3, rng), 1, rng, hits=4)
        soundfile.write(tmp_path / f"{name}.wav", clip.samples, clip.rate)
        rows.append(f"{name};{kick.start};{kick.end};kick")
    (tmp_path / "kicks.csv").write_text("\n".join(rows))
    page.goto(start_app(HF_HUB_OFFLINE="1") + "/benchmark")
    click(page.get_by_text("My runs"))
    drop(page, "audio", sorted(tmp_path.glob("*.wav")))
    expect(page.get_by_text("Audio: one.wav and 1 more")).to_be_visible()
    choose(page, "Model", "drums")
    drop(page, "truth", tmp_path / "kicks.csv")
    expect(page.get_by_text("What was read from the labels")).to_be_visible()
    throttle(page, 2)
    enter(page, "Queries", 100)
    expect(page.get_by_text(re.compile(r"Up to 2 clips: about \d{3} queries"))).to_be_visible()

    throttle(page, 1)
    press(page, "Run the benchmark")
    expect(page.get_by_text("Clips scored: 2, with 100 queries")).to_be_visible()
    expect(page.get_by_text("No clip matches these names in the labels: 'lost'")).to_be_visible()
    expect(page.get_by_text("could be scored")).to_have_count(0)
    with page.expect_download() as started:
        press(page, "Download the table")
    (saved,) = home.glob("owners/local/benchmarks/*.json")
    first = {
        clip["name"]: next(each["auc"] for each in clip["scores"] if each["method"] == "auto")
        for clip in json.loads(saved.read_text())["clips"]
    }
    downloaded = [line.split(",") for line in started.value.path().read_text().splitlines()[1:]]
    assert {row[0]: float(row[2]) for row in downloaded} == pytest.approx(first, abs=1e-4)
    click_first_row(page)
    worst = clips_table(BENCHMARKS.load(saved)).iloc[0]
    legend = page.locator(".em-plot .legendtext").filter(has_text="AUC")
    expect(legend).to_have_count(7)
    expect(legend.filter(has_text="Auto")).to_contain_text(f"AUC {worst['Auto']:.2f}")

    (uploaded,) = home.glob("owners/local/uploads/truth/*/kicks.csv")
    uploaded.unlink()
    click(page.get_by_role("link", name="Benchmark"))
    click(page.get_by_text("Start a run"))
    expect(page.get_by_text("Still to be chosen: their labels")).to_be_visible()
    expect(page.get_by_text("kicks.csv", exact=True)).to_have_count(0)


def test_no_control_is_out_of_reach_on_a_phone(start_app, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(start_app(HF_HUB_OFFLINE="1") + "/benchmark")
    expect(page.get_by_role("button", name="Download the table")).to_be_visible()
    assert_in_reach(page)
    click(page.get_by_role("tab", name="Command"))
    expect(page.get_by_text("earmark benchmark drums --clips 20")).to_be_visible()
    click(page.get_by_text("My runs"))
    click(page.get_by_text("Public corpora for the tasks"))
    expect(page.get_by_role("button", name="Download").last).to_be_visible()
    assert_in_reach(page)
