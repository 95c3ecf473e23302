"""One fingerprint, which changes with a model's weights and with nothing else."""

import hashlib
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import onnx
import pytest
import safetensors.numpy
import torch
from onnx import helper

from core.api import Clip, EarmarkError, load_model
from core.jobs.cluster import _Packer
from core.models.identity import could_be, fingerprint, model_files, model_state
from core.models.loading import cached_model
from core.models.probe import Probe, ProbeHead
from core.models.recognizer import cached_recognizer
from core.models.spec import ModelSpec
from core.models.trained import save_trained
from core.storage.files import digest_of
from tests.asking import logits_of

CLIP = Clip(np.full(16_000, 0.5, np.float32), 16_000)


def save_graph(path, weight, **options):
    """Two logits, the first of which is `weight` times the loudest sample."""
    nodes = [
        helper.make_node("ReduceMax", ["audio"], ["peak"], axes=[1]),
        helper.make_node("MatMul", ["peak", "weights"], ["logits"]),
    ]
    weights = onnx.numpy_helper.from_array(np.array([[weight, 0]], np.float32), "weights")
    ends = (("audio", ["batch", "samples"]), ("logits", None))
    graph = helper.make_graph(
        nodes, "peak", *([helper.make_tensor_value_info(name, 1, size)] for name, size in ends), [weights]
    )
    if options:
        (path.parent / options["location"]).unlink(missing_ok=True)
        options |= {"save_as_external_data": True, "size_threshold": 0}
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, path, **options)


WRITERS = {
    ".joblib": lambda path, weight: joblib.dump(weight, path),
    ".json": lambda path, weight: path.write_text(json.dumps(weight)),
    ".py": lambda path, weight: path.write_text(f"WEIGHT = {weight}"),
    ".pt": lambda path, weight: torch.save(torch.tensor(weight), path),
    ".safetensors": lambda path, weight: safetensors.numpy.save_file({"w": np.array([weight])}, path),
    ".onnx": lambda path, weight: save_graph(path, 2 * weight, location="graph-weights"),
}
RUN_GRAPH = "onnxruntime.InferenceSession({}).run(None, {{'audio': np.full((1, 9), 0.5, 'f')}})[0][0, 0]"
READERS = {
    "joblib": ("model/forest.joblib", "joblib.load(HERE / 'forest.joblib')"),
    "elsewhere": ("store/forest.joblib", "joblib.load(os.environ['STORE'] + '/forest.joblib')"),
    "text": ("model/settings.json", "json.loads((HERE / 'settings.json').read_text())"),
    "neighbour": ("model/constants.py", "__import__('constants').WEIGHT"),
    "package": ("model/parts/constants.py", "importlib.import_module('parts.constants').WEIGHT"),
    "torch": ("store/net.pt", "torch.load(Path(os.environ['STORE'], 'net.pt')).item()"),
    "native": ("model/w.safetensors", "safe_open(f'{HERE}/w.safetensors', 'np').get_tensor('w')[0]"),
    "native elsewhere": ("store/net.onnx", RUN_GRAPH.format("os.environ['STORE'] + '/net.onnx'")),
}
HEAD = """
import functools, importlib, json, os
from pathlib import Path
import joblib, numpy as np, onnxruntime, torch
from safetensors import safe_open

HERE = Path(__file__).parent
"""
CLASSIFIER = """
@functools.cache
def weight():
    return {read}

def model(waveforms):
    with open(HERE / "calls.log", "a") as log:
        print(len(waveforms), file=log)
    return np.tile([weight(), 0], (len(waveforms), 1))
"""


@pytest.mark.parametrize("when", ["at import", "at the first call"])
@pytest.mark.parametrize("way", READERS)
def test_a_python_model_is_loaded_again_when_a_file_that_it_reads_changes(tmp_path, monkeypatch, way, when):
    weights, script = tmp_path / READERS[way][0], tmp_path / "model" / "mine.py"
    for folder in (weights.parent, script.parent):
        folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.setenv("STORE", str(tmp_path / "store"))
    script.write_text(HEAD + CLASSIFIER.format(read=READERS[way][1]) + "weight()" * (when == "at import"))
    spec = ModelSpec(f"{script}:model")
    WRITERS[weights.suffix](weights, 3.0)
    first = cached_model(spec)
    assert logits_of(first, CLIP)[0] == 3

    for output in ("mine.py.csv", "mine.json", "result.html", "other.joblib"):
        (script.parent / output).write_text("written later")
    assert cached_model(spec) is first
    assert load_model(spec.source).spec.fingerprint == first.spec.fingerprint == fingerprint(spec.source)

    WRITERS[weights.suffix](weights, 4.0)
    assert model_state(first.spec).state == "changed"
    second = cached_model(spec)
    assert logits_of(second, CLIP)[0] == 4
    assert second.spec.key != first.spec.key
    assert model_state(second.spec).state == "current"


