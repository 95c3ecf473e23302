"""Model files that are easily misread: each is read rightly, or refused with the cause."""

import zipfile
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from scipy.special import expit, softmax

from core.api import Clip, EarmarkError, load_model
from core.models.loading import load_spec
from core.models.spec import ModelSpec
from core.models.target import values
from tests.asking import logits_of, timeline_of
from tests.models.stand_ins import Tflite, save_onnx, save_tflite

RATE = 16_000
GAINS, BIAS = np.array([[0.0, 8, 0, 0]]), np.array([-4.0, -3, -4, -4])
SPECIES = ("Strix aluco", "Pica pica", "Bufo bufo", "Vulpes vulpes")


def graph(folder, takes, gives="float[B, 4] logits", more="", **constants):
    """Its logits follow the loudest sample of the input `x`, or of the first input."""
    name = takes.partition("] ")[2].split(",")[0]
    body = f"flat = Flatten({name}) peak = ReduceMax(flat, one) raised = MatMul(peak, gains) "
    body += "logits = Add(raised, bias)"
    constants = {"one": [1], "gains": GAINS, "bias": BIAS} | constants
    return save_onnx(folder / "net.onnx", f"({takes}) => ({gives}) {{ {body} {more} }}", **constants)


def level(height, seconds=1.0, rate=RATE):
    return Clip(np.full(round(seconds * rate), height, np.float32), rate)


def said(model, clip):
    return values(model.spec, logits_of(model, clip))


@pytest.mark.parametrize(
    "table",
    [
        "idx;id;sci_name;com_name;class;order\n1;3;Pica pica;Magpie;Aves;P\n0;7;Strix aluco;Owl;Aves;S\n"
        "2;8;Bufo bufo;Toad;Amphibia;A\n3;12;Vulpes vulpes;Fox;Mammalia;C",
        "id,common_name,class\n9,Owl,Aves\n3,Magpie,Aves\n12,Toad,Amphibia\n8,Fox,Mammalia",
    ],
)
def test_birdnet_3_is_read_as_its_makers_read_it(tmp_path, table):
    more = "odd = Div(peak, peak) kept = Mul(logits, odd) predictions = Sigmoid(kept) "
    more += "embeddings = MatMul(peak, wide)"
    gives = "float[B, 4] predictions, float[B, 1280] embeddings"
    path = graph(tmp_path, "float[B, T] input", gives, more, wide=np.ones((1, 1280)))
    (tmp_path / "net_Labels.csv").write_text(table)
    model, clip = load_model(path), Clip(np.repeat(np.float32([0, 0.5]), [96_000, 9000]), 32_000)
    assert (model.sample_rate, model.labels, model.spec.warnings) == (
        32_000,
        ("Owl", "Magpie", "Toad", "Fox"),
        (),
    )
    timeline = timeline_of(model, clip)
    assert timeline.starts.tolist() == [0, 3]
    assert expit(timeline.logits[:, 1]) == pytest.approx([0, expit(1)], abs=1e-6)  # NaN for silence is 0


def test_perch_2_is_read_as_its_makers_read_it(tmp_path):
    """They centre a short clip, bring its peak to 0.25, and scale the logits."""
    body = (
        "middle = Slice(inputs, at, after, one) raised = MatMul(middle, gains) label = Add(raised, bias) "
        "embedding = MatMul(middle, wide) spectrogram = MatMul(middle, bands)"
    )
    gives = "float[B, 1536] embedding, float[B, 128] spectrogram, float[B, 4] label"
    constants = {"at": [80_000], "after": [80_001], "wide": np.ones((1, 1536)), "bands": np.ones((1, 128))}
    text = f"(float[B, 160000] inputs) => ({gives}) {{ {body} }}"
    path = save_onnx(tmp_path / "perch_v2.onnx", text, one=[1], gains=GAINS, bias=BIAS, **constants)
    (tmp_path / "labels.csv").write_text("\n".join(["inat2024_fsd50k", *SPECIES]))
    (tmp_path / "perch_v2_ebird_classes.csv").write_text("ebird2021\ntawowl1\neurmag1\nno_code\nno_code")
    model = load_model(path)
    assert (model.sample_rate, model.spec.window_seconds, model.labels) == (32_000, 5, SPECIES)
    expected = 0.97 * (0.25 * GAINS[0] + BIAS) - 10
    assert logits_of(model, level(0.9, rate=32_000)) == pytest.approx(expected, abs=1e-4)


def test_a_column_of_samples_with_an_unnamed_rate_is_a_waveform(tmp_path):
    body = (
        "row = Reshape(data, shape) top = ReduceMax(row, one) hertz = Cast<to = 1>(data_1) "
        "share = Div(hertz, usual) peak = Mul(top, share) raised = MatMul(peak, gains) "
        "sums = Add(raised, bias) out = Softmax(sums)"
    )
    text = f"(float[16000, 1] data, int32[1] data_1) => (float[1, 4] out) {{ {body} }}"
    path = save_onnx(tmp_path / "net.onnx", text, shape=[1, -1], one=[1], usual=16e3, gains=GAINS, bias=BIAS)
    assert said(load_model(path), level(0.5)) == pytest.approx(softmax([-4, 1, -4, -4]), abs=1e-6)


