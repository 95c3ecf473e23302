"""A recognizer is never taken for English by mistake, and never answers from NaN."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from core import api
from core.errors import EarmarkError
from core.prioritize import example
from tests.explain import tone_speech
from tests.models.fake_cuda import FakeCuda

GERMAN = "Wir treffen uns um acht, das ist schön."
SPEECH = example.AUDIO / "home-02.ogg"


@pytest.fixture(scope="module")
def tiny_whisper(hub_model):
    name = hub_model("openai/whisper-tiny")
    config = transformers.WhisperConfig.from_pretrained(
        name, d_model=24, encoder_layers=1, decoder_layers=1, encoder_ffn_dim=8, decoder_ffn_dim=8
    )
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(config)
    model.generation_config = transformers.GenerationConfig.from_pretrained(name, max_length=6)
    return model, transformers.AutoProcessor.from_pretrained(name)


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def in_german(whistled):
    table = pd.read_csv(whistled.corpus)[:12]
    return table.assign(text=GERMAN, audio=[str(whistled.corpus.parent / name) for name in table["audio"]])


@pytest.mark.parametrize("place", ["language", "tokenizer", "forced_decoder_ids"])
def test_a_fine_tuned_whisper_keeps_its_own_language(tiny_whisper, tmp_path, monkeypatch, place):
    saved(tmp_path, *tiny_whisper)
    settings = transformers.GenerationConfig.from_pretrained(tmp_path)
    if place == "tokenizer":
        saved(tmp_path, transformers.AutoTokenizer.from_pretrained(tmp_path, language="German"))
    else:
        setattr(settings, place, "german" if place == "language" else [[1, settings.lang_to_id["<|de|>"]]])
        saved(tmp_path, settings)
    told = []
    monkeypatch.setattr(
        transformers.WhisperForConditionalGeneration,
        "generate",
        lambda _, language, **__: told.append(language) or [[0]],
    )
    api.transcribe(SPEECH, tmp_path)
    assert set(told) == {"de"}
    api.transcribe(SPEECH, tmp_path, language="en")
    assert told[-1] == "en"


def test_synthetic_german_is_transcribed_and_a_word_of_it_explained(hub_model, tmp_path):
    speaker, said = (
        shutil.which("espeak-ng") or pytest.skip("no espeak-ng"),
        "Das Wetter ist heute sehr schön.",
    )
    subprocess.run([speaker, "-v", "de", "-s", "140", "-w", clip := tmp_path / "a.wav", said], check=True)
    whisper = hub_model("openai/whisper-tiny")
    (heard,) = api.transcribe(clip, whisper, language="de").hypotheses
    result = api.explain(clip, recognizer=whisper, word="heute", text=said, language="de")
    assert "ist heute" in heard and (result.transcript.text, result.transcript.normalizer) == (heard, "de")
    assert (result.word.said, result.word.is_error, result.origin) == ("heute", False, "heard")
    assert any(each.start < 1 < each.end for each in result.supporting)  # the middle of the sentence
    assert "heute" not in result.trial_without(*result.supporting).text


def test_german_sentences_are_not_heard_as_english(tiny_whisper, whistled, tmp_path, earmark):
    rows = in_german(whistled)
    rows.assign(text=[f"{GERMAN} {at}" for at in range(len(rows))]).to_csv(
        table := tmp_path / "german.csv", index=False
    )
    for command in (
        ("transcribe", table, "--model", saved(tmp_path / "whisper", *tiny_whisper)),
        ("stress", table, "--recognizer", whistled.model),
        ("finetune", table, "--model", whistled.model, "--out", tmp_path / "tuned"),
        ("explain", SPEECH, "--recognizer", whistled.model, "--word", "acht", "--text", GERMAN),
    ):
        run = earmark(*command)
        assert run.code == 2 and "does not look English. Name its language (--language)" in run.err
    with pytest.raises(EarmarkError, match="--language"):
        api.explain(tone_speech.speak("ab"), recognizer=lambda _: GERMAN, word="acht")


def test_a_recognizer_of_english_alone_is_refused_another_language(tiny_whisper, tmp_path):
    settings = transformers.GenerationConfig.from_pretrained(
        saved(tmp_path, *tiny_whisper), is_multilingual=False
    )
    with pytest.raises(EarmarkError, match="knows only English, so it cannot transcribe German"):
        api.transcribe(SPEECH, saved(tmp_path, settings), language="de")


def test_a_model_tuned_in_a_language_is_scored_in_it_afterwards(whistled, tmp_path):
    table = in_german(whistled)
    table["text"] = ["gib ob" + " ab" * (at % 3) for at in range(len(table))]
    api.finetune(table, whistled.model, out=tmp_path / "tuned", epochs=1, language="de")
    assert api.finetune(table, tmp_path / "tuned", epochs=1).normalizer == "de"


def test_a_recognizer_that_overflows_float16_is_right_on_a_gpu(whistled, tmp_path, monkeypatch):
    model = transformers.AutoModelForCTC.from_pretrained(shutil.copytree(whistled.model, tmp_path / "loud"))
    model.wav2vec2.feature_projection.projection.weight.data *= 1e7
    folder = saved(tmp_path / "loud", model)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    monkeypatch.setenv("EARMARK_DEVICE", "cuda:0")
    with FakeCuda() as gpu:
        (heard,) = api.transcribe(SPEECH, folder).hypotheses
    assert gpu.operations and len(heard) > 10


@pytest.mark.parametrize("family", ["ctc", "whisper"])
def test_an_output_that_is_no_number_is_no_transcript(request, whistled, tmp_path, family):
    folder = tmp_path / "broken"
    if family == "ctc":
        model = transformers.AutoModelForCTC.from_pretrained(shutil.copytree(whistled.model, folder))
    else:
        saved(folder, *request.getfixturevalue("tiny_whisper"))
        model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    next(each for each in model.modules() if isinstance(each, torch.nn.LayerNorm)).bias.data[:] = np.nan
    with pytest.raises(EarmarkError, match="NaN"):
        api.transcribe(SPEECH, saved(folder, model))


def test_an_alphabet_of_a_to_z_is_refused_for_a_language_that_needs_more(whistled):
    for language in ("de", "ru", "th"):
        with pytest.raises(EarmarkError, match="only the letters a to z, so it cannot transcribe"):
            api.transcribe(SPEECH, whistled.model, language=language)
    assert "may not know Dutch" in api.transcribe(SPEECH, whistled.model, language="nl").notes[0]
    assert api.transcribe(SPEECH, whistled.model, language="en").notes == ()
