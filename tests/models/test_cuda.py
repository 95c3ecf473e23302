"""Every path that uses a GPU, on a fake one: a tensor on the wrong device fails here as it would there."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from core.api import Clip, explain, load_model
from core.corpora.recordings import read_recordings
from core.explain.spoken.task import WordTask
from core.models.recognizer import load_recognizer
from core.prioritize import bert, pep
from core.prioritize.methods import fit
from core.repair.tuning import readings_of
from core.training.recognizers import finetune
from core.training.schedule import Schedule
from tests.models.fake_cuda import FakeCuda
from tests.models.test_classifiers import noise, save_classifier
from tests.prioritize.test_methods import RESULTS, tiny_bert  # noqa: F401
from tests.training.test_probes import write_tones


@pytest.fixture
def cuda(monkeypatch):
    """Used as `with cuda:`, inside which Earmark picks the GPU."""
    monkeypatch.setenv("EARMARK_DEVICE", "cuda:0")
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    yield (gpu := FakeCuda())
    assert gpu.operations


def test_the_fake_refuses_what_cuda_refuses(cuda):
    with cuda:
        there = torch.ones(3).to("cuda:0")
        with pytest.raises(RuntimeError, match="same device"):
            there + torch.ones(3)
        with pytest.raises(TypeError, match="cpu"):
            there.numpy()
        assert (there * 2).cpu().numpy().shape == (3,)


@pytest.mark.parametrize("family", ["ast", "wav2vec2", "whisper", "w2v-bert"])
def test_a_hub_classifier_in_both_precisions(cuda, tmp_path, family):
    save_classifier(tmp_path, family, num_hidden_layers=1)
    with cuda:
        model = load_model(tmp_path)
        assert model.device == "cuda" and model.half_forward
        assert {model.run(np.zeros((2, 8000), "f"), half=half).shape for half in (False, True)} == {(2, 1, 3)}


@pytest.mark.parametrize(
    ("model", "options"),
    [("drums", {"method": "auto"}), ("mood-cough", {"method": "lr", "fill": "noise"})],
)
def test_explaining(cuda, model, options):
    with cuda:
        result = explain(Clip(noise(1), 16_000), model, queries=50, **options)
    assert np.isfinite(result.importance).all()


@pytest.mark.parametrize("pooling", ["mean", "lstm"])
def test_training_a_probe(cuda, earmark, backbones, tmp_path, pooling):
    options = ["--backbone", backbones / "whisper", "--pooling", pooling, "--epochs", 1]
    with cuda:
        run = earmark("train", write_tones(tmp_path / "clips", 5, 0), "--out", tmp_path / "model", *options)
    assert run.code == 0, run.err


@pytest.mark.parametrize("method", ["prophet", "pep"])
def test_training_and_running_a_ranker(cuda, method, tiny_bert, monkeypatch):  # noqa: F811
    monkeypatch.setenv("EARMARK_BERT", str(tiny_bert))
    for module, name in ((bert, "PROPHET"), (pep, "SCHEDULE")):
        monkeypatch.setattr(module, name, replace(getattr(module, name), epochs=1))
    with cuda:
        assert fit(method, RESULTS[:12])(["the red shoe", "a cat"], np.ones(2)).shape == (2,)


def test_transcribing_and_fine_tuning(cuda, whistled):
    readings = readings_of(read_recordings(whistled.corpus).rows[:4].assign(hypothesis=""))
    with cuda:
        assert isinstance(load_recognizer(str(whistled.model))(readings[0].clip), str)
        tuned = finetune(str(whistled.model), readings[:3], readings[3:], Schedule(1), normalizer="basic")
        assert tuned.model.device.type == "cuda" and len(tuned.wers) == 2


def test_scoring_a_recognizers_words(cuda, whistled):
    clip = readings_of(read_recordings(whistled.corpus).rows[:1].assign(hypothesis=""))[0].clip
    with cuda:
        task = WordTask.of(clip, load_recognizer(str(whistled.model)), "something else")
        assert np.isfinite(task.asker.answer(task.clip).rows[0, 0])
