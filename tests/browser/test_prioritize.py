import csv
import io
import json

import pandas as pd
from playwright.sync_api import expect

from core.prioritize import example
from core.storage.uploads import store_upload
from tests.browser.conftest import assert_in_reach, choose, click, drop, enter, settle, throttle

HOSTILE = "<b>Bold</b> $x$ ![](x.png) =1+1 :red[ichthyologist]"
TEXTS = [
    ("001", "It is a good day.", 10),
    ("002", "Worcestershire quinoa perplexes ichthyologists.", 10),
    ("003", "We can go home now.", 10),
    ("004", "They said that it was time.", 10),
    ("005", HOSTILE, 10),
]
RESULTS = [("Gesagt", "Erkannt"), ("IT IS A GOOD DAY", "it is a good bay"), ("Turn left now", "turn left")]


def table(name, rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return {"name": name, "mimeType": "text/csv", "buffer": text.getvalue().encode()}


def use(page, name, role="button"):
    click(page.get_by_role(role, name=name).first)


def assert_plays(button):
    """It reads “Stop” only while its short sound lasts, so the tab itself watches for that."""
    settle(page := button.page)
    button.evaluate("""button => {
        window.hasPlayed = false;
        const note = () => window.hasPlayed ||= button.textContent == "Stop";
        new MutationObserver(note).observe(button, {childList: true});
    }""")
    button.click()
    page.wait_for_function("window.hasPlayed")


def download(page, name):
    with page.expect_download() as started:
        use(page, name)
    return started.value.path().read_text(encoding="utf-8-sig")


def verdict(page):
    return page.get_by_role("heading", name="Record these")


def ranked(page):
    return page.locator(".st-key-prioritize_ranking tr:has(td)")


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def open_own(page, url):
    page.goto(f"{url}/prioritize")
    expect(verdict(page)).to_be_visible()
    use(page, "My sentences", "radio")


def test_texts_and_results_become_a_script_within_the_budget(page, start_app, earmark, tmp_path):
    open_own(page, start_app())
    drop(page, "sentences", table("twice.csv", [("id", "text"), ("a", "Go."), ("a", "Stop.")]))
    expect(page.get_by_text("duplicate id 'a', on lines 2, 3")).to_be_visible()
    texts = table("texts.csv", [("ID", "Sentence", "Duration"), *TEXTS], ";")
    drop(page, "sentences", texts)
    expect(page.get_by_text("No results yet")).to_be_visible()
    seed = csv.DictReader(download(page, "Download a random seed").splitlines())
    assert sorted(row["id"] for row in seed) == [row[0] for row in TEXTS]

    results = table("results.csv", RESULTS)
    drop(page, "results", results)
    expect(page.get_by_text("results.csv has no column for what was said")).to_be_visible()
    click(page.get_by_role("button", name="Columns").last)
    choose(page, "What was said", "Gesagt")
    choose(page, "What was heard", "Erkannt")
    expect(page.get_by_text("Learned from 2 results, with 4 sentences")).to_be_visible()
    page.keyboard.press("Escape")

    click(page.get_by_role("radio", name="sentences", exact=True))
    enter(page, "Budget", 2)
    expect(verdict(page)).to_contain_text("these 2 sentences")
    script = list(csv.DictReader(download(page, "Download the script").splitlines()))
    for file in (texts, results):
        (tmp_path / file["name"]).write_bytes(file["buffer"])
    columns = ["--reference-column", "Gesagt", "--hypothesis-column", "Erkannt"]
    options = ["--results", tmp_path / "results.csv", *columns, "--budget", 2, "--overhead", 2, "--json"]
    same = earmark("rank", tmp_path / "texts.csv", *options).json()["ranking"]
    assert [row["id"] for row in script] == [row["id"] for row in same]
    assert len(script) == 2
    assert {(row["id"], row["text"], 10) for row in script} < set(TEXTS)
    expect(ranked(page).filter(has_text="005")).to_contain_text(HOSTILE)

    page.reload()
    expect(verdict(page)).to_contain_text("these 2 sentences")
    use(page, "Results so far", "tab")
    expect(page.get_by_test_id("stMetric").filter(has_text="Word error rate")).to_contain_text("25.0%")
    drop(page, "rival", table("other.csv", [("ref", "hyp"), ("Turn left now", "burn lift no")]))
    expect(page.get_by_test_id("stMetric").filter(has_text="other")).to_contain_text("100.0%")
    expect(page.get_by_text("Too few shared sentences")).to_be_visible()

    use(page, "Settings")
    click(page.get_by_text("Rank recorded sentences too"))
    expect(page.get_by_text("with 5 sentences to choose from")).to_be_visible()
    enter(page, "Speakers", 5)
    expect(page.get_by_text("2.0 minutes of studio time")).to_be_visible()
    overhead = page.get_by_role("spinbutton", name="Overhead")
    overhead.fill("8")
    verdict(page).click()  # closes the settings without Enter
    expect(page.get_by_text("3.0 minutes of studio time")).to_be_visible()


def test_the_example_can_be_explored_recorded_and_ranked_again(page, start_app):
    page.goto(f"{start_app()}/prioritize")
    expect(page.get_by_text("Model-written sentences, read by two synthetic voices")).to_be_visible()
    expect(ranked(page)).to_have_count(15)
    settle(page)
    word = ranked(page).locator(".word").first
    word.hover()
    assert "% risk: " in word.evaluate("word => getComputedStyle(word, '::after').content")

    before = verdict(page).inner_text()
    page.get_by_role("slider").press("ArrowRight")
    expect(verdict(page)).not_to_have_text(before)
    expect(page.get_by_role("spinbutton", name="Budget")).to_have_value("6")

    enter(page, "Search", "FORGOT MY PASSWORD")
    expect(ranked(page)).to_have_count(1)
    use(page, "Pin ")
    enter(page, "Search", "")
    expect(ranked(page).first).to_contain_text("I forgot my password.")
    use(page, "Exclude ")
    expect(ranked(page).first).not_to_contain_text("I forgot my password.")
    choose(page, "Filter", "topic: cooking")
    expect(ranked(page).filter(has_text="cooking-")).to_have_count(15)

    before = verdict(page).inner_text()
    choose(page, "Method", "Random")
    expect(verdict(page)).not_to_have_text(before)
    choose(page, "Method", "Auto")
    use(page, "Compare methods", "tab")
    choose(page, "Against", "Shortest first")
    expect(page.locator(".st-key-prioritize_side_second tr")).to_have_count(10)
    use(page, "Try a sentence", "tab")
    enter(page, "A sentence", "I won’t pay $20.")
    expect(page.locator(".st-key-prioritize_try .word")).to_have_text(["I", "won’t", "pay", "$20."])

    use(page, "Record and bring back", "tab")
    enter(page, "Random sentences, within the budget (try 30)", 10)
    manifest = [json.loads(line) for line in download(page, "NeMo manifest").splitlines()]
    assert sum(entry["purpose"] == "control" for entry in manifest) == 10
    assert download(page, "Text").splitlines() == [f"{entry['id']}\t{entry['text']}" for entry in manifest]
    use(page, "Bring back this script")
    expect(page.get_by_text(f"Learned from {140 + len(manifest)} results")).to_be_visible()

    use(page, "Results so far", "tab")
    expect(page.get_by_text("on the random control (10)")).to_be_visible()
    expect(page.get_by_text(f"on the {140 + len(manifest)} recordings that both transcribed")).to_be_visible()
    assert_plays(page.get_by_role("button", name="Play ").first)


def test_recordings_named_by_id_are_transcribed_and_the_rest_is_ranked(page, start_app, tmp_path):
    (tmp_path / "mine.py").write_text("def hear(samples):\n    return 'is the black door locked'\n")
    store_upload("local", "clips", "home-02.ogg", (example.AUDIO / "home-02.ogg").read_bytes())
    open_own(page, start_app("--model", f"{tmp_path}/mine.py:hear"))
    page.get_by_label("Or paste them").fill("Go on.\nStop.")
    use(page, "Use these")
    expect(page.get_by_role("heading", name="The budget covers every sentence")).to_be_visible()
    # Enough sentences for the ranking to run in the worker.
    rows = [("home-02", "Is the back door locked?"), *((n, f"Go to room {n}.") for n in range(4000))]
    drop(page, "sentences", table("texts.csv", [("id", "text"), *rows]))
    expect(page.get_by_text("with 4,001 sentences")).to_be_visible()
    click(page.get_by_text("Or recordings"))
    drop(page, "recordings", [example.AUDIO / "home-02.ogg", example.AUDIO / "home-03.ogg"])
    choose(page, "Recognizer", "mine.py:hear")
    page.get_by_placeholder("Speaker").fill("Ann")  # without Enter
    use(page, "Transcribe 2 recordings")
    expect(page.get_by_text("has the name: home-03.ogg")).to_be_visible()
    expect(page.get_by_text("Learned from 1 result, with 4,000 sentences")).to_be_visible()
    use(page, "Results so far", "tab")
    expect(page.locator(".st-key-prioritize_results .wrong span")).to_have_text(["back", "black"])
    assert_plays(page.get_by_role("button", name="Play home-02"))

    choose(page, "Or one of your sets", "home-02.ogg")
    page.get_by_placeholder("Speaker").nth(1).fill("Bob")
    use(page, "Transcribe 1 recording")
    expect(metric(page, "Readings")).to_have_text("2")
    click(page.get_by_text("A second recognizer to compare"))
    use(page, "Transcribe 3 recordings")
    expect(page.get_by_text("on the 2 recordings that both transcribed")).to_be_visible()
    cells = page.locator(".st-key-prioritize_group_table td")
    expect(cells).to_have_text(
        [cell for who in ("Ann", "Bob") for cell in (who, "1", "20.0%", "–", "1", "20.0%", "20.0%")]
    )


def test_an_older_tab_undoes_nothing_and_a_typed_budget_is_downloaded(page, start_app, home):
    url = start_app()
    open_own(page, url)
    lines = [f"Go to room {number} now." for number in range(40)]
    drop(page, "sentences", table("lines.txt", [[line] for line in lines]))
    expect(ranked(page)).to_have_count(15)
    first, second = (row.locator(".words").inner_text().strip() for row in ranked(page).all()[:2])

    newer = page.context.new_page()
    newer.goto(f"{url}/prioritize")
    click(ranked(newer).first.get_by_role("button", name="Exclude"))
    expect(newer.get_by_text("with 39 sentences")).to_be_visible()
    settle(newer)
    if not newer.locator(".st-key-upload_results").is_visible():
        click(newer.get_by_text("Your files"))
    for name, heard in (("ann.csv", "a"), ("bob.csv", "b")):
        drop(
            newer, "results", table(name, [("id", "ref", "hyp"), *((n, f"other {n}", heard) for n in "xyz")])
        )
        expect(newer.get_by_text(f"{name} · 3 rows")).to_be_visible()
    expect(newer.get_by_text("Each counts as a speaker of its own")).to_be_visible()

    throttle(page)
    click(ranked(page).nth(1).get_by_role("button", name="Pin"))
    expect(page.get_by_text("Learned from 6 results, with 39 sentences")).to_be_visible()
    drop(page, "sentences", table("lines.txt", [[line] for line in ["A new line.", *lines]]))
    expect(page.get_by_text("Learned from 6 results, with 40 sentences")).to_be_visible()
    click(page.get_by_role("radio", name="sentences", exact=True))
    expect(page.get_by_role("spinbutton", name="Budget")).to_have_value("200")
    settle(page)
    page.get_by_role("spinbutton", name="Budget").fill("30")  # without Enter
    script = list(csv.DictReader(download(page, "Download the script").splitlines()))
    assert len(script) == 30 and first not in [row["text"] for row in script]
    assert [script[0][key] for key in ("id", "text", "purpose")] == [
        str(lines.index(second) + 1),
        second,
        "pinned",
    ]

    throttle(page, 1)
    next(home.rglob("bob.csv")).unlink()
    newer.reload()
    expect(newer.get_by_text("bob.csv has been deleted")).to_be_visible()
    expect(newer.get_by_text("Learned from 3 results")).to_be_visible()
    click(newer.get_by_role("link", name="Study"))
    click(newer.get_by_text("My results"))
    use(newer, "Use the 3 results from Prioritize")
    expect(newer.get_by_text("From Prioritize.csv · 3 rows")).to_be_visible()


def test_the_result_is_on_the_first_screen_and_a_phone_reaches_every_control(page, start_app):
    url = start_app()
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{url}/prioritize")
    for part in (
        verdict(page),
        page.locator(".st-key-prioritize_curve"),
        page.get_by_role("button", name="Download the"),
    ):
        expect(part).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 390, "height": 800})
    for tab, last in (
        ("Ranking", "Exclude "),
        ("Results so far", "Play "),
        ("Record and bring", "Start again"),
    ):
        use(page, tab, "tab")
        expect(page.get_by_role("button", name=last).first).to_be_visible()
        assert_in_reach(page)
    page.goto(f"{url}/study")
    for view, shown in (
        ("Our study", "Head to head"),
        ("My results", "Run the study"),
        ("Repair my", "Epochs"),
    ):
        use(page, view, "radio")
        expect(page.get_by_text(shown).first).to_be_visible()
        assert_in_reach(page)


