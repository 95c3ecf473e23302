"""A folder of labelled clips: a subfolder for each class, metadata tables, or both."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from ..audio.label_tables import is_audio_name
from ..errors import EarmarkError
from ..storage.workspace import workspace
from ..tables.cells import before_upload, label_lists, path_in
from ..tables.sheet import clean, first_few
from .clip_set import ClipSet, ClipSource, Listed
from .clip_table import TABLE_SUFFIXES, columns_for, is_protocol, listed_rows, one_spelling, read_table

_TABLE_STEMS = ("metadata", "labels", "esc50")
META_FOLDERS = ("meta", "metadata")
_SPLIT = r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev(elopment)?|eval(uation)?)([ _-]?(set|data))?"
_SPLIT_FOLDER = re.compile(_SPLIT, re.IGNORECASE)
_SPLIT_IN_NAME = re.compile(rf"(?<![a-z]){_SPLIT}(?![a-z])", re.IGNORECASE)


def folder_labels(source: ClipSource, names: Sequence[str], *, needed: bool) -> tuple[ClipSet, list[Path]]:
    """Label a folder's audio files, and give the tables that did so. A clip has a row for each listing."""
    folder, subfolders = Path(source.folder), _by_subfolder(names)
    in_subfolders = _in_subfolders(subfolders)
    parts, errors = dict[Path, ClipSet](), []
    for table in [Path(source.table)] if source.table else _tables_in(folder):
        try:
            parts[table] = _from_table(table, names, subfolders, source, needed=needed)
        except _NamesNoClips as error:
            errors += [error] if source.table or error.is_usual or table.suffix.lower() != ".json" else []
    is_asked_for = source != ClipSource(source.folder, negatives=source.negatives, names=source.names)
    if errors and not parts and (is_asked_for or errors[0].is_usual or len(set(subfolders.values())) < 2):
        raise EarmarkError(str(errors[0]))
    if len(parts) > 1 and not all(_split_of_table(table, folder) for table in parts):
        raise EarmarkError(
            f"{folder} has several tables: {first_few([path.name for path in parts])}. "
            "Name the one with the clips' labels (--metadata)."
        )
    if not parts:
        if column := source.label_column or source.speaker_column or source.file_column:
            raise EarmarkError(f"{folder} has no metadata table, so it has no column {column!r}.")
        found = ClipSet(folder, list(in_subfolders.values()), {}, _notes_on_inner_folders(subfolders))
    else:
        rows = [
            _in_split(each, _split_of_table(table, folder) * (len(parts) > 1))
            for table, part in parts.items()
            for each in part.clips
        ]
        skipped = dict.fromkeys(names, "Its folder has no metadata table.")
        skipped |= {name: why for part in parts.values() for name, why in part.skipped.items()}
        listed, notes = {each.name for each in rows}, [note for part in parts.values() for note in part.notes]
        skipped = {name: why for name, why in skipped.items() if name not in listed}
        found = ClipSet(folder, sorted(rows, key=lambda each: PurePosixPath(each.name)), skipped, notes)
    if (
        len(splits := {_split_of(each.name) for each in found.clips if each.label or source.names}) > 1
        and "" not in splits
    ):
        found = replace(found, clips=[_in_split(each, _split_of(each.name)) for each in found.clips])
    return found, list(parts)


class _NamesNoClips(EarmarkError):
    """A table that names no clips, which is a mistake only if the table has a usual name."""

    is_usual = False


def _in_split(clip: Listed, split: str) -> Listed:
    return replace(clip, metadata={"split": split, **clip.metadata}) if split else clip


def _tables_in(folder: Path) -> list[Path]:
    """The tables that may be the folder's own, or else those of its splits."""
    places = (folder, *(folder / name for name in META_FOLDERS))
    paths = [path for place in places for path in sorted(place.glob("[!.~]*"))]
    tables = [path for path in paths if path.suffix.lower() in TABLE_SUFFIXES]
    # A JSON file beside each clip, as recorders write, is no table of the clips.
    stems = {path.stem for path in paths if path not in tables}
    tables = [path for path in tables if path.suffix.lower() != ".json" or path.stem not in stems]
    protocols = (path for path in (*paths, *sorted(folder.glob("*protocols/*"))) if is_protocol(path))
    splits = (path for path in paths if _SPLIT_FOLDER.fullmatch(path.name) and path.is_dir())
    usual = [path for path in tables if path.stem.lower() in _TABLE_STEMS and path.suffix.lower() != ".json"]
    if usual or any(path.suffix.lower() != ".json" for path in tables):
        return usual or tables
    return list(protocols) or [table for split in splits for table in _tables_in(split)] or tables


