import shutil
from pathlib import Path

from playwright.sync_api import expect

from core.repair.study_result import RECORDED, REPAIR_STUDIES
from core.report.repair_text import study_verdict
from tests.browser.conftest import choose, click, drop, press


def test_the_recorded_study_opens_and_a_recognizer_is_tuned(start_app, page, whistled, tmp_path):
    page.goto(f"{start_app('--model', whistled.model, HF_HUB_OFFLINE='1')}/study")
    click(page.get_by_text("Our repair study"))
    expect(page.get_by_role("heading", name=study_verdict(REPAIR_STUDIES.load(RECORDED))[0])).to_be_visible()
    click(page.get_by_role("tab", name="Head to head"))
    expect(page.get_by_text("Does diversity help?")).to_be_visible()

    click(page.get_by_text("Repair my recognizer"))
    drop(page, "audio", shutil.make_archive(tmp_path / "corpus", "zip", whistled.corpus.parent))
    expect(page.get_by_text("48 sentences train, 6 pick the epoch and 5 test")).to_be_visible()
    choose(page, "Recognizer", Path(whistled.model).name)
    press(page, "Start")
    expect(page.get_by_text("model was tuned on 48 sentences")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Report")
    assert "In 5 test sentences" in download.value.path().read_text(encoding="utf-8")
