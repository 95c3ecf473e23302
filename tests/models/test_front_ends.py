"""Graphs that take features, against the libraries whose features they are."""

import json
import re
import runpy
import subprocess
import sys

import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.signal
import soundfile
from pymicro_features import MicroFrontend
from scipy.special import expit

from core.api import Clip, EarmarkError, load_model
from core.models.front_ends import FrontEnd
from core.models.loading import cached_model, load_spec
from core.models.spec import ModelSpec
from core.models.target import TargetChoice, values
from core.storage.documents import from_plain, to_plain
from tests.asking import logits_of, streamed_timeline, timeline_of
from tests.models.stand_ins import save_onnx, save_tflite, save_wake_word

RATE = 16_000
TIME = np.arange(2 * RATE) / RATE
SOUND = (
    np.random.default_rng(0).normal(0, 0.002, 2 * RATE) + np.sin(4000 * TIME**2) * np.sin(5 * TIME) ** 2 / 4
)
SOUND = (np.round(SOUND * 2**15) / 2**15).astype(np.float32)


def echo(folder, shape):
    """A graph that gives back what it was fed."""
    text = f"(float[{shape}] x) => (float[] fed) {{ fed = Flatten(x) }}"
    return save_onnx(folder / "net.onnx", text)


def fed(path, samples, **options):
    model = load_model(path, activation="none", **options)
    assert load_spec(from_plain(to_plain(model.spec), ModelSpec)).spec == model.spec
    return model.run(np.stack([samples, samples / 100]))[0].ravel()


def log_mel(samples, ref=1.0, **settings):
    return librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=RATE, **settings), ref=ref)


def micro(samples):
    frontend, data = MicroFrontend(), np.round(samples * 2**15).astype(np.int16)
    frames = (frontend.process_samples(each.tobytes()).features for each in data.reshape(-1, 160))
    return np.array([each for each in frames if each])


def tensorflow_mfcc(samples, count):
    """The formulas of tf.signal's manual."""
    frames = librosa.util.frame(samples, frame_length=480, hop_length=320).T * scipy.signal.get_window(
        "hann", 480
    )
    edges = np.linspace(*librosa.hz_to_mel([20, 4000], htk=True), 42)
    mels = librosa.hz_to_mel(np.linspace(0, 8000, 257), htk=True)
    bank = np.array([np.interp(mels, edges[at : at + 3], [0, 1, 0]) for at in range(40)])
    return scipy.fft.dct(np.log(np.abs(scipy.fft.rfft(frames, 512)) @ bank.T + 1e-6))[:, :count] / np.sqrt(80)


@pytest.mark.parametrize(
    ("shape", "features", "expected"),
    [
        (
            "B, 1, 40, 101",
            "log-mel:n_fft=400,hop_length=160",
            lambda x: log_mel(x, n_mels=40, n_fft=400, hop_length=160),
        ),
        ("B, 101, 40, 1", "Log_Mel hop-length = 160", lambda x: log_mel(x, n_mels=40, hop_length=160).T),
        ("1, 32, 128", "log-mel:n_mels=128,log=db-max", lambda x: log_mel(x, ref=np.max).T),
        ("B, 13, 32", "mfcc:n_mfcc=13", lambda x: librosa.feature.mfcc(y=x, sr=RATE, n_mfcc=13)),
        ("B, 640", "mfcc:n_mfcc=20", lambda x: librosa.feature.mfcc(y=x, sr=RATE)),
        ("B, 49, 10, 1", "tf-mfcc:level=max", lambda x: tensorflow_mfcc(x / x.max(), 10)),
        ("B, 16000", "waveform:gain=32768", lambda x: x * 2**15),
    ],
)
def test_a_front_end_gives_what_its_library_gives(tmp_path, shape, features, expected):
    found = fed(echo(tmp_path, shape), SOUND[:RATE], features=features, sample_rate=RATE)
    assert found == pytest.approx(expected(SOUND[:RATE]).ravel(), abs=2e-3)


def test_features_of_any_length_hear_the_clip_whole(tmp_path):
    text = "(float[B, T, 40] x) => (float[B, 40] out) { out = ReduceMean<keepdims = 0>(x, one) }"
    path = save_onnx(tmp_path / "net.onnx", text, one=[1])
    found = fed(path, SOUND, features="log-mel", sample_rate=RATE)
    assert found == pytest.approx(log_mel(SOUND, n_mels=40).mean(axis=1), abs=1e-3)


@pytest.mark.parametrize("gain", [0, 0.001, 1, 3.9])
def test_the_micro_front_end_rounds_as_tensorflows_does(tmp_path, gain):
    """A few mel weights lie so near a half that the library's own depend on its platform's logarithm."""
    found = fed(echo(tmp_path, "B, 198, 40"), SOUND * gain, features="micro:hop_length=160")
    assert (np.abs(found - micro(SOUND * gain).ravel()) > 1e-5).sum() <= 3  # of 7,920


