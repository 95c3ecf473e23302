import pandas as pd
import pytest

from core.prioritize.study.result import STUDIES
from core.storage.workspace import ASSETS

TABLE = ASSETS / "prioritize" / "wav2vec2-base-960h.csv"
QUICK = ["--method", "rarest-words", "--budget", "50", "--budget", "100", "--splits", "2"]


def test_json_has_a_row_for_each_run_and_is_repeatable(earmark):
    report = earmark("study", TABLE, *QUICK, "--json").json()
    rows = pd.DataFrame(report["results"]).set_index(["method", "budget", "split"])
    assert len(rows) == 3 * 2 * 2 and set(rows["table"]) == {TABLE.stem}
    lifts = rows["wer"]["rarest-words"] / rows["wer"]["random"] - 1
    assert rows["lift"]["rarest-words"].tolist() == pytest.approx(lifts.tolist())
    assert report["tables"][0]["wer"] == pytest.approx(earmark("wer", TABLE, "--json").json()["wer"])
    assert report == earmark("study", TABLE, *QUICK, "--json").json()
    assert report["results"] != earmark("study", TABLE, *QUICK, "--seed", 5, "--json").json()["results"]


def test_the_printed_report_and_the_files(earmark, tmp_path):
    printed = earmark("study", TABLE, *QUICK, "--out", tmp_path / "runs.csv").out
    assert "Rarest words leads" in printed and "Rarest words 44.4%, Random 19.1%" in printed
    earmark("study", TABLE, *QUICK, "--out", tmp_path / "runs.json")
    saved = STUDIES.load(tmp_path / "runs.json").results["wer"].tolist()
    assert pd.read_csv(tmp_path / "runs.csv")["wer"].tolist() == pytest.approx(saved, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([TABLE, "--method", "profit"], "Unknown method 'profit'"),
        ([TABLE, "--budget", "0"], "budgets of 1 sentence or more"),
        ([TABLE, "--out", "runs.xlsx"], ".csv, .json"),
        ([TABLE, "--normalizer", "strict"], "Unknown normalizer"),
        ([TABLE, "--by", "id"], "at least 30"),
        ([TABLE.with_name("sentences.csv")], "no column for the recognizer's output"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_mistakes_exit_2_with_one_message(earmark, arguments, message):
    run = earmark("study", *arguments)
    assert (run.code, run.out) == (2, "") and message in run.err


@pytest.mark.parametrize("command", [["wer"], ["rank", "--budget", 3], ["study", *QUICK]])
def test_a_command_on_tables_works_without_a_workspace(earmark, home, command):
    home.write_text("a file, so no folder can be made here")
    (warning,) = earmark(*command, TABLE, "--json").json()["warnings"]
    assert warning.startswith("This will not be on the Saved page. Cannot write")
