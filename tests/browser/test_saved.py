"""tests/release/test_pages.py reopens the kinds that the first release stored."""

import shutil

from playwright.sync_api import expect

from core.storage.uploads import store_upload
from core.storage.workspace import ASSETS
from core.training.request import TRAINED_PROBES, TrainedProbe
from tests.browser.conftest import assert_in_reach, click, press, settle
from tests.browser.test_benchmark_page import click_first_row

PAGES = {
    "Explain": ".em-plot .main-svg",
    "Benchmark": ".scatterlayer .point",
    "Clever Hans": "audio",
    "Audit": "audio",
    "Prioritize": ".st-key-prioritize_ranking td",
    "Study": ".scatterlayer .trace",
    "Saved": "text=labels.txt",
}


def row(page, text):
    return page.get_by_test_id("stHorizontalBlock").filter(has_text=text).filter(has_text="Open").first


def close_dialog(page):
    click(page.get_by_role("dialog").get_by_role("button", name="Close"))
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_what_commands_made_is_reopened_told_apart_and_deleted(start_app, page, earmark, tmp_path):
    for name in ("drums-1.flac", "drums-3.flac"):
        shutil.copy(ASSETS / "clips" / name, tmp_path)
    assert earmark("explain", *sorted(tmp_path.glob("*.flac")), "--model", "drums").code == 0
    TRAINED_PROBES.store(TrainedProbe(tmp_path / "my probe", {"labels": "ab", "backbone": "wav2vec2"}))
    older, newer = (store_upload("local", "labels", "labels.txt", data) for data in (b"1 2", b"3 4"))
    page.goto(f"{start_app(HF_HUB_OFFLINE='1')}/saved")

    press(row(page, "and 1 more"), "Open")
    expect(page.get_by_role("dialog").locator("td").filter(has_text="%").first).to_be_attached()
    with page.expect_download() as download:
        press(page, "CSV")
    assert "3 kicks" in download.value.path().read_text(encoding="utf-8")
    close_dialog(page)
    press(row(page, "2 classes on wav2vec2"), "Open")
    expect(page.get_by_text("in the folder my probe")).to_be_visible()
    close_dialog(page)

    press(row(page, "labels.txt (2)"), "Delete")
    press(page, "Yes, delete")
    expect(page.get_by_text("labels.txt (2)")).to_have_count(0)
    assert older.exists() and not newer.exists()

    press(row(page, "and 1 more"), "Open")
    click_first_row(page)
    expect(page.get_by_text("The model says “1 kick”")).to_be_visible()


def test_on_a_phone_every_page_and_control_is_in_reach(start_app, page):
    store_upload("local", "labels", "labels.txt", b"1 2")
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{start_app(HF_HUB_OFFLINE='1')}/saved")
    sidebar = page.get_by_test_id("stSidebar")
    for title, content in PAGES.items():
        click(page.get_by_test_id("stExpandSidebarButton"))
        sidebar.get_by_role("link", name=title).click()
        settle(page)  # or the last page's content could be taken for this one's
        expect(page.locator(content).first).to_be_attached()
        if title == "Explain":
            sidebar.get_by_text("Expert settings").click()
            sidebar.get_by_role("spinbutton", name="Seed").click()
        if sidebar.get_attribute("data-collapsed") == "false":
            sidebar.get_by_role("button", name="Collapse sidebar").click()
        expect(sidebar).to_have_attribute("data-collapsed", "true")
        assert_in_reach(page)
    press(page, "Delete")
    expect(page.get_by_role("button", name="Yes, delete")).to_be_in_viewport(ratio=1)
