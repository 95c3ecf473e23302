"""How likely a word is: alone, from wordfreq, and in an English context, from PocketSphinx's trigrams."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import langcodes
import pocketsphinx
from wordfreq import available_languages, get_frequency_dict, zipf_frequency

from ..errors import EarmarkError
from .language_codes import ENGLISH, UNKNOWN_LANGUAGE, UNSPACED_LANGUAGES, UNSPACED_LETTERS
from .normalize import DEFAULT_NORMALIZER

START, END = "<s>", "</s>"
_LOG10_OF_UNIT = math.log10(1.0001)  # PocketSphinx counts in logarithms to this base
_UNKNOWN = -9.0  # below any word that the model knows
_OTHER_LANGUAGES = (
    "de es fr it pt nl pl vi tr sv id cs ro fi hu da nb ca sk sl sh lt lv is fil ms"  # in Latin letters
)
_SAMPLED_SENTENCES = 100
_PLAINLY_ENGLISH = 4.7  # a sentence's mean Zipf frequency
_RARE = 3.5  # a sentence without so rare a word is English too
_CLEAR_MARGIN = 0.7
_NO_ENGLISH, _LONG_ENOUGH = 2.5, 5  # a mean that so many words of English do not have, however rare some are
_FEW_SENTENCES = 5
_ACCENTED_SHARE = 0.02  # of running words
_LAST_LATIN = "\u024f"
_UNSPACED_SCRIPTS = {
    "HIRAGANA": "ja",
    "KATAKANA": "ja",
    "THAI": "th",
    "LAO": "lo",
    "MYANMAR": "my",
    "KHMER": "km",
}
_LISTED_AS = {"no": "nb", "nn": "nb", "tl": "fil", "hr": "sh", "bs": "sh", "sr": "sh", "yue": "zh"}


def zipf(word: str, language: str = ENGLISH) -> float:
    """log10 of a lower-case word's uses in a billion words: 7.7 for "the", 0 if unknown."""
    frequency = _frequencies(language).get(word if language == ENGLISH else word.casefold())
    return math.log10(frequency) + 9 if frequency else 0.0


def has_frequencies(language: str) -> bool:
    return _LISTED_AS.get(language, language) in available_languages()


@cache
def needs_more_than_ascii(language: str) -> bool:
    """Whether a to z cannot write a language: German, but not Dutch, whose accented words are rare."""
    if words := _frequencies(language):
        beyond = sum(frequency for word, frequency in words.items() if not word.isascii())
        return beyond > _ACCENTED_SHARE * sum(words.values())
    return langcodes.Language.get(language).maximize().script != "Latn"


def log_chance(word: str, *before: str) -> float:
    """log10 of the word's probability after up to two others, the nearest first."""
    value = _trigrams().prob([word, *before]) * _LOG10_OF_UNIT
    return value if value > _UNKNOWN else _UNKNOWN


def require_language(name: str, texts: Sequence[str], normalizer: str) -> None:
    """Refuse the `texts`, called `name`, if English is only presumed and they are plainly something else."""
    if normalizer == DEFAULT_NORMALIZER and is_plainly_not_english(texts):
        raise EarmarkError(f"The text of {name} does not look English. Name its language (--language).")


def fitting_normalizer(texts: Sequence[str], normalizer: str) -> str:
    """The normalizer, unless it presumes English wrongly. Then it is neutral, or that of a telling script."""
    if normalizer != DEFAULT_NORMALIZER or not is_plainly_not_english(texts):
        return normalizer
    if not is_unspaced(texts):
        return UNKNOWN_LANGUAGE
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in set("".join(_sample(texts)))}
    return next((code for script, code in _UNSPACED_SCRIPTS.items() if script in scripts), "zh")


def is_unspaced(texts: Sequence[str]) -> bool:
    """Whether the texts are in a script that puts no spaces between words."""
    text = "".join(_sample(texts))
    return len(re.findall(f"[{UNSPACED_LETTERS}]", text)) > len(text) / 4


def _sample(texts: Sequence[str]) -> Sequence[str]:
    return texts[:: max(1, len(texts) // _SAMPLED_SENTENCES)]


def is_plainly_not_english(texts: Sequence[str]) -> bool:
    """Whether many sentences' words are far commoner in another language. Rare English words are not."""
    sample = _sample(texts)
    letters = [letter for text in sample for letter in text if letter.isalpha()]
    if sum(letter > _LAST_LATIN for letter in letters) > len(letters) / 4:
        return True
    sentences = [words for text in sample if (words := re.findall(r"[^\W\d_]+", text.lower()))]
    means = [sum(map(zipf, words)) / len(words) for words in sentences]
    doubtful = [
        (words, mean)
        for words, mean in zip(sentences, means, strict=True)
        if mean < _PLAINLY_ENGLISH and min(map(zipf, words)) < _RARE
    ]
    enough = max(1, min(len(sentences) / 2, max(_FEW_SENTENCES, len(sentences) / 5)))
    if len(doubtful) < enough:
        return False  # which spares loading the other languages

    def is_foreign(words: list[str], in_english: float) -> bool:
        if in_english < _NO_ENGLISH and len(words) >= _LONG_ENOUGH:
            return True
        totals = (
            sum(zipf_frequency(word, code, "small") for word in words) for code in _OTHER_LANGUAGES.split()
        )
        return any(total / len(words) > in_english + _CLEAR_MARGIN for total in totals)

    return sum(is_foreign(*each) for each in doubtful) >= enough


@cache
def _frequencies(language: str) -> dict[str, float]:
    """By token. Where that is a character, it counts in every word that has it."""
    if not has_frequencies(language):
        return {}
    words = get_frequency_dict(_LISTED_AS.get(language, language))
    if language not in UNSPACED_LANGUAGES:
        return words
    tokens, pattern = (
        defaultdict[str, float](float),
        re.compile(f"[{UNSPACED_LETTERS}]|[^{UNSPACED_LETTERS}]+"),
    )
    for word, frequency in words.items():
        for token in pattern.findall(word):
            tokens[token] += frequency
    return dict(tokens)


@cache
def _trigrams() -> Any:
    # By its place in the package: get_model_path would follow a user's POCKETSPHINX_PATH to another model.
    return pocketsphinx.NGramModel.readfile(f"{pocketsphinx.__path__[0]}/model/en-us/en-us.lm.bin")
