"""The language that a recognizer is to write, and whether it seems able to."""

import string
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..errors import EarmarkError
from ..text.language import require_language
from ..text.language_codes import ENGLISH, language_code, language_name
from ..text.normalize import named_language, normalizer_for
from .recognizer import OTHER_MODELS, NamedRecognizer
from .sources import short_name


def normalizer_of(recognizer: NamedRecognizer, normalizer: str, name: str, texts: Sequence[str]) -> str:
    """The normalizer for what a recognizer hears of the `texts`, called `name`.

    Unless it names a language, it gets the recognizer's own. If that is English, so must the texts be.
    """
    if not named_language(normalizer) and language_code(recognizer.language) != ENGLISH:
        return normalizer_for(recognizer.language, normalizer)
    require_language(name, texts, normalizer)
    return normalizer


def is_set_to_english(recognizer: NamedRecognizer) -> bool:
    """Whether it will write English whatever it hears. A function's language is its author's business."""
    if recognizer.knows_only_english:
        return True
    is_told = hasattr(recognizer.loaded, "prompt") or _has_adapters(recognizer)
    return is_told and language_code(recognizer.language) == ENGLISH


def language_warnings(recognizer: NamedRecognizer) -> list[str]:
    """A warning for a CTC model whose alphabet makes it doubtful, since nothing else tells its language."""
    code = recognizer.language
    with suppress(EarmarkError):  # MMS names some of its adapters in its own way
        code = language_code(code)
    if code == ENGLISH:
        return []
    name, wanted = short_name(recognizer.source), language_name(code)
    if (tokenizer := _tokenizer(recognizer)) and not _has_adapters(recognizer):
        letters = {token for token in tokenizer.get_vocab() if len(token) == 1 and token.isalpha()}
        if letters <= set(string.ascii_letters):
            return [f"{name} writes only the letters a to z, so it may not know {wanted}. {OTHER_MODELS}"]
    return []


def _tokenizer(recognizer: NamedRecognizer) -> Any:
    return getattr(getattr(recognizer.loaded, "processor", None), "tokenizer", None)


def _has_adapters(recognizer: NamedRecognizer) -> bool:
    return bool(getattr(_tokenizer(recognizer), "target_lang", None))
