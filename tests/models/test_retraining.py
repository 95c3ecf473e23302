"""A forest is trained again while its Python file stays as it is. Nothing may give the old answer."""

import time
from pathlib import Path

import joblib
import numpy as np
import pytest
import soundfile
from sklearn.ensemble import RandomForestClassifier

from core.explain.explanation import EXPLANATIONS
from core.explain.request import ExplainRequest, Predict
from core.jobs.workers import Workers
from core.models.spec import ModelSpec
from core.models.target import TargetChoice

RATE = 8000
TIME = np.arange(RATE) / RATE
WRAPPER = """
from pathlib import Path
import joblib
import numpy as np

FOREST = joblib.load(Path(__file__).with_name("forest.joblib"))

def features(waveforms):
    spectrum = np.abs(np.fft.rfft(waveforms, 8000))
    return np.c_[spectrum[:, 48:53].max(axis=1), spectrum[:, 900:1100].max(axis=1)]

def model(waveforms):
    return FOREST.predict_proba(features(waveforms))

model.labels, model.sample_rate, model.probabilities = ["high", "low"], 8000, True
"""


def train(folder, feature):
    """Feature 0 is the mains hum, and 1 is the high call."""
    strengths = np.repeat([[40, 100], [1, 1]], 20, axis=0) * (np.arange(2) == feature)
    forest = RandomForestClassifier(5, random_state=0).fit(strengths, np.repeat([0, 1], 20))
    joblib.dump(forest, folder / "forest.joblib")


@pytest.fixture
def source(tmp_path):
    """Every high call was recorded beside a hum."""
    rng = np.random.default_rng(0)
    for label, hertz in (("high", 1000), ("low", 400)):
        (tmp_path / "clips" / label).mkdir(parents=True)
        for number in range(16):
            call = 0.2 * np.sin(2 * np.pi * hertz * TIME) * (np.abs(TIME - rng.uniform(0.3, 0.7)) < 0.15)
            hum = 0.01 * np.sin(2 * np.pi * 50 * TIME) * (label == "high")
            samples = call + hum + 0.001 * rng.standard_normal(RATE)
            soundfile.write(tmp_path / "clips" / label / f"{number}.wav", samples, RATE, "FLOAT")
    (tmp_path / "mine.py").write_text(WRAPPER)
    return f"{tmp_path}/mine.py:model"


def test_an_audit_after_retraining_is_of_the_new_forest(tmp_path, source, earmark, monkeypatch):
    def audit():
        return earmark("audit", tmp_path / "clips", "--model", source, "--json").json()

    train(tmp_path, feature=0)
    before = audit()
    train(tmp_path, feature=1)
    after = audit()
    monkeypatch.setenv("EARMARK_HOME", str(tmp_path / "fresh"))
    assert after["findings"] == audit()["findings"]
    assert before["accuracy"] == after["accuracy"] == 1
    (old,), (new,) = ([e for e in each["findings"] if e["kind"] == "hum"] for each in (before, after))
    assert old["grade"] == "trouble"
    assert old["effect"] == pytest.approx(1)
    # The hum is still in the clips, but the new forest is not blamed for it.
    assert new["grade"] != "trouble"
    assert new["effect"] is None


def test_a_running_server_explains_the_new_forest(tmp_path, source):
    soundfile.write(tmp_path / "hum.wav", 0.01 * np.sin(2 * np.pi * 50 * TIME), RATE, "FLOAT")
    request = ExplainRequest(tmp_path / "hum.wav", ModelSpec(source), target=TargetChoice("high"))
    workers = Workers()
    try:
        for feature, probability in ((0, 1), (1, 0)):
            train(tmp_path, feature)
            job = workers.start("local", request)
            assert workers.ask("local", Predict(request)).result(300).values[0] == pytest.approx(probability)
            while (status := workers.status(job)).active:
                time.sleep(0.05)
            assert EXPLANATIONS.load(Path(status.result["path"])).probability == pytest.approx(probability)
    finally:
        workers.stop()
