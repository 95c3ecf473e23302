"""Matching many clips to their labels: tables that name clips, and files named like a clip."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import EarmarkError
from .labels import LabelFile, listing, read_labels
from .regions import Region

LABEL_SUFFIXES = (".txt", ".tsv", ".csv", ".textgrid", ".rttm", ".ctm", ".lab", ".ann")


@dataclass
class LabelSet:
    """`regions` has each clip that the labels cover. `ambiguous` are those that they cannot tell apart."""

    regions: dict[Path, list[Region]] = field(default_factory=dict)
    ambiguous: set[Path] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def read_label_set(clips: Sequence[Path], sources: Sequence[Path]) -> LabelSet:
    """A source is a label file or a folder of them. A bad file in a folder is noted and left out."""
    found, unmatched = LabelSet(), []
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for clip in clips:
        by_stem[clip.stem.casefold()].append(clip)
    for path, labels in _label_files(sources, found.notes):
        found.notes += labels.notes
        for recording, regions in (labels.recordings or {"": []}).items():
            named = by_stem.get(recording.casefold(), []) if recording else _named_like(path, by_stem)
            if not recording and not named and len(clips) == len(sources) == 1 and path == sources[0]:
                named = list(clips)
            if len(named) == 1:
                known = found.regions.setdefault(named[0], [])
                known[:] = dict.fromkeys([*known, *regions])
            elif named:
                found.ambiguous.update(named)
            else:
                unmatched.append(recording or path.name)
    if unmatched:
        found.notes.append(
            f"No clip matches these names in the labels: {listing(list(dict.fromkeys(unmatched)))}."
        )
    return found


def _label_files(sources: Sequence[Path], notes: list[str]) -> Iterator[tuple[Path, LabelFile]]:
    for source in sources:
        if not source.is_dir():
            yield source, read_labels(source)
            continue
        for path in sorted(source.rglob("[!.]*")):
            if path.suffix.lower() in LABEL_SUFFIXES and path.is_file():
                try:
                    yield path, read_labels(path)
                except EarmarkError as error:
                    notes.append(f"Left out {path.name}. {error}")


def _named_like(label_file: Path, by_stem: dict[str, list[Path]]) -> list[Path]:
    """Tools add their own endings, as in `dawn.Table.1.selections.txt`. A clip in the same folder wins."""
    name = label_file.name.casefold()
    while name not in by_stem and "." in name:
        name = name.rpartition(".")[0]
    named = by_stem.get(name, [])
    return [clip for clip in named if clip.parent == label_file.parent] or named
