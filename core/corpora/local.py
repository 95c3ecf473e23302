"""The audio on this machine: folders of files, and the corpora from `--data` and `earmark fetch`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from ..audio.clip import Clip
from ..audio.codec import AUDIO_SUFFIXES, load_audio
from ..errors import EarmarkError
from ..storage.files import visible_files
from ..storage.text import printable, storable
from ..storage.workspace import workspace
from ..tables.sheet import first_few

RATE = 16_000
_SOUNDS_CACHED = 512


@dataclass(frozen=True)
class LabelledFile:
    """An audio file and its class. Files of one `group`, such as a speaker, stay on one side of a split."""

    path: Path
    label: str
    group: str


def audio_files(folder: Path) -> list[Path]:
    """A folder's audio files at any depth, but for those whose names could not be written into a result."""
    files = visible_files(storable(folder))
    return [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES and printable(path) == str(path)]


def passed_over(folder: Path, used: Iterable[Path]) -> list[str]:
    """Make a note that counts a folder's visible files that are neither among `used` nor within them."""
    folder = folder.absolute()
    taken = {path.absolute() for path in used} - {folder, *folder.parents}
    paths = (path for path in visible_files(folder) if path not in taken and taken.isdisjoint(path.parents))
    names = sorted(path.relative_to(folder).as_posix() for path in paths)
    misnamed = [printable(name) for name in names if printable(name) != name]
    notes = [f"Passed over {first_few(misnamed)}: a name must be UTF-8 text. Rename it."] if misnamed else []
    if not (others := [name for name in names if printable(name) == name]):
        return notes
    count = f"{len(others):,} files that are" if len(others) > 1 else "1 file that is"
    return [*notes, f"Passed over {count} not audio in a format that Earmark reads: {first_few(others)}."]


def fetched_folder() -> Path:
    return workspace() / "corpora"


class Corpora:
    """Finds corpora in some root folders, by path or by name. `esc50` also finds `ESC-50-master`."""

    def __init__(self, roots: Sequence[str | Path] = ()) -> None:
        self._roots = [*map(Path, roots), fetched_folder()]
        self.files = cache(self._files)
        self.sound = lru_cache(_SOUNDS_CACHED)(self._sound)

    def folders(self, corpus: str) -> list[Path]:
        if Path(corpus).is_absolute():
            return [Path(corpus)] if Path(corpus).is_dir() else []
        places = (place for root in self._roots for place in (root, *sorted(root.glob("*/"))))
        return [place for place in places if _plain(place.name) == corpus and place.is_dir()]

    def path(self, corpus: str, name: str) -> Path:
        if not corpus:
            return Path(name)
        if name not in self.files(corpus):
            raise EarmarkError(f"{name} of the corpus {corpus} is not on this machine.")
        return self.files(corpus)[name]

    def _files(self, corpus: str) -> dict[str, Path]:
        """Index a corpus by file name without the suffix, so that a copy in another format or layout works.

        Files that share a name keep their subfolders in it.
        """
        files: dict[str, Path] = {}
        for folder in self.folders(corpus):
            paths = audio_files(folder)
            stems = Counter(path.stem for path in paths)
            for path in paths:
                whole = path.relative_to(folder).with_suffix("").as_posix()
                files.setdefault(path.stem if stems[path.stem] == 1 else whole, path)
        return dict(sorted(files.items()))

    def _sound(self, corpus: str, name: str) -> Clip:
        return load_audio(self.path(corpus, name)).at_rate(RATE)


def _plain(folder_name: str) -> str:
    return re.sub(r"[\W_]|master$", "", folder_name.casefold())
