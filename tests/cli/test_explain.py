import csv
import json
import re
import shutil

import numpy as np
import pytest
import soundfile

from core.api import Explanation

MODEL = """
import numpy as np
print("a talkative model")
def model(waveforms):
    loudness = np.abs(waveforms[:, 8000:11200]).mean(axis=1)
    return np.c_[np.full(len(waveforms), 1.5), 20 * loudness]
model.labels = ["quiet", "=<b>loud</b></script>"]
"""
LOUD = "=<b>loud</b></script>"


@pytest.fixture
def explain(earmark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MODEL)
    soundfile.write("clip.wav", 0.5 * np.sin(np.arange(44_100 * 2) / 10), 44_100)
    return lambda *arguments: earmark(
        "explain", "clip.wav", "--model", "mine.py:model", "--queries", 100, *arguments
    )


def test_json_is_one_object_with_the_promised_keys(explain):
    result = explain("--json").json()
    assert (result["target"], result["segment_seconds"]) == (LOUD, 0.1)
    assert 20 <= result["queries"] <= 100
    assert explain("--json", "--method", "lr").json()["queries"] == 103
    assert (result["auc"], result["warnings"]) == (None, [])
    assert set(np.argsort(result["importance"])[-2:]) == {5, 6}
    assert len(result["importance"]) == 20


def test_the_verdict_is_in_words(explain):
    out = explain("--truth", "0.5-0.7").out
    assert re.search(r"most on 0\.50–0\.7[01] s\.\nThat part is necessary", out)
    assert "depends most on 0.5–0.7 s" in explain("--method", "rf").out
    assert "AUC 1.00" in out


def test_a_seed_repeats_a_run(explain, home):
    def curve(seed, *options):
        shutil.rmtree(home, ignore_errors=True)
        return explain("--json", "--fill", "noise", "--seed", seed, *options).json()["importance"]

    random = ("--method", "lr", "--queries", 60)
    assert curve(1, *random) == curve(1, *random) != curve(2, *random)
    assert curve(1) == curve(2)  # nothing in `auto` is random


def test_truth_comes_from_a_label_file(explain, tmp_path):
    (tmp_path / "1.txt").write_text("0.5\t0.7\ttone\n1.5\t1.7\tother\n")
    assert explain("--json", "--truth", "1.txt", "--truth-label", "Tone").json()["auc"] == 1
    mixed = explain("--json", "--truth", "1.txt")
    assert mixed.json()["auc"] < 1
    assert "every label" in mixed.json()["warnings"][0]
    assert "every label" in mixed.err


def test_options_override_what_the_model_says(explain, tmp_path):
    (tmp_path / "names.txt").write_text("calm\nbusy\n")
    assert explain("--json", "--labels", "names.txt").json()["target"] == "busy"
    result = explain(
        "--json",
        "--labels",
        "a,b",
        "--sample-rate",
        32_000,
        "--activation",
        "Sigmoid",
        "--segment-seconds",
        0.05,
        "--method",
        "lr",
    ).json()
    assert set(np.argsort(result["importance"])[-2:]) == {5, 6}  # the same samples, at twice the rate
    assert result["model"]["activation"] == "sigmoid"


def test_every_export(explain, tmp_path):
    outs = [
        part for suffix in ("json", "csv", "txt", "wav", "HTML") for part in ("--out", f"out/result.{suffix}")
    ]
    assert explain(*outs, "--share", 0.1, "--truth", "0.5-0.7").code == 0
    out = tmp_path / "out"
    assert json.loads((out / "result.json").read_text())["auc"] == 1
    rows = list(csv.DictReader((out / "result.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["importance"]) for row in rows] == Explanation.load(
        out / "result.json"
    ).importance.tolist()
    assert (rows[5]["start"], rows[5]["class"], rows[5]["truth"], rows[7]["truth"]) == (
        "0.5",
        f"'{LOUD}",
        "1",
        "0",
    )
    assert (out / "result.txt").read_text() == f"0.500000\t0.700000\t{LOUD}\n"
    samples, rate = soundfile.read(out / "result.wav")
    assert (np.flatnonzero(~samples.reshape(20, -1).any(axis=1)).tolist(), rate) == ([5, 6], 16_000)
    assert samples.max() == pytest.approx(0.5, abs=0.02)
    page = (out / "result.HTML").read_text()
    assert "<b>loud" not in page
    assert str(tmp_path) not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "dog"], "no label 'dog'. Its labels are 'quiet'"),
        (["--model", "nothing"], "There is no model 'nothing'"),
        (["--method", "magic"], "method must be one of auto, rf, lr, shap"),
        (["--truth", "missing.txt"], "Cannot read missing.txt"),
        (["--truth", "2-1"], "before it starts"),
        (["--out", "result.pdf"], "End its name in one of"),
        (["--out", "clip.wav"], "would overwrite an input"),
        (["--labels", "a,b,c"], "2 outputs but 3 labels"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(explain, arguments, message):
    run = explain(*arguments)
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_unreadable_audio_exits_2(explain, tmp_path):
    (tmp_path / "clip.wav").write_text("not sound")
    run = explain()
    assert run.code == 2
    assert "cannot be read as audio" in run.err
