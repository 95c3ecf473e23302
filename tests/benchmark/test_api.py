import json

import pandas as pd
import pytest
import soundfile

from core.api import EarmarkError
from core.api.benchmark import benchmark
from core.benchmark.result import BENCHMARKS
from tests.benchmark.conftest import MODEL

QUICK = {"methods": "lr", "fills": "zeros", "queries": 60}


def test_files_give_what_the_command_gives(beeps, earmark, tmp_path):
    result = benchmark(beeps.folder, beeps.model, truth=beeps.labels, **QUICK)
    given = [
        "--truth",
        beeps.labels,
        "--model",
        beeps.model,
        "--method",
        "lr",
        "--fill",
        "zeros",
        "--queries",
        60,
    ]
    said = earmark("benchmark", beeps.folder, *given, "--json").json()
    assert result.to_frame()["auc"].tolist() == [row["auc"] for row in said["results"]]
    assert list(map(str, BENCHMARKS.paths())) == said["files"]
    assert repr(result) == "<Benchmark of 3 clips. Linear (LIME) with silence scores: AUC 1.00>"
    assert "<td>loudness</td>" in result._repr_html_()
    result.save(tmp_path / "run.json")
    result.save(tmp_path / "run.csv")
    assert len(json.loads((tmp_path / "run.json").read_text())["clips"]) == 3
    assert pd.read_csv(tmp_path / "run.csv")["Clip"].tolist() == result.clips["Clip"].tolist()


def test_arrays_a_dataframe_and_a_function(beeps):
    exec(MODEL, names := {})
    arrays = {path.stem: soundfile.read(path)[0] for path in beeps.folder.iterdir()}
    result = benchmark(arrays, names["model"], truth=pd.read_csv(beeps.labels), rate=16_000, **QUICK)
    assert result.to_frame()[["auc", "clips"]].to_numpy()[:2].tolist() == [[1, 3], [0.75, 3]]
    assert (result.warnings, list(BENCHMARKS.paths())) == ([], [])
    with pytest.raises(EarmarkError, match="needs its sample rate"):
        benchmark(arrays, names["model"], truth=beeps.labels)
