"""The pages' URLs, their recorded results, and the workspaces that the releases left behind."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import browser, page, press, settle, start_app  # noqa: F401

# ruff: noqa: F811

RECORDED = {
    "": ".em-plot .main-svg",
    "benchmark": ".scatterlayer .point",
    "clever_hans": "audio",
    "prioritize": ".st-key-prioritize_ranking td",
    "study": ".scatterlayer .trace",
    "saved": "h1",
}
# What tells each saved result from the others, and something of its content on the page that it opens.
SAVED = [
    ("“beep” in beep.flac", "AUC 1.00"),
    ("drums · Auto", "3 kicks"),
    ("1 clip ·", "Clips scored: 1"),
    ("mood-cough on 9 clips", "the model relies on a sound"),
    ("detect on 24 clips", "For “beep”"),
    ("tuned on 100 sentences", "60.0% to 20.0%"),
    ("2 methods compared", "Test WER fell"),
]


def assert_no_error(page):
    settle(page)
    assert page.get_by_test_id("stException").all_inner_texts() == []
    assert page.get_by_test_id("stAlertContentError").all_inner_texts() == []


def saved_row(page, url, text):
    page.goto(f"{url}/saved")
    expect(page.get_by_role("button", name="Open").first).to_be_visible()
    settle(page)  # the last button is drawn after the rows
    while (more := page.get_by_role("button", name="Show more")).count():
        rows = page.get_by_role("button", name="Open")
        shown = rows.count()
        more.click()
        expect(rows).not_to_have_count(shown)
        assert_no_error(page)
    return page.get_by_test_id("stHorizontalBlock").filter(has_text=text).filter(has_text="Open").first


def test_every_url_shows_its_recorded_result(start_app, page):
    url = start_app(HF_HUB_OFFLINE="1")
    for path, result in RECORDED.items():
        page.goto(f"{url}/{path}")
        expect(page.locator(result).first).to_be_attached()
        assert_no_error(page)
        assert page.url.split("?")[0].rstrip("/") == f"{url}/{path}".rstrip("/")
        expect(page.get_by_text("Page not found")).to_have_count(0)


def test_a_workspace_of_1dceafe_opens_whole(start_app, page, released_workspace):
    models = released_workspace / "given" / "user_models.py"
    url = start_app("--model", f"{models}:detect", "--model", f"{models}:hear", HF_HUB_OFFLINE="1")

    page.goto(f"{url}/prioritize")
    expect(page.get_by_role("heading", name="these 8 sentences")).to_be_visible()
    expect(page.get_by_text("Learned from 5 results")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download the script")
    script = download.value.path().read_text(encoding="utf-8-sig")
    assert re.findall(r"^t\d+", script, re.M)[0] == "t20" and "t21," not in script
    assert script.count(",control") == 3
    assert_no_error(page)

    for listed, shown in SAVED:
        press(saved_row(page, url, listed), "Open")
        expect(page).not_to_have_url(re.compile("/saved"))
        expect(page.get_by_text(shown).first).to_be_visible()
        if listed.startswith("detect"):
            marked = page.get_by_test_id("stBaseButton-primary").filter(has_text="Spurious")
            expect(marked).to_have_count(1)
        assert_no_error(page)

    press(saved_row(page, url, re.compile(r"^\s*Study")), "Open")
    expect(page.get_by_role("tab", name="Numbers")).to_be_visible()
    assert_no_error(page)
    for listed, kept in [("8 sentences from sentences.csv", "t36,"), ("hear", "heard 3 tenths")]:
        press(saved_row(page, url, listed), "Open")
        with page.expect_download() as download:
            press(page.get_by_role("dialog"), "CSV")
        assert kept in download.value.path().read_text(encoding="utf-8-sig")
    expect(page.get_by_text("Unreadable")).to_have_count(0)


# Each kind's row, and figures or names of its content. Tables are checked as downloads.
SAVED_BY_13348F6 = [
    ("in sound.wav", "0.68–1.02 s", "3 kHz"),
    ("in long.wav", "41.20–41.50 s", "99.5%"),
    ("in window.wav", "0.70–1.00 s", "99.3%"),
    ("in yamnet.wav", "0.70–1.08 s", "24%"),
    # The page shows a word's findings only if its recognizer has not moved. test_stored.py reads them.
    ("of s1.wav", "green white red"),
    ("45 queries", "Clips scored: 3", "1.00"),
    ("IEMOCAP", "12%", "“happy”"),
    ("4 findings", "near 3 kHz", "97%"),
    ("3 giveaways", "0.98", "“beep”"),
    ("on 6 clips", "3 of 6", "“gain” is expected"),
    ("on 6 recordings (corpus.csv)", "50.0%", "“gain” is expected"),
    ("2 classes on wav2vec2", "in the folder probe"),
    ("WER 20.2%", "850 words", "john"),
    ("2 splits", "Rarest words"),
    ("tuned on 48 sentences", "444.4%"),
    ("3 methods compared", "No selection repaired"),
    ("manifests for quartznet", "train_manifest.json"),
]
DOWNLOADED = [
    ("f0.wav and 1 more", "broken.wav"),
    ("7 sentences from", "t19,A googly"),
    ("s0 to s5", "red blue black,red blue black"),
]


def is_marked(page, mark):
    expect(page.get_by_test_id("stBaseButton-primary").filter(has_text=mark)).to_have_count(1)


def test_a_workspace_of_13348f6_opens_whole(start_app, page, workspace_13348f6, mirror):
    models = ("user_models.py:detect", "tone_models.py:spot", "tone_models.py:spell")
    options = [part for each in models for part in ("--model", workspace_13348f6 / "given" / each)]
    url = start_app(*options, EARMARK_MIRROR=mirror.url)

    page.goto(f"{url}/prioritize")
    expect(page.get_by_role("heading", name="these 9 sentences")).to_be_visible()
    expect(page.get_by_text("128 results")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download the script")
    script = download.value.path().read_text(encoding="utf-8-sig")
    assert re.findall(r"^t\d+", script, re.M)[0] == "t11" and "\nt4," not in script
    assert script.count(",control") == 2

    for listed, *contents in SAVED_BY_13348F6:
        press(saved_row(page, url, listed), "Open")
        page.wait_for_function("location.pathname != '/saved' || document.querySelector('[role=dialog]')")
        dialog = page.get_by_role("dialog")
        for content in contents:
            within = dialog if page.url.endswith("/saved") else page.get_by_test_id("stMain")
            expect(within).to_contain_text(content)
        if listed == "4 findings":
            is_marked(page, "Expected")
        if "yamnet" in listed:
            expect(page.get_by_text("yamnet is not downloaded")).to_be_visible()
        assert_no_error(page)
    for listed, kept in DOWNLOADED:
        press(saved_row(page, url, listed), "Open")
        with page.expect_download() as download:
            press(page.get_by_role("dialog"), "CSV")
        assert kept in download.value.path().read_text(encoding="utf-8-sig")
    expect(page.get_by_text("Unreadable")).to_have_count(0)
