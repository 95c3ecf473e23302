import shutil
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.conftest import press

SAMPLES = Path(__file__).parents[1] / "storage" / "version-1"


def row(page, text):
    page.get_by_role("link", name="Saved").click()
    expect(page.get_by_role("heading", name="What has Earmark kept?")).to_be_visible()
    return page.get_by_test_id("stHorizontalBlock").filter(has_text=text).filter(has_text="Open")


def test_a_stored_workspace_is_listed_reopened_and_deleted(start_app, page, home):
    shutil.copytree(SAMPLES, home)
    page.goto(f"{start_app(HF_HUB_OFFLINE='1')}/saved")
    for listed, shown in [
        ("drums · Auto", "Auto asked about"),
        ("1 clip ·", "Clips scored: 1"),
        ("mood-cough on 9 clips", "the model relies on a sound"),
        ("tuned on 100 sentences", "Test WER fell from 60.0% to 20.0%"),
        ("2 methods compared", "Test WER fell by up to"),
    ]:
        press(row(page, listed), "Open")
        expect(page.get_by_text(shown).first).to_be_visible()

    press(row(page, "2 sentences from prompts.csv"), "Open")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert "007,'=1+1" in download.value.path().read_text(encoding="utf-8")
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(row(page, "2 sentences from prompts.csv"), "Delete")
    page.get_by_role("button", name="Yes, delete").click()
    expect(page.get_by_text("2 sentences from prompts.csv")).to_have_count(0)
    assert list(home.rglob("rankings/*")) == []