def test_micro_speechs_row_of_int8_is_given_its_features(tmp_path):
    weights = np.random.default_rng(0).normal(0, 0.002, (4, 1960))
    path = save_tflite(
        tmp_path / "net.tflite", [1, 1960], weights, np.zeros(4), probabilities=True, steps=(0.1017, -128)
    )
    model = load_model(path)
    features = FrontEnd.parse("micro:hop_length=320").compute(SOUND[None, :RATE], RATE, {}).ravel()
    assert model.run(SOUND[None, :RATE]).ravel() == pytest.approx(expit(weights @ features), abs=0.006)
    assert (model.spec.known_as, model.spec.window_seconds, model.spec.warnings) == ("micro_speech", 1, ())


def test_smart_turn_hears_the_end_and_gives_a_probability_named_logits(tmp_path):
    from transformers import WhisperFeatureExtractor

    body = "flat = Flatten(input_features) sum = MatMul(flat, weights) logits = Sigmoid(sum)"
    weights = np.random.default_rng(0).normal(0, 0.004, (64_000, 1))
    text = f"(float[B, 80, 800] input_features) => (float[B, 1] logits) {{ {body} }}"
    path = save_onnx(tmp_path / "turn.onnx", text, weights=weights)
    model = load_model(path)
    assert load_model(path, features="whisper", padding="left").spec == model.spec
    for samples in (SOUND, np.tile(SOUND, 5)[:-999]):
        last = np.r_[np.zeros(8 * RATE), samples][-8 * RATE :]
        features = WhisperFeatureExtractor(chunk_length=8)(
            last, sampling_rate=RATE, do_normalize=True
        ).input_features
        found = values(model.spec, logits_of(model, Clip(samples, RATE)))
        assert found == pytest.approx(expit(np.ravel(features) @ weights), abs=1e-4)
    scanned = streamed_timeline(model, np.tile(SOUND, 8))
    assert (scanned.starts.tolist(), scanned.ends.tolist()) == ([0, 4, 8], [8, 12, 16])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["ast", "wav2vec2", "whisper"])
def test_an_export_beside_its_configs_matches_transformers(tmp_path, kind):
    import torch
    import transformers

    torch.manual_seed(0)
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    small |= {"id2label": {0: "a", 1: "b", 2: "c"}, "initializer_range": 0.3}
    if kind == "ast":
        config = transformers.ASTConfig(num_mel_bins=32, max_length=150, **small)
        extractor = transformers.ASTFeatureExtractor(num_mel_bins=32, max_length=150, mean=-3, std=2)
    elif kind == "whisper":
        layers = {
            "encoder_ffn_dim": 16,
            "max_source_positions": 100,
            "classifier_proj_size": 8,
            "init_std": 0.3,
        }
        config = transformers.WhisperConfig(
            d_model=16, encoder_layers=1, encoder_attention_heads=2, id2label=small["id2label"], **layers
        )
        extractor = transformers.WhisperFeatureExtractor(chunk_length=2)
    else:
        layers = {"conv_dim": [8, 8], "conv_stride": [20, 16], "conv_kernel": [20, 16], "conv_bias": True}
        config = transformers.Wav2Vec2Config(
            feat_extract_norm="layer", classifier_proj_size=8, **layers, **small
        )
        extractor = transformers.Wav2Vec2FeatureExtractor()
    network = transformers.AutoModelForAudioClassification.from_config(
        config, attn_implementation="eager"
    ).eval()
    for each in (config, extractor):
        each.save_pretrained(tmp_path)
    inputs = [extractor(SOUND[:count], sampling_rate=RATE, return_tensors="pt") for count in (9000, 24_000)]
    ((name, example),) = inputs[0].items()
    (path := tmp_path / "onnx" / "model.onnx").parent.mkdir()
    free = {name: {axis: f"axis_{axis}" for axis in range(example.ndim)}}  # as Optimum exports them
    torch.onnx.export(
        network,
        (example,),
        path,
        input_names=[name],
        output_names=["logits"],
        dynamic_axes=free,
        dynamo=False,
    )
    model = load_model(path)
    assert (model.labels, model.spec.warnings) == (("a", "b", "c"), ())
    for count, each in zip((9000, 24_000), inputs, strict=True):
        expected = network(**each).logits.detach().numpy()[0]
        assert logits_of(model, Clip(SOUND[:count], RATE)) == pytest.approx(expected, abs=2e-3)


