from playwright.sync_api import expect

from tests.browser.conftest import press


def plays(page, sound):
    sound.evaluate("sound => sound.play()")
    page.wait_for_function("sound => sound.currentTime > 0.1", arg=sound.element_handle())


def test_the_demo_flips_the_prediction_and_the_audit_finds_the_cough(start_app, page):
    page.goto(f"{start_app(HF_HUB_OFFLINE='1')}/clever_hans")
    expect(page.get_by_role("heading", name="Clever Hans scores better")).to_be_visible()
    page.get_by_role("heading", level=1).click()  # a browser plays only after a click
    plays(page, page.locator("audio").last)

    press(page, "Next")
    expect(page.get_by_role("heading", name="Which moment decides it?")).to_be_visible()
    press(page, "Reveal")
    expect(page.get_by_text("Clever Hans's curve peaks on the cough")).to_be_visible()
    expect(page.locator(".em-plot .legendtext")).to_contain_text(["The cough", "Clever Hans", "Clean model"])

    press(page, "Next")
    expect(page.get_by_role("heading", name="Without the cough, the score collapses")).to_be_visible()
    page.get_by_text("Paste the cough in").click()
    expect(page.get_by_role("heading", name="The prediction flips to “happy”")).to_be_visible()
    page.get_by_role("slider", name="Level, beside the speech").press("Home")
    expect(page.get_by_role("heading", name="The prediction stays")).to_be_visible()

    press(page, "Start over")
    expect(page.get_by_role("heading", name="Clever Hans scores better")).to_be_visible()
    page.get_by_role("radio", name="The numbers").click()
    expect(page.get_by_text("Test clips with the cough")).to_be_visible()
    press(page, "Could you find it without being told?")
    expect(page.get_by_role("heading", name="For “happy”, the model relies on a sound")).to_be_visible()
    page.get_by_text("Spurious").first.click()
    page.wait_for_timeout(1000)
    with page.expect_download() as download:
        press(page, "Report")
    report = download.value.path().read_text(encoding="utf-8")
    assert "Marked spurious" in report and "data:audio/wav" in report
