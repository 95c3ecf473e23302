"""What a cell says, the same in every kind of table: a yes or a no, a list of labels, or a file's name."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from .sheet import clean, plain_name

PRESENCE = dict.fromkeys(("pos", "present"), True) | dict.fromkeys(
    ("neg", "unk", "notpresent", "absent"), False
)
_YES_OR_NO = dict.fromkeys(("true", "yes", "y"), True) | dict.fromkeys(("false", "no", "n"), False)
_BIT = re.compile(r"[01]([.,]0+)?")
_BETWEEN_LABELS = re.compile(r",(?! )|\s*[;|]\s*")  # with a space, a comma is part of "Chirp, tweet"
_LIST_TITLES, _PROSE_TITLES = ("labels", "classes", "categories"), ("text", "word", "description")
_UPLOAD_HASH = re.compile(r"^(?!(19|20)\d{6})[0-9a-f]{8}-")  # Label Studio's, which a date is not


def flag_in(cell: str) -> bool | None:
    """Whether a cell says yes, as 1, TRUE and POS do, or None if it says neither yes nor no."""
    if _BIT.fullmatch(cell):
        return cell[0] == "1"
    return PRESENCE.get(word := plain_name(cell), _YES_OR_NO.get(word))


def are_flags(cells: Iterable[str]) -> bool:
    """Whether a column holds only yes and no, as one for a class does. A blank is a no."""
    filled = set(cells) - {""}
    return bool(filled) and None not in map(flag_in, filled)


def value_in(cell: str) -> Any:
    """The list or mapping that a cell spells out as JSON or Python would, or else None."""
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    return None


def label_lists(title: str, cells: Iterable[str]) -> dict[str, list[str]]:
    """The labels in each cell of a column.

    A list in brackets is always one. Commas, semicolons and bars separate labels only if the title is a
    plural, or if a word recurs in different cells.
    """
    written = {cell: _written_list(cell) for cell in set(cells)}
    parts = {
        cell: list(filter(None, _BETWEEN_LABELS.split(cell))) for cell in written if written[cell] is None
    }
    words = Counter(word for each in parts.values() for word in set(each) if len(word) > 2)
    name = plain_name(title)
    is_split = name in _LIST_TITLES or (name not in _PROSE_TITLES and max(words.values(), default=0) > 1)
    return {
        cell: labels if labels is not None else parts[cell] if is_split else [cell] * bool(cell)
        for cell, labels in written.items()
    }


def unsplit_list(lists: dict[str, list[str]]) -> str | None:
    """A cell that was taken as one label, although it could be several."""
    return min(
        (cell for cell, labels in lists.items() if labels == [cell] and _BETWEEN_LABELS.search(cell)),
        default=None,
    )


def _written_list(cell: str) -> list[str] | None:
    if re.fullmatch(r"\[('[^']+' )+'[^']+'\]", cell):  # numpy leaves out the commas
        return re.findall(r"'([^']+)'", cell)
    if isinstance(value := value_in(cell), dict):
        value = value.get("choices")  # Label Studio's
    is_list = isinstance(value, list) and all(isinstance(each, str | int | None) for each in value)
    return [clean(str(each)) for each in value if each is not None] if is_list else None


def path_in(cell: str) -> str:
    """The path that a cell names, with forward slashes. It may be the end of a URL, as Label Studio's are."""
    if "://" in cell or cell.startswith(("/data/upload/", "/data/local-files/")):
        return unquote(cell.rpartition("?d=")[2].partition("?")[0])
    return cell.replace("\\", "/")


def before_upload(name: str) -> Sequence[str]:
    """A file's name, and then what it may have been before Label Studio put a hash in front of it."""
    bare = _UPLOAD_HASH.sub("", name)
    return [name] if bare == name else list(dict.fromkeys([name, bare, bare.replace("_", " ")]))


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether two or more cells number their rows, from 0 or from 1."""
    return len(cells) > 1 and any(
        all(cell == str(number) for number, cell in enumerate(cells, first)) for first in (0, 1)
    )