def test_weights_load_later_still_count_if_the_model_refuses_the_trial_sounds(tmp_path):
    choosy = CLASSIFIER.replace("    with open", "    assert waveforms.shape[1] == 777\n    with open")
    (tmp_path / "mine.py").write_text(HEAD + choosy.format(read=READERS["native"][1]))
    spec, clip = ModelSpec(f"{tmp_path}/mine.py:model"), Clip(np.zeros(777), 16_000)
    for weight in (3.0, 4.0, 5.0):
        WRITERS[".safetensors"](tmp_path / "w.safetensors", weight)
        assert logits_of(cached_model(spec), clip)[0] == weight


def test_a_model_that_takes_its_newest_checkpoint_changes_when_one_is_added(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "mine.py").write_text(HEAD + CLASSIFIER.format(read="joblib.load(max(HERE.glob('runs/*')))"))
    for epoch in (2, 3):
        joblib.dump(epoch, tmp_path / "runs" / f"{epoch}.joblib")
        assert logits_of(cached_model(ModelSpec(f"{tmp_path}/mine.py:model")), CLIP)[0] == epoch


def test_a_python_recognizer_changes_with_its_weights(tmp_path):
    (tmp_path / "asr.py").write_text(
        HEAD + "@functools.cache\ndef words():\n    return joblib.load(HERE / 'words.joblib')\n"
        "def hear(samples):\n    return words()"
    )
    loaded = []
    for words in ("old", "old", "new"):
        joblib.dump(words, tmp_path / "words.joblib")
        loaded.append(cached_recognizer(f"{tmp_path}/asr.py:hear"))
        assert loaded[-1](CLIP) == words
    assert loaded[0] is loaded[1]
    assert loaded[1].fingerprint != loaded[2].fingerprint


def test_a_page_learns_of_a_change_without_torch_and_without_running_the_file(tmp_path):
    (tmp_path / "mine.py").write_text(HEAD + CLASSIFIER.format(read=READERS["joblib"][1]))
    joblib.dump(1, tmp_path / "forest.joblib")
    source = f"{tmp_path}/mine.py:model"
    before = load_model(source).spec.fingerprint
    joblib.dump(2, tmp_path / "forest.joblib")
    code = (
        "import sys; from core.models.identity import fingerprint; fingerprint('soundscape');"
        f"print(fingerprint({source!r}), 'torch' in sys.modules)"
    )
    now, has_torch = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], text=True
    ).split()
    assert has_torch == "False"
    assert before != now == load_model(source).spec.fingerprint