def test_a_changed_preprocessor_config_changes_the_model(tmp_path):
    spec, config = ModelSpec(str(echo(tmp_path, "B, 8000"))), tmp_path / "preprocessor_config.json"
    keys = set()
    for is_normalized, peak in ((True, SOUND[:8000].max() / SOUND[:8000].std()), (False, SOUND[:8000].max())):
        said = {
            "feature_extractor_type": "Wav2Vec2FeatureExtractor",
            "sampling_rate": 8000,
            "do_normalize": is_normalized,
        }
        config.write_text(json.dumps(said), "utf-8-sig")
        model = cached_model(spec)
        assert (model.sample_rate, model.run(SOUND[None, :8000]).max()) == (8000, pytest.approx(peak, 0.01))
        keys.add(model.spec.key)
    assert len(keys) == 2
    config.write_text(json.dumps(said)[:-9])
    with pytest.raises(EarmarkError, match=r"preprocessor_config.json should say how to call net.onnx"):
        cached_model(spec)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("preprocessor_config.json", {"do_normalize": True, "feature_size": 1}),
        (
            "processor_config.json",
            {"feature_extractor": {"feature_extractor_type": "Wav2Vec2FeatureExtractor"}},
        ),
    ],
)
def test_older_and_newer_configs_standardize_the_waveform_too(tmp_path, name, said):
    (tmp_path / name).write_text(json.dumps(said))
    assert fed(echo(tmp_path, "B, 8000"), SOUND[:8000]).std() == pytest.approx(1, abs=1e-3)


def test_an_extractor_that_earmark_lacks_is_named(tmp_path):
    (tmp_path / "preprocessor_config.json").write_text('{"feature_extractor_type": "ClapFeatureExtractor"}')
    with pytest.raises(EarmarkError, match="takes the features of ClapFeatureExtractor"):
        load_model(echo(tmp_path, "B, 1001, 64"))


def wake_word_scores(samples):
    features = np.round(micro(samples) * 255 / 26) * 26 / 255
    totals = features[: len(features) // 3 * 3].reshape(-1, 120).sum(axis=1).cumsum()
    return np.r_[np.zeros(4), np.convolve(expit(0.002 * totals - 6), np.ones(5) / 5, "valid")]


def test_a_wake_word_opens_from_its_manifest_and_starts_each_clip_afresh(tmp_path):
    model = load_model(save_wake_word(tmp_path))
    assert (model.labels, model.spec.warnings) == (("Hey Ear",), ())
    (tmp_path / "ear.json").unlink()  # a worker is sent only the graph and the spec
    assert load_spec(model.spec).spec == model.spec
    for samples in (SOUND, SOUND[4800:], SOUND):
        timeline = timeline_of(model, Clip(samples, RATE))
        assert expit(timeline.logits[:, 0]) == pytest.approx(wake_word_scores(samples), abs=1e-4)
        assert timeline.starts[:3] == pytest.approx([0, 0.03, 0.06])
    assert model.run(SOUND[None, :100]).tolist() == [[[0]]]


def test_a_manifests_cutoff_is_the_threshold_unless_another_is_given(tmp_path):
    spec = load_model(save_wake_word(tmp_path)).spec
    likely = np.log([0.8 / 0.2])
    assert not TargetChoice().resolve(spec, likely).says(likely)
    assert TargetChoice(threshold=0.5).resolve(spec, likely).says(likely)


def test_a_wake_word_goes_on_from_a_memory_even_after_it_is_loaded_again(tmp_path):
    path, memory, pair = save_wake_word(tmp_path), {}, np.stack([SOUND, SOUND[::-1]])
    parts = np.split(pair, [900, 1500, 20_001], axis=1)
    found = np.hstack([load_model(path).stream(each, memory, each is parts[-1]) for each in parts])
    assert found[..., 0] == pytest.approx(np.array([wake_word_scores(each) for each in pair]), abs=1e-4)


def test_manifests_as_people_have_them(tmp_path):
    first = {"version": 1, "micro": {"probability_cutoff": 0.6, "sliding_window_average_size": 10}}
    spec = load_model(path := save_wake_word(tmp_path, **first)).spec
    assert (spec.hop_seconds, spec.smoothing, spec.threshold) == (0.06, 10, 0.6)
    (tmp_path / "ear.json").rename(manifest := tmp_path / "manifest.JSON")
    assert load_model(path).spec == spec
    manifest.write_text(manifest.read_text().replace("./ear", "./other"))
    with pytest.raises(EarmarkError, match="If it came with a manifest"):
        load_model(path)
    with pytest.raises(EarmarkError, match=r"ear.json should say .* it has no 'sliding_window_size'"):
        load_model(save_wake_word(tmp_path, micro={"feature_step_size": 10}))


def test_graphs_load_and_answer_without_the_heavy_libraries(tmp_path):
    code = (
        "import sys; from core.models.loading import load_model; "
        f"load_model({str(save_wake_word(tmp_path))!r}); "
        f"load_model({str(echo(tmp_path, 'B, 80, 50'))!r}, features='whisper'); "
        "print({'torch', 'sklearn', 'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ("B, 49, 10", {"features": "plp"}, "no front end 'plp'. The front ends are waveform, log-mel"),
        ("B, 49, 10", {"features": "tf-mfcc:hop=160"}, "no setting 'hop'. Its settings are n_mfcc"),
        ("B, 49, 10", {"features": "tf-mfcc:hop_length=0.02"}, "must be a whole number"),
        ("B, 49, 10", {"features": "tf-mfcc:fmin=20,5"}, "no setting '5'"),
        ("B, 49, 10", {"features": "tf-mfcc:level=loud"}, "level must be none or standard"),
        ("B, 49, 10", {"features": "tf-mfcc:n_mfcc=13"}, "49 × 10 values, which does not fit n_mfcc=13"),
        ("B, 49, 10", {"features": "tf-mfcc"}, "Give the rate"),
        ("B, 49, 10", {"features": "tf-mfcc", "sample_rate": RATE, "window_seconds": 2}, "takes 49 frames"),
        ("B, 49, 10", {"features": "waveform"}, "cannot take the waveform"),
        ("B, 128, 32", {"features": "log-mel"}, "Say which counts the bands"),
        ("B, 650", {"features": "mfcc"}, "Say how many of them make a frame"),
        ("B, 49, 40", {"features": "micro"}, "160 for microWakeWord, or 320"),
        ("B, 49, 40", {"features": "micro:hop_length=320", "sample_rate": 8000}, "takes 16000 Hz, not 8000"),
    ],
)
def test_a_front_end_that_does_not_fit_says_why(tmp_path, shape, options, message):
    with pytest.raises(EarmarkError, match=message):
        load_model(echo(tmp_path, shape), **options)


