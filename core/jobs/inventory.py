"""Everything that is stored for an owner: what it is, how large, and how to delete it."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from ..ask.asker import answers_folder
from ..audit.data.result import DATA_AUDITS
from ..audit.demo.story import STORIES
from ..audit.model.result import AUDITS
from ..benchmark.result import BENCHMARKS
from ..corpora.downloads import DOWNLOADS
from ..errors import EarmarkError
from ..explain.batch import BATCHES
from ..explain.explanation import EXPLANATIONS
from ..explain.spoken.result import WORD_EXPLANATIONS
from ..models.yamnet import yamnet_path
from ..prioritize.ranking import RANKINGS
from ..prioritize.study.result import STUDIES
from ..recognition.sources import TRANSCRIPTS
from ..recognition.wer import WER_REPORTS
from ..repair.result import MANIFESTS, REPAIRS
from ..repair.study_result import REPAIR_STUDIES
from ..scan.result import MARKS, SCANS
from ..storage.documents import ResultKind
from ..storage.uploads import list_uploads
from ..storage.workspace import LOCAL_OWNER, owner_folder, workspace
from ..stress.files import SPEECH_STRESSES, STRESSES
from ..training.request import TRAINED_PROBES

KINDS: tuple[ResultKind[Any], ...] = (
    EXPLANATIONS,
    WORD_EXPLANATIONS,
    BATCHES,
    BENCHMARKS,
    STORIES,
    AUDITS,
    DATA_AUDITS,
    STRESSES,
    SPEECH_STRESSES,
    SCANS,
    MARKS,
    TRAINED_PROBES,
    RANKINGS,
    TRANSCRIPTS,
    WER_REPORTS,
    STUDIES,
    REPAIRS,
    REPAIR_STUDIES,
    MANIFESTS,
)
UPLOAD, DOWNLOAD, WORK = "Upload", "Download", "Saved work"

# Under the workspace itself, since they are named by their content and serve every owner.
_COMMON_WORK = {
    "transcripts": "Transcripts of single clips",
    "encodings": "Encoded training clips",
    "models": "Probes trained for benchmarks",
    "study-scores": "Trained rankers' scores, from studies",
    "repair-outcomes": "Single runs of repair studies",
    "checkpoints": "Fine-tunings that were stopped",
}


@dataclass(frozen=True)
class Item:
    """A stored thing. `path` opens it, `parts` are its files and folders, and a result has a `kind`."""

    heading: str
    path: Path
    parts: tuple[Path, ...]
    kind: ResultKind[Any] | None = None
    name: str = ""

    @property
    def title(self) -> str:
        return self.name or title_of(self.heading, self.path)

    @cached_property
    def size(self) -> int:
        return sum(map(_size, self.parts))

    @cached_property
    def saved_at(self) -> float:
        return saved_at(self.path)

    def delete(self) -> None:
        try:
            for part in self.parts:
                shutil.rmtree(part) if part.is_dir() else part.unlink(missing_ok=True)
        except OSError as error:
            raise EarmarkError(f"Cannot delete {error.filename}: {error.strerror}.") from error


def inventory(owner: str) -> list[Item]:
    """List an owner's items, newest first and saved work last. Shared work is the local owner's."""
    items = (each for each in (*_results(owner), *_files(owner), *_work(owner)) if each.size)
    return sorted(items, key=lambda each: (each.heading == WORK, -each.saved_at))


def title_of(heading: str, path: Path) -> str:
    """A stored result's title, or the reason why it does not open."""
    try:
        return _title(heading, path, path.stat().st_mtime_ns)
    except (EarmarkError, OSError) as error:
        return f"Unreadable. {str(error).replace(str(path), 'It')}"


def numbered(titles: Iterable[str]) -> list[str]:
    """Titles, newest first, with a number after any that an older one shares, so that no two are alike."""
    listed = list(titles)
    left, distinct = Counter(listed), []
    for title in listed:
        distinct.append(f"{title} ({left[title]})" if left[title] > 1 else title)
        left[title] -= 1
    return distinct


def saved_at(path: Path) -> float:
    """When a file was last changed, or 0 if it has been deleted since it was listed."""
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


@lru_cache(maxsize=4096)
def _title(heading: str, path: Path, changed_at: int) -> str:
    # Kinds that share a heading are told apart by their folders.
    kinds = (kind for kind in KINDS if kind.heading == heading)
    return max(kinds, key=lambda kind: kind.folder == path.parent.name).load(path).title


def _results(owner: str) -> Iterator[Item]:
    for kind in KINDS:
        for path in kind.paths(owner):
            # A result either has a folder to itself, or may have one beside it, such as a tuned model's.
            is_named_by_key = path.is_relative_to(kind.folder_of(owner)) and kind.pattern.endswith("*.json")
            yield Item(
                kind.heading, path, (path, path.with_suffix("")) if is_named_by_key else (path.parent,), kind
            )


def _files(owner: str) -> Iterator[Item]:
    named = {path: path.name for path in list_uploads(owner)}
    named |= dict.fromkeys(
        AUDITS.folder_of(owner).glob("clips/*/"), "Clips that an audit was given as arrays"
    )
    yield from (Item(UPLOAD, path, (path,), name=name) for path, name in named.items())
    if owner == LOCAL_OWNER:
        named = {each.folder: each.title for each in DOWNLOADS.values()} | {yamnet_path(): "YAMNet"}
        yield from (Item(DOWNLOAD, path, (path,), name=name) for path, name in named.items())


def _work(owner: str) -> Iterator[Item]:
    home, audits, stories = owner_folder(owner), AUDITS.folder_of(owner), STORIES.folder_of(owner)
    work = {
        "Models' answers, which another class, method or run reuses": [answers_folder(owner)],
        "Single clips and steps of audits and stress tests": [
            audits / "steps",
            STRESSES.folder_of(owner) / "steps",
        ],
        "Balanced folders that were made on the Audit page": [home / "balanced"],
        "Experiments with a planted cue that were stopped": list(
            set(stories.glob("*/")) - {path.parent for path in STORIES.paths(owner)}
        ),
        "Trained rankers' scores, from Prioritize": [home / "ranking-scores", home / "jobs" / "rank"],
    }
    if owner == LOCAL_OWNER:
        work |= {title: [workspace() / name] for name, title in _COMMON_WORK.items()}
    for title, folders in work.items():
        if parts := tuple(filter(Path.exists, folders)):
            yield Item(WORK, parts[0], parts, name=title)


def _size(path: Path) -> int:
    below = [Path(folder, file) for folder, _, files in os.walk(path) for file in files]
    total = 0
    for file in below if path.is_dir() else [path]:
        with suppress(FileNotFoundError):  # a job may be replacing it
            total += file.stat().st_size
    return total
