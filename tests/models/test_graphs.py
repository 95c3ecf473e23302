"""Each kind of graph, as a tiny stand-in whose answers are known."""

import hashlib
import zipfile

import numpy as np
import pytest
import soundfile
import torch
from scipy.special import expit, softmax

from core.api import Clip, EarmarkError, load_model
from core.ask.asker import Asker
from core.models import yamnet
from core.models.labels import parse_class_names
from core.models.loading import cached_model, load_spec
from core.models.spec import ModelSpec
from core.models.target import values
from core.requests import Context
from core.storage.documents import from_plain, to_plain
from tests.asking import batch_logits, logits_of, timeline_of
from tests.models.stand_ins import Tflite, save_onnx, save_tflite

RATE = 16_000
GAINS, BIAS = np.array([[8.0, -6, 2]]), np.array([-3.0, 1, -1])
HEAD = "weighted = MatMul(peak, gains) logits = Add(weighted, bias)"


def steps(*levels, seconds=0.5, rate=RATE):
    return Clip(np.repeat(np.float32(levels), round(seconds * rate)), rate)


def said(model, clip):
    return values(model.spec, logits_of(model, clip))


def logits_at(*peaks):
    return np.array(peaks)[:, None] * GAINS + BIAS


def peak_graph(path, shape="B, 16000", outputs="float[B, 3] logits", more="", inputs="", **options):
    """Logits that follow the loudest sample."""
    body = f"flat = Flatten(audio) peak = ReduceMax(flat, one) {HEAD} {more}"
    text = f"(float[{shape}] audio {inputs}) => ({outputs}) {{ {body} }}"
    return save_onnx(path, text, one=[1], gains=GAINS, bias=BIAS, **options)


@pytest.mark.parametrize("shape", ["B, 16000", "1, 16000", "4, 1, 16000", "B, 16000, 1", "1, 1, 16000, 1"])
@pytest.mark.parametrize("pooling", ["max", "mean"])
def test_a_fixed_window_slides_over_the_whole_clip(tmp_path, shape, pooling):
    model = load_model(peak_graph(tmp_path / "net.onnx", shape), activation="sigmoid", pooling=pooling)
    clip = steps(0.1, 0.2, 0.1, 0.1, 0.9)
    windows = logits_at(0.2, 0.2, 0.1, 0.9)
    timeline = timeline_of(model, clip)
    assert (timeline.starts.tolist(), timeline.ends.tolist()) == ([0, 0.5, 1, 1.5], [1, 1.5, 2, 2.5])
    assert timeline.logits == pytest.approx(windows, abs=1e-5)
    assert said(model, clip) == pytest.approx(getattr(expit(windows), pooling)(axis=0), abs=1e-5)


def test_exclusive_classes_and_plain_numbers_are_pooled_as_what_they_are(tmp_path):
    path, clip, windows = peak_graph(tmp_path / "net.onnx"), steps(0.1, 0.1, 0.9), logits_at(0.1, 0.9)
    assert said(load_model(path), clip) == pytest.approx(softmax(windows, axis=1).mean(axis=0), abs=1e-5)
    model = load_model(path, pooling="max")
    assert said(model, clip) == pytest.approx(softmax(logits_at(0.9)[0]), abs=1e-5)
    assert said(load_model(path, activation="none"), clip) == pytest.approx(windows.mean(axis=0), abs=1e-5)


@pytest.mark.parametrize(("padding", "mean"), [("zeros", 0.1), ("repeat", 0.4)])
def test_a_short_clip_is_filled_as_asked(tmp_path, padding, mean):
    text = f"(float[1, 16000] audio) => (float[1, 3] logits) {{ peak = ReduceMean(audio, one) {HEAD} }}"
    model = load_model(
        save_onnx(tmp_path / "net.onnx", text, one=[1], gains=GAINS, bias=BIAS), padding=padding
    )
    assert softmax(logits_of(model, steps(0.4, seconds=0.25))) == pytest.approx(
        softmax(logits_at(mean)[0]), abs=1e-4
    )


