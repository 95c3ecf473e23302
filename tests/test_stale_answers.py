"""Models that change while their files stay the same, as when the weights come from a server."""

import json

import numpy as np
import pytest
import soundfile

from core.api import EarmarkError, explain, stress, transcribe

RATE = 8000
MODELS = """
import json, os
import numpy as np

def served():
    return json.loads(os.environ["SERVED"])

def model(waveforms):
    weights = served()
    if weights.get("down") and np.abs(waveforms).max(axis=1).min() < 0.1:
        raise TimeoutError("try again")
    level = np.abs(waveforms[:, weights["start"] :][:, :800]).mean(axis=1)
    return np.c_[0 * level, weights["gain"] * level - 2]

model.sample_rate, model.labels = 8000, ["quiet", "loud"]

def hear(samples):
    if served().get("down"):
        raise TimeoutError("try again")
    return served()["word"]
"""


@pytest.fixture
def serve(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODELS)
    (tmp_path / "clips" / "loud").mkdir(parents=True)
    for number in range(6):
        noise = np.random.default_rng(number).uniform(-0.5, 0.5, RATE + 100 * number)
        soundfile.write(tmp_path / "clips" / "loud" / f"{number}.wav", noise, RATE)

    def change(**weights):
        monkeypatch.setenv("SERVED", json.dumps({"start": 800, "gain": 200, "word": "one"} | weights))

    change()
    return change


@pytest.mark.parametrize("method", ["auto", "lr"])
@pytest.mark.parametrize("clips", ["clips/loud/0.wav", "clips"])
def test_an_explanation_follows_the_weights(serve, tmp_path, method, clips):
    for segment in (1, 6):
        serve(start=800 * segment)
        found = explain(tmp_path / clips, f"{tmp_path}/mine.py:model", method=method, queries=60)
        assert {each.importance.argmax() for each in (found if clips == "clips" else [found])} == {segment}


def test_a_transcript_follows_the_weights_and_an_error_is_not_kept(serve, tmp_path):
    def heard():
        return set(transcribe(tmp_path / "clips", f"{tmp_path}/mine.py:hear").to_frame()["hypothesis"])

    serve(down=True)
    with pytest.raises(EarmarkError, match="try again"):
        heard()
    for word in ("one", "two"):
        serve(word=word)
        assert heard() == {word}


def test_a_gate_sees_new_weights(serve, tmp_path, earmark):
    command = ["stress", tmp_path / "clips", "--model", tmp_path / "mine.py:model", "--edit", "gain=-12,-24"]
    assert earmark(*command, "--out", tmp_path / "before.json").code == 0
    assert earmark(*command, "--baseline", tmp_path / "before.json").code == 0
    serve(gain=10)
    assert earmark(*command, "--baseline", tmp_path / "before.json").code == 1


def test_a_passing_error_is_not_a_stress_tests_answer(serve, tmp_path):
    def tried():
        return stress(tmp_path / "clips", f"{tmp_path}/mine.py:model", edits=["gain"]).to_frame()

    serve(down=True)
    during = tried()
    serve()
    after = tried()
    serve(start=801)
    assert not after.equals(during) and len(after.dropna()) == len(tried().dropna())


@pytest.fixture
def gate(serve, earmark, tmp_path):
    """Runs `audit --baseline` against the model as it was first served."""
    (tmp_path / "clips" / "quiet").mkdir()
    for number in range(6):
        noise = np.random.default_rng(number).uniform(-0.005, 0.005, RATE + 100 * number + 50)
        soundfile.write(tmp_path / "clips" / "quiet" / f"{number}.wav", noise, RATE)
    command = ("audit", tmp_path / "clips", "--model", f"{tmp_path}/mine.py:model")
    assert earmark(*command, "--out", tmp_path / "old.json", "--json").json()["accuracy"] == 1
    return lambda: earmark(*command, "--baseline", tmp_path / "old.json")


def test_an_audit_s_gate_follows_the_weights(serve, gate):
    assert gate().code == 0
    serve(gain=0)
    assert (run := gate()).code == 1 and "the recall of “loud”, 100% → 0%" in run.out


def test_an_audit_s_gate_keeps_no_passing_error(serve, gate):
    serve(down=True, gain=201)
    assert (run := gate()).code == 1 and "get no answer" in run.out
    serve(gain=201)
    assert gate().code == 0
