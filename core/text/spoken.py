"""The words that are said for a normalized token: "$21" is "twenty one dollars"."""

import re

_SMALL = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_UNITS = {"$": "dollars", "£": "pounds", "€": "euros", "¢": "cents", "%": "percent"}
_ORDINALS = {
    **{"one": "first", "two": "second", "three": "third", "five": "fifth"},
    **{"eight": "eighth", "nine": "ninth", "twelve": "twelfth"},
}
_PARTS = re.compile(r"([0-9]+)(st|nd|rd|th)?(?:\.([0-9]+))?|((?:[^\W\d_]|')+)")


def spoken_words(token: str) -> list[str]:
    if token.isalpha():
        return [token.lower()]
    words: list[str] = []
    for digits, ordinal, decimals, letters in _PARTS.findall(token.lower()):
        words += [letters] if letters else _number(digits)
        if ordinal:
            words[-1] = _ORDINALS.get(words[-1], re.sub("y$", "ie", words[-1]) + "th")
        if decimals:
            words += ["point", *_one_by_one(decimals)]
    return words + [name for sign, name in _UNITS.items() if sign in token]


def _number(digits: str) -> list[str]:
    if digits.startswith("0") or (len(digits) > 4 and not digits.endswith("00")) or len(digits) > 12:
        return _one_by_one(digits)  # a code or a phone number
    value = int(digits)
    if 1100 < value < 2100 and value % 100 >= 10:  # a year
        return _cardinal(value // 100) + _cardinal(value % 100)
    return _cardinal(value)


def _one_by_one(digits: str) -> list[str]:
    return [_SMALL[int(digit)] for digit in digits]


def _cardinal(value: int) -> list[str]:
    if value < 20:
        return [_SMALL[value]]
    scale = next((scale for scale in _SCALES if value >= scale), 10)
    count, rest = divmod(value, scale)
    head = [_TENS[count - 2]] if scale == 10 else [*_cardinal(count), _SCALES[scale]]
    return head + (_cardinal(rest) if rest else [])
