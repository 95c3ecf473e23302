"""Bytes to text, in files and in their names."""

from pathlib import Path

from ..errors import EarmarkError

# Unicode, and Windows' code pages. With 1250, 1257 or 874 among them, many files in 1252 are taken for those.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (1252, 1251, 1253, 1254, 1255, 1256, 1258, 932, 949)),
    *("gb18030", "big5hkscs"),
)


def decode_text(data: bytes, *, name: str) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1, compat_names=False)
    # chardet names no encoding for text with control characters, such as a terminal's colours.
    text = data.decode(found["encoding"] or "utf-8", errors="replace")
    if "\0" in text or (not found["encoding"] and "\ufffd" in text):
        raise EarmarkError(f"{name} is not a text file. Save it as UTF-8 text.")
    return text


def printable(name: str | Path) -> str:
    """A file's name with any bytes that are not UTF-8 written as escapes, as in `caf\\xe9.wav`."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


def storable(path: Path) -> Path:
    """The path, unless it is not UTF-8 and so could not be written into a result."""
    if (shown := printable(path.absolute())) != str(path.absolute()):
        raise EarmarkError(f"The name {shown} is not UTF-8 text. Rename it.")
    return path
