import shlex
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from core.api import Region, explain, load_audio, load_model
from core.benchmark import scoring, summary
from core.benchmark.plan import Plan
from core.benchmark.request import EstimateBenchmark
from core.benchmark.result import BENCHMARKS
from core.benchmark.scoring import trimmed_labels, without_top
from core.corpora.local import Corpora
from core.edits.segments import Segments
from core.errors import Cancelled, EarmarkError
from core.models.classifier import Classifier
from core.models.spec import ModelSpec
from core.report import benchmark_figures as figures
from core.report import benchmark_text as text
from core.requests import Context
from tests.benchmark.conftest import run_benchmark


def plan_for(beeps, **changes):
    given = {"audio": [beeps.folder], "truth": [beeps.labels], "model": ModelSpec(beeps.model)}
    return Plan("own", **given | {"queries": 180, "methods": ["lr"], "fills": ["zeros"]} | changes)


def test_every_figure_of_an_additive_model_is_known(beeps):
    run = run_benchmark(plan_for(beeps, methods=["lr", "shap"]))
    rows = {row["method"]: row for row in summary.standings(run)}
    assert [rows["lr"][key] for key in ("fill", "auc", "low", "high", "clips")] == ["zeros", 1, 1, 1, 3]
    # The beep's 4 segments are louder than 12 silent ones and quieter than the hum's 4.
    assert (rows["loudness"]["auc"], rows["loudness"]["fill"]) == (12 / 16, None)
    assert 0.1 < rows["random"]["auc"] < 0.9
    # 1, 1, 2, 4 and 10 of 20 segments are masked, and each of the beep's is worth 1.
    drops = summary.means(run, "faithfulness")
    assert drops["lr", "zeros"] == pytest.approx([1, 1, 2, 4, 4], abs=0.01)
    assert drops["loudness", "zeros"] == pytest.approx([0, 0, 0, 0, 4], abs=0.01)
    assert summary.means(run, "trimmed")["shap", "zeros"].tolist() == [1] * 4
    assert summary.levels_of(run, "by_queries") == [30, 100, 180]
    assert summary.means(run, "by_queries")["lr", "zeros"][1:].tolist() == [1, 1]
    assert summary.lead(run, ("lr", "zeros"), ("loudness", None)).mean == 0.25
    assert "it leads by 0.250." in text.support(run)


