import json

import jiwer
import numpy as np
import pandas as pd
import pytest

from core.api.speech import finetune, rank, study, transcribe, wer
from core.errors import EarmarkError
from core.jobs.inventory import inventory
from core.prioritize import example

SAID, HEARD = ["the cat sat", "go home now", "stop"], ["the cut sat", "go home", ""]


def tenths(samples):
    return f"heard {len(samples) // 1600}"


def test_wer_takes_lists_strings_frames_and_files(tmp_path, home):
    result = wer(SAID, HEARD)
    assert (result.wer, result.cer) == pytest.approx((jiwer.wer(SAID, HEARD), jiwer.cer(SAID, HEARD)))
    assert result.to_frame()[["errors", "words"]].to_numpy().tolist() == [[1, 3], [1, 3], [1, 1]]
    assert wer("Twenty cats.", "20 cuts").wer == 0.5
    frame = pd.DataFrame({"Said": SAID, "hyp": [*HEARD[:2], np.nan], "Speaker": [1, 1, 2]})
    by_speaker = wer(frame, columns={"text": "Said"}, by="Speaker").groups
    assert by_speaker[["group", "wer"]].to_numpy().tolist() == [["2", 1], ["1", pytest.approx(1 / 3)]]
    assert wer(pd.Series(SAID, index=[7, 8, 9]), np.array(HEARD)).wer == result.wer
    assert not home.exists()  # until it saves a file, which the workspace remembers
    result.save(tmp_path / "rows.csv")
    result.save(tmp_path / "rates.json")
    assert (
        wer(tmp_path / "rows.csv").wer
        == json.loads((tmp_path / "rates.json").read_text())["wer"]
        == result.wer
    )


def test_rank_gives_what_the_command_does(earmark, tmp_path):
    options = [
        "--results",
        example.SEED,
        "--budget",
        "2min",
        "--overhead",
        2,
        "--control",
        3,
        "--pin",
        "work-07",
    ]
    earmark("rank", example.TEXTS, *options, "--out", tmp_path / "command.csv")
    frames = (pd.read_csv(path) for path in (example.TEXTS, example.SEED))
    rank(*frames, budget="2min", overhead=2, control=3, pin="work-07").save(tmp_path / "python.csv")
    assert (tmp_path / "python.csv").read_text() == (tmp_path / "command.csv").read_text()


def test_rank_takes_a_list_and_pairs():
    ranking = rank(
        ["Go home now.", "We sat.", "Quinoa perplexes us."],
        list(zip(SAID, HEARD, strict=True)),
        method="rarest-words",
        exclude=[],
    )
    assert ranking.to_frame()["id"].tolist() == ["3", "2"] and ranking.already_recorded == 1


def test_transcribe_takes_arrays_files_and_a_function_that_is_never_cached():
    sounds = [np.zeros(4000), np.zeros(8000)]
    assert transcribe(sounds, tenths, rate=8000).hypotheses == ["heard 5", "heard 10"]
    assert transcribe(sounds[0], lambda samples: "other", rate=8000).hypotheses == ["other"]
    assert wer(["heard 5", "heard 9"], transcribe(sounds, tenths, rate=8000)).wer == 0.25
    heard = transcribe([example.AUDIO / "home-02.ogg"], tenths, texts=example.TEXTS)
    assert heard.to_frame()[["reference", "hypothesis"]].to_numpy().tolist() == [
        ["Is the back door locked?", "heard 18"]
    ]
    assert wer(heard).wer == 1 and rank(example.TEXTS, heard, budget=1).already_recorded == 1


def test_study_gives_what_the_command_does(earmark):
    found = study(pd.read_csv(example.RESULTS), methods=["rarest-words"], budgets=[50], splits=1)
    printed = earmark(
        "study", example.RESULTS, "--method", "rarest-words", "--budget", 50, "--splits", 1, "--json"
    )
    assert found.to_frame()["wer"].tolist() == pytest.approx(
        [row["wer"] for row in printed.json()["results"]]
    )
    assert found.standings()["method"].tolist() == ["oracle", "rarest-words", "random"]
    assert "Rarest words leads" in found._repr_html_()


def test_finetune_leaves_a_model_that_transcribe_takes(whistled, tmp_path):
    repair = finetune(whistled.corpus, whistled.model, epochs=1, normalizer="basic")
    test = repair.to_frame()
    assert transcribe(test["audio"].tolist(), repair.folder).hypotheses == test["after"].tolist()
    repair.save(tmp_path / "report.html")
    assert "In 5 test sentences" in (tmp_path / "report.html").read_text() and len(repr(repair)) < 200


def test_results_are_short_to_print_and_show_users_text_as_text():
    hostile = ["<script>alert(1)</script> again"] * 300
    for result in (
        wer(hostile, ["no"] * 300),
        rank(hostile),
        transcribe(np.zeros(800), lambda _: hostile[0], rate=800),
    ):
        assert len(repr(result)) < 200 and len(result._repr_html_()) < 20_000
        assert "<script>" not in result._repr_html_() and "&lt;script&gt;" in result._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wer(SAID, HEARD[:2]), "3 references, but 2 hypotheses"),
        (lambda: wer(SAID), "as a path or a DataFrame, not as list"),
        (lambda: wer([], []), "no rows"),
        (lambda: wer(["..."], ["so"]), "hold no words"),
        (lambda: wer(SAID, HEARD).save("rates.pdf"), r"End its name in one of \.csv, \.json"),
        (lambda: transcribe(np.zeros(800), tenths), "rate="),
        (lambda: transcribe([], tenths), "no recordings"),
        (lambda: rank(SAID, budget=0), "above zero"),
        (lambda: rank(SAID, control=-1), "0 or more"),
        (lambda: rank(SAID, seed=-1), "0 or more"),
        (lambda: finetune("corpus.csv", "quartznet"), "cannot be fine-tuned"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(EarmarkError, match=message):
        call()


def test_what_the_commands_make_is_on_the_saved_page(earmark, whistled, tmp_path):
    (tmp_path / "mine.py").write_text("def hear(samples):\n    return 'go'\n")
    for command in (
        ["wer", example.SEED],
        ["rank", example.TEXTS, "--budget", 3],
        ["study", example.SEED, "--method", "shortest-first", "--budget", 10, "--splits", 1],
        ["transcribe", example.AUDIO / "home-02.ogg", "--model", f"{tmp_path}/mine.py:hear"],
        ["finetune", whistled.corpus, "--model", "quartznet", "--out", tmp_path / "nemo"],
    ):
        assert earmark(*command).code == 0
    titles = "\n".join(item.title for item in inventory("local"))
    for title in (
        "% in seed.csv",
        "3 sentences from sentences.csv",
        "seed (140 results)",
        "mine.py:hear on home-02",
        "48 train",
    ):
        assert title in titles
