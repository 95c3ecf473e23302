import json
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
import torch
from scipy.special import expit

from core import api
from core.ask.odds import word_ears
from core.ask.transcript import Transcript, words_of
from core.audio.clip import Clip
from core.audio.codec import encode_audio, load_audio
from core.audio.regions import Region
from core.edits.effects import Effect
from core.edits.segments import Segments
from core.errors import EarmarkError
from core.explain.events import Event
from core.explain.spoken.engine import _place, combs, curve_of, explain_word
from core.explain.spoken.result import WORD_EXPLANATIONS, stored_word
from core.explain.spoken.task import WordTask
from core.models.hub_recognizers import WhisperRecognizer
from core.models.recognizer import load_recognizer
from core.models.spoken_language import language_warnings
from core.models.target import WordTarget
from core.prioritize import example
from core.report.explanation import spoken
from core.text.align import align
from pages.widgets.prioritize.sentence_list import aligned_words
from tests.explain import tone_speech
from tests.explain.tone_speech import RATE, guess, hear, speak, tone, with_sound

SAID = "ab cde ba"  # at 0.4–0.8 s, 1.2–1.8 s and 2.2–2.6 s
# A beep after the first word makes it "abe".
BEEPED = with_sound(speak(SAID), 0.8, tone("e", 0.1))


def transcript(heard, said=None, normalizer="english"):
    return Transcript(heard, said, words_of(heard, said, normalizer), normalizer)


@pytest.mark.parametrize(
    ("heard", "said", "errors"),
    [
        ("The cap, sat.", "THE CAT SAT", [("cap", "CAT", "The cat, sat.")]),
        ("Sat down.", "I SAT DOWN", [("", "I", "I Sat down.")]),
        ("go home", "go back home", [("", "back", "go back home")]),
        ("Well, go on.", "go on", [("Well", "", "go on.")]),
        ("I want go", "I won't go", [("want", "won't", "I won't go")]),
        ("a nice mat", "an ice mat", [("a nice", "an ice", "an ice mat")]),
        ("bad cap", "bat cat", [("bad", "bat", "bat cap"), ("cap", "cat", "bad cat")]),
        ("", "hello", [("", "hello", "hello")]),
        ("pay twenty one", "pay 21", []),
    ],
)
def test_each_error_is_put_right_by_itself(heard, said, errors):
    found = transcript(heard, said)
    wrong = [word for word in found.words if word.is_error]
    assert [(word.heard, word.said, found.corrected(word)) for word in wrong] == errors
    for word in wrong:
        assert found.is_written(word, heard) and not found.is_restored(word, heard)
        assert found.is_restored(word, found.corrected(word))


def test_each_word_in_a_run_of_errors_opens_its_own_explanation():
    said, heard = "the bat cat sits on an ice mat", "the bad cap sit on a nice mat"
    found, cells = transcript(heard, said), aligned_words(align(said, heard), "7")
    clicked = [tuple(map(int, each["action"].split()[1:])) for each in cells if "action" in each]
    opened = [found.words[found.position_of(tokens)].heard for tokens in clicked]
    assert opened == ["bad", "cap", "sit", "a nice"]


@pytest.mark.parametrize(
    ("value", "ending"),
    [
        (0.8, " (80%, against 20% for what was said)"),
        (0.49, ". It is a toss-up: it finds the two about equally likely"),
        (0.2, ". It finds what was said likelier as a whole (80%), but it writes one piece at a time"),
    ],
)
def test_a_written_error_is_never_shown_as_losing(value, ending):
    statement = WordTarget("word", 0, "cap", said="cat").statement([np.log(value / (1 - value)), 1])
    assert statement.startswith(f"The recognizer writes “cap” where “cat” was said{ending}")


def test_chinese_is_explained_by_character():
    found = transcript("今天天汽好。", "今天天气好", "zh")
    assert [found.corrected(word) for word in found.words if word.is_error] == ["今天天气好。"]


def test_a_word_elsewhere_in_the_sentence_is_not_this_word():
    found = transcript("the cat saw the dog")
    first, second = (found.words[at] for at in found.find("The"))
    assert (found.is_written(first, "cat saw the dog"), found.is_written(second, "cat saw the dog")) == (
        False,
        True,
    )
    assert found.find("the#2") == [3]
    with pytest.raises(EarmarkError, match="wrote “the cat saw the dog”, which has no word “bird”"):
        found.find("bird")


