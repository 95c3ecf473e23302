"""The server's memory while one tab is shown 50 long clips: `python -m tests.speed.memory [CLIPS]`.

Each clip is two minutes of noise at 44.1 kHz, which is 21 MB once decoded. Its spectrogram and its sound are
fetched, and the drums model scores it.
"""

import shutil
import sys
import tempfile

import numpy as np
import psutil
import soundfile
from playwright.sync_api import expect, sync_playwright

from core.storage.workspace import ASSETS
from tests.browser.conftest import QUIET_NETWORK, running_app

RATE, SECONDS = 44_100, 120
SOUND_HAS_CHANGED = """earlier => {
    const audio = document.querySelector(".em-player audio");
    return audio && audio.src != earlier && audio.duration > 100 && audio.src;
}"""


def megabytes(server):
    """Resident memory of the server, and of its workers together."""
    workers = sum(each.memory_info().rss for each in server.children())
    return server.memory_info().rss / 1e6, workers / 1e6


def main(clips=50):
    rng, seen, sound = np.random.default_rng(0), [], ""
    with (
        tempfile.TemporaryDirectory() as home,
        running_app("--model", ASSETS / "models" / "drums", EARMARK_HOME=home) as url,
        sync_playwright() as playwright,
    ):
        (server,) = (each for each in psutil.Process().children() if "streamlit" in each.cmdline())
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_NETWORK)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.set_default_timeout(120_000)
        page.goto(url)
        page.wait_for_selector(".em-plot .main-svg")
        for number in range(1, clips + 1):
            soundfile.write(path := f"{home}/{number}.wav", rng.uniform(-0.1, 0.1, RATE * SECONDS), RATE)
            page.locator(".st-key-upload_audio input[type=file]").set_input_files(path)
            expect(page.get_by_role("combobox", name="Audio")).to_have_value(f"{number}.wav")
            expect(page.get_by_text("to see which moments")).to_be_visible()
            page.wait_for_selector("[data-test-script-state=notRunning]")
            sound = page.wait_for_function(SOUND_HAS_CHANGED, arg=sound).json_value()
            seen.append(megabytes(server))
            if number % 5 == 0:
                print(
                    "after {} clips: server {:.0f} MB, workers {:.0f} MB".format(number, *seen[-1]),
                    flush=True,
                )
    slopes = np.polyfit(np.arange(10, clips), seen[10:], 1)[0]
    print("growth from the tenth clip on: server {:.1f} MB a clip, workers {:.1f}".format(*slopes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