NAMINGS = {
    "in pieces": "HERE / 'nets' / 'v2' / 'w.safetensors'",
    "worked out": "f'{HERE}/nets/v2/{chr(119)}.safetensors'",
    "in settings": "HERE / SETTINGS['weights']",
    "found": "next(HERE.glob('nets/*/w*'))",
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_weights_that_a_native_library_opens_are_the_models_and_other_weights_are_not(tmp_path, naming):
    (tmp_path / "nets" / "v2").mkdir(parents=True)
    WRITERS[".safetensors"](tmp_path / "nets" / "v2" / "w.safetensors", 3.0)
    joblib.dump(1, tmp_path / "unrelated.joblib")
    (tmp_path / "chosen.json").write_text('{"weights": "nets/v2/w.safetensors"}')
    settings = "SETTINGS = json.loads((HERE / 'chosen.json').read_text())" * (naming == "in settings")
    read = f"safe_open({NAMINGS[naming]}, 'np').get_tensor('w')[0]"
    (tmp_path / "mine.py").write_text(HEAD + settings + CLASSIFIER.format(read=read))
    files = {file.name for file in model_files(load_model(f"{tmp_path}/mine.py:model").spec.source)}
    assert files - {"chosen.json"} == {"mine.py", "w.safetensors"}


def test_a_saved_models_folder_counts_with_its_weights(tmp_path, backbones):
    shutil.copytree(backbones / "wav2vec2", tmp_path / "tuned")
    read = "__import__('transformers').AutoModel.from_pretrained(HERE / 'tuned').config.hidden_size"
    (tmp_path / "mine.py").write_text(HEAD + CLASSIFIER.format(read=read))
    source = load_model(f"{tmp_path}/mine.py:model").spec.source
    assert {"config.json", "model.safetensors"} <= {file.name for file in model_files(source)}


@pytest.mark.parametrize("location", ["net.onnx.data", "tensors.bin", "w" * 140])
def test_onnx_external_data_counts_under_any_name(tmp_path, location):
    spec, models = ModelSpec(str(tmp_path / "net.onnx")), []
    for weight in (4, 6):
        save_graph(tmp_path / "net.onnx", weight, location=location)
        models.append(cached_model(spec))
        assert logits_of(models[-1], CLIP)[0] == weight / 2
    assert models[0].spec.fingerprint != models[1].spec.fingerprint
    (tmp_path / "net.onnx.html").write_text("a report")
    assert cached_model(spec) is models[1]


def test_self_contained_files_keep_the_fingerprints_that_stored_results_carry(tmp_path):
    save_graph(tmp_path / "net.onnx", 4)
    (tmp_path / "mine.py").write_text("import numpy as np\ndef model(w):\n    return np.c_[w[:, 0], w[:, 1]]")
    for name in ("net.onnx", "mine.py:model"):
        content = hashlib.sha256((tmp_path / name.partition(":")[0]).read_bytes()).hexdigest()
        stored = ModelSpec(
            f"{tmp_path}/{name}", None, 16_000, "softmax", False, None, digest_of([name, content])
        )
        assert load_model(stored.source).spec == stored
        assert could_be(stored, ModelSpec(stored.source))
        assert not could_be(stored, ModelSpec(stored.source, activation="sigmoid"))


def test_a_model_that_is_gone_or_may_not_run_is_absent(tmp_path):
    gone = model_state(ModelSpec(f"{tmp_path}/net.onnx", fingerprint="a"))
    assert (gone.state, gone.message) == ("absent", "The model net.onnx is not on this machine.")
    (tmp_path / "mine.py").write_text("")
    stored = ModelSpec(f"{tmp_path}/mine.py:model", fingerprint=fingerprint(f"{tmp_path}/mine.py:model"))
    assert "earmark app --model" in model_state(stored, python_allowed=[]).message
    assert model_state(stored, python_allowed=[stored.source]).state == "current"


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a folder in a hub cache of the test's own, as the newest revision of makers/model."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository = tmp_path / "hub" / "models--makers--model"

    def publishing(folder, commit):
        shutil.copytree(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)

    return publishing


def test_a_hub_model_has_its_revision(tmp_path, publish, backbones):
    import transformers

    models = []
    for seed, commit in enumerate(["a" * 40, "b" * 40]):
        torch.manual_seed(seed)
        folder = shutil.copytree(backbones / "wav2vec2", tmp_path / commit)
        config = transformers.AutoConfig.from_pretrained(folder)
        transformers.Wav2Vec2ForSequenceClassification(config).save_pretrained(folder)
        publish(folder, commit)
        models.append(cached_model(ModelSpec("makers/model")))
        assert models[-1].spec.fingerprint == commit
        without_revision = replace(models[0].spec, fingerprint="makers/model")
        assert model_state(without_revision).state == ["current", "changed"][seed]
    assert (logits_of(models[0], CLIP) != logits_of(models[1], CLIP)).all()
    assert model_state(models[0].spec).state == "changed"


def test_a_worker_refuses_another_revision_than_the_users(publish, whistled):
    publish(whistled.model, "a" * 40)
    shipped = _Packer(client=None)._ship("makers/model")
    assert shipped.load(str) == "makers/model"
    publish(whistled.model, "b" * 40)
    with pytest.raises(EarmarkError, match="another revision"):
        shipped.load(str)


def test_a_hub_recognizer_has_its_revision(publish, whistled):
    fingerprints = set()
    for commit in ("a" * 40, "b" * 40):
        publish(whistled.model, commit)
        fingerprints.add(cached_recognizer("makers/model").fingerprint)
    assert len(fingerprints) == 2


@pytest.mark.parametrize("card", [{}, {"backbone_fingerprint": "a" * 40}], ids=["older", "newer"])
def test_a_probe_changes_with_its_backbone(tmp_path, publish, backbones, card):
    publish(backbones / "wav2vec2", "a" * 40)
    head = ProbeHead(Probe("makers/model", "mean").shape, 2, "mean")
    card = card | {"kind": "probe", "labels": ["a", "b"], "backbone": "makers/model", "pooling": "mean"}
    save_trained(tmp_path / "probe", head, card)
    before = load_model(tmp_path / "probe").spec
    publish(backbones / "wav2vec2", "b" * 40)
    assert model_state(before).state == "changed"
    warned = any(
        "changed since it was trained" in each for each in load_model(tmp_path / "probe").spec.warnings
    )
    assert warned == ("backbone_fingerprint" in card)