@pytest.mark.parametrize("segments", [4, 31, 300])
def test_few_masks_find_what_matters_at_any_length(segments):
    hidden, worth = combs(segments), np.zeros(segments)
    worth[segments // 2 :][:2] = 5
    assert len(hidden) <= (30 if segments < 80 else 60) and set(hidden.sum(axis=0)) == {3}
    assert set(np.argsort(curve_of(hidden, hidden @ worth))[-2:]) == set(np.flatnonzero(worth))


def test_a_ctc_words_probability_is_the_sum_over_every_path(tmp_path):
    recognizer, clip = (
        tone_speech.ctc(tmp_path),
        Clip(np.r_[tone("a", 0.04, 0.04), tone("b", 0.04, 0.04)], RATE),
    )
    chances = recognizer.loaded.logits(clip.samples).softmax(-1).numpy()
    spelt = {}
    for path in product(range(8), repeat=len(chances)):
        text = "".join("-?|ABCDE"[token] for token, _ in groupby(path) if token)
        spelt[text] = spelt.get(text, 0) + chances[range(len(path)), path].prod()
    right, wrong = (WordTask.of(clip, recognizer, said) for said in ("ab", "ac"))
    ab, ac = (sum(spelt[form.format(word)] for form in ("{}", "|{}", "{}|", "|{}|")) for word in ("AB", "AC"))
    assert expit(right.asker.answer(clip).rows[0, 0]) == pytest.approx(ab)
    assert wrong.asker.answer(clip).rows[0, 0] == pytest.approx(np.log(ab / ac))


def test_a_word_is_found_and_a_second_one_reuses_the_queries(tmp_path):
    recognizer = tone_speech.ctc(tmp_path)
    network = recognizer.loaded.model
    first = explain_word(WordTask.of(speak(SAID), recognizer, folder=tmp_path), 1)
    assert (first.target, first.origin, first.new_queries) == ("CDE", "heard", network.calls)
    assert first.auc([Region(1.2, 1.8)]) == 1
    assert (
        all(1.1 <= each.start < each.end <= 1.9 and "necessary" in each.role for each in first.events)
        and first.events
    )
    second = explain_word(WordTask.of(speak(SAID), recognizer, folder=tmp_path), 2)
    assert second.auc([Region(2.2, 2.6)]) == 1
    assert 0 < network.calls - first.new_queries < first.new_queries / 5


@pytest.mark.parametrize("has_odds", [True, False])
def test_the_beep_that_tipped_a_word_is_found_and_its_removal_fixes_it(tmp_path, has_odds):
    recognizer = tone_speech.ctc(tmp_path) if has_odds else load_recognizer(f"{tone_speech.__file__}:hear")
    result = explain_word(WordTask.of(BEEPED, recognizer, SAID), 0)
    assert spoken.headline(result).lower().startswith("the recognizer writes “abe” where “ab” was said")
    best = result.fixes[0]
    assert best.sound.spans[0].start <= 0.8 and best.sound.spans[-1].end >= 0.9
    assert best.text.lower() == SAID
    assert "“ab” is written" in spoken.findings(result)["What fixes it?"]
    for card in spoken.word_view(BEEPED, result).versions:
        assert card.transcript == recognizer(card.render(BEEPED))
    if has_odds:
        assert [(each.sound.lift.boxes[0].band, each.is_restored) for each in result.bands_tried] == [
            ((4000, 8000), True)
        ]


def test_a_mask_that_changes_no_figure_on_show_gets_no_sentence(tmp_path):
    result = explain_word(WordTask.of(speak(SAID), tone_speech.ctc(tmp_path), "ab eeeeee ba"), 1)
    assert result.probability > 0.999 and result.events
    assert "to over 99.9%" not in " ".join(spoken.findings(result).values())


def test_a_fix_that_needs_a_band_gone_from_the_whole_clip_is_reported():
    def distracted(samples):
        """Any “e” in the clip makes it write “ac” for “ab”."""
        words = hear(samples).split()
        return " ".join("ac" if word == "ab" and "e" in words else word for word in words if word != "e")

    result = api.explain(speak("ab cd e"), recognizer=distracted, word="ac", text="ab cd")
    assert (4000, 8000) in [
        each.sound.lift.boxes[0].band for each in result.bands_tried if each in result.fixes
    ]


def test_a_recognizer_of_english_is_doubted_in_another_language(tmp_path):
    english = tone_speech.ctc(tmp_path)
    german = replace(english, language="de")
    whisper = replace(german, loaded=WhisperRecognizer("", None, None, language=None))
    assert not language_warnings(english)
    assert "only the letters a to z" in language_warnings(german)[0]
    assert whisper.knows_only_english and not german.knows_only_english
    german.loaded.processor.tokenizer.add_tokens("ü")
    assert not language_warnings(german)


def test_a_stored_word_is_found_after_its_recognizer_moves_but_not_after_it_changes(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "ear.py").write_text("def hear(samples):\n    return 'ab' * bool(samples.any())\n")
    (tmp_path / "a.wav").write_bytes(encode_audio((clip := speak("ab")).samples, clip.rate))
    result = api.explain(tmp_path / "a.wav", recognizer=f"{tmp_path}/old/ear.py:hear", word="ab")
    moved = (tmp_path / "old").rename(tmp_path / "new") / "ear.py"

    def found():
        fingerprint = load_recognizer(f"{moved}:hear").fingerprint
        return stored_word("local", result.clip_digest, fingerprint, result.transcript, 0)

    assert found().key == result.key
    moved.write_text("def hear(samples):\n    return 'ab'\n")
    assert found() is None


def test_a_word_that_is_too_quiet_is_fixed_by_gain_alone():
    clip = with_sound(speak("ab"), 0.9, tone("c", level=0.007))
    result = api.explain(clip, recognizer=hear, word="c", text="ab c")
    assert (result.word.heard, result.origin) == ("", None)
    assert [each.sound for each in result.fixes] == [Effect("gain", 6)]
    assert hear(result._view().version("fix").render(clip).samples) == "ab c"


def test_less_noise_removes_a_hum_and_keeps_the_speech():
    clean = speak(SAID)
    noisy = with_sound(clean, 0, tone("d", clean.seconds, 0.02))
    sound = Effect("denoise", 12)
    assert hear(noisy.samples) != SAID == hear(sound.render(noisy).samples)


def test_a_word_that_needs_no_sound_of_its_own_is_not_called_heard(tmp_path):
    assert api.explain(speak("ab ba"), recognizer=guess, word="ba").origin == "heard"
    assert api.explain(speak("ab cd"), recognizer=guess, word="cd").origin is None
    stubborn = tone_speech.ctc(tmp_path, habit=slice(60, 70))  # 1.2–1.4 s
    origins = [
        explain_word(WordTask.of(clip, stubborn), 1).origin
        for clip in (speak("cb a"), Clip(np.r_[speak("cb").samples, np.zeros(RATE)], RATE))
    ]
    assert origins == ["guessed", "invented"]


@pytest.mark.parametrize(
    ("said", "origin"), [("ab", "heard"), ("ac", "heard"), (None, None), ("", "invented")]
)
def test_a_word_buried_in_noise_is_invented_only_if_it_was_never_said(tmp_path, said, origin):
    clean = speak("ab")
    time = np.arange(len(clean.samples)) / RATE
    buried = with_sound(clean, 0, 0.5 * np.sin(2 * np.pi * 100 * time))
    result = explain_word(WordTask.of(buried, tone_speech.ctc(tmp_path), said), 0)
    assert (result.target, result.is_over_background, result.origin) == ("AB", True, origin)
    assert spoken.findings(result)["Heard or guessed?"].startswith("Unclear") == (origin is None)


def test_saved_answers_are_dropped_when_the_recognizer_has_changed_behind_its_name(tmp_path):
    before = explain_word(WordTask.of(speak("cb a"), tone_speech.ctc(tmp_path), folder=tmp_path), 1)
    stubborn = tone_speech.ctc(tmp_path, habit=slice(58, 70))  # the same text, with other times and odds
    after = explain_word(WordTask.of(speak("cb a"), stubborn, folder=tmp_path), 1)
    assert (before.origin, after.origin) == ("heard", "guessed")


def test_a_result_of_version_1_gets_its_bands_and_changes_back(tmp_path):
    result = explain_word(WordTask.of(BEEPED, tone_speech.ctc(tmp_path), SAID), 0, seed=3)
    old = json.loads(result.to_json()) | {"version": 1, "settings": {"seed": 3}}
    del old["seed"]
    mask = old["masks_tried"][0]["sound"] | {"spans": [], "stop_band": None, "change": None}
    (band,) = old["bands_tried"]
    span = band["sound"]["lift"]["boxes"][0] | {"low_hz": None, "high_hz": None}
    band["sound"] = mask | {"spans": [span], "stop_band": [4000, 8000]}
    for each in old["changes_tried"]:
        each["sound"] = mask | {"change": [each["sound"]["name"], each["sound"]["level"]]}
    opened = WORD_EXPLANATIONS.decode(json.dumps(old).encode(), name="old")
    assert (opened.trials, opened.seed) == (result.trials, 3)


def test_the_context_that_a_word_is_guessed_from_is_not_silenced_with_it():
    word = replace(transcript("cd").words[0], time=Region(1.5, 2.0))
    context = Event(0.3, 1.5, "necessary", without=0.0, alone=1.0)
    place = _place(word, [context], Segments.of(3 * RATE, RATE, 0.1))
    assert (place.start, place.end) == pytest.approx((1.3, 2.0))


def test_the_command_gives_the_keys_of_a_class_and_every_export(earmark, tmp_path):
    audio, source = tmp_path / "said.wav", f"{tone_speech.__file__}:hear"
    audio.write_bytes(encode_audio(BEEPED.samples, RATE))
    outs = [
        word
        for suffix in ("json", "html", "wav", "txt", "csv")
        for word in ("--out", tmp_path / f"out.{suffix}")
    ]
    command = ["explain", audio, "--recognizer", source, "--word", "ab", "--text", SAID]
    found = earmark(*command, "--truth", "0.4-0.9", "--json", *outs).json()
    assert found.keys() >= {
        *("target", "probability", "events", "detections", "importance", "segment_seconds", "queries"),
        *("passes", "auc", "warnings", "trust", "settings", "reading"),
    }
    assert found["events"][0].keys() >= {"start", "end", "low_hz", "high_hz", "role", "without", "alone"}
    assert found["auc"] > 0.9 and "where “ab” was said" in (tmp_path / "out.html").read_text()
    assert json.loads((tmp_path / "out.json").read_text())["format"] == "earmark.word-explanation"
    assert api.WordExplanation.load(tmp_path / "out.json").findings == found["findings"]
    for wrong, message in {("--method", "rf"): "for a classifier", ("--word", "dd"): "no word “dd”"}.items():
        run = earmark(*command, *wrong)
        assert (run.code, message in run.err) == (2, True)


def test_a_long_recording_is_refused_before_any_model_is_loaded():
    with pytest.raises(EarmarkError, match="30 s at most"):
        api.explain(np.zeros(31 * RATE), rate=RATE, recognizer="no/such-model", word="a")


def test_whisper_is_teacher_forced_as_transformers_does_it(hub_model):
    recognizer = load_recognizer(hub_model("openai/whisper-tiny"), full_precision=True)
    whisper, clip = recognizer.loaded, load_audio(example.AUDIO / "home-02.ogg").at_rate(RATE)
    heard, odds = transcript("Is the back door locked?", "Is the black door locked?"), word_ears(recognizer)
    (scores,) = odds.scoring(clip, heard, np.zeros(0)).hear([clip])[0].rows
    encoded, tokenizer = whisper.encode(clip), whisper.processor.tokenizer
    tokenizer.set_prefix_tokens("en", "transcribe")

    @torch.inference_mode()
    def likelihood(text):
        labels = torch.tensor([tokenizer(f" {text}").input_ids[1:]])
        logits = whisper.model(encoder_outputs=(encoded,), labels=labels).logits[0]
        return logits.log_softmax(-1)[range(labels.shape[1]), labels[0]][3:]

    own = likelihood(heard.text)
    assert expit(scores[3]) == pytest.approx(own[3].exp().item(), abs=1e-4)
    assert scores[2] == pytest.approx((own.sum() - likelihood(heard.reference).sum()).item(), abs=1e-2)
