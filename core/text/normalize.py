"""The named normalizers, and the map from normalized tokens back to the words as written.

A normalizer's name carries its language. "de" is German under its own rules, and "none:de" is German under
the rules named none. A name without a language presumes English: "english" and "en" are the same rules, but
only "en" says that the user named the language.
"""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from rapidfuzz.distance import Levenshtein
from whisper_normalizer.english import EnglishTextNormalizer

from ..errors import EarmarkError
from .language_codes import ENGLISH, UNSPACED_LANGUAGES, UNSPACED_LETTERS, language_code, language_name
from .numbers import EnglishNumbers, with_digits

DEFAULT_NORMALIZER = "english"
RULES_VERSION = 3  # part of the key of whatever is cached about a text's tokens
NORMALIZERS = {
    "english": "Whisper's English rules: case, punctuation, contractions, numbers, spellings and [tags]",
    "basic": "lower case without punctuation, for any language",
    "none": "the words exactly as written",
}

# Whisper's rules delete all that is in brackets. But a speaker reads an aside in round ones aloud, and a
# comparison such as "<90" opens no tag.
_TAG = re.compile(
    r"\[[^\[\]]{0,200}\]|<[/|*]?[^\W\d][\w |/*'-]{0,60}(?<! )>"
    r"|\((?:laugh|cough|sigh|music|nois|applause|silen|inaudible|unintelligible)(?:s|e|ce|t|ter|ing)?\)",
    re.IGNORECASE,
)
# They also know only the straight apostrophe.
_PLAIN_MARKS = str.maketrans(dict.fromkeys("’‘ʼ`´", "'") | dict.fromkeys("()[]<>", ","))
_SIMPLE_WORD = re.compile(r'["“]?([A-Za-z]+)[,.;:!?"”]*')
_OPENING_QUOTE = re.compile(r"(?<!\w)'+")
# Corpora such as TED-LIUM write "it 's", and treebanks "do n't".
_SPLIT_ENDING = re.compile(r"(?<=\w) (?:n? ?['’] ?t|['’] ?(?:s|d|m|ll|re|ve|clock|am|all))\b(?!['’])", re.I)
_READ_WITH_NEIGHBOURS = re.compile(r"\d|\bones?\b")
_PERFECT_TENSE = re.compile(r"['’‘ʼ`´][sd]\W+(been|gone|done|got)", re.IGNORECASE)
_CHARACTER_OR_WORD = re.compile(rf"[{UNSPACED_LETTERS}]|[^\s{UNSPACED_LETTERS}]+")
_DOTTED_I = str.maketrans({"I": "ı", "İ": "i"})
_OPTIONAL_VOWELS = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u0652\u0670]"
)  # Hebrew, Arabic


@dataclass(frozen=True)
class Words:
    """A text as written, split at spaces, and as it is scored. `tokens[i]` comes from `written[spans[i]]`.

    Where words have no spaces, both are split into characters, and the `separator` is empty.
    """

    written: tuple[str, ...]
    tokens: tuple[str, ...]
    spans: tuple[range, ...]
    separator: str = " "

    @property
    def spelling(self) -> str:
        """What a character error rate counts."""
        return self.separator.join(self.tokens)


def normalizer_for(language: str | None, normalizer: str = DEFAULT_NORMALIZER) -> str:
    """The name of the normalizer for this language. Its own rules take the place of the English ones."""
    if language is None:
        return normalizer
    if (code := language_code(language)) == ENGLISH and normalizer != DEFAULT_NORMALIZER:
        return normalizer
    if normalizer not in NORMALIZERS:
        raise _unknown(normalizer)
    return code if normalizer == DEFAULT_NORMALIZER else f"{normalizer}:{code}"


def language_of(normalizer: str) -> str:
    return named_language(normalizer) or ENGLISH


@cache
def named_language(normalizer: str) -> str | None:
    if normalizer in NORMALIZERS:
        return None
    rules, _, code = normalizer.rpartition(":")
    with suppress(EarmarkError):
        if rules in ("", "basic", "none") and language_code(code) == code:
            return code
    raise _unknown(normalizer)


def are_same_rules(first: str, second: str) -> bool:
    return (_rules(first), language_of(first)) == (_rules(second), language_of(second))


def _unknown(normalizer: str) -> EarmarkError:
    return EarmarkError(f"Unknown normalizer {normalizer!r}. Choose from: {', '.join(NORMALIZERS)}.")


def normalizer_title(normalizer: str) -> str:
    """A normalizer's name in a sentence: english, basic, none, or the language whose rules they are."""
    rules = normalizer.partition(":")[0]
    return rules if rules in NORMALIZERS else language_name(rules)


def counts_characters(normalizer: str) -> bool:
    """Whether each character is a token, because the language puts no spaces between words."""
    return normalizer in UNSPACED_LANGUAGES


def _written(text: str, normalizer: str) -> list[str]:
    return _CHARACTER_OR_WORD.findall(text) if counts_characters(normalizer) else text.split()


def normalize(text: str, normalizer: str = DEFAULT_NORMALIZER) -> str:
    return " ".join(tokenize(text, normalizer))


def tokenize(text: str, normalizer: str = DEFAULT_NORMALIZER) -> list[str]:
    """The words that an error rate counts."""
    said = _said(_written(text, normalizer), normalizer)
    return _tokens(said, _each_word(said, normalizer), normalizer)


