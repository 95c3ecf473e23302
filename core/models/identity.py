"""A model's identity: one fingerprint that changes when its weights do.

Nothing here imports torch or runs a user's file, so a page can ask at every click. What a Python model
reads is known only by running it: `python_file` watches it load, and leaves a record for this module.
"""

import hashlib
import json
import mmap
import time
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, fields
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from ..errors import EarmarkError, import_extra
from ..storage.documents import Cache
from ..storage.files import digest_of, read_bytes
from ..storage.workspace import workspace
from .sources import TRAINED_CARD, is_python_source, local_path, locate, short_name
from .spec import ModelSpec
from .yamnet import SHA256, YAMNET

T = TypeVar("T")

WEIGHT_SUFFIXES = (
    *(".onnx", ".ort", ".tflite", ".safetensors", ".pb", ".h5", ".keras", ".gguf", ".nemo"),
    *(".pt", ".pth", ".pth.tar", ".ckpt", ".bin", ".joblib", ".pkl", ".pickle"),
)
_HASHED_BELOW_BYTES = 20_000_000
_CLOCK_STEP_NS = 2_000_000_000  # the coarsest file clocks cannot tell apart two writes within this
_RECORDS: Cache[dict[str, list[str]]] = Cache("model-files", dict[str, list[str]])
_MODELS_IN_MEMORY = 2


def fingerprint(source: str) -> str:
    """The identity of a located source as it is now: a classifier, a recognizer or a probe's backbone."""
    if source == YAMNET:
        return digest_of([source, SHA256])  # the same before it is downloaded
    path = local_path(source)
    if path is None:
        return _hub_revision(source) or source
    stamps = [_stamp(file) for file in _files(source, path)]
    if (backbone := _changed_backbone(path, stamps)) is not None:
        stamps.append(backbone)
    return digest_of([short_name(source), *stamps])


def model_files(source: str) -> list[Path]:
    """The files in and under a model's folder that it is made of. A hub model has none."""
    if (path := local_path(source)) is None:
        return []
    return [
        file for file in _files(source, path) if file.is_relative_to(path if path.is_dir() else path.parent)
    ]


@dataclass(frozen=True)
class ModelState:
    """Whether the model of a stored result can still be asked. `message` says why not."""

    state: Literal["current", "absent", "changed"]
    message: str = ""


def model_state(stored: ModelSpec, python_allowed: Collection[str] | None = None) -> ModelState:
    """Check a stored result's model. A page passes the only Python files it may run as `python_allowed`."""
    name = short_name(stored.source)
    if is_python_source(stored.source) and python_allowed is not None and stored.source not in python_allowed:
        return ModelState("absent", f"To run {name}, start with: earmark app --model {stored.source}")
    try:
        locate(stored.source)
    except EarmarkError:
        return ModelState("absent", f"The model {name} is not on this machine.")
    if stored.fingerprint is None or _is_current(stored):
        return ModelState("current")
    return ModelState("changed", f"The model {name} has changed since.")


def could_be(stored: ModelSpec, named: ModelSpec) -> bool:
    """Whether loading `named` now could give the model of a stored result. It loads nothing."""
    asked = ((field.name, getattr(named, field.name)) for field in fields(named) if field.compare)
    agrees = all(value in (None, getattr(stored, name)) for name, value in asked if name != "fingerprint")
    return agrees and stored.fingerprint is not None and model_state(stored).state == "current"


def _is_current(stored: ModelSpec) -> bool:
    now = fingerprint(stored.source)
    if local_path(stored.source) is None:
        if now == stored.source:
            return True  # it is not downloaded yet
        if stored.fingerprint == stored.source:
            # Stored before revisions were kept: it can have been this one only if there never was another.
            snapshot = _hub_snapshot(stored.source)
            return snapshot is not None and len(list(snapshot.parent.iterdir())) == 1
    return now == stored.fingerprint


class LoadedModels(Generic[T]):
    """The models that a process used last. One whose fingerprint has changed is loaded again."""

    def __init__(self) -> None:
        self._loaded: dict[Hashable, tuple[T, str | None]] = {}

    def get(self, key: Hashable, source: str, load: Callable[[], tuple[T, str | None]]) -> T:
        """Give the model under `key`, loading it if need be. `load` returns a model and its fingerprint."""
        if key in self._loaded and self._loaded[key][1] == fingerprint(source):
            self._loaded[key] = self._loaded.pop(key)
        else:
            self._loaded.pop(key, None)
            self._loaded = dict([*self._loaded.items(), (key, load())][-_MODELS_IN_MEMORY:])
        return self._loaded[key][0]


