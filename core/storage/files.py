"""Atomic writes, listing a folder, and JSON documents that carry their format and its version."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from filelock import FileLock

from ..errors import EarmarkError, disk_full_in

T = TypeVar("T")

_PAUSES = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_OF_THE_DRIVE = ("lost+found", "System Volume Information", "$RECYCLE.BIN")


def write_atomic(path: Path, data: bytes | BinaryIO) -> None:
    """Write a file so that readers see the old one or the whole new one, even if the writer dies."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.writelines([data] if isinstance(data, bytes) else iter(partial(data.read, 2**20), b""))
                file.flush()
                os.fsync(file.fileno())
            _when_free(lambda: draft.replace(path))
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _cannot_write(path, error) from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other threads and processes from changing this file between a read and a write."""
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise _cannot_write(path, error) from error
    try:
        yield
    finally:
        lock.release()


def _cannot_write(path: Path, error: OSError) -> EarmarkError:
    return EarmarkError(disk_full_in(error) or f"Cannot write {path}: {error.strerror}.")


def _when_free(action: Callable[[], T]) -> T:
    """Retry an action, since Windows refuses to replace a file that is being read, and the reverse."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def read_bytes(path: Path) -> bytes:
    try:
        return _when_free(path.read_bytes)
    except OSError as error:
        raise EarmarkError(f"Cannot read {path}: {error.strerror}.") from error


def visible_files(folder: Path) -> list[Path]:
    """List the files at any depth, following links to other folders.

    Hidden files and folders are left out: `._clip.wav` and `.ipynb_checkpoints/` hold no data of the user's.
    Any other folder that cannot be read is refused, since a class or a speaker would go missing unseen.
    """
    files, walked = list[Path](), [folder.resolve()]

    def leads_somewhere_new(link: Path) -> bool:
        target = link.resolve()
        if any(target.is_relative_to(each) or each.is_relative_to(target) for each in walked):
            return False
        walked.append(target)
        return True

    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise EarmarkError(
                f"Cannot read {error.filename}: {error.strerror}. Allow reading it, or move it away."
            ) from error

    def visible(parent: str, names: list[str]) -> list[Path]:
        return [Path(parent, name) for name in sorted(names) if name[0] != "." and name not in _OF_THE_DRIVE]

    try:
        for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
            within = visible(parent, subfolders)
            subfolders[:] = [
                each.name for each in within if not each.is_symlink() or leads_somewhere_new(each)
            ]
            files += filter(Path.is_file, visible(parent, names))
    except PermissionError as error:  # a folder that can be listed, but not entered
        refuse(error)
    return sorted(files)


def decode_document(data: bytes | str, kind: str, version: int, *, name: str) -> tuple[dict[str, Any], int]:
    """The body of a document of this kind, and its version, which is no newer than `version`."""
    try:
        body = json.loads(data)
        found_kind, found_version = body.pop("format"), int(body.pop("version"))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise EarmarkError(f"{name} is damaged, or is not an Earmark {kind} file.") from error
    if found_kind != f"earmark.{kind}":
        raise EarmarkError(f"{name} holds {found_kind!r}, not 'earmark.{kind}'.")
    if found_version > version:
        raise EarmarkError(f"{name} was saved by a newer Earmark. Upgrade to open it.")
    return body, found_version


def digest_of(value: Any) -> str:
    """A short, stable name for plain data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
