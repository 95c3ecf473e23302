"""From pressing Explain to the first and the final curve, in Chromium: `python -m tests.speed.explain_page`.

The model is `keyword`, already loaded, and each clip is a new one of 5 s. Run it on an idle machine.
"""

import re
import shutil
import tempfile
import time

import numpy as np
import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.browser.conftest import QUIET_NETWORK, running_app

from .queries import five_seconds_of_speech

RUNS = 4


def main():
    clip = five_seconds_of_speech()
    with (
        tempfile.TemporaryDirectory() as home,
        running_app("--model", "keyword", EARMARK_HOME=home) as url,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_NETWORK)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.goto(url)
        for run in range(RUNS):
            soundfile.write(f"{home}/{run}.wav", np.roll(clip.samples, 4000 * run), clip.rate)
            page.get_by_test_id("stSidebar").locator("input[type=file]").first.set_input_files(
                f"{home}/{run}.wav"
            )
            expect(page.get_by_role("combobox", name="Audio")).to_have_value(f"{run}.wav")
            expect(page.get_by_text("to see which moments decide")).to_be_visible()
            expect(page.get_by_text(re.compile("About .* passes"))).to_be_visible()
            page.wait_for_timeout(2000)
            page.get_by_role("button", name="Explain").click()
            started = time.perf_counter()
            page.wait_for_function("() => document.querySelector('.em-plot .legendtext')", polling=50)
            first = time.perf_counter() - started
            page.wait_for_function("() => document.body.textContent.includes('Auto asked')", polling=50)
            note = "" if run else ", loading the model into the job's worker"
            print(
                f"first curve after {first:.1f} s, finished after {time.perf_counter() - started:.1f} s{note}"
            )


if __name__ == "__main__":
    main()
