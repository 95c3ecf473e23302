"""The language that a recognizer is to write, and whether it seems able to."""

from collections.abc import Sequence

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
    """A doubt about a model of a to z in a language such as Dutch, since nothing else tells what it knows."""
    if not recognizer.writes_only_ascii or (code := language_code(recognizer.language)) == ENGLISH:
        return []
    name, wanted = short_name(recognizer.source), language_name(code)
    return [f"{name} writes only the letters a to z, so it may not know {wanted}. {OTHER_MODELS}"]


def _has_adapters(recognizer: NamedRecognizer) -> bool:
    tokenizer = getattr(getattr(recognizer.loaded, "processor", None), "tokenizer", None)
    return bool(getattr(tokenizer, "target_lang", None))
