"""Each kind of model, against the way that its own library would run it."""

import inspect
import socket

import numpy as np
import onnx
import pytest
import torch
import transformers as tf
from onnx import helper

from core.api import Clip, EarmarkError, explain, load_model
from core.models.precision import tuned_copy
from core.models.probe import Probe
from tests.asking import batch_logits

LABELS = {0: "dog", 1: "cat", 2: "rain"}
SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "id2label": LABELS,
}
WAVE = SMALL | {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
WHISPER = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
}
FAMILIES = {
    "ast": lambda: (tf.ASTConfig(**SMALL, frequency_stride=16, time_stride=16), tf.ASTFeatureExtractor()),
    "wav2vec2": lambda: (tf.Wav2Vec2Config(**WAVE), tf.Wav2Vec2FeatureExtractor()),
    "wav2vec2-large": lambda: (
        tf.Wav2Vec2Config(**WAVE, feat_extract_norm="layer", do_stable_layer_norm=True, conv_bias=True),
        tf.Wav2Vec2FeatureExtractor(return_attention_mask=True),
    ),
    "hubert": lambda: (tf.HubertConfig(**WAVE), tf.Wav2Vec2FeatureExtractor(do_normalize=False)),
    "whisper": lambda: (
        tf.WhisperConfig(**WHISPER, encoder_ffn_dim=32, id2label=LABELS),
        tf.WhisperFeatureExtractor(),
    ),
    "w2v-bert": lambda: (tf.Wav2Vec2BertConfig(**SMALL), tf.SeamlessM4TFeatureExtractor()),
}


def noise(seconds, seed=0):
    samples = np.random.default_rng(seed).standard_normal(round(16_000 * seconds))
    return (0.1 * samples * np.sin(np.arange(len(samples)) / (900 + 500 * seed))).astype(np.float32)


def save_classifier(folder, family, **changes):
    torch.manual_seed(0)
    config, extractor = FAMILIES[family]()
    config.update({"initializer_range": 0.2, "init_std": 0.2} | changes)
    network = tf.AutoModelForAudioClassification.from_config(config).eval()
    network.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return network, extractor


@pytest.fixture
def batch():
    waveforms = np.stack([noise(1.23, seed) for seed in range(3)])
    waveforms[1, 3200:9600] = 0
    return waveforms


@pytest.mark.parametrize("family", FAMILIES)
def test_a_batch_gives_what_transformers_gives_clip_by_clip(tmp_path, family, batch):
    network, extractor = save_classifier(tmp_path, family)
    with torch.no_grad():
        expected = np.concatenate(
            [network(**extractor(w, sampling_rate=16_000, return_tensors="pt")).logits for w in batch]
        )
    model = load_model(tmp_path)
    assert (model.labels, model.spec.activation) == (("dog", "cat", "rain"), "softmax")
    assert np.abs(batch_logits(model, batch) - expected).max() < 0.02 * np.ptp(expected, axis=0).max()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_tuned_copy_computes_the_same(tmp_path, family, batch):
    save_classifier(tmp_path, family)
    network = inspect.getclosurevars(load_model(tmp_path).forward).nonlocals["network"]
    waveforms = torch.from_numpy(batch)
    expected = network(waveforms)
    tuned = tuned_copy(network, torch.float32)
    assert ("_ChannelsLastEncoder" in str(tuned)) == family.startswith(("wav2vec2", "hubert"))
    assert (tuned.pretrained.config._attn_implementation == "earmark_by_clip") == (family != "w2v-bert")
    assert torch.allclose(tuned(waveforms), expected, atol=1e-3, rtol=1e-3)
    assert torch.equal(network(waveforms), expected)
    assert network.pretrained.config._attn_implementation != "earmark_by_clip"


@pytest.mark.parametrize(
    ("family", "seconds", "heard"), [("ast", 15, 10.24), ("whisper", 35, 30), ("wav2vec2", 3, 3)]
)
def test_the_forest_explains_what_the_model_hears_and_auto_the_whole_clip(tmp_path, family, seconds, heard):
    save_classifier(tmp_path / "model", family)
    asked = (Clip(noise(seconds), 16_000), tmp_path / "model")
    result = explain(*asked, target="cat", method="rf", queries=20, segment_seconds=1)
    assert result.segments.edges[-1] == heard
    assert result.importance.any()
    assert any("hears only the first" in warning for warning in result.warnings) == (heard < seconds)
    assert explain(*asked, target="cat", queries=40, segment_seconds=1).segments.edges[-1] == seconds


