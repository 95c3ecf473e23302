"""Other people's models from their raw files, against their runtimes called as their makers call them."""

import zipfile

import numpy as np
import onnxruntime
import pytest
from scipy.special import expit, softmax

from core.api import load_audio, load_model
from core.models.target import values
from tests.asking import logits_of, timeline_of
from tests.models.stand_ins import BIRDNET, real_model


def tflite_scores(path, windows):
    from ai_edge_litert.interpreter import Interpreter

    interpreter, rows = Interpreter(str(path)), []
    interpreter.allocate_tensors()
    (taken,), (given,) = interpreter.get_input_details(), interpreter.get_output_details()
    for window in windows:
        interpreter.set_tensor(taken["index"], window.reshape(taken["shape"]))
        interpreter.invoke()
        rows.append(interpreter.get_tensor(given["index"])[0])
    return np.array(rows)


def yamnet(path, clip):
    """Silence completes the last hop, and the clip's score is the mean."""
    samples = clip.at_rate(16_000).samples
    hops = int(np.ceil(max(0, len(samples) - 15_600) / 7680))
    samples = np.pad(samples, (0, 15_600 + 7680 * hops - len(samples)))
    rows = tflite_scores(path, [samples[7680 * hop :][:15_600] for hop in range(hops + 1)])
    return zipfile.ZipFile(path).read("yamnet_label_list.txt").decode().splitlines(), rows, rows.mean(axis=0)


def birdnet(path, clip):
    samples = clip.at_rate(48_000).samples
    rows = expit(tflite_scores(path, np.pad(samples, (0, -len(samples) % 144_000)).reshape(-1, 144_000)))
    labels = path.resolve().with_name("BirdNET_GLOBAL_6K_V2.4_Labels.txt").read_text("utf-8").splitlines()
    return labels, rows, rows.max(axis=0)


def silero(path, clip):
    samples, session, rows = clip.at_rate(16_000).samples, onnxruntime.InferenceSession(path), []
    state, context = np.zeros((2, 1, 128), np.float32), np.zeros(64, np.float32)
    for chunk in np.pad(samples, (0, -len(samples) % 512)).reshape(-1, 512):
        feeds = {"input": np.r_[context, chunk][None], "state": state, "sr": np.array(16_000)}
        (speech, state), context = session.run(None, feeds), chunk[-64:]
        rows.append(speech[0])
    return ["speech"], np.array(rows), np.mean(rows, axis=0)


@pytest.mark.parametrize(
    ("name", "direct", "audio", "heard", "within"),
    [
        # YAMNet's zeros are read as a quarter of its step of 1/256.
        ("yamnet.tflite", yamnet, "ravdess/**/*.*g", "Speech", 1e-3),
        ("silero_vad.onnx", silero, "asvspoof/flac/*", "speech", 1e-5),
        (BIRDNET, birdnet, "birds/Phae.long1.wav", "Phaethornis longirostris_Long-billed Hermit", 1e-5),
    ],
)
def test_a_raw_file_explains_a_real_clip_with_no_other_flag(
    earmark, corpora, name, direct, audio, heard, within
):
    path, audio = real_model(name), min(corpora.glob(audio))
    model, clip = load_model(path), load_audio(audio)
    labels, rows, pooled = direct(path, clip)
    assert (list(model.labels), model.spec.assumptions, model.spec.warnings) == (labels, (), ())
    assert values(model.spec, timeline_of(model, clip).logits) == pytest.approx(rows, abs=within)
    assert values(model.spec, logits_of(model, clip)) == pytest.approx(pooled, abs=within)
    result = earmark("explain", audio, "--model", path, "--json").json()
    assert result["target"] == heard
    assert result["probability"] == pytest.approx(pooled.max(), abs=within)
    assert np.ptp(result["importance"]) > 0


def test_aasist_needs_only_its_labels(corpora):
    path = real_model("aasist.onnx")
    model, session = load_model(path, labels=["spoof", "bonafide"]), onnxruntime.InferenceSession(path)
    truth = {
        row[1]: row[4] for row in map(str.split, (corpora / "asvspoof/protocol.txt").read_text().splitlines())
    }
    clips = {name: load_audio(corpora / f"asvspoof/flac/{name}.flac") for name in truth}
    by_length = sorted(clips, key=lambda name: clips[name].seconds)
    for name in (by_length[0], by_length[-1], next(name for name in truth if truth[name] == "bonafide")):
        # Its makers repeat a short clip and cut a long one, as resize does.
        expected = session.run(["logits"], {"waveform": np.resize(clips[name].samples, (1, 64_600))})[0][0]
        assert values(model.spec, logits_of(model, clips[name])) == pytest.approx(softmax(expected), abs=1e-5)
        assert model.labels[expected.argmax()] == truth[name]
