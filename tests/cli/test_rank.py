import os
import subprocess
import sys

import pytest

from core.corpora.sentences import read_texts
from core.prioritize import example
from core.storage.workspace import PROJECT

TEXTS = """id,text,duration
001,It is a good day.,10
002,Worcestershire quinoa perplexes ichthyologists.,10
003,We can go home now.,10
004,They said that it was time.,
"""


@pytest.fixture
def texts(tmp_path):
    (tmp_path / "texts.csv").write_text(TEXTS)
    return tmp_path / "texts.csv"


@pytest.fixture
def results(tmp_path):
    def save(rows):
        (tmp_path / "results.csv").write_text("reference,hypothesis\n" + rows)
        return tmp_path / "results.csv"

    return save


def ids(run):
    return [row["id"] for row in run.json()["ranking"]]


def test_with_no_results_every_row_is_ranked_best_first(earmark, texts):
    ranking = earmark("rank", texts, "--overhead", 100, "--json").json()["ranking"]
    assert {row["text"] for row in ranking} == {line.split(",")[1] for line in TEXTS.splitlines()[1:]}
    for row in ranking:
        assert row["score"] == pytest.approx(60 * row["expected_errors"] / (row["duration"] + 100))
    assert [row["score"] for row in ranking] == sorted((row["score"] for row in ranking), reverse=True)
    assert {row["id"]: row["duration_estimated"] for row in ranking} == {
        "001": False,
        "002": False,
        "003": False,
        "004": True,
    }


@pytest.mark.parametrize(
    ("options", "count"),
    [
        (["--budget", "2"], 2),
        (["--budget", "200"], 3),
        (["--budget", "0.5min"], 3),
        (["--budget", "29s"], 2),
        (["--budget", "30s", "--overhead", "5"], 2),
        (["--budget", "1min", "--overhead", "5", "--speakers", "4"], 1),
    ],
)
def test_the_budget_counts_sentences_or_studio_time(earmark, texts, options, count):
    assert len(ids(earmark("rank", texts, "--exclude", "004", *options, "--json"))) == count


def test_a_budget_too_small_for_anything_says_so(earmark, texts):
    run = earmark("rank", texts, "--budget", "0.1s", "--json")
    assert (run.code, ids(run)) == (0, [])
    assert "too small" in run.err


def test_recorded_sentences_are_left_out_and_counted(earmark, texts, results):
    seed = results("IT IS A GOOD DAY,it is a good bay\n")
    run = earmark("rank", texts, "--results", seed, "--json")
    assert (sorted(ids(run)), run.json()["already_recorded"]) == (["002", "003", "004"], 1)
    assert "Left out 1 already in the results" in run.err
    assert len(ids(earmark("rank", texts, "--results", seed, "--keep-recorded", "--json"))) == 4


def test_a_seed_with_no_errors_still_ranks_with_auto_and_stops_prophet(earmark, texts, results):
    seed = results("Good morning.,good morning\nThank you.,thank you\n")
    run = earmark("rank", texts, "--results", seed, "--json")
    assert len(ids(run)) == 4
    assert "hold no errors" in run.err
    refused = earmark("rank", texts, "--results", seed, "--method", "prophet")
    assert refused.code == 2
    assert "nothing to learn from" in " ".join(refused.err.split())


def test_pins_come_first_and_a_seed_repeats_the_shuffle(earmark):
    def shuffled(seed):
        return ids(
            earmark("rank", example.TEXTS, "--method", "random", "--pin", "work-07", "--seed", seed, "--json")
        )

    assert shuffled(1) == shuffled(1) != shuffled(2)
    assert shuffled(1)[0] == "work-07"


def test_varied_moves_a_copy_down(earmark, tmp_path):
    hard = "Worcestershire quinoa perplexes ichthyologists.\n"
    (tmp_path / "lines.txt").write_text(hard * 2 + "We can go home now.\n")
    command = ["rank", tmp_path / "lines.txt", "--method", "rarest-words", "--json"]
    plain = earmark(*command)
    assert ids(plain) == ["1", "2", "3"]
    assert "repeat an earlier one: 1" in plain.err
    assert ids(earmark(*command, "--varied")) == ["1", "3", "2"]


def test_other_scripts_are_ranked_once_their_language_is_named(earmark, tmp_path):
    (tmp_path / "lines.txt").write_text("मेरा दिन अच्छा था\n今天天气很好\n...\n")
    run = earmark("rank", tmp_path / "lines.txt", "--json")
    assert run.code == 2 and "--language" in run.err
    assert sorted(ids(earmark("rank", tmp_path / "lines.txt", "--json", "--language", "hi"))) == list("123")


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".jsonl"])
def test_the_written_script_is_the_ranking(earmark, texts, tmp_path, suffix):
    out = tmp_path / f"script{suffix}"
    run = earmark("rank", texts, "--budget", 3, "--out", out, "--json")
    assert read_texts(out).rows["id"].tolist() == ids(run)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "best"], "Unknown ranking method 'best'"),
        (["--method", "pep"], "learns from recorded results"),
        (["--budget", "soon"], "Cannot read the budget 'soon'"),
        (["--budget", "0"], "above zero"),
        (["--speakers", "0"], "at least 1 speaker"),
        (["--pin", "9"], "no sentence with the id '9'"),
        (["--out", "script.pdf"], "End its name in one of .csv"),
        (["--out", "texts.csv"], "is also an input"),
        (["--results", "texts.csv"], "no column for the recognizer's output"),
        (["--results", "absent.csv"], "Cannot read"),
        (["--text-column", "words"], "no column 'words'"),
        ([f"--exclude=00{n}" for n in "1234"], "Every sentence is excluded"),
    ],
)
def test_mistakes_exit_2_and_lose_nothing(earmark, texts, monkeypatch, options, message):
    monkeypatch.chdir(texts.parent)
    run = earmark("rank", texts, *options)
    assert (run.code, run.out) == (2, "")
    assert message in run.err
    assert texts.read_text() == TEXTS


def test_any_alphabet_prints_whatever_the_locale(tmp_path):
    (tmp_path / "lines.txt").write_text("今天天气很好\n", encoding="utf-8")
    command = [sys.executable, "-m", "core", "rank", tmp_path / "lines.txt", "--language", "zh"]
    out = subprocess.check_output(command, cwd=PROJECT, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert out.decode().strip().endswith("今天天气很好")


def test_ranking_with_auto_loads_no_neural_network_library(texts):
    command = [sys.executable, "-X", "importtime", "-m", "core", "rank", texts]
    run = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "pandas" in imported
    assert not imported & {"torch", "transformers", "streamlit"}
    assert len(run.stdout.splitlines()) == 4