@pytest.mark.parametrize(
    ("size", "ending"),
    [
        ("T", "out = Identity(logits)"),
        ("T", "out = Transpose<perm = [0, 2, 1]>(logits)"),
        ("T", "out = Flatten<axis = 2>(logits)"),
        ("16000", "out = Identity(logits)"),
    ],
    ids=["frames by classes", "classes by frames", "no batch axis", "within a window"],
)
def test_every_frame_is_heard(tmp_path, size, ending):
    body = f"framed = Reshape(audio, frames) peak = ReduceMax(framed, two) {HEAD} {ending}"
    text = f"(float[B, {size}] audio) => (float[] out) {{ {body} }}"
    path = save_onnx(tmp_path / "net.onnx", text, frames=[0, -1, 4000], two=[2], gains=GAINS, bias=BIAS)
    model, levels = load_model(path, activation="sigmoid"), (0.1, 0.2, 0.1, 0.3, 0.1, 0.9)
    clip = steps(*levels, seconds=0.25)
    timeline = timeline_of(model, clip)
    assert timeline.logits == pytest.approx(logits_at(*levels), abs=1e-5)
    assert timeline.ends == pytest.approx(0.25 * np.arange(1, 7))
    pair = batch_logits(model, (np.stack([clip.samples, clip.samples / 3])))
    assert pair[:, 0] == pytest.approx(logits_at(0.9, 0.3)[:, 0], abs=1e-5)


@pytest.mark.parametrize("names", [("embedding", "logits2"), ("out_0", "out_1")])
def test_an_embedding_is_not_taken_for_the_classes(tmp_path, names):
    more = f"{names[0]} = MatMul(peak, wide) {names[1]} = Identity(logits)"
    outputs = f"float[B, 128] {names[0]}, float[B, 3] {names[1]}"
    path = peak_graph(tmp_path / "net.onnx", "B, T", outputs, more, wide=np.full((1, 128), -2.0))
    model = load_model(path)
    assert logits_of(model, steps(0.5)) == pytest.approx(logits_at(0.5)[0])
    assert ("output" in model.spec.assumptions) == (names[0] == "out_0")
    for chosen in (names[0], 0):
        assert logits_of(load_model(path, output=chosen), steps(0.5)).shape == (128,)
    assert load_model(path, output=0).spec.key != model.spec.key
    with pytest.raises(EarmarkError, match=rf"no output 'x'. Its outputs are '{names[0]}' \(128,\)"):
        load_model(path, output="x")


@pytest.mark.parametrize(
    ("last", "activation", "expected", "assumed"),
    [
        ("Sigmoid", "sigmoid", expit, set()),
        ("Softmax", "softmax", softmax, set()),
        ("LogSoftmax", "softmax", softmax, set()),
        ("Identity", "softmax", softmax, {"activation"}),
    ],
)
def test_trial_calls_tell_what_kind_of_scores_a_graph_gives(tmp_path, last, activation, expected, assumed):
    path = peak_graph(tmp_path / "net.onnx", "B, T", "float[B, 3] out", f"out = {last}(logits)")
    model = load_model(path)
    assert said(model, steps(0.9)) == pytest.approx(expected(logits_at(0.9)[0]), abs=1e-6)
    assert (model.spec.activation, set(model.spec.assumptions)) == (activation, {"sample_rate", *assumed})
    assert model.spec.reading.startswith("16 kHz (assumed); ")
    assert "--sample-rate" in model.spec.warnings[0]
    told = load_model(path, sample_rate=RATE, activation=activation, probabilities=model.spec.probabilities)
    assert (told.spec.warnings, "assumed" in told.spec.reading) == ((), False)


def test_small_logits_are_not_taken_for_probabilities(tmp_path):
    body = f"peak = ReduceMax(audio, one) {HEAD} out = Abs(logits)"
    text = f"(float[B, T] audio) => (float[B, 3] out) {{ {body} }}"
    path = save_onnx(tmp_path / "net.onnx", text, one=[1], gains=GAINS / 20, bias=BIAS / 20)
    assert load_model(path).spec.probabilities is False


def test_a_rate_a_mask_and_a_length_are_supplied(tmp_path):
    body = (
        "floats = Cast<to = 1>(attention_mask) heard = ReduceSum(floats, one) "
        "sizes = Cast<to = 1>(lengths) size = Unsqueeze(sizes, one) hertz = Cast<to = 1>(sr) "
        "peak = ReduceMax(audio, one) rate = Mul(peak, hertz) logits = Concat<axis = 1>(heard, size, rate)"
    )
    inputs = "int64[B, T] attention_mask, int64 sr, float[B, T] audio, int32[B] lengths"
    text = f"({inputs}) => (float[B, 3] logits) {{ {body} }}"
    metadata = {"sample_rate": "8000", "labels": '["mask", "length", "rate"]'}
    model = load_model(save_onnx(tmp_path / "net.onnx", text, metadata, one=[1]))
    assert logits_of(model, steps(0.5, rate=8000)).tolist() == [4000, 4000, 4000]
    assert (model.labels, model.spec.labels_from) == (("mask", "length", "rate"), "the file")
    assert "sample_rate" not in model.spec.assumptions