def record_files(source: str, loading: Iterable[Path], later: Iterable[Path]) -> None:
    """Note the files and folders that a Python model read while it loaded, and in its later calls."""
    _write_record(source, {"loading": sorted(map(str, loading)), "later": sorted(map(str, later))})


def recorded_files(source: str, when: Literal["loading", "later"]) -> set[Path]:
    return {Path(each) for each in _read_record(source).get(when, ())}


def _files(source: str, path: Path) -> list[Path]:
    if path.is_dir():
        return sorted(file for file in path.iterdir() if file.is_file())
    named = [path]
    if is_python_source(source):
        for each in sorted(recorded_files(source, "loading") | recorded_files(source, "later")):
            named += _weights_in(each) if each.is_dir() else [each]
    files = (file for each in named if each.is_file() for file in (each, *_external_data(each)))
    return [file for file in dict.fromkeys(files) if file.is_file()]


def _weights_in(folder: Path) -> list[Path]:
    """List the weight files in a folder. TensorFlow's saved models keep theirs under variables/."""
    direct = (file for file in folder.glob("*") if file.name.lower().endswith(WEIGHT_SUFFIXES))
    return sorted([*direct, *folder.glob("variables/*")])


def _until_changed(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """Remembers what was read from a file for as long as the file stays as it is."""
    remembered = lru_cache(1024)(lambda file, *status: read(file))

    @wraps(read)
    def reading(file: Path) -> T:
        stat = file.stat()
        if time.time_ns() - max(stat.st_mtime_ns, stat.st_ctime_ns) < _CLOCK_STEP_NS:
            return read(file)
        return remembered(file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)

    return reading


@_until_changed
def _stamp(file: Path) -> str:
    stat = file.stat()
    if stat.st_size > _HASHED_BELOW_BYTES:
        return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return hashlib.sha256(file.read_bytes()).hexdigest()


@_until_changed
def _external_data(file: Path) -> list[Path]:
    """The files in which an ONNX graph keeps its weights."""
    if file.suffix.lower() != ".onnx" or not file.stat().st_size:
        return []
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data.find(b"location") < 0:
            return []  # most graphs hold their own weights, and are slow to parse
    onnx = import_extra("onnx", extra="onnx", purpose=file.name)
    from google.protobuf.message import DecodeError

    try:
        names = set(_locations(onnx.load(file, load_external_data=False)))
    except DecodeError:
        return []  # the runtime says what is wrong with it
    return [file.parent / name for name in sorted(names) if ".." not in Path(name).parts]


def _locations(part: Any) -> Iterator[str]:
    """Where the tensors lie, at any depth of a part of an ONNX graph."""
    yield from (entry.value for entry in getattr(part, "external_data", ()) if entry.key == "location")
    for field, value in part.ListFields():
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(each)


def _hub_snapshot(source: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(source, "config.json")
    except ValueError:
        return None  # no repository can have that name
    return Path(config).parent if isinstance(config, str) else None


def _hub_revision(source: str) -> str | None:
    """The commit in the local cache, which is the one that loads."""
    snapshot = _hub_snapshot(source)
    return snapshot.name if snapshot else None


def _changed_backbone(folder: Path, stamps: list[str]) -> str | None:
    """The fingerprint of a probe's backbone if that has changed, and otherwise None.

    A probe that did not record its backbone is compared with the one that it first met on this machine.
    """
    try:
        card = json.loads(read_bytes(folder / TRAINED_CARD))
        backbone = card["backbone"]
    except (EarmarkError, KeyError, TypeError, ValueError):
        return None
    now = fingerprint(backbone)
    if now == backbone:
        return None  # it is not downloaded yet
    if not (
        then := [card["backbone_fingerprint"]]
        if "backbone_fingerprint" in card
        else _read_record(stamps).get("backbone")
    ):
        _write_record(stamps, {"backbone": (then := [now])})
    return None if then == [now] else now


def _record_path(model: Any) -> Path:
    return workspace() / "model-files" / f"{digest_of(model)}.json"


def _read_record(model: Any) -> dict[str, list[str]]:
    return _RECORDS.load(_record_path(model)) or {}


def _write_record(model: Any, record: dict[str, list[str]]) -> None:
    if record != _read_record(model):
        _RECORDS.save(record, _record_path(model))