@pytest.mark.parametrize(
    ("features", "right"), [("tf-mfcc:n_mfcc=10", 12), ("tf-mfcc:n_mfcc=10,gain=32768", 6)]
)
def test_chance_accuracy_is_put_down_to_the_front_end(earmark, tmp_path, features, right):
    """The first coefficient follows the level, so a wrong gain makes every clip loud."""
    body = "mean = ReduceMean<keepdims = 0>(x, one) logits = MatMul(mean, first)"
    text = f"(float[B, 49, 10] x) => (float[B, 2] logits) {{ {body} }}"
    path = save_onnx(tmp_path / "net.onnx", text, one=[1], first=np.outer(np.eye(10)[0], [1, -1]))
    for number, noise in enumerate(np.random.default_rng(0).uniform(-0.9, 0.9, (12, RATE))):
        (folder := tmp_path / "clips" / ("quiet", "loud")[number % 2]).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{number}.wav", noise * (0.003, 1)[number % 2], RATE)
    options = (
        tmp_path / "clips",
        "--model",
        path,
        "--labels",
        "loud,quiet",
        "--sample-rate",
        RATE,
        "--features",
        features,
    )
    stress, audit = (
        earmark("stress", *options, "--edit", "gain=-1", "--json"),
        earmark("audit", *options, "--json"),
    )
    assert f"it gets {right} of 12 labelled clips right" in stress.json()["reading"]
    for result in (stress, audit):
        assert ("likely cause is its front end" in json.dumps(result.json())) == (right == 6)


def test_only_a_graph_is_given_a_front_end():
    with pytest.raises(EarmarkError, match="Leave out --features"):
        load_model(lambda waveforms: waveforms[:, :2], features="mfcc")


@pytest.mark.parametrize("kind", ["onnx", "tflite"])
def test_the_wrapper_in_a_refusal_runs_once_it_has_features(tmp_path, kind):
    if kind == "onnx":
        path, expected = echo(tmp_path, "B, 2, 3"), [3] * 6
    else:
        weights, expected = np.full((1, 6), 0.1), expit([0.8])
        path = save_tflite(
            tmp_path / "it's.tflite", [1, 2, 3], weights, [-1], probabilities=True, steps=(0.5, 83)
        )
    with pytest.raises(
        EarmarkError, match=r"\(int8, 1 × 2 × 3, for -106 to 22\)" * (kind == "tflite") or "float32"
    ) as refusal:
        load_model(path)
    code = re.search(r"```python\n(.*)```", str(refusal.value), re.DOTALL)[1]
    (tmp_path / "mine.py").write_text(re.sub(r"raise NotImpl.*", "return np.full(6, 3.0)", code), "utf-8")
    found = runpy.run_path(str(tmp_path / "mine.py"))["model"](np.zeros((2, 100), np.float32))
    assert found == pytest.approx(np.array([expected] * 2), abs=1 / 256)
