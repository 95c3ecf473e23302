"""The one way in for clips: files, a folder, a table, a DataFrame or arrays."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from ..audio.clip import Clip
from ..audio.codec import AUDIO_SUFFIXES, encode_audio
from ..errors import EarmarkError
from ..storage.files import digest_of, visible_files, write_atomic
from ..storage.text import printable, storable
from ..storage.uploads import safe_name
from ..storage.workspace import LOCAL_OWNER, owner_folder
from ..tables.sheet import Sheet
from .clip_folder import META_FOLDERS, folder_labels
from .clip_names import by_names
from .clip_set import MAX_CLIPS, NONE, ClipSet, ClipSource, Labelling, Listed
from .clip_table import TABLE_SUFFIXES, columns_for, listed_rows
from .local import audio_files, passed_over


def read_clips(
    given: Any,
    labelling: Labelling = "optional",
    *,
    labels: Iterable[Any] | None = None,
    speakers: Iterable[Any] | None = None,
    rate: int | None = None,
) -> ClipSet:
    """Find the clips that a user gave, without decoding any.

    Parameters
    ----------
    given : ClipSource, path, DataFrame, Clip, array, list or dict
        A folder, a table's file, or a DataFrame with a column of clips. Or one clip: a file, a `Clip` or
        an array. Or a list of clips and folders, or a dict that gives each clip a name.
    labelling : {"needed", "optional", "unused"}
        If labels are needed, clips without one are skipped. If they are unused, a folder gives all its audio.
    labels, speakers : list, optional
        One for each clip of a list or a DataFrame.
    rate : int, optional
        The sample rate of arrays, in Hz.
    """
    if source := _place(given, labels, speakers):
        found = _stored_clips(source, labelling)
    else:
        found = _listed_clips(given, labelling, {"label": labels, "speaker": speakers}, rate)
    if len(found.clips) > MAX_CLIPS:
        raise EarmarkError(f"There are more than the limit of {MAX_CLIPS:,} clips. Take a part of them.")
    return found if labelling == "unused" else _each_once(found)


def clip_source(given: Any, labelling: Labelling = "optional", **options: Any) -> ClipSource:
    """What `read_clips` takes, as plain data. Clips in memory are saved, so that results can play them."""
    if source := _place(given, options.get("labels"), options.get("speakers")):
        return source
    found = read_clips(given, labelling, **options)
    if found.skipped:
        raise EarmarkError(next(iter(found.skipped.values())))
    folder = (
        owner_folder(LOCAL_OWNER) / "uploads" / "arrays" / digest_of([c.digest for c in found.held.values()])
    )
    for name, clip in found.held.items():
        if not (folder / name).exists():
            write_atomic(folder / name, encode_audio(clip.samples, clip.rate, subtype="FLOAT"))
    rows = [*found.clips, *found.repeats]
    saved = _from_common_folder(
        rows, [(folder if c.name in found.held else found.folder) / c.name for c in rows]
    )
    return ClipSource(str(saved.folder), clips=tuple(saved.clips))


def is_one_clip(given: Any, rate: int | None = None) -> bool:
    if isinstance(given, str | Path):
        return _place(given) is None
    if hasattr(given, "dtype"):
        return np.asarray(given).dtype.kind in "fiu"
    if isinstance(given, Sequence):
        return bool(given and rate) and all(isinstance(each, Real) for each in given)
    return not isinstance(given, Iterable | ClipSource)


def _place(given: Any, labels: Any = None, speakers: Any = None) -> ClipSource | None:
    """The source, if the clips are those of one folder or table."""
    if not isinstance(given, str | Path):
        return given if isinstance(given, ClipSource) else None
    path, suffix = Path(given), Path(given).suffix.lower()
    if not (path.is_dir() or suffix in TABLE_SUFFIXES or not (suffix in AUDIO_SUFFIXES or path.exists())):
        return None
    if labels is not None or speakers is not None:
        raise EarmarkError(
            "A folder has its own labels and speakers. Name the model's classes in load_model."
        )
    if not (path := path.resolve()).is_file():
        return ClipSource(str(path))
    return ClipSource(str(path.parents[path.parent.name in META_FOLDERS]), str(path))


def _stored_clips(source: ClipSource, labelling: Labelling) -> ClipSet:
    """The clips that a source stands for. A negative from outside the folder is named by its whole path."""
    folder, negatives, notes = Path(source.folder), {}, []
    for place in map(Path, source.negatives):
        if not place.is_dir():
            raise EarmarkError(f"There is no class or folder {place} to take negatives from.")
        part = _folder_clips(ClipSource(str(place)), "unused")
        notes += [] if place.is_relative_to(folder) else passed_over(place, audio_files(place))
        for path in (place / each.name for each in part.clips):
            name = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
            negatives[name] = Listed(name, NONE)
    found = ClipSet(folder, list(source.clips)) if source.clips else _folder_clips(source, labelling)
    clips = [*(each for each in found.clips if each.name not in negatives), *negatives.values()]
    skipped = {name: reason for name, reason in found.skipped.items() if name not in negatives}
    return ClipSet(folder, clips, skipped, [*found.notes, *notes])


def _folder_clips(source: ClipSource, labelling: Labelling) -> ClipSet:
    """A folder's clips, or only those that a named table lists."""
    if not (folder := Path(source.folder)).is_dir():
        raise EarmarkError(f"There is no {'file or ' * bool(folder.suffix)}folder {printable(folder)}.")
    paths = audio_files(folder)
    if not (names := [path.relative_to(folder).as_posix() for path in paths]) and not source.table:
        raise EarmarkError(" ".join([f"{folder} holds no audio.", *passed_over(folder, [])]))
    if labelling == "unused" and not source.table:
        odd = (path.relative_to(folder) for path in visible_files(folder) if printable(path) != str(path))
        skipped = {printable(path): "Its name is not UTF-8 text. Rename it." for path in odd}
        return ClipSet(folder, list(map(Listed, names)), skipped)
    try:
        needed = (labelling == "needed" or not source.table) and "{label}" not in (source.names or "")
        found, tables = folder_labels(source, names, needed=needed)
        found = by_names(found, source.names) if source.names else found
    except EarmarkError as error:
        if labelling == "needed" or source != ClipSource(source.folder):
            raise
        found, tables = ClipSet(folder, [], notes=[f"The clips are taken without labels. {error}"]), []
    clips, skipped = found.clips, found.skipped
    if labelling == "needed":
        skipped = skipped | {each.name: "It has no label." for each in clips if not each.label}
        if not (clips := [each for each in clips if each.label]):
            raise EarmarkError(
                f"The clips in {folder} have no labels. Put each class's clips in a subfolder of its name, "
                "or add a metadata.csv with the columns file and label."
            )
    elif not source.table:
        rest, known = set(names) - {each.name for each in clips}, set(names)
        clips = sorted([*clips, *map(Listed, rest)], key=lambda each: Path(each.name))
        skipped = {name: reason for name, reason in skipped.items() if name not in known}
    return ClipSet(folder, clips, skipped, [*found.notes, *passed_over(folder, [*paths, *tables])])


