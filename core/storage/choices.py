"""The pages' settings, in one file for each owner, which is changed one choice at a time."""

import os.path
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import EarmarkError
from .documents import Body, Format, to_plain
from .files import locked, read_bytes, write_atomic
from .workspace import owner_folder


@dataclass(frozen=True)
class _Choices:
    choices: dict[str, Any]


_FILE = "choices.json"
_OF_ONE_PAGE = re.compile(r"(audit|benchmark|explain|scan)(\.[0-9a-f]{24}\..+)")
_FOLDER = re.compile(r"(audit|benchmark|hans|repair|scan|stress).*\.(folder|iemocap|negatives|path|typed)")


def _chosen_once(body: Body, version: int) -> Body:
    """In version 1 each page had its own model and clips, and a model's name or a folder's path was typed."""
    choices = dict(body["choices"])
    for key, value in sorted(body["choices"].items()):
        if found := _OF_ONE_PAGE.fullmatch(key):  # the digest is a model's or a folder's
            choices[f"model{found[2]}"] = choices[f"set{found[2]}"] = value
        if not (typed := isinstance(value, str) and value.strip().strip("\"'")):
            continue
        if key.endswith(".another"):
            choices.setdefault("models.added", []).append(typed.removeprefix("https://huggingface.co/"))
        elif _FOLDER.fullmatch(key):
            folder = os.path.realpath(os.path.expanduser(typed))  # noqa: PTH111 (Path's raises for ~nobody)
            choices.setdefault("sets.folders", []).append(folder)
        elif re.fullmatch(r"[a-z]+[._]recognizer", key):
            choices.setdefault("recognizer", typed)
    return {"choices": choices}


_FORMAT = Format("choices", 2, _Choices, upgrade=_chosen_once)


def stored_choices(owner: str) -> dict[str, Any]:
    return choices_in(owner_folder(owner))


def choices_in(folder: Path) -> dict[str, Any]:
    """The choices in an owner's folder, of any version. Older audits and projects rely on them."""
    try:
        return _FORMAT.load(folder / _FILE).choices
    except EarmarkError:
        return {}


def change_choice(owner: str, key: str, change: Callable[[Any], Any], default: Any = None) -> Any:
    """Apply `change` to a choice as it is stored now, then store and return the new value."""
    with locked(path := _path(owner)):
        choices = _read_or_set_aside(path) if path.exists() else {}
        choices[key] = to_plain(change(default if choices.get(key) is None else choices[key]))
        _FORMAT.save(_Choices(choices), path)
    return choices[key]


def _read_or_set_aside(path: Path) -> dict[str, Any]:
    """Read the choices. An unreadable file is copied aside, as it may be the only record of some work."""
    data = read_bytes(path)
    try:
        return _FORMAT.decode(data, name=path.name).choices
    except EarmarkError:
        write_atomic(path.with_name(f"choices.unreadable-{time.time_ns()}.json"), data)
        return {}


def _path(owner: str) -> Path:
    return owner_folder(owner) / _FILE
