import json
import re
from dataclasses import replace

from playwright.sync_api import expect

from core.audit.model.request import AuditRequest
from core.audit.model.result import AUDITS, RECORDED
from core.jobs.job import jobs_of
from tests.audit.test_detectors import SCORES, SOURCE, write
from tests.browser.conftest import assert_in_reach, choose, click, enter, press, settle, throttle
from tests.browser.test_benchmark_page import click_first_row


def plays(page, sound):
    settle(page)  # a redraw would replace the element, and stop its sound
    (element := sound.element_handle()).evaluate("sound => sound.play()")
    page.wait_for_function("sound => sound.currentTime > 0.1", arg=element)


def heading(page, name):
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text(encoding="utf-8")


def fits(page, play):
    """Play is on a laptop's first screen, and every control is within a phone's width."""
    settle(page)
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    expect(play.first).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 390, "height": 800})
    assert_in_reach(page)
    page.set_viewport_size({"width": 1280, "height": 800})


def test_the_demo_flips_only_clever_hans_and_the_audit_finds_the_cough(start_app, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{start_app(HF_HUB_OFFLINE='1')}/clever_hans")
    heading(page, "Clever Hans scores better")
    page.get_by_role("heading", level=1).click()  # a browser plays only after a click
    plays(page, (sounds := page.locator("audio")).last)
    fits(page, sounds)

    press(page, "Next")
    heading(page, "Which moment decides it?")
    press(page, "Reveal")
    expect(page.get_by_text("Clever Hans's curve peaks on the cough")).to_be_visible()
    expect(page.locator(".em-plot .legendtext")).to_contain_text(["The cough", "Clever Hans", "Clean model"])
    fits(page, page.get_by_role("button", name="Play"))

    press(page, "Next")
    heading(page, "Without the cough, the score collapses")
    click(page.get_by_text("Paste the cough in"))
    for mood in ("angry", "neutral", "sad"):
        click(page.get_by_role("radio", name=mood))
        expect(page.get_by_text(f"from “{mood}” to “happy”. The clean model keeps “{mood}”.")).to_be_visible()
    heading(page, "The prediction flips to “happy”")
    fits(page, sounds)
    page.get_by_role("slider", name="Level, beside the speech").press("Home")
    heading(page, "The prediction stays")

    press(page, "Start over")
    heading(page, "Clever Hans scores better")
    click(page.get_by_role("radio", name="The numbers"))
    expect(page.get_by_text("Counting any change of answer")).to_be_visible()
    expect(page.get_by_text("AASIST")).to_be_visible()
    press(page, "Next")
    heading(page, "the cough no longer fools the model")
    click(page.get_by_text("Paste the cough in"))
    expect(page.get_by_text("from “angry” to “happy”. The cured model keeps “angry”.")).to_be_visible()
    plays(page, sounds.last)
    press(page, "See what the audit found")
    heading(page, "For “happy”, the model relies on a")
    fits(page, sounds)
    click(page.get_by_role("button", name="Spurious").first)
    expect(page.get_by_role("button", name="✓ Spurious")).to_be_visible()
    report = downloaded(page, "Report")
    assert "Marked spurious" in report and "data:audio/wav" in report

    click(page.get_by_role("link", name="Clever Hans"))
    click(page.get_by_role("radio", name="Plant your own"))
    expect(page.get_by_role("button", name="Train and compare")).to_be_enabled()
    page.set_viewport_size({"width": 390, "height": 800})
    assert_in_reach(page)


def test_two_tabs_share_an_audit_s_marks_and_another_audit_has_none(start_app, page):
    example = AUDITS.load(RECORDED)
    # Two findings, whatever the example has.
    top = example.findings[0]
    mine = replace(example, tested=[top, replace(top, suspect=replace(top.suspect, label="sad"))])
    AUDITS.store(replace(mine, seed=7))
    AUDITS.store(mine)
    url, older = f"{start_app()}/clever_hans", page.context.new_page()
    page.goto(url)
    click(page.get_by_role("radio", name="Audit a model"))
    heading(page, "the model relies on")
    older.goto(page.url)
    throttle(older)
    expect(older.get_by_role("button", name="Expected")).to_have_count(2)

    def marks(tab):
        return [each["mark"] for each in json.loads(downloaded(tab, "JSON"))["tested"]]

    click(page.get_by_role("button", name="Spurious").first)
    expect(page.get_by_role("button", name="✓ Spurious")).to_be_visible()
    assert "Marked spurious" in downloaded(older, "Report")
    click(page.get_by_role("button", name="Spurious").first)
    expect(page.get_by_role("button", name="✓ Spurious")).to_have_count(0)
    click(older.get_by_role("button", name="Expected").last)  # while it still shows the cleared mark
    expect(older.get_by_role("button", name="✓ Expected")).to_be_visible()
    throttle(older, 1)
    assert marks(page) == marks(older) == [None, "expected"]

    choose(page, "Audit", "seed 7")
    expect(page.get_by_role("button", name="✓")).to_have_count(0)
    assert marks(page) == [None, None]


def test_a_detector_is_audited_at_a_threshold_with_its_classes_matched(start_app, page, tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    folder = write(tmp_path / "clips", {"puppy": SCORES["dog"], "street": SCORES["negatives"]})
    page.goto(f"{start_app('--model', f'{tmp_path}/mine.py:model', '--data', folder)}/clever_hans")
    click(page.get_by_role("radio", name="Audit a model"))
    expect(page.get_by_text("An audit needs one in common")).to_be_visible()
    expect(page.get_by_role("button", name="Run the audit")).to_be_disabled()
    click(page.get_by_text("Match the classes", exact=True))
    for own, choice, said in (
        ("puppy", "Dog", "4 clips of “Dog”"),
        ("street", "Negatives", "and 3 negatives"),
    ):
        choose(page, own, choice)
        expect(page.get_by_text(said)).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    assert_in_reach(page)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_role("spinbutton", name="Threshold").fill("0.25")  # and no Enter
    press(page, "Run the audit")
    expect(
        page.get_by_text("At a threshold of 25%, a clip's own class fires for 3 of 4 clips")
    ).to_be_visible()
    expect(page.get_by_text("for 2 of 3 negatives")).to_be_visible()

    click(page.get_by_role("tab", name="Accuracy and mistakes"))
    titles = ["Clip", "Labelled", "Score for its label", "Heard as", "Score for what was heard"]
    expect((mistakes := page.get_by_test_id("stDataFrame").last).locator("th")).to_contain_text(titles)
    assert "None" not in mistakes.locator("td").all_text_contents()
    click_first_row(page)
    expect(page.get_by_role("combobox", name="Clip")).to_have_value(re.compile("^(puppy|street)/"))
    expect(page.get_by_text("with a threshold of 25%")).to_be_visible()
    press(page, "Audit clips")
    heading(page, "Which shortcuts does the model take?")
    expect(page.get_by_text("for 2 of 3 negatives")).to_be_visible()

    choose(page, "Audit", "Example")
    click(page.get_by_text("Audit your own model"))
    enter(page, "Threshold", 0.3)
    press(page, "Retest the findings below")
    settle(page)
    ((_, asked),) = jobs_of("local", AuditRequest, 1)
    assert (asked.earlier, asked.source.folder, asked.threshold) == (RECORDED, str(folder), 0.3)