@pytest.mark.parametrize("batch", ["B", "1"])
def test_state_is_carried_from_step_to_step_and_not_from_clip_to_clip(tmp_path, batch):
    """One state holds the loudest sample so far, and the other counts the steps."""
    body = (
        "now = ReduceMax(audio, one) hn = Max(now, h) cn = Add(c, unit) both = Concat<axis = 1>(hn, cn) "
        "logits = Identity(both)"
    )
    state = f"float[{batch}, 1]"
    ends = f"(float[{batch}, 8000] audio, {state} h, {state} c) => (float[] logits, {state} cn, {state} hn)"
    path = save_onnx(tmp_path / "net.onnx", f"{ends} {{ {body} }}", one=[1], unit=1.0)
    model, clip = load_model(path, activation="none"), steps(0.25, 0.5, 0.125)
    for _ in range(2):
        assert timeline_of(model, clip).logits.tolist() == [[0.25, 1], [0.5, 2], [0.5, 3]]
    pair = batch_logits(model, (np.stack([clip.samples, clip.samples / 2])))
    assert pair == pytest.approx(np.array([[1.25 / 3, 2], [1.25 / 6, 2]]))
    with pytest.raises(EarmarkError, match="carries its state"):
        load_model(path, hop_seconds=0.1)


def test_a_graph_shaped_as_silero_hears_the_last_64_samples_again(tmp_path):
    body = "output = Slice(input, zero, one, one) stateN = Identity(state)"
    ends = "(float[B, T] input, float[2, B, 128] state, int64 sr) => (float[] output, float[] stateN)"
    model = load_model(save_onnx(tmp_path / "vad.onnx", f"{ends} {{ {body} }}", zero=[0], one=[1]))
    ramp = np.arange(1500, dtype=np.float32) / 2000
    timeline = timeline_of(model, Clip(ramp, RATE))
    assert expit(timeline.logits[:, 0]) == pytest.approx([0, ramp[448], ramp[960]], abs=1e-6)
    assert (model.labels, model.spec.known_as, model.spec.warnings) == (("speech",), "Silero VAD", ())


def level_tflite(path, shape, classes=3, **options):
    """Logits that follow the mean magnitude."""
    samples = max(shape)
    weights = np.resize(GAINS, (classes, 1)) * np.full(samples, 1 / samples)
    return save_tflite(path, shape, weights, np.resize(BIAS, classes), **options)


def test_a_tflite_file_brings_its_rate_and_its_labels(tmp_path):
    path = level_tflite(tmp_path / "net.tflite", [8000], probabilities=True, rate=8000)
    with zipfile.ZipFile(path, "a") as packed:
        packed.writestr("labels.txt", "loud\nquiet\nMale speech, man\n")
    model = load_model(path)
    assert (model.sample_rate, model.labels) == (8000, ("loud", "quiet", "Male speech, man"))
    clip = steps(0.1, 0.1, 0.9, 0.9, rate=8000)
    assert said(model, clip) == pytest.approx(expit(logits_at(0.1, 0.5, 0.9)).max(axis=0), abs=1e-4)


def test_a_quantized_graph_is_fed_and_read_in_its_own_steps(tmp_path):
    model = load_model(
        level_tflite(tmp_path / "net.tflite", [1, 8000], probabilities=True, steps=(1 / 128, 0))
    )
    assert said(model, steps(0.5)) == pytest.approx(expit(logits_at(0.5)[0]), abs=1 / 256)
    assert model.step == 1 / 256