def _listed_clips(given: Any, labelling: Labelling, columns: Mapping[str, Any], rate: int | None) -> ClipSet:
    is_one, table = is_one_clip(given, rate), dict[str, Any]()
    if hasattr(given, "columns"):
        table = {str(title): cells for title, cells in given.items()}
        if not (titles := columns_for("file", list(table))):
            raise EarmarkError("The table needs a column of clips, named path, file, file_name or audio.")
        given = table.pop(titles[0])
    items = [given] if is_one else list(given.values() if isinstance(given, Mapping) else given)
    if not items:
        raise EarmarkError("There are no clips.")
    for role, cells in columns.items():
        if cells is not None:
            table[role] = [cells] if isinstance(cells, str) else list(cells)
            if len(table[role]) != len(items):
                raise EarmarkError(
                    f"There are {len(items):,} clips and {len(table[role]):,} {role}s. Give one for each."
                )
    names = [f"clip {number}" for number in range(1, len(items) + 1)]
    names = ["clip"] if is_one else list(map(str, given)) if isinstance(given, Mapping) else names
    rows = list(map(Listed, names))
    if labelling != "unused":
        cells = [names, *([_cell(value) for value in column] for column in table.values())]
        sheet = Sheet("The table", ["", *table], cells, range(1, len(items) + 1))
        rows, has_labels, _ = listed_rows(
            sheet, "", ClipSource("", label_column="label" * (columns["label"] is not None))
        )
        if labelling == "needed" and not (has_labels or all(map(_place, items))):
            raise EarmarkError("The clips need classes: give labels=[...], or a table with a label column.")
    clips, paths, held, skipped = list[Listed](), list[Path | None](), dict[str, Clip](), dict[str, str]()
    for row, item in zip(rows, items, strict=True):
        if _place(item) and Path(item).exists():
            part = read_clips(item, "unused" if row.label else labelling)
            clips += [replace(row, name=each.name) if row.label else each for each in part.clips]
            paths += [part.folder / each.name for each in part.clips]
            skipped |= part.skipped if labelling == "unused" else {}
            continue
        if labelling == "needed" and not row.label:
            raise EarmarkError(
                f"{row.name.capitalize()} has no label. Give it one, or {NONE!r} if it is a negative."
            )
        try:
            audio = _audio(item, row.name, rate)
        except EarmarkError as error:
            skipped[printable(item) if isinstance(item, str | Path) else row.name] = str(error)
            continue
        if isinstance(audio, Clip):
            stem = row.name.removesuffix(".wav") if isinstance(given, Mapping) else row.name.replace(" ", "-")
            held[(row := replace(row, name=safe_name(f"{stem}.wav"))).name] = audio
        clips.append(row)
        paths.append(audio if isinstance(audio, Path) else None)
    if not clips:
        raise EarmarkError(next(iter(skipped.values())))
    return replace(_from_common_folder(clips, paths), skipped=skipped, held=held)


