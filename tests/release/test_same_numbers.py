"""The papers' methods and the stress tests give the release's numbers for the same seed."""

from pathlib import Path

import pandas as pd
import pytest

from tests.release.conftest import columns

DRUMS = Path(__file__).parents[2] / "assets" / "clips" / "drums-1.flac"
RANKERS = ["random", "shortest-first", "rarest-words", "phoneme-diverse", "triphone-rich"]
WINDOWS = ["--window-seconds", 0.5, "--hop-seconds", 0.25]
# Every edit at its usual levels, except Opus, whose lower bit rates differ between its versions.
EDITS = "gain noise reverb phone codec=32 resample clipping speed pitch trim pad shift"


def repeated(flag, values):
    return [part for each in values.split() for part in (flag, each)]


@pytest.fixture
def subjects(given):
    detector = [given.clip, "--model", given.detector, *WINDOWS, "--target", "beep", "--pooling"]
    return {
        "classifier": [given.clip, "--model", given.model],
        "bundled": [DRUMS, "--model", "drums"],
        "mean": [*detector, "mean"],
        "max": [*detector, "max"],
    }


@pytest.mark.parametrize("fill", ["zeros", "noise"])
@pytest.mark.parametrize("subject", ["classifier", "bundled", "mean", "max"])
def test_curves(as_released, run, subjects, subject, fill):
    found = {}
    for method in ("lr", "shap", "rf"):
        options = ["--method", method, "--fill", fill, "--queries", 180, "--seed", 3]
        result = run("explain", *subjects[subject], *options)
        # As shares of the peak, so that one tolerance serves every method.
        peaks = {curve: max(map(abs, result[curve])) for curve in ("importance", "signed")}
        found[method] = {curve: [each / peak for each in result[curve]] for curve, peak in peaks.items()}
        found[method] |= {"peaks": peaks}
        found[method] |= {key: result[key] for key in ("target", "probability", "fidelity", "queries")}
    # Scores differ in their last bits between processors and batch sizes, which can move a forest's splits.
    as_released({"rf": found.pop("rf")}, 0.03, part="forest")
    as_released(found, 0.005)


@pytest.mark.parametrize("method", RANKERS)
def test_rankings(as_released, run, given, method):
    options = ["--results", given.results, "--method", method, "--budget", 12, "--seed", 2]
    ranking = run("rank", given.sentences, *options, "--pin", "t3", "--exclude", "t4")["ranking"]
    as_released([row["id"] for row in ranking])


def by_condition(found, names):
    rows = found["conditions"]
    return {f"{row['edit']}={row['level']:g}": {name: row[name] for name in names.split()} for row in rows}


def flipped(path, names):
    table = pd.read_csv(path, keep_default_na=False)
    return sorted(zip(*columns(table, names).values(), strict=True))


@pytest.mark.parametrize("subject", ["classifier", "mean", "max"])
def test_flips(as_released, run, given, tmp_path, subject):
    detector = ["--model", given.detector, *WINDOWS, "--threshold", 0.3, "--pooling", subject]
    model = ["--model", given.model] if subject == "classifier" else detector
    options = [*repeated("--edit", EDITS), "--seed", 4, "--out", tmp_path / "flips.csv"]
    found = by_condition(run("stress", given.few, *model, *options), "flips clips low high broken rescued")
    assert 0 < sum(row["flips"] > 0 for row in found.values()) < len(found)
    as_released([found, flipped(tmp_path / "flips.csv", "clip edit level")])


def test_a_recognizers_errors(as_released, run, given, tmp_path):
    edits = repeated(
        "--edit", "gain=-6,-9.5,-24 noise=10,4,2 reverb=1 phone clipping=20 speed=50 pitch=1 pad=0.5"
    )
    options = ["--recognizer", given.recognizer, *edits, "--seed", 4, "--out", tmp_path / "failures.csv"]
    found = by_condition(run("stress", given.spoken, *options), "wer clean_wer")
    assert len({row["wer"] for row in found.values()}) > 2
    as_released([found, flipped(tmp_path / "failures.csv", "id edit level hypothesis")])