def test_a_fused_lstm_starts_each_window_afresh(tmp_path):
    """With no weights on its state, one step from rest gives tanh(i × g) × o. A kept cell adds to that."""
    net = Tflite()
    audio, means = net.tensor("waveform", [1, 1, 8000]), np.full(8000, 1 / 8000)
    gates = [net.tensor("gate", [1, 8000], means) for _ in range(4)]
    loops, biases = ([net.tensor("zero", shape, [0]) for _ in range(4)] for shape in ([1, 1], [1]))
    state = [net.tensor(name, [1, 1], isVariable=True) for name in "hc"]
    inputs = [audio, *gates, *loops, -1, -1, -1, *biases, -1, -1, *state, -1, -1, -1, -1]
    tanh = net.schema.ActivationFunctionType.TANH
    out = net.tensor("out", [1, 1, 1])
    net.apply("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, out, fusedActivationFunction=tanh)
    path = net.save(tmp_path / "lstm.tflite", [audio], [net.dense(out, GAINS.T, BIAS, "logits")])
    model, levels = load_model(path, hop_seconds=0.5), np.array([0.9, 0.2, 0.5])
    expected = logits_at(*np.tanh(expit(levels) * np.tanh(levels)) * expit(levels))
    for _ in range(2):
        assert timeline_of(model, steps(*levels)).logits == pytest.approx(expected, abs=1e-3)


def test_a_quantized_zero_is_a_small_step_below_the_next_value():
    def eight_bits(waveforms):
        return {
            "scores": np.round(256 * expit(np.abs(waveforms).max(axis=1)[:, None] * GAINS + 3 * BIAS)) / 256
        }

    logits = logits_of(load_model(eight_bits), steps(0))
    assert expit(logits[0]) == pytest.approx(1 / 1024, rel=0.01)


def test_a_graph_shaped_as_birdnet_gets_48_khz_and_the_labels_beside_it(tmp_path):
    path = level_tflite(tmp_path / "Owls_Model.tflite", [1, 144_000])
    (tmp_path / "Owls_Labels.txt").write_text("Strix aluco_Tawny Owl\nTyto alba_Barn Owl\nNoise_Noise\n")
    (tmp_path / "labels.txt").write_text("0.5\t1.0\towl\n" * 3)
    model = load_model(path)
    assert (model.sample_rate, model.labels[1]) == (48_000, "Tyto alba_Barn Owl")
    assert timeline_of(model, steps(0.1, 0.9, seconds=3)).starts.tolist() == [0, 3]
    assert said(model, steps(0.1, 0.9, seconds=3))[0] == pytest.approx(expit(logits_at(0.9)[0, 0]), abs=1e-3)
    assert "48 kHz (assumed)" in model.spec.reading


def test_a_graph_shaped_as_aasist_repeats_a_short_clip_and_cuts_a_long_one(tmp_path):
    body = f"peak = ReduceMean(audio, one) last_hidden = MatMul(peak, wide) {HEAD}"
    text = f"(float[1, 64600] audio) => (float[1, 160] last_hidden, float[1, 2] logits) {{ {body} }}"
    constants = {"one": [1], "wide": np.ones((1, 160)), "gains": GAINS[:, :2], "bias": BIAS[:2]}
    model = load_model(save_onnx(tmp_path / "net.onnx", text, **constants))
    for clip in (steps(0.5), steps(0.5, 0.9, seconds=5)):
        assert logits_of(model, clip) == pytest.approx(logits_at(0.5)[0, :2], abs=1e-2)
    assert model.spec.warnings == ()


def test_a_yamnet_export_of_any_length_is_slid_as_the_fixed_one_is(tmp_path):
    body = (
        "rows = Reshape(waveform, shape) pooled = MaxPool<kernel_shape = [15600], strides = [7680]>(rows) "
        f"peak = Reshape(pooled, column) {HEAD} output_0 = Sigmoid(logits) output_1 = MatMul(peak, wide)"
    )
    text = f"(float[T] waveform) => (float[F, 521] output_0, float[F, 1024] output_1) {{ {body} }}"
    scores = {"gains": np.resize(GAINS, (1, 521)), "bias": np.resize(BIAS, 521), "wide": -np.ones((1, 1024))}
    model = load_model(save_onnx(tmp_path / "net.onnx", text, shape=[1, 1, -1], column=[-1, 1], **scores))
    assert said(model, steps(0.1, 0.1, 0.9))[:3] == pytest.approx(expit(logits_at(0.1, 0.9, 0.9)).max(axis=0))
    assert (model.spec.known_as, model.spec.warnings) == ("YAMNet", ())
    assert load_spec(model.spec).spec == model.spec


def test_labels_put_beside_a_loaded_model_are_found(tmp_path):
    spec = ModelSpec(str(peak_graph(tmp_path / "net.onnx")))
    assert cached_model(spec).labels is None
    (tmp_path / "net.txt").write_text("a\nb\nc\nd")
    assert "has 3 classes but net.txt lists 4" in cached_model(spec).spec.warnings[0]
    (tmp_path / "config.json").write_text('{"id2label": {"0": "x", "1": "y", "2": "z"}}')
    assert cached_model(spec).labels == ("x", "y", "z")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("dog, cat", ("dog", "cat")),
        ("\ufeffdog\r\n\r\nMale speech, man\r\n", ("dog", "Male speech, man")),
        (" ", ()),
        ('index,mid,display_name\n1,/m/2,"Speech, man"\n0,/m/1,Dog', ("Dog", "Speech, man")),
        ("ID;Label\n0;dog\n1;cat", ("dog", "cat")),
        ("0 Background Noise\n1 Clap", ("Background Noise", "Clap")),
        ("0 kicks\n1 kick\n2 kicks", ("0 kicks", "1 kick", "2 kicks")),
        ('{"cat": 1, "dog": 0}', ("dog", "cat")),
        ('{"10": "k", "2": "b"}', ("b", "k")),
        ("sep=;\nMy birds;\n;\nidx;name\n1;cat\n0;dog\n;\n", ("dog", "cat")),
        ('"ebird2021",\n"tawowl1",\n"Speech, man",', ("tawowl1", "Speech, man")),
        ("1,2", ("1", "2")),
    ],
)
def test_class_names_as_people_list_them(text, names):
    assert parse_class_names(text) == names


