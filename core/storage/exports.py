"""Files that the user names. Earmark replaces only those that it wrote, and that nobody has changed since."""

import hashlib
from contextlib import suppress
from pathlib import Path

from ..errors import EarmarkError
from .files import digest_of, read_bytes, write_atomic
from .workspace import workspace


def check_export(path: Path, *, overwrite: bool) -> None:
    """Refuse a path that holds somebody's work. Call it before slow work, whose result would be wasted."""
    if path.is_dir():
        raise EarmarkError(f"Cannot write {path}: it is a folder.")
    if not overwrite and path.is_file() and (data := read_bytes(path)) and not _receipt(path, data).exists():
        raise EarmarkError(
            f"{path} is already there, and Earmark did not write it or it has been changed since. "
            "Name another file, or replace it with --overwrite (in Python, overwrite=True)."
        )


def write_export(path: Path, data: bytes, *, overwrite: bool) -> None:
    check_export(path, overwrite=overwrite or (path.is_file() and read_bytes(path) == data))
    remember_export(path, data)  # first, so that a run that is killed in between can be repeated
    write_atomic(path, data)


def remember_export(path: Path, data: bytes) -> None:
    with suppress(EarmarkError):  # a workspace that cannot be written must not cost the user the export
        write_atomic(_receipt(path, data), b"")


def _receipt(path: Path, data: bytes) -> Path:
    """An empty file in the workspace, whose name says that Earmark wrote these bytes to this path."""
    place = str(path.parent.resolve() / path.name)
    return workspace() / "exported" / digest_of([place, hashlib.sha256(data).hexdigest()])
