import json
import os
import shutil
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from core.api import Clip, EarmarkError, load_model
from core.models.hub import TOKENIZER, from_pretrained
from core.models.recognizer import load_recognizer
from core.models.target import values
from tests.asking import logits_of, timeline_of

CLIP = Clip(np.random.default_rng(0).uniform(-0.3, 0.3, 16_000).astype(np.float32), 16_000)


@pytest.mark.parametrize("online", [True, False])
def test_a_model_whose_encoder_alone_is_cached_is_never_loaded_without_its_tokenizer(monkeypatch, online):
    cached = {"config.json": "path"}

    def load(source, local_files_only=False, **_):
        if online and not local_files_only:
            cached[TOKENIZER] = "path"
        return "whole" if TOKENIZER in cached else "empty"

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda source, file: cached.get(file))
    loader = SimpleNamespace(from_pretrained=load)
    if online:
        assert from_pretrained(loader, "some/model", needs=TOKENIZER) == "whole"
    else:
        with pytest.raises(EarmarkError, match="network connection"):
            from_pretrained(loader, "some/model", needs=TOKENIZER)


def as_pickle(folder, **extra):
    """The layout of repositories from before safetensors."""
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    torch.save(weights | extra, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


@pytest.fixture
def classifier(tmp_path, backbones):
    def saved(**changes):
        folder = shutil.copytree(backbones / "wav2vec2", tmp_path / "classifier")
        config = transformers.AutoConfig.from_pretrained(folder, **changes)
        transformers.Wav2Vec2ForSequenceClassification(config).save_pretrained(folder)
        return folder

    return saved


@pytest.fixture
def recognizer(tmp_path, whistled):
    return shutil.copytree(whistled.model, tmp_path / "recognizer")


def test_pytorch_model_bin_gives_the_same_answers(classifier, recognizer):
    folder = classifier()
    before = logits_of(load_model(folder), CLIP).tolist(), load_recognizer(str(recognizer))(CLIP)
    as_pickle(folder)
    as_pickle(recognizer)
    assert (logits_of(load_model(folder), CLIP).tolist(), load_recognizer(str(recognizer))(CLIP)) == before
    assert os.environ["DISABLE_SAFETENSORS_CONVERSION"] == "1"


def test_a_pickle_that_holds_code_is_refused_and_not_run(classifier, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    as_pickle(folder := classifier(), extra=MakesAFolder())
    with pytest.raises(EarmarkError, match="could run code"):
        load_model(folder)
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_with_missing_weights_is_refused(classifier, recognizer):
    cases = ((classifier(), "projector.weight", load_model), (recognizer, "lm_head.weight", load_recognizer))
    for folder, lost, load in cases:
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        kept = {name: value.clone() for name, value in weights.items() if name != lost}
        safetensors.torch.save_file(kept, folder / "model.safetensors", {"format": "pt"})
        with pytest.raises(EarmarkError, match=f"lacks 1 of the weights of its network, such as {lost}"):
            load(str(folder))


@pytest.mark.parametrize(
    ("changes", "is_assumed"),
    [({"num_labels": 3, "problem_type": "regression"}, False), ({"num_labels": 1}, True)],
)
def test_a_regression_model_gives_plain_numbers(classifier, changes, is_assumed):
    model = load_model(folder := classifier(**changes))
    inputs = transformers.AutoFeatureExtractor.from_pretrained(folder)(
        CLIP.samples, sampling_rate=16_000, return_tensors="pt"
    )
    expected = (
        transformers.AutoModelForAudioClassification.from_pretrained(folder)(**inputs).logits[0].tolist()
    )
    assert values(model.spec, logits_of(model, CLIP)) == pytest.approx(expected, abs=1e-5)
    assert (model.spec.activation, bool(model.spec.warnings)) == ("none", is_assumed)


def test_any_model_can_be_slid_over_a_clip(classifier):
    whole = load_model(folder := classifier())
    timeline = timeline_of(load_model(folder, window_seconds=0.5, hop_seconds=0.5), CLIP)
    halves = whole.run(CLIP.samples.reshape(2, -1))[:, 0]
    assert timeline.logits == pytest.approx(halves, abs=1e-6)


def test_a_recognizer_that_ships_a_language_model_is_read_without_it(recognizer):
    before = load_recognizer(str(recognizer))(CLIP)
    for file in recognizer.glob("*_config.json"):
        file.write_text(file.read_text().replace('"Wav2Vec2Processor"', '"Wav2Vec2ProcessorWithLM"'))
    (recognizer / "language_model").mkdir()
    with pytest.raises(ImportError, match="pyctcdecode"):
        transformers.AutoProcessor.from_pretrained(recognizer)
    assert load_recognizer(str(recognizer))(CLIP) == before


def test_the_language_picks_an_adapter_and_its_alphabet(tmp_path, whistled):
    """Each adapter of this stand-in for MMS always says its language's last letter."""
    special, alphabets = ["<pad>", "<s>", "</s>", "<unk>", "|"], {"eng": "ew", "deu": "eäß"}
    vocabulary = {code: {c: n for n, c in enumerate([*special, *each])} for code, each in alphabets.items()}
    (tmp_path / "vocab.json").write_text(json.dumps(vocabulary))
    transformers.Wav2Vec2CTCTokenizer(str(tmp_path / "vocab.json"), target_lang="eng").save_pretrained(
        tmp_path
    )
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path)
    for code in ("deu", "eng"):
        changes = {"adapter_attn_dim": 4, "do_stable_layer_norm": True, "vocab_size": len(vocabulary[code])}
        network = transformers.Wav2Vec2ForCTC(
            transformers.AutoConfig.from_pretrained(whistled.model, **changes)
        )
        network.lm_head.bias.data[-1] = 100
        safetensors.torch.save_file(network._get_adapters(), tmp_path / f"adapter.{code}.safetensors")
    network.save_pretrained(tmp_path)
    loaded = [load_recognizer(str(tmp_path), language=code) for code in ("en", "de", "deu")]
    assert [each(CLIP) for each in loaded] == ["w", "ß", "ß"]
    assert loaded[0].fingerprint != loaded[1].fingerprint == loaded[2].fingerprint
    with pytest.raises(EarmarkError, match="no adapter for 'fr'"):
        load_recognizer(str(tmp_path), language="fr")
