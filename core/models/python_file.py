"""Objects named as `mine.py:model`. This runs the file, so a browser must never choose it."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import EarmarkError
from ..storage.files import digest_of

_ADDED_FOLDERS: list[str] = []


def is_python_source(source: str) -> bool:
    return any(part.lower().endswith(".py") for part in (source, source.rpartition(":")[0]))


def split_python_source(source: str) -> tuple[Path, str]:
    """The file's absolute path and the object's name."""
    if source.lower().endswith(".py"):
        raise EarmarkError(f"Name the model inside the file too, as in {source}:model.")
    file, _, name = source.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise EarmarkError(f"There is no Python file at {path}. Check the path.")
    return path, name


def load_python_object(source: str) -> Callable[..., Any]:
    path, name = split_python_source(source)
    spec = importlib.util.spec_from_file_location(f"earmark_user_{digest_of(str(path))}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    _offer_neighbours(path.parent)
    try:
        # Compiled afresh: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        raise EarmarkError(f"Running {path.name} failed with {type(error).__name__}: {error}") from error
    if not callable(found := getattr(module, name, None)):
        raise EarmarkError(f"{path.name} has no function or callable object named {name!r}.")
    return found


def _offer_neighbours(folder: Path) -> None:
    """A file may import its neighbours: after installed packages, but before another model's namesakes."""
    if str(folder) in sys.path and str(folder) not in _ADDED_FOLDERS:
        return
    neighbours = {each.stem for each in folder.iterdir() if each.suffix in ("", ".py")}
    places = [Path(each) for each in _ADDED_FOLDERS]
    for name, module in list(sys.modules.items()):
        if (top := name.partition(".")[0]) in neighbours:
            file = Path(getattr(module, "__file__", None) or "")
            if any(file == place / f"{top}.py" or file.is_relative_to(place / top) for place in places):
                del sys.modules[name]
    _ADDED_FOLDERS[:] = dict.fromkeys([str(folder), *_ADDED_FOLDERS])
    sys.path[:] = [*(each for each in sys.path if each not in _ADDED_FOLDERS), *_ADDED_FOLDERS]
    importlib.invalidate_caches()
