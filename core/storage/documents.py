"""The one codec: typed values to versioned JSON documents and back.

A value is a dataclass, or anything else that msgspec can check. Within it, a `Path` is stored as text, an
array as nested lists and a DataFrame as a list of rows. Keys that a type does not know are ignored, so a
field with a default can be added without a new version.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from ..errors import EarmarkError
from ..units import Unit, Work
from .files import decode_document, read_bytes, write_atomic
from .workspace import LOCAL_OWNER, owner_folder

T = TypeVar("T")
Body = dict[str, Any]

_TABLE_DIGITS = 10
_CACHE_VERSION = 2


def to_plain(value: Any) -> Any:
    """The value as JSON would give it back: dicts, lists, text and numbers, with None for NaN."""
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=_encode_other))


def from_plain(data: Any, kind: Any) -> Any:
    """The reverse of `to_plain`. Raises ValueError if the data is not of the type `kind`."""
    return msgspec.convert(data, kind, dec_hook=_decode_other, str_keys=True)


def _encode_other(value: Any) -> Any:
    # By their methods, since importing numpy and pandas would slow every command's start.
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "columns"):
        return json.loads(value.to_json(orient="records", double_precision=_TABLE_DIGITS))
    return value.tolist()


def _decode_other(kind: Any, data: Any) -> Any:
    if kind.__name__ == "ndarray":
        import numpy as np

        return np.array(msgspec.convert(data, list), dtype=float)
    return kind(msgspec.convert(data, list[Body]) if kind.__name__ == "DataFrame" else data)


@dataclass(frozen=True)
class Format(Generic[T]):
    """Documents that hold a dataclass of `type`, beside their `format` and `version` keys.

    `upgrade` is given the body of a document from an earlier version, with that version's number.
    """

    name: str
    version: int
    type: type[T]
    upgrade: Callable[[Body, int], Body] = field(default=lambda body, _: body, kw_only=True)

    def encode(self, value: T, **extra: Any) -> bytes:
        """Make the document. `extra` keys are for other programs that read the file."""
        head = {"format": f"earmark.{self.name}", "version": self.version}
        return msgspec.json.encode(head | to_plain(value) | extra, enc_hook=_encode_other)

    def decode(self, data: bytes, *, name: str) -> T:
        """Read a document. `name` stands for the file in messages."""
        body, version = decode_document(data, self.name, self.version, name=name)
        try:
            return from_plain(self.upgrade(body, version) if version < self.version else body, self.type)
        except (KeyError, TypeError, ValueError, EarmarkError) as error:
            raise EarmarkError(f"{name} is damaged: it is not a whole {self.name}. ({error})") from error

    def save(self, value: T, path: Path, **extra: Any) -> None:
        write_atomic(path, self.encode(value, **extra))

    def load(self, path: Path) -> T:
        return self.decode(read_bytes(path), name=str(path))


class Result(Protocol):
    @property
    def key(self) -> str:
        """The file's name without its suffix, perhaps within a folder. A repeated run has the same key."""

    @property
    def title(self) -> str:
        """Plain text that tells it from other results of its kind."""


R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class ResultKind(Format[R]):
    """Results that are stored for their owner, and listed on the Saved page under `heading`.

    They lie in the owner's `folder`, where `pattern` matches them. `earlier` has patterns, from the owner's
    own folder, for the places where an earlier release stored them.
    """

    heading: str
    folder: str
    pattern: str = "*.json"
    earlier: tuple[str, ...] = ()

    def folder_of(self, owner: str = LOCAL_OWNER) -> Path:
        return owner_folder(owner) / self.folder

    def path_of(self, result: R, owner: str = LOCAL_OWNER) -> Path:
        return self.folder_of(owner) / f"{result.key}.json"

    def store(self, result: R, owner: str = LOCAL_OWNER) -> Path:
        self.save(result, path := self.path_of(result, owner))
        return path

    def paths(self, owner: str = LOCAL_OWNER) -> Iterator[Path]:
        for pattern in (f"{self.folder}/{self.pattern}", *self.earlier):
            yield from owner_folder(owner).glob(pattern)


@dataclass(frozen=True)
class Cache(Generic[T]):
    """Documents that only save work. One that is damaged, or holds another type, counts as absent."""

    name: str
    type: Any

    def save(self, value: T, path: Path) -> None:
        body = to_plain({"value": value})
        head = {"format": f"earmark.{self.name}", "version": _CACHE_VERSION}
        write_atomic(path, msgspec.json.encode(head | {"checksum": _checksum(body)} | body))

    def load(self, path: Path) -> T | None:
        with suppress(EarmarkError, KeyError, ValueError):
            body, _ = decode_document(read_bytes(path), self.name, _CACHE_VERSION, name=path.name)
            if body.pop("checksum") == _checksum(body):
                return from_plain(body["value"], self.type)
        return None

    def unit(self, work: Work[T], path: Path | None) -> Unit[T]:
        """Make a unit of work whose result is cached at `path`. Without a path, nothing is saved."""
        if path is None:
            return Unit(work)
        return Unit(work, lambda: self.load(path), lambda value: self.save(value, path))


def _checksum(body: Body) -> str:
    return hashlib.sha256(msgspec.json.encode(body)).hexdigest()[:24]
