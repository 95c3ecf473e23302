import json

import jiwer
import pytest
from scipy.stats import spearmanr

from core.models.hub_recognizers import CtcRecognizer
from core.repair import tuning
from core.repair.study_result import REPAIR_STUDIES
from core.training.schedule import Schedule

QUICK = ["--epochs", 16, "--learning-rate", 0.01, "--normalizer", "basic"]


def test_a_tuned_model_is_better_on_other_speakers_and_transcribe_accepts_it(earmark, whistled, tmp_path):
    out, report = tmp_path / "tuned", tmp_path / "report.html"
    command = ["finetune", whistled.corpus, "--model", whistled.model, "--out", out, *QUICK, "--json"]
    result = earmark(*command, "--report", report).json()
    wer, test = result["wer"], result["test"]
    assert wer["before"] > 0.9 and wer["after"] < 0.75
    assert wer["low"] <= wer["after"] - wer["before"] <= wer["high"] < 0
    said, after = ([row[column].lower() for row in test] for column in ("text", "after"))
    assert (wer["after"], result["cer"]["after"]) == pytest.approx(
        (jiwer.wer(said, after), jiwer.cer(said, after))
    )
    assert (result["sentences"], len(test), len({row["speaker"] for row in test})) == (
        48,
        5,
        1,
    )  # a sixth is trained on
    assert result["validation_wers"][result["epoch"]] == min(result["validation_wers"])
    assert "data:audio/wav" in report.read_text(encoding="utf-8")

    rows = earmark("transcribe", whistled.corpus, "--model", out, "--json").json()["results"]
    assert {(row["id"], row["after"]) for row in test} <= {(row["id"], row["hypothesis"]) for row in rows}
    weights = (out / "model.safetensors").read_bytes()
    assert earmark(*command).json() == result
    other = earmark(*command, "--seed", 1)
    assert other.code == 2 and "overwrites no model" in other.err
    assert (out / "model.safetensors").read_bytes() == weights


def test_a_recognizer_that_cannot_be_trained_gets_manifests_of_the_selection(earmark, whistled, tmp_path):
    rows = [line.split(",") for line in whistled.corpus.read_text().splitlines()[1:]]
    (tmp_path / "script.csv").write_text("id;text\n" + "".join(f"{row[0]};{row[3]}\n" for row in rows[:5]))
    options = ["--model", "quartznet", "--selection", tmp_path / "script.csv", "--out", tmp_path / "nemo"]
    paths = earmark("finetune", whistled.corpus, *options, "--json").json()["manifests"]
    lines = [json.loads(line) for line in (tmp_path / "nemo" / paths["train"]).read_text().splitlines()]
    assert lines == [
        {
            "audio_filepath": str(whistled.corpus.with_name(audio)),
            "duration": pytest.approx(0.08 * (len(text) + 2)),
            "text": text,
        }
        for _, _, audio, text in rows[:5]
    ]


def test_mistakes_are_named_before_any_work(earmark, whistled, tmp_path):
    (tmp_path / "other.txt").write_text("nothing like it\n")
    for options, message in [
        (["--epochs", 0], "Epochs go from 1"),
        (["--selection", tmp_path / "other.txt"], "No sentence of other.txt"),
        (["--test", whistled.corpus], "too few"),
        (["--out", whistled.model], "overwrites no model"),
    ]:
        run = earmark(
            "finetune", whistled.corpus, "--model", whistled.model, "--out", tmp_path / "o", *options
        )
        assert run.code == 2 and message in run.err


@pytest.mark.slow
def test_the_full_study_states_its_size_reports_every_run_and_resumes(
    earmark, whistled, tmp_path, monkeypatch
):
    monkeypatch.setattr("core.cli.study.Schedule", lambda epochs: Schedule(epochs, learning_rate=0.01))
    command = ["study", whistled.corpus, "--recognizer", whistled.model, "--method", "shortest-first"]
    command += ["--method", "phoneme-diverse", "--budget", 30, "--splits", 2, "--epochs", 8, "--json"]
    assert earmark(*command, "--dry-run").json()["runs"] == 6
    run = earmark(*command, "--out", tmp_path / "study.json")
    assert "fine-tunes 6 times" in run.err
    found, results = run.json(), REPAIR_STUDIES.load(tmp_path / "study.json").results
    assert len(results) == 6 and results["gain"].max() > 0.3
    assert results["gain"].tolist() == pytest.approx(
        (1 - results["wer"] / results["wer_before"]).tolist(), abs=1e-5
    )
    assert results.groupby("split")["minutes"].agg(lambda each: each.max() - each.min()).max() < 1.1 / 60
    ours = next(row for row in found["correlations"] if row["feature"] == "diversity")
    assert "Test WER with each selection: " in earmark(*command[:-1]).out
    assert ours["within_cases"] == pytest.approx(spearmanr(results["diversity"], results["gain"]).statistic)

    monkeypatch.setattr(tuning.Trial, "tune", None)
    assert earmark(*command).json() == found

    # The same files, but other answers: what was tuned before no longer counts.
    monkeypatch.setattr(CtcRecognizer, "__call__", lambda *_: "changed")
    assert "'NoneType' object is not callable" in earmark(*command).err