def split_words(text: str, normalizer: str = DEFAULT_NORMALIZER) -> Words:
    """Each word's tokens: "won't" owns two, "twenty one" shares one, and a lone dash has none."""
    written = _written(text, normalizer)
    pieces = _each_word(said := _said(written, normalizer), normalizer)
    tokens = _tokens(said, pieces, normalizer)
    owners = [index for index, piece in enumerate(pieces) for _ in piece]
    alone = [token for piece in pieces for token in piece]
    spans = tuple(_spans(alone, owners, tokens, len(written)))
    return Words(tuple(written), tuple(tokens), spans, "" if counts_characters(normalizer) else " ")


def _rules(normalizer: str) -> str:
    return DEFAULT_NORMALIZER if normalizer == ENGLISH else normalizer.partition(":")[0]


def _said(written: list[str], normalizer: str) -> list[str]:
    """The words as said. One that is inside a tag, or ends the word before it, is left as a comma."""
    if (rules := _rules(normalizer)) in ("basic", "none"):
        return written
    text = _TAG.sub(lambda tag: " ".join("," * len(tag[0].split())), " ".join(written))
    if rules == DEFAULT_NORMALIZER:
        text = _SPLIT_ENDING.sub(lambda end: end[0].replace(" ", "") + " ," * end[0].count(" "), text)
    return text.split()


def _each_word(written: list[str], normalizer: str) -> list[tuple[str, ...]]:
    own_rules = partial(_word_in, language_of(normalizer))
    return list(map(_WORD_RULES.get(_rules(normalizer), own_rules), written))


def _tokens(written: list[str], pieces: list[tuple[str, ...]], normalizer: str) -> list[str]:
    """The tokens. Word by word is cached and far faster, but numbers and "'s been" need their neighbours."""
    text, rules = " ".join(written), _rules(normalizer)
    if rules == DEFAULT_NORMALIZER and (any(map(_needs_neighbours, written)) or _PERFECT_TENSE.search(text)):
        return _english(re.sub(r" ,(?!\S)", "", text))
    return with_digits([token for piece in pieces for token in piece], rules)


def _spans(alone: list[str], owners: list[int], tokens: list[str], words: int) -> list[range]:
    if alone == tokens:
        return [range(owner, owner + 1) for owner in owners]
    spans: list[range] = []
    start = 0
    for block in Levenshtein.opcodes(alone, tokens).as_matching_blocks():
        merged = owners[start : block.a] or owners[max(start - 1, 0) : start + 1] or [0, words - 1]
        spans += [range(merged[0], merged[-1] + 1)] * (block.b - len(spans))
        start = block.a + block.size
        spans += [range(owner, owner + 1) for owner in owners[block.a : start]]
    return spans


@cache
def _whisper() -> EnglishTextNormalizer:
    rules = EnglishTextNormalizer()
    rules.standardize_numbers = EnglishNumbers()
    return rules


def _plain(text: str) -> str:
    return _OPENING_QUOTE.sub(" ", text.translate(_PLAIN_MARKS))


def _english(text: str) -> list[str]:
    if any(letter > "\u036f" and letter.isalpha() and not _is_latin(letter) for letter in text):
        return list(_basic_word(text))  # Whisper's rules would strip the vowel signs of other scripts
    try:
        tokens = _whisper()(_plain(text)).split()
    except (ValueError, AssertionError):  # a run of digits too long for its number parser
        return list(_basic_word(text))
    return [token for token in tokens if any(map(str.isalnum, token))]


def _is_latin(letter: str) -> bool:
    return "LATIN" in unicodedata.name(letter, "")


@lru_cache(maxsize=1 << 18)
def _english_word(word: str) -> tuple[str, ...]:
    if (simple := _SIMPLE_WORD.fullmatch(word)) and (lower := simple[1].lower()) not in _rewritten():
        return (lower,)  # what Whisper's sixty patterns would come to
    return tuple(_english(word))


@cache
def _rewritten() -> frozenset[str]:
    """Every word that some rule of Whisper's mentions."""
    rules = _whisper()
    patterns = " ".join([rules.ignore_patterns, *rules.replacers]).replace(r"\b", " ")
    named = re.findall("[a-z]+", patterns)
    return frozenset([*named, *rules.standardize_numbers.words, *rules.standardize_spellings.mapping])


@lru_cache(maxsize=1 << 18)
def _needs_neighbours(word: str) -> bool:
    written = word if word.isalpha() and word.isascii() else _plain(word)
    return bool(_READ_WITH_NEIGHBOURS.search(" ".join([written.lower(), *_english_word(word)])))


@lru_cache(maxsize=1 << 18)
def _basic_word(word: str) -> tuple[str, ...]:
    folded = unicodedata.normalize("NFKC", word.translate(_PLAIN_MARKS)).casefold().replace("'", "")
    return tuple("".join(" " if unicodedata.category(c)[0] in "PS" else c for c in folded).split())


@lru_cache(maxsize=1 << 18)
def _word_in(language: str, word: str) -> tuple[str, ...]:
    """A word under a language's rules. Accents and ß tell words apart, so stay. An apostrophe divides."""
    plain = unicodedata.normalize("NFKC", word.translate(_PLAIN_MARKS))
    lower = _OPTIONAL_VOWELS.sub("", plain.translate(_DOTTED_I if language in ("tr", "az") else {}).lower())
    return tuple("".join(" " if unicodedata.category(c)[0] in "PS" else c for c in lower).split())


_WORD_RULES: dict[str, Callable[[str], tuple[str, ...]]] = {
    "english": _english_word,
    "basic": _basic_word,
    "none": lambda word: (word,),
}
