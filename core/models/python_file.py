"""Objects named as `mine.py:model`. This runs the file, so a browser must never choose it.

A Python model's weights may be in any file. Python reports each file that it opens, through an audit hook.
A native runtime reports nothing, so the files that the model names count too.
"""

import importlib.util
import os
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, TypeVar

from ..errors import EarmarkError
from ..storage.files import digest_of
from .identity import WEIGHT_SUFFIXES, fingerprint, record_files, recorded_files
from .named_files import named_files
from .sources import split_python_source

T = TypeVar("T")

_CORE = Path(__file__).resolve().parents[1]
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
_EVENTS = frozenset({"open", "exec", "os.listdir", "os.scandir"})
_DEVICES = ("/proc", "/sys", "/dev")
_SYSTEM = ("/etc", "/usr/share", "/usr/lib")
_MODULE_PREFIX = "earmark_user_"

_ADDED_FOLDERS: list[str] = []
_IMPORTED_FILES: set[str] = set()  # the user's own modules that models have imported
_watching = threading.local()


def load_python_model(source: str, prepare: Callable[[Callable[..., Any]], T]) -> tuple[T, str]:
    """Run a Python model's file, and return what `prepare` makes of the model, with its fingerprint.

    `prepare` should call the object, so that weights which load at the first call are seen too.
    """
    for _ in range(2):
        watch = _Watch(source)
        with watch.loading():
            prepared = prepare(_Watched(_run_file(source), watch))
        # If a file changed during the load, load again. If it changes twice, the model itself writes it.
        if not any(map(watch.has_changed, watch.files())):
            break
    watch.record_loading()
    return prepared, fingerprint(source)


def _run_file(source: str) -> Callable[..., Any]:
    path, name = split_python_source(source)
    spec = importlib.util.spec_from_file_location(_MODULE_PREFIX + digest_of(str(path)), path)
    assert spec
    _offer_neighbours(path.parent)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        # Compiled afresh: cached bytecode misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    except (Exception, SystemExit) as error:
        raise EarmarkError(f"Running {path.name} failed with {type(error).__name__}: {error}") from error
    if not callable(found := getattr(module, name, None)):
        raise EarmarkError(f"{path.name} has no function or callable object named {name!r}.")
    return found


def _offer_neighbours(folder: Path) -> None:
    """Let a model's file import its neighbours, afresh each time. Installed packages take precedence."""
    modules = dict(sys.modules)
    own = {name.partition(".")[0] for name, module in modules.items() if _file_of(module) in _IMPORTED_FILES}
    for name in modules:
        if name.partition(".")[0] in own and not name.startswith(_MODULE_PREFIX):
            del sys.modules[name]
    if str(folder) not in sys.path or str(folder) in _ADDED_FOLDERS:
        _ADDED_FOLDERS[:] = dict.fromkeys([str(folder), *_ADDED_FOLDERS])
        sys.path[:] = [*(each for each in sys.path if each not in _ADDED_FOLDERS), *_ADDED_FOLDERS]
    importlib.invalidate_caches()


class _Watched:
    """The user's model and its attributes, watched so that files opened in later calls are recorded too."""

    def __init__(self, function: Callable[..., Any], watch: "_Watch") -> None:
        self._function, self._watch = function, watch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __call__(self, *arguments: Any) -> Any:
        if self._watch.loaded is None:
            return self._function(*arguments)
        with self._watch.listening():
            answer = self._function(*arguments)
        self._watch.record_later()
        return answer


@dataclass
class _Watch:
    """The files that one load of a model has used. Paths are kept as given, and checked only at the end."""

    source: str
    started_ns: int = field(default_factory=time.time_ns)
    used: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    loaded: set[Path] | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Notes what Python opens, in this thread. It costs next to nothing."""
        _install_hook()
        before, _watching.watch = getattr(_watching, "watch", None), self
        try:
            yield
        finally:
            _watching.watch = before

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Notes what Python opens, and at the end, what the model names."""
        no_bytecode = sys.dont_write_bytecode
        sys.dont_write_bytecode = True  # it would hide an edit made within the same second
        try:
            with self.listening():
                yield
        finally:
            sys.dont_write_bytecode = no_bytecode
        modules = [each for each in list(sys.modules.values()) if _file_of(each) in self.used]
        folder = split_python_source(self.source)[0].parent
        self.used.update(map(str, named_files(modules, folder, lambda each: _is_users(_file_of(each)))))

    def files(self) -> set[Path]:
        folder, found = split_python_source(self.source)[0].parent, _existing(self.used)
        return {path for path in found if str(path) not in self.written and _belongs(path, folder)}

    def has_changed(self, path: Path) -> bool:
        return path.is_file() and self.started_ns <= path.stat().st_ctime_ns <= time.time_ns()

    def record_loading(self) -> None:
        self.loaded = {path for path in self.files() if not self.has_changed(path)}
        record_files(self.source, self.loaded, recorded_files(self.source, "later"))
        self.used.clear()

    def record_later(self) -> None:
        assert self.loaded is not None
        if self.used:
            if new := {path for path in self.files() - self.loaded if not self.has_changed(path)}:
                later = recorded_files(self.source, "later") | new
                record_files(self.source, recorded_files(self.source, "loading"), later)
            self.used.clear()


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not (watch := getattr(_watching, "watch", None)):
        return
    if event == "exec":
        if _is_users(file := getattr(arguments[0], "co_filename", "")):
            watch.used.add(file)
            _IMPORTED_FILES.add(file)
    elif isinstance(arguments[0], str | bytes | os.PathLike):
        path = str(_absolute(os.fsdecode(arguments[0])))
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            watch.written.add(path)
        elif _is_on_users_behalf(sys._getframe(1)):
            watch.used.add(path)


def _is_on_users_behalf(frame: FrameType | None) -> bool:
    """Whether a file is opened for the model, and not by a library that is being imported.

    Imports do not count, because another process may have made them before it loaded the model.
    """
    while frame and not _is_users(file := frame.f_code.co_filename) and file != __file__:
        if frame.f_code.co_name == "<module>" or "importlib._bootstrap" in file:
            return False
        frame = frame.f_back
    return True


def _absolute(name: str) -> Path:
    """Make a path absolute without resolving links, so that pointing one at other weights is a change."""
    return Path(os.path.abspath(name))  # noqa: PTH100


def _existing(names: Any) -> set[Path]:
    paths = set()
    for name in list(names):
        with suppress(OSError, ValueError):
            if os.access(path := _absolute(name), os.R_OK) and (path.is_file() or path.is_dir()):
                paths.add(path)
    return paths


def _belongs(path: Path, folder: Path) -> bool:
    """Whether a file is the model's. Of libraries' and the system's, only weights and hub revisions are."""
    if "__pycache__" in path.parts or any(map(path.is_relative_to, _DEVICES)):
        return False
    is_hidden = any(part.startswith(".") for part in path.parent.parts)
    is_system = not path.is_relative_to(folder) and (is_hidden or any(map(path.is_relative_to, _SYSTEM)))
    if is_system or _is_installed(path):
        return path.name.lower().endswith(WEIGHT_SUFFIXES) or path.parent.name == "refs"
    return True


def _is_installed(path: Path) -> bool:
    is_package = "site-packages" in path.parts or "dist-packages" in path.parts
    return is_package or any(map(path.resolve().is_relative_to, (_STANDARD_LIBRARY, _CORE)))


def _file_of(module: Any) -> str:
    return (vars(module).get("__file__") or "") if type(module) is ModuleType else ""


@cache
def _is_users(code_file: str) -> bool:
    return code_file.lower().endswith(".py") and not _is_installed(Path(code_file))