def test_audioset_models_are_multi_label_unless_told_otherwise(tmp_path):
    save_classifier(tmp_path, "ast", id2label={index: f"sound {index}" for index in range(527)})
    assert load_model(tmp_path).spec.activation == "sigmoid"
    assert load_model(tmp_path, activation="softmax").spec.activation == "softmax"


def test_a_network_without_a_classifier_is_refused(tmp_path):
    config, extractor = FAMILIES["wav2vec2"]()
    tf.Wav2Vec2ForCTC(config).save_pretrained(tmp_path)
    extractor.save_pretrained(tmp_path)
    with pytest.raises(EarmarkError, match="no trained classification head"):
        load_model(tmp_path)


def test_the_unpadded_whisper_encoder_is_whispers_own_on_30_seconds(tmp_path):
    config, extractor = FAMILIES["whisper"]()
    whisper = tf.WhisperModel(config).eval()
    whisper.save_pretrained(tmp_path)
    extractor.save_pretrained(tmp_path)
    with torch.no_grad():
        expected = whisper.encoder(
            extractor(noise(30), sampling_rate=16_000, return_tensors="pt").input_features
        )
        layers = Probe(str(tmp_path), "lstm").eval()(torch.from_numpy(noise(30))[None])
    in_steps = expected.last_hidden_state.unflatten(1, (layers.shape[1], -1)).mean(dim=2)
    assert torch.allclose(layers[:, :, -1], in_steps, atol=1e-3)


def save_onnx(path, shape):
    """Two logits: the energy from 0.3 to 0.5 s, and from 0.7 to 0.8 s."""
    weights = np.zeros((16_000, 2), np.float32)
    weights[4800:8000, 0] = weights[11_200:12_800, 1] = 0.1
    nodes = [
        helper.make_node("Reshape", ["audio", "rows"], ["flat"]),
        helper.make_node("Mul", ["flat", "flat"], ["power"]),
        helper.make_node("MatMul", ["power", "weights"], ["logits"]),
    ]
    constants = [
        onnx.numpy_helper.from_array(weights, "weights"),
        onnx.numpy_helper.from_array(np.array([-1, 16_000]), "rows"),
    ]
    ends = [
        [helper.make_tensor_value_info(name, 1, size)] for name, size in (("audio", shape), ("logits", None))
    ]
    graph = helper.make_graph(nodes, "energy", *ends, constants)
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


@pytest.mark.parametrize("shape", [["batch", "samples"], [1, 16_000], [4, 1, 16_000], [16_000]])
def test_onnx_graphs_of_any_usual_input_shape(tmp_path, shape):
    model = load_model(
        save_onnx(tmp_path / "net.onnx", shape), labels=["early", "late"], activation="sigmoid"
    )
    result = explain(Clip(noise(1), 16_000), model, target="early", method="lr", queries=41)
    assert np.flatnonzero(result.importance > 0.01).tolist() == [3, 4]


@pytest.mark.parametrize(
    ("name", "content", "source", "message"),
    [
        ("x", "", "drum", "There is no model 'drum'. Name a bundled one"),
        ("net.pt", "", "net.pt", "is a pickle"),
        ("net.onnx", "rubbish", "net.onnx", "not a usable ONNX model"),
        ("mine.py", "", "mine.py", "as in mine.py:model"),
        ("mine.py", "", "mine.py:net", "no function or callable object named 'net'"),
        ("mine.py", "import missing_package", "mine.py:net", "failed with ModuleNotFoundError"),
        ("x", "", "other.py:net", "no Python file at"),
    ],
)
def test_a_model_that_cannot_be_loaded_says_what_to_do(tmp_path, monkeypatch, name, content, source, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(EarmarkError, match=message):
        load_model(source)


def test_no_network_says_what_to_do(monkeypatch):
    def unreachable(*arguments, **options):
        raise socket.gaierror("Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unreachable)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with pytest.raises(EarmarkError, match="Check its name and your network connection"):
        load_model("example/not-downloaded")