def test_a_half_filled_german_script_is_asked_about_and_studied_in_german(page, start_app):
    open_own(page, start_app())
    said = [(f"s{n}", f"Das Zimmer {n} ist schön.") for n in range(106)]
    drop(page, "sentences", table("texts.csv", [("id", "text"), *said]))
    expect(page.get_by_text("does not look English. Name its language")).to_be_visible()
    choose(page, "Language", "German")
    assert len(download(page, "Download the script").splitlines()) == 107
    rows = [(text, text.replace("ö", "o") * (at < 40)) for at, (_, text) in enumerate(said)]
    drop(page, "results", table("script.csv", [("text", "hypothesis"), *rows]))
    expect(page.get_by_text("no hypothesis in 66 of its 106 rows")).to_be_visible()
    click(page.get_by_text("Not recorded yet"))
    expect(page.get_by_text("Learned from 40 results, with 66 sentences")).to_be_visible()

    click(page.get_by_role("link", name="Study"))
    click(page.get_by_text("My results"))
    use(page, "Use the 40 results from Prioritize")
    expect(page.get_by_text("From Prioritize.csv · 40 rows")).to_be_visible()
    use(page, "Run the study")
    expect(page.get_by_text("is too small for some of the budgets")).to_be_visible()


def test_retakes_on_another_sheet_replace_their_readings_and_the_page_starts_again(page, start_app, tmp_path):
    open_own(page, start_app())
    said = [(f"r{n}", f"Go to room {n}.") for n in range(106)]
    drop(
        page,
        "results",
        table("first.csv", [("id", "text", "hyp", "speaker"), *((*row, "go", "Ann") for row in said)]),
    )
    expect(metric(page, "Readings")).to_have_text("106")
    with pd.ExcelWriter(book := tmp_path / "book.xlsx") as sheets:
        for title, texts in (("Old", ["Something else."]), ("Retakes", [text for _, text in said[:10]])):
            pd.DataFrame({"text": texts, "hyp": texts, "speaker": "Ann"}).to_excel(
                sheets, sheet_name=title, index=False
            )
    drop(page, "results", [book])
    expect(metric(page, "Readings")).to_have_text("107")
    click(page.get_by_test_id("stPopoverButton").filter(has_text="Columns").last)
    choose(page, "Sheet", "Retakes")
    expect(page.get_by_text("10 replaced")).to_be_visible()
    expect(metric(page, "Readings")).to_have_text("106")
    click(page.get_by_role("heading", level=1))
    use(page, "Start again")
    use(page, "Clear them")
    expect(page.get_by_text("first.csv")).to_have_count(0)
    expect(metric(page, "Readings")).to_have_count(0)
