import zipfile
from dataclasses import replace

from playwright.sync_api import expect

from core.audit.model.result import AUDITS, RECORDED
from tests.audit.conftest import CUES
from tests.audit.test_data import write
from tests.browser.conftest import click, press
from tests.browser.test_clever_hans import downloaded, heading, plays


def test_two_audits_are_compared_and_the_data_is_audited_alone(start_app, page, tmp_path):
    example = AUDITS.load(RECORDED)
    AUDITS.store(replace(example, tested=[], model=replace(example.model, source="mood")))
    # This one is newer, but it is of other clips, so it must not be the default baseline.
    AUDITS.store(replace(example, source=replace(example.source, folder=str(tmp_path))))
    AUDITS.store(replace(example, tested=example.findings[:1]))
    page.goto(f"{start_app('--data', write(tmp_path, CUES['hum'][0]))}/audit")
    click(page.get_by_role("radio", name="Shortcuts"))
    heading(page, "Which shortcuts does the model take?")  # until then, the stress view's own tabs are there
    click(page.get_by_role("tab", name="Compare"))
    expect(page.get_by_text("It fails against the baseline, on 1 count")).to_be_visible()
    baseline, now = (
        page.get_by_test_id("stColumn").filter(has_text=f"{role}: mood") for role in ("Baseline", "Now")
    )
    expect(baseline).to_contain_text("A mild edit breaks “angry”")
    plays(page, now.locator("audio").first)

    click(page.get_by_role("tab", name="Findings"))
    press(page, "Expected")
    expect(page.get_by_role("button", name="✓ Expected")).to_be_visible()
    click(page.get_by_role("tab", name="Compare"))
    expect(page.get_by_text("It passes against the baseline")).to_be_visible()

    AUDITS.store(replace(example, model=replace(example.model, pooling="max")))
    page.reload()
    click(page.get_by_role("tab", name="Compare"))
    expect(page.get_by_text("It fails, because it cannot be compared")).to_be_visible()
    click(page.get_by_text("Audit your own model or data"))
    press(page, "Audit the data alone")
    heading(page, "Trouble. “marked” can be told by a hum")
    click(page.get_by_role("tab", name="Findings"))
    expect(page.locator(".em-spread-row")).to_have_count(3)
    plays(page, page.locator("audio").first)
    press(page, "Balance the clips")
    expect(page.get_by_role("button", name="The balanced folder")).to_be_visible()
    with page.expect_download() as download:
        press(page, "The balanced folder")
    names = zipfile.ZipFile(download.value.path()).namelist()
    assert {"balanced/changes.csv", "balanced-challenge/changes.csv"} < {*names} and len(names) > 40
    assert "What gives the labels away?" in downloaded(page, "Report")
