"""Common words that sound the same as a word, or differ from it by one phoneme."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from wordfreq import top_n_list

from .phonemes import PHONEMES, dictionary, pronounce

_VOCABULARY = 20_000
_LETTERS = {phoneme: chr(ord("A") + index) for index, phoneme in enumerate(PHONEMES)}
_ANY = "?"


def homophones(word: str) -> list[str]:
    """Commonest first."""
    return _others(word, [_spell(pronounce(word))])


def soundalikes(word: str) -> list[str]:
    """Homophones, and words with one phoneme changed, dropped or added. Commonest first."""
    sound = _spell(pronounce(word))
    dropped = [sound[:at] + sound[at + 1 :] for at in range(len(sound))]
    added = [sound[:at] + _ANY + sound[at:] for at in range(len(sound) + 1)]
    return _others(word, [*_changed(sound), *dropped, *added]) if sound else []


def _others(word: str, patterns: list[str]) -> list[str]:
    words, index = _index()
    ranks = {rank for pattern in patterns if pattern in index for rank in index[pattern]}
    return [words[rank] for rank in sorted(ranks) if words[rank] != word]


def _spell(phonemes: Iterable[str]) -> str:
    return "".join(map(_LETTERS.__getitem__, phonemes))


def _changed(sound: str) -> list[str]:
    return [sound[:at] + _ANY + sound[at + 1 :] for at in range(len(sound))]


@cache
def _index() -> tuple[list[str], dict[str, list[int]]]:
    """The words, and the ranks of those that match each sound or each sound with one wildcard."""
    known = dictionary()
    words = [word for word in top_n_list("en", _VOCABULARY) if word in known]
    index = defaultdict(list)
    for rank, word in enumerate(words):
        sound = _spell(known[word].split())
        for pattern in (sound, *_changed(sound)):
            index[pattern].append(rank)
    return words, dict(index)
