"""Number words as digits, so that "zwanzig" and "20" are one word."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from text_to_num import Token, alpha2digit, find_numbers
from whisper_normalizer.english import EnglishNumberNormalizer

# A recognizer that repeats itself makes an error with each word, so a loop must not become one number.
_LONGEST_NUMBER = 20  # words
_LOOP = re.compile(r"(?<!\S)((?:\S+ ){1,4}?)\1{4}")  # the same few words, five times running
# The languages that text2num reads. One stays a word, since it is also an article, whose form can be wrong.
_ONE = {"da": "en", "de": "eins", "es": "uno", "fr": "un", "it": "uno", "nl": "een", "pt": "um"}
_THOUSANDS = re.compile(r"(?<!\d )\b[1-9]\d{0,2}(?: \d{3}){1,3}\b(?! \d)")


class EnglishNumbers(EnglishNumberNormalizer):
    """Whisper's reading of numbers, which by itself would make one word of "one" written 200 times."""

    def process_words(self, words: list[str]) -> Iterator[str]:
        return (part for number in self._numbers(words) for part in _unlooped(number))

    def _numbers(self, words: list[str]) -> Iterator[str]:
        waiting: list[str] = []
        for is_number, group in groupby(words, self.words.__contains__):
            run = list(group)
            if not (is_number and (len(run) > _LONGEST_NUMBER or _is_loop(run))):
                waiting += run
                continue
            for part in (waiting, *([word] for word in run)):
                yield from super().process_words(part)
            waiting = []
        yield from super().process_words(waiting)


@dataclass(frozen=True)
class _Word(Token):
    written: str

    def text(self) -> str:
        return self.written


def with_digits(tokens: list[str], language: str) -> list[str]:
    """Lower-case words with their cardinal numbers in digits. Ordinals stay, since their endings count."""
    if language not in _ONE:
        return tokens
    text = _THOUSANDS.sub(lambda number: number[0].replace(" ", ""), " ".join(tokens))
    words = text.split()
    if alpha2digit(text, language, 0) != text:
        for number in reversed(find_numbers(list(map(_Word, words)), language, 0)):
            if not number.is_ordinal and number.text != "1" and number.end - number.start <= _LONGEST_NUMBER:
                words[number.start : number.end] = re.findall(r"\w+", number.text)
    return [_ONE[language] if part == "1" else part for word in words for part in _unlooped(word)]


def _is_loop(words: Iterable[str]) -> bool:
    return bool(_LOOP.search(" ".join(words) + " "))


def _unlooped(word: str) -> list[str]:
    """A word, or its digits if they loop, so that 77777 still equals five sevens. A round number is whole."""
    return list(word) if word.isdecimal() and _is_loop(word.rstrip("0") or word) else [word]