def test_curves_are_those_of_explain_and_aucs_agree_with_scikit_learn(beeps):
    beeps.labels.write_text("file,start,end,label\na,0.4,0.8,beep\nb,0.9,1.3,beep\n")
    run = run_benchmark(plan_for(beeps, methods=["rf"], fills=["noise"], queries=90))
    clips = [load_audio(beeps.folder / f"{name}.wav") for name in "ab"]
    noise_std = run.clips[0].explanations[0].settings.noise_std
    assert noise_std == pytest.approx(np.mean([clip.samples.std() for clip in clips]), rel=0.005)
    alone = explain(
        clips[0], load_model(beeps.model), method="rf", fill="noise", queries=90, noise_std=noise_std
    )
    assert run.clips[0].explanations[0].importance == pytest.approx(alone.importance)
    assert run.clips[0].scores[0].auc == pytest.approx(
        roc_auc_score(np.arange(20) // 4 == 1, alone.importance)
    )
    assert text.clips_table(run)["Clip"].tolist() == ["a.wav", "b.wav"]


def test_a_cell_of_the_grid_uses_only_its_own_masks(beeps, monkeypatch):
    from core.explain import surrogates

    fitted, fit = [], surrogates.fit_linear
    monkeypatch.setitem(
        surrogates.SURROGATES, "lr", lambda masks, *rest: fitted.append(masks) or fit(masks, *rest)
    )
    run_benchmark(plan_for(beeps, clips=1))
    cells = [masks for masks in fitted if len(masks) == 20]
    for masks, (p, d) in zip(cells, summary.GRID, strict=True):
        hidden = (~masks).sum(axis=1)
        assert round(20 * p) <= hidden.min() and hidden.max() < round(20 * p) + d


def test_trimming_ignores_the_rest_of_each_event():
    truth = [Region(0.1, 0.5), Region(0.5, 0.9)]
    assert trimmed_labels(truth, Segments(1000, 100, 1000), 0.25).tolist() == [
        0,
        1,
        1,
        -1,
        -1,
        1,
        1,
        -1,
        -1,
        0,
    ]


def test_faithfulness_masks_the_top_share_even_below_zero():
    assert without_top(np.array([-3.0, -1, -2, -4]), 0.5).tolist() == [True, False, False, True]


def test_a_cancelled_run_asks_no_query_twice(beeps, monkeypatch):
    asked, score = [], Classifier.run

    def noting(self, batch, **how):
        asked.extend(hash(each.tobytes()) for each in batch)
        return score(self, batch, **how)

    monkeypatch.setattr(Classifier, "run", noting)

    def stop(stage, done, total):
        if done > 250:
            raise Cancelled

    plan = plan_for(beeps)
    with pytest.raises(Cancelled):
        run_benchmark(plan, progress=stop)
    (stopped,) = map(BENCHMARKS.load, BENCHMARKS.paths())
    assert (len(stopped.clips), stopped.planned) == (1, 3)
    resumed = run_benchmark(plan)
    assert len(asked) - len(set(asked)) < 3 * 25 < len(set(asked)) / 3  # checks, and repeats of each clip
    monkeypatch.setattr(scoring, "fit", None)
    assert BENCHMARKS.encode(run_benchmark(plan)) == BENCHMARKS.encode(resumed)


def test_a_killed_run_ends_as_an_unbroken_one(beeps, home, earmark, monkeypatch, tmp_path):
    slow = "import time, mine\ndef model(x):\n    time.sleep(0.05)\n    return mine.model(x)\n"
    (tmp_path / "slow.py").write_text(slow)
    given = [
        beeps.folder,
        "--truth",
        beeps.labels,
        "--model",
        f"{tmp_path}/slow.py:model",
        "--labels",
        "no,beep",
    ]
    arguments = ["benchmark", *map(str, given), "--queries", "60", "--method", "lr", "--json"]
    process = subprocess.Popen([sys.executable, "-m", "core", *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None and not list(home.glob("owners/local/benchmarks/*.json")):
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0
    resumed = earmark(*arguments).json()["results"]
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "another"))
    assert resumed == earmark(*arguments).json()["results"]


def test_changed_labels_are_not_answered_from_the_cache(beeps):
    run_benchmark(plan_for(beeps))
    beeps.labels.write_text("file,start,end,label\na,1.6,2.0,beep\n")
    assert summary.standings(run_benchmark(plan_for(beeps)))[1]["auc"] == 1  # loudness


def test_a_saved_run_reopens_and_its_command_repeats_it(beeps, earmark):
    spec = ModelSpec(beeps.model, labels=("hum", "it's a beep"), activation="sigmoid")
    plan = plan_for(beeps, model=spec, target="it's a beep", truth_labels=["beep"], longest=9.0, seed=3)
    plan = replace(plan, threshold=0.6, refits=False, columns=["label=event_label"])
    run = run_benchmark(plan)
    reopened = BENCHMARKS.load(BENCHMARKS.path_of(run))
    assert BENCHMARKS.encode(reopened) == BENCHMARKS.encode(run)
    said = earmark(*shlex.split(reopened.plan.command)[1:], "--json").json()
    assert said["files"] == [str(BENCHMARKS.path_of(run))]


def test_a_clip_is_replayed_only_from_the_same_audio(beeps):
    scored = run_benchmark(plan_for(beeps)).clips[0]
    clip, (curve,) = scored.replay(Corpora())
    assert curve.clip_digest == clip.digest == load_audio(beeps.folder / "a.wav").digest
    beeps.write(beeps.folder / "a.wav", 0.2, 0.6, seconds=2.5)
    with pytest.raises(EarmarkError, match="not what was measured"):
        scored.replay(Corpora())
    (beeps.folder / "a.wav").unlink()
    assert scored.missing_corpora(Corpora()) == [""]


def test_names_stay_text_in_charts_and_spreadsheets(beeps):
    run = run_benchmark(plan_for(beeps, clips=1))
    run = replace(run, clips=[replace(run.clips[0], name="=1+<b>$x$")])
    assert figures.auc_figure(run, {}, "").data[0].text == ("=1+&lt;b&gt;&#36;x&#36;",)
    assert "\n'=1+<b>$x$," in text.clips_csv(run).decode()


def test_a_damaged_clip_in_the_cache_is_measured_again(beeps, home):
    first = BENCHMARKS.encode(run_benchmark(plan_for(beeps)))
    for path in home.glob("owners/local/benchmarks/clips/*.json"):
        assert '"auc":1.0' in path.read_text()
        path.write_text(path.read_text().replace('"auc":1.0', '"auc":0.0'))
    assert BENCHMARKS.encode(run_benchmark(plan_for(beeps))) == first


def test_other_weights_make_another_run_with_another_title(beeps, tmp_path):
    code = (tmp_path / "mine.py").read_text().replace("* 1000 *", "* HERTZ *")
    loading = f"import pathlib\nHERTZ = int(pathlib.Path({str(tmp_path / 'hertz.dat')!r}).read_text())\n"
    (tmp_path / "mine.py").write_text(loading + code)
    runs = []
    for hertz in ("1000", "200"):
        (tmp_path / "hertz.dat").write_text(hertz)
        runs.append(run_benchmark(plan_for(beeps)))
    assert [summary.standings(run)[0]["auc"] > 0.99 for run in runs] == [True, False]
    runs += [run_benchmark(plan_for(beeps, **change)) for change in ({"seed": 1}, {"fills": ["noise"]})]
    assert len({run.title for run in runs}) == len(list(BENCHMARKS.paths())) == 4
    assert runs[2].title.startswith(
        "clips · mine.py:model · 3 clips · 180 queries · methods lr · fills zeros · seed 1"
    )


def test_a_shortfall_is_told_only_when_a_clip_was_left_out(beeps):
    assert run_benchmark(plan_for(beeps, clips=10)).notes == []
    beeps.write(beeps.folder / "unnamed.wav", 0.2, 0.6)
    assert run_benchmark(plan_for(beeps, clips=10)).notes == ["Only 3 of the 4 clips tried could be scored."]


def test_a_detectors_threshold_decides_which_clips_count(beeps):
    beeps.write(beeps.folder / "a.wav", 0.2, 0.4)  # a logit of 2, or 88%, where the others have 4
    plan = plan_for(beeps, model=ModelSpec(beeps.model, activation="sigmoid"))
    assert len(run_benchmark(plan).clips) == 3
    (skipped,) = run_benchmark(replace(plan, threshold=0.9)).skipped
    assert (skipped.name, skipped.detail) == (
        "a.wav",
        "The model does not hear “beep” (88%, with a threshold of 90%).",
    )


def test_the_headline_admits_a_tie_and_a_baseline_that_wins(beeps):
    assert "ties for the highest score: AUC 1.00" in text.headline(
        run_benchmark(plan_for(beeps, methods=["lr", "shap"]))
    )
    beeps.labels.write_text("file,start,end,label\na,1.6,2.0,beep\n")  # the hum, which the model ignores
    run = run_benchmark(plan_for(beeps, methods=["lr", "shap"]))
    assert text.headline(run).endswith("but loudness alone gets 1.00") and "highest" not in text.headline(run)


def test_the_cost_counts_the_clips_that_there_are(beeps):
    cost = EstimateBenchmark(plan_for(beeps, clips=10, methods=["lr", "rf"], fills=["zeros", "noise"])).run(
        Context()
    )
    assert (cost.clips, cost.queries, cost.may_train) == (3, 3 * 2 * 180, False) and cost.seconds > 0
    beeps.labels.unlink()
    with pytest.raises(EarmarkError, match=r"no longer there: 'labels\.csv'\. "):
        run_benchmark(plan_for(beeps))