def _audio(item: Any, name: str, rate: int | None) -> Path | Clip:
    if isinstance(item, str | Path | Clip):
        return item if isinstance(item, Clip) else Path(os.path.normpath(storable(Path(item)).absolute()))
    is_sample = isinstance(item, Real) and math.isfinite(item)  # of a list that was given no rate
    if not np.ndim(item) and (rate or not is_sample):
        raise EarmarkError(f"{name} is {item!r}, which is neither a file's name nor samples.")
    if rate is None:
        raise EarmarkError(
            f"An array of samples needs its sample rate, as in rate=16000, and {name} has none."
        )
    return Clip(np.array(item), int(rate), name)


def _from_common_folder(clips: Sequence[Listed], paths: Sequence[Path | None]) -> ClipSet:
    """Name each clip that has a path by the way there from the folder that holds them all."""
    try:
        folder = Path(os.path.commonpath([path.parent for path in paths if path]))
    except ValueError:  # there are no files, or they are on several of Windows' drives
        folder = Path()
    within = (
        (path.relative_to(folder) if folder.parts else path).as_posix() if path else "" for path in paths
    )
    return ClipSet(
        folder, [replace(each, name=name or each.name) for each, name in zip(clips, within, strict=True)]
    )


def _cell(value: Any) -> str:
    """A value in memory as a table's file would spell it."""
    import pandas as pd

    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype.kind in "OU"):
        return json.dumps(list(map(str, value)), ensure_ascii=False)
    return "" if pd.isna(value) is True else str(value).strip()


def _each_once(found: ClipSet) -> ClipSet:
    first, repeats = dict[str, Listed](), dict[tuple[str, str], Listed]()
    for each in found.clips:
        if (known := first.setdefault(each.name, each)).label != each.label:
            raise EarmarkError(
                f"{each.name} is listed as {known.label!r} and again as {each.label!r}. "
                "Give each clip one row, which may list several labels."
            )
        if known.split != each.split:
            repeats[each.name, each.split] = each
    return replace(found, clips=list(first.values()), repeats=list(repeats.values()))
