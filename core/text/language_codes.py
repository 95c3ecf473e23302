"""Languages by their codes, and the scripts in which words have no spaces between them."""

import re

import langcodes

from ..errors import EarmarkError

ENGLISH = "en"
UNKNOWN_LANGUAGE = "und"
# Those that the pages offer: all have a list of word frequencies. The commands take any code.
LANGUAGES = {
    **{"en": "English", "ar": "Arabic", "bn": "Bengali", "bg": "Bulgarian", "ca": "Catalan"},
    **{"zh": "Chinese", "cs": "Czech", "da": "Danish", "nl": "Dutch", "fi": "Finnish", "fr": "French"},
    **{"de": "German", "el": "Greek", "he": "Hebrew", "hi": "Hindi", "hu": "Hungarian", "is": "Icelandic"},
    **{"id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean", "lv": "Latvian"},
    **{"lt": "Lithuanian", "mk": "Macedonian", "ms": "Malay", "no": "Norwegian", "fa": "Persian"},
    **{"pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sk": "Slovak"},
    **{"sl": "Slovenian", "es": "Spanish", "sv": "Swedish", "ta": "Tamil", "tr": "Turkish"},
    **{"uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese"},
}
UNSPACED_LANGUAGES = frozenset({"zh", "yue", "ja", "th", "lo", "my", "km"})
# Thai, Lao, Myanmar, Khmer, kana and Chinese characters.
UNSPACED_LETTERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af"
_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9_-]+)?")
_SAME = {"cmn": "zh", "nb": "no", "fil": "tl"}  # Whisper's codes, where the standard has another


def language_code(language: str) -> str:
    """The shortest code of a language that is given by a code or a name: "de" for de-AT, deu or German."""
    wanted = language.strip().lower()
    if named := [code for code, name in LANGUAGES.items() if name.lower() == wanted]:
        return named[0]
    if not (match := _CODE.fullmatch(wanted)) or not langcodes.tag_is_valid(match[1]):
        raise EarmarkError(f"{language!r} is not a language code. Use one such as en, de, fr or zh.")
    code = match[1] if len(match[1]) == 2 else langcodes.Language.get(match[1]).language or match[1]
    return _SAME.get(code, code)


def language_name(code: str) -> str:
    return "neutral" if code == UNKNOWN_LANGUAGE else LANGUAGES.get(code, repr(code))