def test_a_stored_spec_loads_as_the_same_model_with_the_same_doubts(tmp_path):
    spec = load_model(peak_graph(tmp_path / "net.onnx")).spec
    again = load_spec(from_plain(to_plain(spec), ModelSpec)).spec
    assert (again, again.reading, again.warnings) == (spec, spec.reading, spec.warnings)


def test_a_fixed_graph_stored_before_windows_slid_is_read_as_it_was(tmp_path):
    path = peak_graph(tmp_path / "net.onnx")
    stored = ModelSpec(str(path), None, RATE, "softmax", False, 1.0, load_model(path).spec.fingerprint)
    model = load_spec(stored)
    assert model.spec == stored
    assert logits_of(model, model.heard(steps(0.1, 0.2, 0.9))) == pytest.approx(logits_at(0.2)[0])


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ("B, 80, 200", {}, "does not take a waveform"),
        ("B, 16000", {"window_seconds": 2}, "takes exactly 16,000 samples"),
        ("B, 16000", {"hop_seconds": 2}, "would leave sound unheard"),
        ("B, T", {"pooling": "max"}, "hears a clip whole"),
        ("B, T", {"pooling": "median"}, "must be max or mean"),
    ],
)
def test_a_graph_that_cannot_be_read_so_says_why(tmp_path, shape, options, message):
    with pytest.raises(EarmarkError, match=message):
        load_model(peak_graph(tmp_path / "net.onnx", shape), **options)


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>"])
def test_a_damaged_tflite_file_says_so(tmp_path, content):
    (tmp_path / "net.tflite").write_bytes(content)
    with pytest.raises(EarmarkError, match="not a usable TFLite model"):
        load_model(tmp_path / "net.tflite")


def peak_logits(waveforms):
    return np.abs(waveforms).max(axis=1)[:, None] * GAINS + BIAS


@pytest.mark.parametrize(
    "wrap",
    [
        lambda scores, embedding: {"embedding": embedding, "clipwise_output": scores, "name": "mine"},
        lambda scores, embedding: (torch.from_numpy(embedding), torch.from_numpy(scores)),
        lambda scores, embedding: [scores, embedding],
        lambda scores, embedding: np.stack([scores / 2, scores], axis=1),
        lambda scores, embedding: np.tile(scores, 10),
    ],
    ids=["dict", "tuple", "list", "frames", "many classes"],
)
def test_a_python_wrapper_gets_the_same_help(wrap):
    model = load_model(lambda waveforms: wrap(expit(peak_logits(waveforms)), waveforms[:, :200] - 1))
    for batch in (1, 2, 3):
        logits = batch_logits(model, np.full((batch, 8000), 0.9))
        assert values(model.spec, logits)[:, :3] == pytest.approx(expit(logits_at(*[0.9] * batch)), abs=1e-6)


