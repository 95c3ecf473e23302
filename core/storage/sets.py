"""Uploaded sets of clips: files and zip archives, laid out as the one folder that they came from."""

import shutil
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from ..errors import EarmarkError
from .documents import Format
from .files import digest_of
from .uploads import safe_name
from .workspace import owner_folder

SETS = "sets"
MOST_FILES, MOST_BYTES = 50_000, 4 * 10**9
_RECORD = ".set.json"


@dataclass(frozen=True)
class _Record:
    """Written beside a set's folder once that is whole. `title` is what the set is called."""

    title: str
    folder: str


@dataclass(frozen=True)
class _Member:
    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[Any]]


_FORMAT = Format("clip-set", 1, _Record)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def store_set(owner: str, uploads: Sequence[Path]) -> Path:
    """Make a set of stored uploads, and return its folder. Of several archives, each becomes a subfolder."""
    home = owner_folder(owner) / "uploads" / SETS / digest_of(sorted(map(str, uploads)))
    archives = list(filter(is_archive, uploads))
    first = archives[0].stem if archives else uploads[0].name
    title = f"{first} and {len(uploads) - 1:,} more" if uploads[1:] else first
    record = _Record(title, safe_name(title))
    try:
        with ExitStack() as opened:
            members = [
                _Member((each.name,), each.stat().st_size, partial(each.open, "rb"))
                for each in uploads
                if each not in archives
            ]
            for each in archives:
                members += _members(opened.enter_context(_archive(each)), (each.stem,) * bool(archives[1:]))
            _check(members, title)
            if not (home / record.folder).exists():
                _write(members, home / record.folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # the last, for a password
        raise EarmarkError(f"{title} cannot be unpacked. Zip it again, with no password.") from error
    except OSError as error:
        raise EarmarkError(f"{title} cannot be stored: {error.strerror or error}.") from error
    _FORMAT.save(record, home / _RECORD)
    return home / record.folder


def stored_sets(owner: str) -> dict[Path, str]:
    """The folder and the title of each of an owner's sets, newest first."""
    found = {}
    records = owner_folder(owner).glob(f"uploads/{SETS}/*/{_RECORD}")
    for path in sorted(records, key=lambda path: -path.stat().st_mtime_ns):
        with suppress(EarmarkError):  # the Saved page still lists its folder
            record = _FORMAT.load(path)
            found[path.with_name(record.folder)] = record.title
    return {folder: title for folder, title in found.items() if folder.is_dir()}


def _archive(path: Path) -> zipfile.ZipFile:
    """macOS writes names in UTF-8 without saying so, and Windows writes them in the format's own encoding."""
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _members(archive: zipfile.ZipFile, within: tuple[str, ...]) -> Iterator[_Member]:
    """An archive's files, without hidden ones and links, and without a folder that holds them all."""
    files = []
    for info in archive.infolist():
        parts = [part for part in info.filename.replace("\\", "/").split("/") if part != "."]
        if ".." in parts or parts[:1] == [""]:
            raise EarmarkError(f"{info.filename!r} lies outside its archive, so nothing was unpacked.")
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in parts)
        if parts and parts[-1] and not is_hidden and not stat.S_ISLNK(info.external_attr >> 16):
            files.append((info, [safe_name(part) for part in parts if part]))
    is_wrapped = len({parts[0] for _, parts in files}) == 1 and all(parts[1:] for _, parts in files)
    for info, parts in files:
        yield _Member((*within, *parts[is_wrapped:]), info.file_size, partial(archive.open, info))


def _check(members: Sequence[_Member], title: str) -> None:
    """The stated sizes can be trusted, since zipfile never reads past them."""
    if len(members) > MOST_FILES or sum(each.size for each in members) > MOST_BYTES:
        raise EarmarkError(
            f"{title} is over the limit of {MOST_FILES:,} files or {MOST_BYTES / 10**9:g} GB. "
            "Upload a part of it, or name its folder when you start: earmark app --data FOLDER"
        )
    for name, count in Counter("/".join(each.parts).casefold() for each in members).most_common(1):
        if count > 1:
            raise EarmarkError(f"Two files are named {name}. Upload their folders as one zip file instead.")


def _write(members: Sequence[_Member], folder: Path) -> None:
    """The folder appears only when it is whole."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        (draft := Path(scratch, "set")).mkdir()
        for member in members:
            (path := draft.joinpath(*member.parts)).parent.mkdir(parents=True, exist_ok=True)
            with member.open() as source, path.open("wb") as file:
                shutil.copyfileobj(source, file)
        draft.rename(folder)
