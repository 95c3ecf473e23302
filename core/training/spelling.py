"""A sentence in a CTC recognizer's own alphabet."""

import re
import unicodedata
from typing import Any

from ..text.spoken import spoken_words

_TOKENS = re.compile(r"[^\s\-–—/]+")


def spell(text: str, tokenizer: Any) -> list[int] | None:
    """Token ids, with numbers in words and without punctuation. None if the alphabet lacks a letter."""
    alphabet = {token: number for token, number in tokenizer.get_vocab().items() if len(token) == 1}
    between = alphabet.pop(tokenizer.word_delimiter_token)
    plain = unicodedata.normalize("NFKC", text).replace("’", "'")
    ids: list[int] = []
    for token in _TOKENS.findall(re.sub(r"(?<=\d),(?=\d{3})", "", plain)):
        for word in spoken_words(token):
            letters = [_letter(each, alphabet) for each in word.strip("'") if each != "'" or each in alphabet]
            if -1 in letters:
                return None
            ids += [*letters, between] if letters else []
    return ids[:-1]


def _letter(letter: str, alphabet: dict[str, int]) -> int:
    bare = unicodedata.normalize("NFD", letter)[0]
    return next(
        (alphabet[each] for each in (letter, letter.upper(), bare, bare.upper()) if each in alphabet), -1
    )
