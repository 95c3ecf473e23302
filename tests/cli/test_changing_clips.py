"""A run over many clips keeps its output when one of them is deleted or changed meanwhile."""

import json

import pandas as pd
import pytest
import soundfile

from tests.explain.test_api import MODEL, RATE, beep_at

# It meddles once it has heard a beep at 1.5 s, which only the last clip has.
MEDDLER = """
import shutil
plain = model
def model(waveforms):
    early, late = np.split(np.abs(waveforms), [int(1.4 * plain.sample_rate)], axis=1)
    if late.max(initial=0) > 0.2 > early.max():
        {}
    return plain(waveforms)
model.sample_rate, model.labels = plain.sample_rate, ["beep"]
model.max_seconds = 2
"""
MEDDLING = {
    "deleted": "Path('clips/beep', 'a.wav').unlink(missing_ok=True)",
    "changed": "shutil.copy('clips/beep/c.wav', 'clips/beep/a.wav')",
}


@pytest.fixture(params=MEDDLING)
def meddled(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clips" / "beep").mkdir(parents=True)
    for name, start in (("a", 0.5), ("b", 1.0), ("c", 1.5)):
        soundfile.write(f"clips/beep/{name}.wav", beep_at(start), RATE)
    (tmp_path / "mine.py").write_text(MODEL + MEDDLER.format(MEDDLING[request.param]))


def test_explain_saves_the_rest_and_never_pairs_a_result_with_other_audio(earmark, meddled, tmp_path):
    outs = ["--out", "all.csv", "--out", "all.selections.txt", "--out", "o/{name}.wav"]
    run = earmark("explain", "clips", "--model", "mine.py:model", *outs)
    assert run.code == 0
    assert pd.read_csv("all.selections.txt", sep="\t")["Begin Time (s)"].tolist() == [0.5, 3.0, 5.5]
    assert pd.read_csv("all.csv")["start"].tolist() == [0.5, 1.0, 1.5]
    assert sorted(file.name for file in (tmp_path / "o").iterdir()) == ["b.wav", "c.wav"]
    assert "a.wav: Its own files were not saved" in run.err


def test_stress_saves_its_report(earmark, meddled, tmp_path):
    outs = ["--out", "s.html", "--out", "s.json"]
    assert earmark("stress", "clips", "--model", "mine.py:model", "--edit", "gain=-40", *outs).code == 0
    assert json.loads((tmp_path / "s.json").read_text())["conditions"]
    assert "data:audio" in (tmp_path / "s.html").read_text(encoding="utf-8")
