"""Files that the user names. Earmark replaces only those that it wrote, and that nobody has changed since."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from ..errors import EarmarkError
from .files import digest_of, read_bytes, write_atomic
from .workspace import workspace

T = TypeVar("T")
Exports = Mapping[str, Callable[[T], bytes]]  # the files that a result can be saved as, by suffix


def known_suffix(path: Path, suffixes: Collection[str]) -> str:
    """The longest of the suffixes that ends the path's name."""
    if not (path.suffix and (found := [each for each in suffixes if f".{path.name.lower()}".endswith(each)])):
        raise EarmarkError(
            f"Cannot tell what to save as {path}. End its name in one of {', '.join(suffixes)}."
        )
    return max(found, key=len)


def check_not_input(path: Path, inputs: Iterable[Path | None]) -> None:
    if path.exists() and any(each and each.exists() and each.samefile(path) for each in inputs):
        raise EarmarkError(
            f"{path} is also an input. Saving would overwrite an input for good: name another."
        )


def save_as(path: str | Path | None, exports: Exports[T], result: T, *, overwrite: bool) -> None:
    """Write the export that the suffix names, if there is a path."""
    if path is not None:
        write_export(Path(path), exports[known_suffix(Path(path), exports)](result), overwrite=overwrite)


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


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    """A zip archive of these names and contents."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files:
            archive.writestr(name, data)
    return buffer.getvalue()


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise EarmarkError(f"{folder} is already there. Name a new or empty folder.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft beside `folder` to write in. If anything is written, it takes that place once it is whole."""
    check_new_folder(folder)
    folder = folder.resolve()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".draft-", dir=folder.parent) as drafts:
            yield (draft := Path(drafts, "new"))
            if draft.exists():
                with suppress(FileNotFoundError):
                    folder.rmdir()
                draft.rename(folder)
    except OSError as error:
        raise EarmarkError(f"Cannot write {folder}: {error.strerror}.") from error


def _receipt(path: Path, data: bytes) -> Path:
    """An empty file in the workspace, whose name says that Earmark wrote these bytes to this path."""
    place = str(path.parent.resolve() / path.name)
    return workspace() / "exported" / digest_of([place, hashlib.sha256(data).hexdigest()])
