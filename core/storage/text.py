"""Bytes to text."""

from charset_normalizer import from_bytes

from ..errors import EarmarkError

# What editors and spreadsheets save. A short file fits too many of the rarer code pages by chance.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]


def decode_text(data: bytes, *, name: str) -> str:
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.9).best()
    if match is None:
        raise EarmarkError(f"{name} is not a text file. Save it as UTF-8 text.")
    return str(match)
