"""Other people's models from their raw files, against their runtimes called as their makers call them."""

import runpy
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
    """Silence completes the last hop, and the clip's score is the highest."""
    samples = clip.at_rate(16_000).samples
    hops = int(np.ceil(max(0, len(samples) - 15_600) / 7680))
    samples = np.pad(samples, (0, 15_600 + 7680 * hops - len(samples)))
    rows = tflite_scores(path, [samples[7680 * hop :][:15_600] for hop in range(hops + 1)])
    return zipfile.ZipFile(path).read("yamnet_label_list.txt").decode().splitlines(), rows, rows.max(axis=0)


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
    return ["speech"], np.array(rows), np.max(rows, axis=0)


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


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        # MLPerf Tiny's own calculation takes this "no" for "Go".
        ("kws_ref_model.tflite", {"yes": (9, 255), "no": (1, 218), "noise": (11, 180), "silence": (10, 231)}),
        (
            "micro_speech_quantized.tflite",
            {"yes": (2, 255), "no": (3, 242), "noise": (0, 248), "silence": (0, 86)},
        ),
    ],
)
def test_keyword_models_give_their_makers_answers(corpora, name, answers):
    """Each answer is a class and its probability in 256ths. micro_speech's are from TFLite Micro itself."""
    model = load_model(real_model(name))
    for word, (index, steps) in answers.items():
        scores = model.run(load_audio(corpora / f"commands/{word}_1000ms.wav").samples[None]).ravel()
        assert (scores.argmax(), 256 * scores.max()) == (index, pytest.approx(steps, abs=1))


def test_microwakeword_gives_what_its_makers_runner_gives(corpora, monkeypatch):
    path = real_model("alexa.tflite")
    monkeypatch.syspath_prepend(path.parents[2])
    makers, model = pytest.importorskip("pymicro_wakeword"), load_model(path)
    for file in sorted(corpora.glob("wakewords/*/*"))[::10]:
        samples, runner = (
            load_audio(file).samples,
            makers.MicroWakeWord.from_config(path.with_suffix(".json")),
        )
        frames = makers.MicroWakeWordFeatures().process_streaming(
            (samples * 2**15).astype(np.int16).tobytes()
        )
        expected = [runner.process_streaming_prob(each) for each in frames][2::3]
        assert model.run(samples[None]).ravel() == pytest.approx(expected, abs=1 / 256)


def test_smart_turn_gives_what_its_makers_code_gives(corpora):
    path = real_model("smart-turn-v3.2-cpu.onnx")
    features = runpy.run_path(str(path.parents[1] / "_whisper_features.py"))[
        "compute_whisper_log_mel_features"
    ]
    model, session = load_model(path), onnxruntime.InferenceSession(path)
    for clip in map(load_audio, sorted(corpora.glob("librispeech/**/*.flac"))[:8]):
        last = np.pad(clip.samples, (128_000, 0))[-128_000:]
        expected = session.run(None, {"input_features": features(last)[None]})[0][0]
        assert values(model.spec, logits_of(model, clip)) == pytest.approx(expected, abs=1e-5)