def test_a_retrained_yamnet_answers_with_its_own_head(tmp_path):
    net = Tflite()
    audio = net.tensor("waveform", [1, 15_600])
    mean = net.dense(audio, np.full((1, 15_600), 1 / 15_600), [0])
    stock = net.apply(
        "LOGISTIC", [net.dense(mean, np.ones((521, 1)), np.zeros(521))], net.tensor("Identity", [1, 521])
    )
    own = net.apply("SOFTMAX", [net.dense(mean, GAINS.T, BIAS)], net.tensor("Identity_1", [1, 4]), beta=1.0)
    path = net.save(tmp_path / "birds.tflite", [audio], [stock, own], RATE)
    with zipfile.ZipFile(path, "a") as packed:
        packed.writestr("yamnet_label_list.txt", "\n".join(f"sound {at}" for at in range(521)))
        packed.writestr("labels.txt", "\n".join(SPECIES))
    model = load_model(path)
    assert model.labels == SPECIES
    assert said(model, level(0.5, 0.975)) == pytest.approx(softmax([-4, 1, -4, -4]), abs=1e-3)
    assert "head of its own" in model.spec.reading
    assert load_model(path, output=0).labels[520] == "sound 520"


@pytest.mark.parametrize(
    ("samples", "name", "bias", "labels"),
    [(144_160, "out", 3, ("SIG", "BAK", "OVRL")), (RATE, "out", 3, None), (RATE, "valence", -5, None)],
    ids=["DNSMOS", "never negative", "by name"],
)
def test_numbers_that_cannot_be_logits_are_not_shown_as_probabilities(tmp_path, samples, name, bias, labels):
    constants = {"gains": np.ones((1, 3)), "bias": bias + np.arange(3) / 2}
    path = graph(
        tmp_path,
        f"float[B, {samples}] input_1",
        f"float[B, 3] {name}",
        f"{name} = Identity(logits)",
        **constants,
    )
    model = load_model(path)
    assert (said(model, level(0.5)).tolist(), model.labels) == ([bias + 0.5, bias + 1, bias + 1.5], labels)


@pytest.mark.parametrize(
    "takes", ["[B, 1960] input_1", "[1, 650] x", "[B, 12800] x", "[B, 16000] mfcc", "[B, 40] audio"]
)
def test_a_row_of_values_is_not_taken_for_a_waveform_without_evidence(tmp_path, takes):
    path = graph(tmp_path, f"float{takes}")
    with pytest.raises(EarmarkError, match=r"may take features, and not a waveform.*--features\): waveform"):
        load_model(path)
    assert said(load_model(path, features="waveform"), level(0.5)) == pytest.approx(
        softmax([-4, 1, -4, -4]), 1e-5
    )


@pytest.mark.parametrize(
    "takes", ["[B, T] x", "[B, 16000] x", "[B, 15600] x", "[B, 59049] x", "[B, 512] pcm"]
)
def test_a_waveform_is_known_by_its_length_or_its_name(tmp_path, takes):
    assert said(load_model(graph(tmp_path, f"float{takes}")), level(0.5)) == pytest.approx(
        softmax([-4, 1, -4, -4]), 1e-5
    )


def test_an_input_that_cannot_be_negative_is_no_waveform(tmp_path):
    path = save_tflite(tmp_path / "net.tflite", [1, 8000], np.ones((2, 8000)), [0, 0], steps=(1 / 255, -128))
    with pytest.raises(EarmarkError, match=r"audio \(int8, 1 × 8000, for 0 to 1\)"):
        load_model(path)


@pytest.mark.parametrize(
    ("bias", "labels", "activation"), [(3.0, None, "none"), (3.0, "ab", "softmax"), (7.0, None, "softmax")]
)
def test_a_lone_output_is_a_number_only_if_it_looks_like_a_rating(tmp_path, bias, labels, activation):
    path = graph(
        tmp_path, "float[B, T] x", "float[B, 1] out", "out = Identity(logits)", gains=[[1.0]], bias=[bias]
    )
    assert load_model(path, labels=labels).spec.activation == activation


def test_a_length_that_is_whole_at_another_rate_is_not_heard_at_16_khz(tmp_path):
    with pytest.raises(EarmarkError, match="2 s at 22,050 Hz or 1 s at 44,100 Hz"):
        load_model(graph(tmp_path, "float[B, 44100] audio"))
    assert load_model(graph(tmp_path, "float[B, 44032] x")).sample_rate == 44_100


def test_two_heads_are_a_question_but_logits_beside_their_probabilities_are_not(tmp_path):
    gives, more = "float[B, 4] a, float[B, 4] b", "a = Identity(logits) b = {}(logits)"
    with pytest.raises(EarmarkError, match=r"Both 'a' and 'b' could be the scores.*--output"):
        load_model(path := graph(tmp_path, "float[B, T] x", gives, more.format("Neg")))
    assert logits_of(load_model(path, output="b"), level(0.5)).tolist() == [4, -1, 4, 4]
    model = load_model(graph(tmp_path, "float[B, T] x", gives, more.format("Softmax")))
    assert said(model, level(0.5)) == pytest.approx(softmax([-4, 1, -4, -4]))


