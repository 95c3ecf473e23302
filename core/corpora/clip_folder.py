"""A folder of labelled clips: a subfolder for each class, a metadata table, or both."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePosixPath

from ..errors import EarmarkError
from .columns import USUAL_NAMES, plain_name
from .labelled import audio_files
from .sentence_files import read_file
from .sheet import Sheet, clean, first_few

MAX_CLIPS = 200_000
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_USUAL = {
    "file": f"{USUAL_NAMES['audio']} fname",
    "label": "label class classname category emotion species labels classlabel target y",
    "speaker": f"{USUAL_NAMES['speaker']} actor subject participant patient",
}


@dataclass(frozen=True)
class FolderSource:
    """The table and its columns are found by their usual names unless they are given."""

    folder: str
    table: str | None = None
    file_column: str | None = None
    label_column: str | None = None
    speaker_column: str | None = None


@dataclass(frozen=True)
class Listed:
    """`name` is its path within the folder."""

    name: str
    label: str
    speaker: str = ""
    metadata: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ClipFolder:
    """`skipped` gives the reason for each file or row that has no place in `clips`."""

    clips: list[Listed]
    skipped: dict[str, str]
    notes: list[str]


def read_clip_folder(source: FolderSource) -> ClipFolder:
    folder = Path(source.folder)
    if not folder.is_dir():
        raise EarmarkError(f"There is no folder {folder}.")
    names = [path.relative_to(folder).as_posix() for path in audio_files(folder)]
    if not names:
        raise EarmarkError(f"{folder} holds no audio.")
    if len(names) > MAX_CLIPS:
        raise EarmarkError(f"{folder} has more than the limit of {MAX_CLIPS:,} clips. Audit a part of it.")
    if table := Path(source.table) if source.table else _table_in(folder):
        listed = _from_table(read_file(table), names, source)
    elif column := source.label_column or source.speaker_column or source.file_column:
        raise EarmarkError(f"{folder} has no metadata table, so it has no column {column!r}.")
    else:
        listed = ClipFolder([Listed(name, label) for name, label in _by_subfolder(names).items()], {}, [])
    if not (clips := [each for each in listed.clips if each.label]):
        raise EarmarkError(
            f"The clips in {folder} have no labels. Put each class's clips in a subfolder of its name, "
            "or add a metadata.csv with the columns file and label."
        )
    unlabelled = {each.name: "It has no label." for each in listed.clips if not each.label}
    return ClipFolder(clips, listed.skipped | unlabelled, listed.notes)


def _table_in(folder: Path) -> Path | None:
    paths = (
        path
        for place in (folder, folder / "meta", folder / "metadata")
        for path in sorted(place.glob("[!.~]*"))
    )
    tables = [path for path in paths if path.suffix.lower() in _TABLE_SUFFIXES]
    tables = [path for path in tables if path.stem.lower() in ("metadata", "labels", "esc50")] or tables
    if len(tables) > 1:
        raise EarmarkError(
            f"{folder} has several tables: {first_few([path.name for path in tables])}. "
            "Name the one with the clips' labels (--metadata on the command line)."
        )
    return next(iter(tables), None)


def _by_subfolder(names: Sequence[str]) -> dict[str, str]:
    """The first level at which the clips' folders differ, so that `audio/dog/1.wav` is a dog."""
    parts = [PurePosixPath(name).parent.parts for name in names]
    levels = zip(*filter(None, parts), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    depth -= all(len(each) <= depth for each in parts)
    return {
        name: each[depth] if 0 <= depth < len(each) else "" for name, each in zip(names, parts, strict=True)
    }


def _from_table(sheet: Sheet, names: Sequence[str], source: FolderSource) -> ClipFolder:
    find, subfolders = _Finder(names), _by_subfolder(names)
    file = _column(sheet, "file", source.file_column) or max(
        sheet.header, key=lambda column: sum(bool(find(cell)) for cell in sheet[column][:50])
    )
    label, speaker = (
        _column(sheet, "label", source.label_column),
        _column(sheet, "speaker", source.speaker_column),
    )
    if not label and len(set(subfolders.values())) < 2:
        raise EarmarkError(
            f"{sheet.name} has no column for the class. Its columns are {first_few(sheet.header)}. "
            "Call it label, or pick it (--label-column on the command line)."
        )
    columns = {column: _one_spelling(sheet[column]) for column in sheet.header if column != file}
    clips: dict[str, Listed] = {}
    skipped = {}
    for row, (line, cell) in enumerate(zip(sheet.lines, sheet[file], strict=True)):
        if len(found := find(cell)) != 1:
            reason = f"It could be {first_few(found)}." if found else "It is not in the folder."
            skipped[cell or f"Line {line} of {sheet.name}"] = reason
            continue
        cells = {column: values[row] for column, values in columns.items()}
        each = Listed(found[0], cells.pop(label, subfolders[found[0]]), cells.get(speaker, ""), cells)
        if clips.setdefault(each.name, each).label != each.label:
            raise EarmarkError(
                f"Line {line} of {sheet.name} gives {cell} a second label. An audit needs one label a clip."
            )
    if not clips:
        raise EarmarkError(
            f"{sheet.name} names none of the folder's clips: it has {sheet[file][0]!r}, and the folder "
            f"{names[0]!r}. Pick the column of file names (--file-column on the command line)."
        )
    for name in names:
        if name not in clips and label:
            skipped[name] = f"{sheet.name} has no row for it."
        elif name not in clips:
            clips[name] = Listed(name, subfolders[name])
    return ClipFolder([clips[name] for name in names if name in clips], skipped, list(sheet.notes))


def _column(sheet: Sheet, role: str, picked: str | None) -> str:
    by_name = {plain_name(column): column for column in reversed(sheet.header)}
    if picked and plain_name(picked) not in by_name:
        raise EarmarkError(
            f"{sheet.name} has no column {picked!r}. Its columns are {first_few(sheet.header)}."
        )
    wanted = [plain_name(picked)] if picked else _USUAL[role].split()
    return next((by_name[name] for name in wanted if name in by_name), "")


def _one_spelling(cells: Sequence[str]) -> list[str]:
    """`iPhone` and `iphone` are one device."""
    first: dict[str, str] = {}
    return [first.setdefault(cell.casefold(), cell) for cell in cells]


class _Finder:
    """Finds a clip by the longest end of its path that a cell shares, in any case or audio format."""

    def __init__(self, names: Sequence[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            for parts in self._spellings(name):
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(name)

    def __call__(self, cell: str) -> list[str]:
        spellings = self._spellings(cell)
        endings = (parts[start:] for start in range(len(spellings[0])) for parts in spellings)
        return next((self._by_ending[ending] for ending in endings if ending in self._by_ending), [])

    @staticmethod
    def _spellings(name: str) -> list[tuple[str, ...]]:
        path = PurePosixPath(clean(name).replace("\\", "/").casefold())
        return list(dict.fromkeys([path.parts, (*path.parent.parts, path.stem)]))
