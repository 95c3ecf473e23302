"""Each page's first draw and its answer to a control, once warm: `python -m tests.speed.pages`.

Then the controls while a job runs, and a class of 30 opening the demo at once. It needs an idle machine.
"""

import shutil
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from tests.browser.conftest import QUIET_NETWORK, choose, press, running_app

# What shows that a page is drawn, and two controls with what each brings.
PAGES = {
    "": (
        ".em-plot .legendtext",
        [("2 kicks ·", "decide “2 kicks”"), ("3 kicks ·", "The model says “3 kicks”")],
    ),
    "benchmark": (".legendtext", [("Speech", "Model: soundscape"), ("Keyword", "Model: keyword")]),
    "audit": (".main-svg", [("Shortcuts", "Which shortcuts does"), ("Stress", "What harmless change")]),
    "scan": ("text=An example", [("kHz (", "All are false"), ("All detections", "!All are false")]),
    "clever_hans": (
        ".em-tile",
        [("4 · The numbers", "has learned the cough"), ("1 · Two models", "scores better")],
    ),
    "prioritize": (
        ".legendtext",
        [("Record and bring back", "Add a random control"), ("Try a sentence", "!Add a random control")],
    ),
    "study": (".legendtext", [("CER", "% CER against"), ("WER", "% WER against")]),
    "saved": ("text=Your results", [("Explanation ·", "!mood-cough on"), ("Audit ·", "mood-cough on")]),
}
VISITORS = 30


def first_draw(page, url, sign):
    started = time.perf_counter()
    page.goto(url)
    page.wait_for_selector(sign, state="attached")
    return time.perf_counter() - started


def from_the_menu(page, name, sign):
    """As `first_draw`, but in an open app, whose scripts the browser has already loaded."""
    other = "clever_hans" if name == "saved" else "saved"
    page.locator(f"header a[href$='/{other}']").first.click()
    page.wait_for_selector(PAGES[other][0], state="attached")
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_selector(sign, state="detached")
    started = time.perf_counter()
    page.locator(f"header a[href$='/{name}']").first.evaluate("link => link.click()")
    page.wait_for_selector(sign, state="attached")
    return time.perf_counter() - started


def answers(page, controls):
    """Timed in the browser, from the click to the text's arrival, or for !text its going."""
    for label, text in 3 * controls:
        page.wait_for_selector("[data-test-script-state=notRunning]")
        page.wait_for_timeout(500)
        control = page.get_by_test_id("stMain").locator("button, [role=tab]").filter(has_text=label).first
        yield control.evaluate(
            """async (control, text) => {
                const started = performance.now(), wanted = !text.startsWith("!");
                control.click();
                const shown = () => document.body.textContent.replaceAll("\\u2060", "");
                while (shown().includes(text.slice(wanted ? 0 : 1)) !== wanted) {
                    if (performance.now() - started > 10000) throw new Error("never saw " + text);
                    await new Promise((done) => setTimeout(done, 15));
                }
                return (performance.now() - started) / 1000;
            }""",
            text,
        )


def visit(url, name):
    """A visitor without a browser, since thirty of those would need more cores than the server."""
    started, ask = time.perf_counter(), BackMsg()
    ask.rerun_script.page_name = name
    with connect(
        f"{url.replace('http', 'ws')}/_stcore/stream", subprotocols=["streamlit"], proxy=None, max_size=None
    ) as socket:
        socket.send(ask.SerializeToString())
        while (said := ForwardMsg.FromString(socket.recv(120))).WhichOneof("type") != "script_finished":
            assert not said.delta.new_element.HasField("exception")
        return time.perf_counter() - started  # before the closing handshake, which can wait 10 s


def main():
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        shutil.copytree(Path(__file__).parents[1] / "storage" / "version-1", home, dirs_exist_ok=True)
        Path(home, "owners", "local", "choices.json").unlink()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_NETWORK)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        with running_app(EARMARK_HOME=home) as url:
            page.goto(url)
            page.locator(".em-version[data-key=removed]").get_by_text("%").last.wait_for(timeout=90_000)
            for name, (sign, controls) in PAGES.items():
                draw = statistics.median([first_draw(page, f"{url}/{name}", sign) for _ in range(6)][1:])
                answer = statistics.median(answers(page, controls))
                menu = statistics.median(from_the_menu(page, name, sign) for _ in range(3))
                print(f"/{name}: loads in {draw:.2f} s, {menu:.2f} s from the menu", flush=True)
                print(f"/{name}: answers in {answer:.2f} s", flush=True)
            page.goto(f"{url}/benchmark")
            page.get_by_text("My runs").click()
            page.get_by_text("Start a run").click()
            choose(page, "Task", "Drums")
            press(page, "Run the benchmark")
            page.get_by_text("Querying the model").wait_for()
            page.get_by_text("Our results").click()
            page.wait_for_timeout(1000)
            for name, (sign, controls) in PAGES.items():
                first_draw(page, f"{url}/{name}", sign)
                print(
                    f"/{name}, beside a job: answers in {statistics.median(answers(page, controls)):.2f} s",
                    flush=True,
                )
        browser.close()
        with running_app(EARMARK_HOME=home, STREAMLIT_SERVER_ADDRESS="127.0.0.2") as url:
            time.sleep(15)  # the workers start
            for name in 3 * ("clever_hans", ""):
                visit(url, name)
                with ThreadPoolExecutor(VISITORS) as visitors:
                    waits = list(visitors.map(visit, [url] * VISITORS, [name] * VISITORS))
                print(
                    f"/{name}, {VISITORS}×: median {statistics.median(waits):.1f} s, last {max(waits):.1f} s"
                )


if __name__ == "__main__":
    main()