def test_classes_before_frames_are_told_apart_by_which_follows_the_sound(tmp_path):
    body = (
        "framed = Reshape(audio, frames) peak = ReduceMax(framed, two) raised = MatMul(peak, gains) "
        "sums = Add(raised, bias) out = Transpose<perm = [0, 2, 1]>(sums)"
    )
    text = f"(float[B, 16000] audio) => (float[B, 4, 8] out) {{ {body} }}"
    path = save_onnx(tmp_path / "net.onnx", text, frames=[0, 8, -1], two=[2], gains=GAINS + 1, bias=BIAS)
    assert timeline_of(load_model(path), level(0.5)).logits.tolist() == [[-3.5, 1.5, -3.5, -3.5]] * 8


def test_class_names_must_be_distinct_as_many_as_the_outputs_and_from_one_list(tmp_path):
    path = graph(tmp_path, "float[B, T] x")
    for labels, message in (("abca", "Several classes are named 'a'"), ("abc", "4 outputs but 3 labels")):
        with pytest.raises(EarmarkError, match=message):
            load_model(path, labels=labels)
    (tmp_path / "labels.txt").write_text("label\na\nb\nc\nd")
    assert load_model(path).labels == ("a", "b", "c", "d")
    (tmp_path / "classes.txt").write_text("d\nc\nb\na")
    with pytest.raises(EarmarkError, match=r"Both classes.txt and labels.txt could list"):
        load_model(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("net.pt2", "a PyTorch exported program.*torch.onnx.export"),
        ("net.JIT", "a TorchScript file.*torch.onnx.export"),
        ("net.keras", "a Keras model.*TFLiteConverter"),
        ("saved_model.pb", "SavedModel.*TFLiteConverter"),
    ],
)
def test_another_format_is_named_with_the_way_to_export_it(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"weights")
    with pytest.raises(EarmarkError, match=message):
        load_model(tmp_path if name.endswith(".pb") else tmp_path / name)


def test_a_graph_that_refuses_trials_never_has_its_probabilities_read_as_logits(tmp_path):
    text = "(float[B, T] x) => (float[B, 3] out) { sums = MatMul(x, weights) out = Softmax(sums) }"
    path = save_onnx(tmp_path / "net.onnx", text, weights=np.eye(777, 3))
    clip = Clip(np.linspace(1, 0, 777), RATE)
    with pytest.raises(EarmarkError, match="may be probabilities"):
        logits_of(load_model(path), clip)
    assert said(load_model(path, probabilities=True), clip) == pytest.approx(
        softmax(clip.samples[:3]), abs=1e-6
    )


def test_a_spec_without_the_later_fields_keeps_its_key():
    spec = ModelSpec("net.onnx", None, RATE, "softmax", False, fingerprint="abc")
    assert spec.key == "9e78dd9075d3dd7c0fad498e"
    later = ({"features": "mfcc"}, {"smoothing": 5}, {"threshold": 0.9}, {"device": "cuda"})
    assert len({spec.key, *(ModelSpec(**vars(spec) | each).key for each in later)}) == 5


@pytest.fixture
def cuda(monkeypatch):
    """ONNX Runtime as if it had CUDA, which `works` or not. It computes on the CPU."""
    real, state = onnxruntime.InferenceSession, SimpleNamespace(works=True, asked=None)

    def session(path, options, providers):
        made, state.asked = real(path, options), providers[0]
        made.get_providers = lambda: [
            each[0] if state.works else "CPUExecutionProvider" for each in providers
        ]
        return made

    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    return state


@pytest.mark.parametrize(
    ("named", "works", "number", "where"),
    [
        ("", True, 0, "on the GPU (cuda)."),
        ("cuda:1", True, 1, "on the GPU (cuda:1)."),
        ("", False, 0, "on the CPU."),
        ("cpu", True, None, "on the CPU."),
    ],
)
def test_onnx_runs_on_the_named_device_and_says_where(
    tmp_path, monkeypatch, cuda, named, works, number, where
):
    monkeypatch.setenv("EARMARK_DEVICE", named)
    cuda.works = works
    model = load_model(graph(tmp_path, "float[B, T] x"))
    on_cuda = ("CUDAExecutionProvider", {"device_id": number, "use_tf32": 0})
    assert cuda.asked == ("CPUExecutionProvider" if number is None else on_cuda)
    assert (model.spec.reading.endswith(where), model.device) == (True, "cuda" if "GPU" in where else "cpu")
    monkeypatch.setenv("EARMARK_DEVICE", "cpu")
    assert load_spec(model.spec).spec.reading.endswith("on the CPU.")


def test_a_named_gpu_that_onnx_cannot_use_is_refused(tmp_path, monkeypatch, cuda):
    monkeypatch.setenv("EARMARK_DEVICE", "cuda")
    cuda.works = False
    with pytest.raises(EarmarkError, match=r"cannot use CUDA.*\[onnx-gpu\]"):
        load_model(graph(tmp_path, "float[B, T] x"))
