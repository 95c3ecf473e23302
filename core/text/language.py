"""How likely an English word is: alone, from wordfreq, and in context, from PocketSphinx's trigram model."""

import math
from functools import cache
from typing import Any

import pocketsphinx
from wordfreq import get_frequency_dict

START, END = "<s>", "</s>"
_LOG10_OF_UNIT = math.log10(1.0001)  # PocketSphinx counts in logarithms to this base
_UNKNOWN = -9.0  # below any word that the model knows


def zipf(word: str) -> float:
    """log10 of a lower-case word's uses in a billion words: 7.7 for "the", 0 if unknown."""
    frequency = _frequencies().get(word)
    return math.log10(frequency) + 9 if frequency else 0.0


def log_chance(word: str, *before: str) -> float:
    """log10 of the word's probability after up to two others, the nearest first."""
    value = _trigrams().prob([word, *before]) * _LOG10_OF_UNIT
    return value if value > _UNKNOWN else _UNKNOWN


@cache
def _frequencies() -> dict[str, float]:
    return get_frequency_dict("en")


@cache
def _trigrams() -> Any:
    # By its place in the package: get_model_path would follow a user's POCKETSPHINX_PATH to another model.
    return pocketsphinx.NGramModel.readfile(f"{pocketsphinx.__path__[0]}/model/en-us/en-us.lm.bin")
