import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from core.api import load_audio, load_model
from core.models.identity import recorded_files
from core.models.target import values
from tests.asking import logits_of, timeline_of

EXAMPLES = Path(__file__).parents[1] / "examples"
WORDS = ("alexa", "jarvis", "computer")


@pytest.mark.parametrize("example", ["spectrogram_cnn", "mfcc_sklearn"])
def test_the_wrapped_model_is_shown_to_listen_to_the_beep(earmark, tmp_path, example):
    subprocess.run([sys.executable, EXAMPLES / "beeps.py"], cwd=tmp_path, check=True)
    model = f"{EXAMPLES / example}.py:model"
    result = earmark(
        "explain", tmp_path / "beep.wav", "--model", model, "--truth", "1.2-1.5", "--queries", 300, "--json"
    ).json()
    assert result["target"] == "beep"
    assert result["auc"] > 0.95
    assert result["warnings"] == []


def test_the_openwakeword_example_gives_what_a_fresh_detector_does(earmark, corpora):
    import openwakeword

    source, paths = f"{EXAMPLES}/wake_word.py:model", [corpora / "wakewords" / f"{w}/00.flac" for w in WORDS]
    model = load_model(source)
    assert model.spec.warnings == ()
    assert "alexa_v0.1.onnx" in [file.name for file in recorded_files(source, "loading")]
    for path in paths:
        fresh = openwakeword.Model([openwakeword.models[word]["model_path"] for word in model.labels])
        steps = fresh.predict_clip(soundfile.read(path, dtype="int16")[0])
        expected = [max(step[f"{word}_v0.1"] for step in steps) for word in model.labels]
        assert values(model.spec, logits_of(model, load_audio(path))) == pytest.approx(expected, abs=1e-4)
    result = earmark("explain", paths[0], "--model", source, "--segment-seconds", 1, "--json").json()
    assert (result["target"], result["probability"] > 0.5) == ("alexa", True)


def test_the_batdetect2_example_gives_its_makers_best_call(corpora):
    api = pytest.importorskip("batdetect2.api", reason="BatDetect2 is not among Earmark's dependencies")
    model = load_model(f"{EXAMPLES}/bats.py:model")
    assert model.spec.warnings == ()
    for path in sorted((corpora / "bats").glob("*.wav")):
        clip = load_audio(path).at_rate(256_000)
        best = max(api.process_audio(clip.samples)[0], key=lambda call: call["class_prob"])
        timeline, species = timeline_of(model, clip), model.labels.index(best["class"])
        assert values(model.spec, logits_of(model, clip))[species] == pytest.approx(
            best["class_prob"], abs=1e-3
        )
        assert timeline.starts[timeline.logits[:, species].argmax()] == pytest.approx(
            best["start_time"], abs=0.003
        )