@pytest.mark.parametrize("columns", [slice(None), 0])
def test_scores_that_never_leave_0_to_1_are_read_as_probabilities(columns):
    model = load_model(lambda waveforms: expit(peak_logits(waveforms)[:, columns]))
    assert said(model, steps(0.9)) == pytest.approx(np.ravel(expit(logits_at(0.9)[0, columns])), abs=1e-6)
    assert "--logits" in model.spec.warnings[0]


def test_a_graphs_lone_number_is_only_assumed_to_be_a_logit(tmp_path):
    path = peak_graph(tmp_path / "net.onnx", "B, T", "float[B, 1] out", "out = ReduceMin(logits, one)")
    assert "(--activation none)" in load_model(path).spec.warnings[0]
    assert "activation" not in load_model(path, activation="none").spec.assumptions


def test_labels_that_turn_an_output_round_give_another_key(tmp_path):
    more = "column = Unsqueeze(logits, two) out = Tile(column, repeats)"
    path = peak_graph(tmp_path / "net.onnx", "1, 16000", "float[] out", more, two=[2], repeats=[1, 1, 20])
    guessed, told = load_model(path), load_model(path, labels="abc")
    assert [len(logits_of(each, steps(0.5))) for each in (guessed, told)] == [20, 3]
    assert guessed.spec.key != told.spec.key


def test_a_python_model_can_say_that_it_gives_plain_numbers():
    def quality(waveforms):
        return 5 * waveforms.max(axis=1)

    quality.activation = "none"
    assert said(load_model(quality), steps(0.5)) == [2.5]


def test_a_wrappers_own_settings_are_not_taken_for_earmarks():
    class Wrapper:
        activation, pooling, padding, output, window_seconds = "relu", "mean", "zeros", "logits", 0.2
        __call__ = staticmethod(peak_logits)

    model = load_model(Wrapper())
    assert logits_of(model, steps(0.1, 0.9)) == pytest.approx(logits_at(0.9)[0])
    assert model.spec == ModelSpec("Wrapper", None, RATE, "softmax", False)


def test_only_the_windows_that_a_mask_touches_are_scored_again():
    heard = []

    def windowed(waveforms):
        heard.append(len(waveforms))
        return waveforms.sum(axis=1)[:, None] * GAINS / 100

    options = {"window_seconds": 1, "hop_seconds": 0.5, "activation": "sigmoid", "pooling": "mean"}
    asker, samples = Asker(load_model(windowed, **options)), np.random.default_rng(0).normal(size=5 * RATE)
    asker.logits(Clip(samples, RATE))
    samples[33_000:35_000] = 0
    heard.clear()
    masked = asker.logits(Clip(samples, RATE))
    assert sum(heard) == 2
    assert np.array_equal(masked, logits_of(load_model(windowed, **options), Clip(samples, RATE)))


def test_a_model_that_does_not_repeat_itself_is_always_asked():
    rng = np.random.default_rng(0)
    model = load_model(lambda waveforms: rng.normal(size=(len(waveforms), 2)), window_seconds=0.5)
    assert (logits_of(model, steps(0.1)) != logits_of(model, steps(0.1))).all()


@pytest.fixture
def served_yamnet(mirror, monkeypatch):
    """A stand-in in YAMNet's place, on a local server."""
    path = level_tflite(mirror.folder / yamnet.URL.rpartition("/")[2], [8000], probabilities=True, rate=RATE)
    monkeypatch.setattr(yamnet, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setenv("EARMARK_MIRROR", mirror.url)
    return path


def test_yamnet_downloads_once_and_again_if_damaged(served_yamnet, earmark, tmp_path):
    soundfile.write(tmp_path / "clip.wav", steps(0.1, 0.9).samples, RATE)
    assert not yamnet.is_yamnet_downloaded()
    result = earmark("explain", tmp_path / "clip.wav", "--model", "yamnet", "--json").json()
    assert result["probability"] == pytest.approx(expit(logits_at(0.9)[0, 0]), abs=1e-3)
    yamnet.yamnet_path().write_bytes(b"damaged")
    assert yamnet.DownloadYamnet().run(Context()).read_bytes() == served_yamnet.read_bytes()
    served_yamnet.unlink()
    assert load_model("yamnet").spec.source == "yamnet"


def test_a_download_that_is_not_yamnet_is_discarded(served_yamnet):
    served_yamnet.write_bytes(b"something else")
    with pytest.raises(EarmarkError, match="does not match its checksum"):
        load_model("yamnet")
    assert not yamnet.is_yamnet_downloaded()
