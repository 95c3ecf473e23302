"""How long a sentence takes to read aloud, from its text alone."""

from functools import lru_cache

from .phonemes import pronounce
from .spoken import spoken_words

# Rounded from a least-squares fit to the bundled example's recordings.
_SECONDS_PER_WORD = 0.1
_SECONDS_PER_PHONEME = 0.08
_SHORTEST = 0.3


def estimate_seconds(text: str) -> float:
    """Always above zero, so that it can divide."""
    return max(sum(map(word_seconds, text.split())), _SHORTEST)


@lru_cache(maxsize=1 << 18)
def word_seconds(word: str) -> float:
    """Numbers count as they are said. In other scripts, a letter counts as a phoneme."""
    phonemes = len(pronounce(word)) or sum(map(str.isalpha, word))
    return _SECONDS_PER_WORD * len(spoken_words(word)) + _SECONDS_PER_PHONEME * phonemes
