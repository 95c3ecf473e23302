"""`earmark rank` and the Prioritize page with 100,000 sentences, against 1,000.

    python -m tests.speed.prioritize_page

The sentences are random English words, drawn by their frequency. Run it on an idle machine with Chromium.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import wordfreq
from playwright.sync_api import sync_playwright

from core.prioritize import example
from tests.browser.conftest import QUIET_NETWORK, running_app

SIZES = (1_000, 100_000)


def write_sentences(path, count):
    rng, words = random.Random(0), wordfreq.top_n_list("en", 40_000)
    weights = list(accumulate(wordfreq.word_frequency(word, "en") for word in words))
    lines = (" ".join(rng.choices(words, cum_weights=weights, k=rng.randint(5, 16))) for _ in range(count))
    path.write_text(
        "".join(f"s{n}\t{line.capitalize()}.\n" for n, line in enumerate(lines)), encoding="utf-8"
    )
    return path


def time_command(texts):
    command = [sys.executable, "-m", "core", "rank", texts, "--results", example.SEED, "--json"]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {"earmark rank (s)": time.perf_counter() - start, "earmark rank (MB)": usage.ru_maxrss / 1024}


def until_changed(shown, action):
    """Seconds from the action until the text on show is another."""
    before, start = shown.all_inner_texts(), time.perf_counter()
    action()
    while shown.all_inner_texts() in (before, []):
        assert time.perf_counter() - start < 300, "the page did not answer"
        time.sleep(0.02)
    seconds = time.perf_counter() - start
    shown.page.wait_for_timeout(500)
    return seconds


def time_page(page, texts):
    rows, verdict = (
        page.locator(".st-key-prioritize_ranking tr"),
        page.get_by_role("heading", name="Record th"),
    )
    upload, search = page.locator(".st-key-upload_sentences input"), page.get_by_placeholder("Search words")

    def find(word):
        search.fill(word)
        search.press("Enter")

    steps = {
        "upload to ranking": (rows, lambda: upload.set_input_files(texts)),
        "budget": (verdict, lambda: page.get_by_role("slider").press("ArrowRight")),
        "next page": (rows, page.get_by_role("button", name="Next page").click),
        "pin": (rows, page.get_by_role("button", name="Pin s").first.click),
        "search": (rows, lambda: find("water")),
    }
    times = {f"{name} (s)": until_changed(*step) for name, step in steps.items()}
    until_changed(rows, lambda: find(""))
    page.get_by_role("button", name="Remove").click()
    verdict.wait_for(state="detached")
    return times


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        files = [write_sentences(Path(folder) / f"{size}.txt", size) for size in SIZES]
        measured = [time_command(file) for file in files]
        with running_app(EARMARK_HOME=folder) as url:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_NETWORK)
            page = browser.new_page(viewport={"width": 1280, "height": 1000})
            page.goto(f"{url}/prioritize")
            page.get_by_role("heading", name="Record th").wait_for(timeout=90_000)
            page.get_by_role("radio", name="My sentences").click()
            page.get_by_role("heading", name="Record th").wait_for(state="detached")
            small, large = (
                times | time_page(page, file) for times, file in zip(measured, files, strict=True)
            )
    print(f"{'':24}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
    for name in small:
        print(f"{name:24}{small[name]:10.2f}{large[name]:10.2f}{large[name] / small[name]:8.1f}")


if __name__ == "__main__":
    main()