def _split_of_table(table: Path, folder: Path) -> str:
    """The split that a table describes, by its folder, as in a Hugging Face audio folder, or by its name."""
    within = table.relative_to(folder).as_posix() if table.is_relative_to(folder) else ""
    return _split_of(within) or (found[0] if (found := _SPLIT_IN_NAME.search(table.stem)) else "")


def _split_of(name: str) -> str:
    return next(filter(_SPLIT_FOLDER.fullmatch, PurePosixPath(name).parent.parts), "")


def _by_subfolder(names: Sequence[str]) -> dict[str, str]:
    """Give each clip a class, from the first level at which the folders differ.

    Splits do not count as a level, so `test/audio/dog/1.wav` is a dog.
    """
    parts = [PurePosixPath(name).parent.parts for name in names]
    if all(_split_of(name) for name, each in zip(names, parts, strict=True) if each):
        parts = [tuple(part for part in each if not _SPLIT_FOLDER.fullmatch(part)) for each in parts]
    levels = zip(*filter(None, parts), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    depth -= all(len(each) <= depth for each in parts)
    classes = one_spelling([each[depth] if 0 <= depth < len(each) else "" for each in parts])
    return dict(zip(names, classes, strict=True))


def _in_subfolders(classes: Mapping[str, str]) -> dict[str, Listed]:
    """Label clips by a folder's name. As in BirdNET's, it may list several, and one after a - is absent."""
    named = set(classes.values())
    lists = label_lists("", named)
    for name in named:
        parts = [part.strip() for part in name.split(",")]
        if parts[1:] and all("_" in part or part.removeprefix("-") in named for part in parts):
            lists[name] = [part for part in parts if not part.startswith("-")] or parts[:1]
    return {
        name: Listed(name, next(iter(lists[label]), ""), also=tuple(lists[label][1:]))
        for name, label in classes.items()
    }


def _notes_on_inner_folders(classes: Mapping[str, str]) -> list[str]:
    """Warn if the classes could be at either level, as in `site1/owl/` and `site2/owl/`."""
    within: dict[str, set[str]] = defaultdict(set)
    for name, label in classes.items():
        folders = [part.casefold() for part in PurePosixPath(name).parent.parts]
        for inner in folders[folders.index(label.casefold()) + 1 :] if label else ():
            if not _SPLIT_FOLDER.fullmatch(inner):
                within[inner].add(label)
    if len(within) < 2 or not any(len(labels) > 1 for labels in within.values()):
        return []
    return [
        f"Took the folders {first_few(sorted(set(classes.values()) - {''}))} as the classes, and not those "
        f"within them ({first_few(sorted(within))}). If that is wrong, add a metadata.csv with the columns "
        "file and label."
    ]


def _from_table(
    table: Path, names: Sequence[str], subfolders: Mapping[str, str], source: ClipSource, *, needed: bool
) -> ClipSet:
    folder, split = Path(source.folder), _split_of_table(table, Path(source.folder))
    is_usual = table.stem.lower() in _TABLE_STEMS and table.suffix.lower() != ".json"
    try:
        sheet = read_table(table)
    except EarmarkError as error:
        raise (error if source.table or table.suffix.lower() != ".json" else _NamesNoClips(error)) from None
    if table.parent == folder / split:
        sheet = replace(sheet, name=f"{split}/{table.name}") if split else sheet
    if split and not source.table:
        names = [name for name in names if name.casefold().startswith(f"{split.casefold()}/")] or names
    # A table in the workspace was uploaded, perhaps by a visitor, and must not reach the server's files.
    may_reach_out = source.table and not table.resolve().is_relative_to(workspace().resolve())
    find = _Finder(names, table.parent if may_reach_out else None)
    usual = columns_for("file", sheet.header, source.file_column, name=sheet.name)
    candidates = usual if source.file_column else [*usual, *sheet.header]
    hits = {column: sum(bool(find(cell)) for cell in sheet[column][:50]) for column in candidates}
    file = max([column for column in usual if hits[column]] or usual or candidates, key=hits.__getitem__)
    matches = list(map(find, sheet[file]))
    if not any(len(found) == 1 for found in matches):
        refusal = _NamesNoClips(
            f"{sheet.name} names none of the folder's clips: it has {sheet[file][0]!r}, and the folder "
            f"{next(iter(names), 'none')!r}. Pick the column of file names (--file-column)."
        )
        refusal.is_usual = is_usual or bool(usual and columns_for("label", sheet.header))
        raise refusal
    has_subfolders = len(set(subfolders.values())) > 1
    rows, has_labels, notes = listed_rows(sheet, file, source, has_subfolders=has_subfolders)
    if needed and not (has_labels or has_subfolders or (split and not source.table)):
        raise EarmarkError(
            f"{sheet.name} has no column for the class. Its columns are {first_few(sheet.header)}. "
            "Call it label, or pick it (--label-column)."
        )
    by_folder, clips, skipped = _in_subfolders(subfolders), list[Listed](), {}
    strays = _in_other_folders(
        {row.name: found[0] for row, found in zip(rows, matches, strict=True) if found}
    )
    for line, row, found in zip(sheet.lines, rows, matches, strict=True):
        if len(found) != 1 or row.name in strays:
            reason = f"It could be {first_few(found)}." if found[1:] else "It is not in the folder."
            skipped[row.name or f"Line {line} of {sheet.name}"] = reason
        else:
            own = row if has_labels else by_folder.get(found[0], row)
            clips.append(replace(row, name=found[0], label=own.label, also=own.also))
    listed = {each.name for each in clips}
    others = [name for name in names if name not in listed]
    if has_subfolders and not has_labels and (needed or not source.table) and not split:
        clips += [by_folder[name] for name in others]
    else:
        skipped |= dict.fromkeys(others, f"{sheet.name} has no row for it.")
    misfiled = _notes_on_misfiled(sheet.name, clips, subfolders) if has_labels else []
    return ClipSet(folder, clips, skipped, [*sheet.notes, *notes * (has_labels or has_subfolders), *misfiled])


def _notes_on_misfiled(table: str, clips: Sequence[Listed], subfolders: Mapping[str, str]) -> list[str]:
    labels = {each.label.casefold() for each in clips} - {""}
    misfiled = [
        each.name
        for each in clips
        if each.label
        and (folder := subfolders.get(each.name, "").casefold()) in labels
        and folder not in {label.casefold() for label in (each.label, *each.also)}
    ]
    if not misfiled:
        return []
    return [f"{table} and the subfolders disagree on the class of {first_few(misfiled)}. The table counts."]


def _in_other_folders(found_as: Mapping[str, str]) -> set[str]:
    """The cells that name another folder's clip. With real folders, `dog/1.wav` is not `owl/1.wav`."""

    def folder_of(path: str) -> str:
        return PurePosixPath(path_in(path)).parent.name.casefold()

    agrees = {cell: folder_of(name) == folder_of(cell) for cell, name in found_as.items() if folder_of(cell)}
    return {cell for cell in agrees if not agrees[cell]} if any(agrees.values()) else set()


class _Finder:
    """Finds a clip by the longest end of its path that a cell shares, in any case or audio format.

    Failing that, a table that lies `beside` some place may name a file outside the folder.
    """

    def __init__(self, names: Sequence[str], beside: Path | None) -> None:
        self._beside = beside
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            for parts in self._spellings(name):
                for start in range(len(parts)):
                    self._by_ending[parts[start:]].append(name)

    def __call__(self, cell: str) -> list[str]:
        folder, slash, last = path_in(cell).rpartition("/")
        for spellings in (self._spellings(folder + slash + name) for name in before_upload(last)):
            for ending in (parts[start:] for start in range(len(spellings[0])) for parts in spellings):
                if ending in self._by_ending:
                    return self._by_ending[ending]
        path = self._beside and os.path.normpath(self._beside / cell)
        return [Path(path).as_posix()] if path and is_audio_name(cell) and Path(path).is_file() else []

    @staticmethod
    def _spellings(name: str) -> list[tuple[str, ...]]:
        path = PurePosixPath(clean(name).casefold())
        stem = (
            path.stem if re.fullmatch(r"\.[a-z]\w{1,3}|\.3g[pa]", path.suffix) else path.name
        )  # as in `take.2`
        return list(dict.fromkeys([path.parts, (*path.parent.parts, stem)]))
