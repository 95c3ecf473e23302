"""Bytes to text."""

from bs4 import UnicodeDammit

from ..errors import EarmarkError


def decode_text(data: bytes, *, name: str) -> str:
    """By its byte-order mark, else as UTF-8, else as what Windows saves. Guessing garbles short files."""
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise EarmarkError(f"{name} is not a text file. Save it as UTF-8 text.")
    return text
