"""Uploads, kept so that a reload or a worker process finds them again."""

import hashlib
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

from .files import digest_of, read_bytes, write_atomic
from .workspace import owner_folder

_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]')


def store_upload(owner: str, kind: str, name: str, data: bytes | BinaryIO) -> Path:
    """Store an upload under its own name, in a folder that is named for its content."""
    file: Any = io.BytesIO(data) if isinstance(data, bytes) else data
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    if not (path := owner_folder(owner) / "uploads" / kind / digest[:24] / safe_name(name)).exists():
        file.seek(0)
        write_atomic(path, file)
    return path


def safe_name(name: str) -> str:
    return _UNSAFE_IN_NAME.sub("_", name).strip(". ").encode()[-200:].decode(errors="ignore") or "upload"


def store_together(owner: str, kind: str, files: Iterable[Path]) -> Path:
    """A folder with copies of uploads that must lie side by side. Of two with one name, the later is kept."""
    named = {file.name: file for file in files}
    folder = owner_folder(owner) / "uploads" / kind / digest_of(sorted(map(str, named.values())))[:24]
    for name, file in named.items():
        if not (folder / name).exists():
            write_atomic(folder / name, read_bytes(file))
    return folder


def list_uploads(owner: str, kind: str = "*") -> list[Path]:
    """List an owner's uploads, newest first."""
    paths = owner_folder(owner).glob(f"uploads/{kind}/*/[!.]*")
    return sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True)


def is_deleted_upload(owner: str, value: object) -> bool:
    """Whether `value` is the path, as text, of an upload that is no longer there."""
    is_upload = isinstance(value, str) and value.startswith(f"{owner_folder(owner) / 'uploads'}{os.sep}")
    return is_upload and not Path(str(value)).exists()
