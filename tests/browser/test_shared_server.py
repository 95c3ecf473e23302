"""Any address but localhost's makes a server shared, so a second loopback address will do."""

import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from core.audio.codec import encode_audio
from tests.browser.conftest import choose, click, drop, new_tab, options_of, press

# While the file `hold` exists, it gives no answer about the first visitor's clip.
HELD = """
import time
from pathlib import Path
import numpy as np
def model(waveforms):
    while waveforms.shape[1] == 50_001 and Path(__file__).with_name("hold").exists():
        time.sleep(0.05)
    return np.c_[waveforms.std(axis=1), np.zeros(len(waveforms))]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has more loopback addresses by default")
def test_visitors_are_kept_apart_queue_and_cannot_name_paths(start_app, browser, page, tmp_path):
    (tmp_path / "held.py").write_text(HELD)
    url = start_app("--model", f"{tmp_path}/held.py:model", STREAMLIT_SERVER_ADDRESS="127.0.0.2")
    sound = encode_audio(np.sin(np.arange(50_001)) / 2, 16_000, container="FLAC")
    page.goto(url)
    page.wait_for_selector(".em-plot .main-svg")  # a file given while the page first loads is not sent
    upload = {"name": "private.flac", "mimeType": "audio/flac", "buffer": sound}
    drop(page, "audio", upload)
    expect(page.get_by_role("combobox", name="Audio")).to_have_value("private.flac")
    choose(page, "Method", "Random forest")
    expect(page.get_by_text("3,000 queries")).to_be_visible()
    (tmp_path / "hold").touch()
    press(page.locator(".st-key-explain-run"), "Explain")
    expect(page.get_by_text("a job is stopped after 10 min if another visitor is waiting")).to_be_visible()

    with new_tab(browser) as other:
        other.goto(url)
        expect(other.get_by_text("passes over the audio").last).to_be_attached()
        press(other.locator(".st-key-explain-run"), "Explain")
        expect(other.get_by_text("Waiting, with 1 ahead in the queue")).to_be_visible()
        assert "private" not in options_of(other, "Audio")
        assert "I have a model" not in options_of(other, "Model")
        other.goto(f"{url}/saved")
        expect(other.get_by_text("Nothing yet")).to_be_visible()

    press(page, "Cancel")
    expect(page.get_by_role("button", name="Cancel", disabled=False)).to_have_count(0)
    (tmp_path / "hold").unlink()
    expect(page.get_by_text("Cancelled.")).to_be_visible()
    click(page.get_by_role("link", name="Saved"))
    expect(page.get_by_text("Only this browser can see them")).to_be_visible()
    expect(page.get_by_text("private.flac").last).to_be_visible()
