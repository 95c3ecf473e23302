"""The files that a Python model names, in its code or in the objects that it holds once it is loaded.

This is how weights are found that a native runtime opens, such as those of ONNX Runtime, LiteRT and XGBoost.
"""

import ast
import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from .identity import WEIGHT_SUFFIXES

# A mention of one of these is more likely an example or an output than a part of the model.
_NOT_PARTS = ("", ".wav", ".flac", ".ogg", ".mp3", ".csv", ".html", ".png", ".log", ".md")
_IN_A_SAVED_MODEL = ("model.safetensors", "model.safetensors.index.json", "model.bin", "saved_model.pb")
_FOLDER_DEPTH, _OBJECT_DEPTH = 3, 10
_MOST_ITEMS = 200  # a larger collection is data, such as a vocabulary
_LONGEST_PATH = 1024


def named_files(modules: list[ModuleType], folder: Path, is_users: Callable[[Any], bool]) -> set[Path]:
    """The files and saved models that `modules` name. A path may be in pieces, as in `HERE / "a" / "b"`."""
    names = {each for each in _texts(modules, is_users) if len(each) < _LONGEST_PATH and each.isprintable()}
    names |= {os.environ.get(each, "") for each in names}
    names |= {each.lstrip("/") for each in names}  # as in f"{HERE}/net.onnx"
    names = {os.path.expanduser(each) for each in names if each.strip("./")}  # noqa: PTH111
    paths, folders = set[Path](), {folder, folder.parent, Path.cwd()}
    for _ in range(_FOLDER_DEPTH):
        paths |= (new := _readable(folders, names) - paths)
        folders = set(filter(Path.is_dir, new))
    folders = {folder, *filter(Path.is_dir, paths)}
    found = {each for each in paths - folders if each.suffix.lower() not in _NOT_PARTS}
    # A mere ending completes a name that is worked out, as in f"{name}.tflite".
    endings = {each for each in names if each.endswith(WEIGHT_SUFFIXES) and each[0] in "._-"}
    found |= {file for each, ending in product(folders, endings) for file in each.glob(f"*{ending}")}
    return found | {each.parent for each in _readable(folders, _IN_A_SAVED_MODEL)}


def _readable(folders: Iterable[Path], names: Iterable[str]) -> set[Path]:
    return {path for folder, name in product(folders, names) if os.access(path := folder / name, os.R_OK)}


def _texts(modules: list[ModuleType], is_users: Callable[[Any], bool]) -> Iterator[str]:
    """The strings in the user's code and objects. A library's own globals are none of the model's."""
    seen: dict[int, Any] = {}
    held: list[Any] = list(modules)
    for _ in range(_OBJECT_DEPTH):
        fresh, held = {id(each): each for each in held if id(each) not in seen}, []
        seen |= fresh
        for each in fresh.values():
            if issubclass(kind := type(each), str | Path):
                yield str(each)
            elif issubclass(kind, ModuleType):
                if is_users(each):
                    held += [value for name, value in vars(each).items() if not name.startswith("__")]
                    held += [each.__file__, *_constants(Path(each.__file__))]
            elif issubclass(kind, type | FunctionType):
                held += [
                    sys.modules.get(each.__module__),
                    *(each.__closure__ or () if kind is FunctionType else ()),
                ]
            elif len(inside := gc.get_referents(each)) < _MOST_ITEMS:
                held += inside


def _constants(file: Path) -> list[Any]:
    try:
        return [
            node.value for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Constant)
        ]
    except (OSError, SyntaxError):
        return []  # it was edited or removed after it was imported
