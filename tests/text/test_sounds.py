import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import Levenshtein
from wordfreq import zipf_frequency

from core.storage.workspace import ASSETS
from core.text.duration import estimate_seconds
from core.text.language import log_chance, zipf
from core.text.phonemes import pronounce
from core.text.soundalikes import homophones, soundalikes
from core.text.spoken import spoken_words


@pytest.mark.parametrize(
    ("word", "phonemes"),
    [
        ("speech", "S P IY CH"),
        ("Café", "K AH F EY"),
        ("blick", "B L IH K"),
        ("snorping", "S N AO R P IH NG"),  # in no dictionary
        ("pdfm", "P IY D IY EH F EH M"),
        ("2", "T UW"),
        ("你好", ""),
    ],
)
def test_pronunciations(word, phonemes):
    assert " ".join(pronounce(word)) == phonemes


@pytest.mark.parametrize(
    ("token", "said"),
    [
        ("$21", "twenty one dollars"),
        ("1984", "nineteen eighty four"),
        ("20th", "twentieth"),
        ("3.05%", "three point zero five percent"),
        ("007", "zero zero seven"),
        ("2500000", "two million five hundred thousand"),
    ],
)
def test_numbers_are_said(token, said):
    assert " ".join(spoken_words(token)) == said


def test_homophones_come_commonest_first():
    assert homophones("two")[:2] == ["to", "too"]
    assert homophones("elephant") == []


def test_soundalikes_are_one_phoneme_away():
    found = soundalikes("cat")
    assert {"at", "cut", "cats", "that"} <= set(found)
    assert max(Levenshtein.distance(pronounce("cat"), pronounce(word)) for word in found) == 1
    assert soundalikes("你好") == []


@pytest.mark.parametrize("word", ["the", "harbor", "xylophone", "qzqzqz"])
def test_zipf_agrees_with_wordfreq(word):
    assert zipf(word) == pytest.approx(zipf_frequency(word, "en"), abs=0.011)


def test_context_changes_a_words_chance():
    assert log_chance("states", "united", "the") > -0.5 > -3 > log_chance("states", "banana", "the")
    assert log_chance("qzqzqz", "the") < log_chance("xylophone", "the")


def test_estimated_durations_follow_recorded_ones():
    table = pd.read_csv(ASSETS / "prioritize" / "wav2vec2-base-960h.csv")
    ratios = table["reference"].map(estimate_seconds) / table["duration"]
    assert np.median(np.abs(ratios - 1)) < 0.12


def test_any_text_takes_some_time():
    assert estimate_seconds("") > 0
    assert estimate_seconds("1984") > 3 * estimate_seconds("a")
    assert estimate_seconds("今天天气很好我们去公园散步") > 1
