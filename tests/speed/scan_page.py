"""The server's memory with long recordings: `python -m tests.speed.scan_page FOLDER HOUR.wav`.

FOLDER holds two long recordings, of which one has been scanned in this workspace. HOUR.wav is uploaded.
"""

import sys
import threading
import time
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

from tests.browser import conftest as browsing
from tests.browser.reruns import settle
from tests.scan.beeper import SOURCE

if __name__ == "__main__":
    folder, hour = map(Path, sys.argv[1:])
    with browsing.running_app("--model", SOURCE, "--data", folder) as url, sync_playwright() as playwright:
        (server,), sizes = psutil.Process().children()[:1], [0]

        def watch():
            while not time.sleep(0.02):
                sizes.append(server.memory_info().rss // 2**20)

        def report(what):
            settle(page)
            print(f"{what}: {sizes[-1]} MB, at most {max(sizes)}", flush=True)
            del sizes[:-1]

        assert "streamlit" in server.cmdline()
        threading.Thread(target=watch, daemon=True).start()
        options = browsing.QUIET_NETWORK + browsing.PLAIN_DRAWING
        with browsing.new_tab(
            playwright.chromium.launch(executable_path=browsing.chromium_path(), args=options)
        ) as page:
            page.goto(f"{url}/saved")
            expect(page.get_by_text("What has Earmark kept?")).to_be_visible()
            report("Started")
            page.goto(f"{url}/scan")
            browsing.press(page.get_by_label("Detections").get_by_role("listitem").first, "Play")
            browsing.click(page.get_by_text("Scan your own recordings"))
            expect(page.get_by_text("and then the alarms are explained")).to_be_visible()
            report("Scan, with both chosen")
            page.goto(url)
            for path in sorted(folder.iterdir()):
                browsing.choose(page, "Clip", path.name)
                expect(page.locator(".em-plot image")).to_be_attached()
            report("Explain, on each")
            page.goto(f"{url}/scan")
            browsing.drop(page, "audio", hour)
            report("The upload")
            page.goto(url)
            expect(page.locator(".em-plot image")).to_be_attached()
            report("Explain, on the upload")
