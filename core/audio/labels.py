"""Label files, which of their regions are the truth for a clip, and matching many clips to many files."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PureWindowsPath

from ..errors import EarmarkError
from ..storage.files import read_bytes, visible_files
from ..storage.text import decode_text
from ..tables.cells import before_upload, path_in
from ..tables.sheet import Row, first_few
from ..tables.sniffing import HEADER_WITHIN, SPACES, WORKBOOK_SUFFIXES, sniff, split_rows, workbook_rows
from .codec import AUDIO_SUFFIXES
from .label_documents import document_regions
from .label_rows import Entry, table_entries
from .label_tables import ROLES, column_titles, read_text_table, read_workbook_table
from .regions import Region

MAX_LABEL_BYTES = 100_000_000
LABEL_SUFFIXES: tuple[str, ...] = (
    ".txt",
    ".tsv",
    ".csv",
    ".textgrid",
    ".rttm",
    ".ctm",
    ".lab",
    ".ann",
    *WORKBOOK_SUFFIXES,
)
LABEL_SUFFIXES += (".json", ".jsonl", ".eaf", ".srt", ".vtt", ".ass", ".ssa")
_NAMES_LISTED = 8
_FILES_PREVIEWED, _ROWS_PREVIEWED = 5, 200


@dataclass(frozen=True)
class Truth:
    regions: Sequence[Region] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class LabelFile:
    """A file's regions by recording. One that names no recording has the one key "".

    A name has no suffix, and no folder unless another recording shares the rest of it. Of a table, `columns`
    are the titles, and `roles` gives the title that was read as each of `ROLES`.
    """

    name: str
    recordings: dict[str, list[Region]]
    notes: Sequence[str] = ()
    columns: Sequence[str] = ()
    roles: Mapping[str, str] = field(default_factory=dict)

    def names_clip(self, clip_name: str) -> bool:
        return bool(self._keys_for(clip_name))

    def for_clip(self, clip_name: str) -> Truth:
        """Every region of that clip, which is given by its name or its path."""
        if len(keys := self._keys_for(clip_name)) == 1:
            return Truth(self.recordings[keys[0]], self.notes)
        if keys:
            raise EarmarkError(
                f"{self.name} has several recordings that could be {clip_name}: {listing(keys)}. "
                "Keep only the rows of one."
            )
        if len(self.recordings) > 1:
            raise EarmarkError(
                f"{self.name} has no rows for {clip_name}. It names {listing(list(self.recordings))}. "
                "Give the clip one of those names, or remove the column that holds them."
            )
        ((key, regions),) = self.recordings.items() or [("", [])]
        mismatch = [f"{self.name} is about {key!r}, but is used for {clip_name}."] if key else []
        return Truth(regions, [*self.notes, *mismatch])

    def _keys_for(self, clip_name: str) -> list[str]:
        stem = _parts(clip_name)[-1].casefold()
        stems = {key: key.rpartition("/")[2].casefold() for key in self.recordings}
        same = [key for key in stems if stems[key] == stem]
        return _nearest(clip_name, same or [key for key in stems if stem in before_upload(stems[key])])


@dataclass
class LabelSet:
    """The `regions` of each clip that some labels cover. `ambiguous` clips share a name in the labels."""

    regions: dict[Path, list[Region]] = field(default_factory=dict)
    ambiguous: set[Path] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class LabelPreview:
    """The first `rows` of some labels, each with its recording, and the `columns` that can be picked."""

    rows: list[tuple[str, Region]]
    columns: Sequence[str]
    notes: Sequence[str]
    roles: Mapping[str, str]


def read_labels(path: str | Path, columns: Mapping[str, str] | None = None) -> LabelFile:
    """Read a file of time labels.

    Parameters
    ----------
    path : str or Path
        A table such as Audacity, Raven or BirdNET saves, subtitles, or Praat's, ELAN's, Label Studio's or
        Whisper's own file.
    columns : mapping, optional
        For any of "file", "start", "end", "duration", "label", and the "low" and "high" frequency, the
        name or number of its column.
    """
    path, picked = Path(path), {role: str(title) for role, title in (columns or {}).items()}
    if unknown := picked.keys() - set(ROLES):
        raise EarmarkError(f"A column can be the {', '.join(ROLES)}, but not the {min(unknown)!r}.")
    if path.is_file() and path.stat().st_size > MAX_LABEL_BYTES:
        raise EarmarkError(f"{path.name} is over the limit of {MAX_LABEL_BYTES // 10**6} MB for labels.")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        table = read_workbook_table(read_bytes(path), path.name, picked)
    else:
        text = decode_text(read_bytes(path), name=path.name).lstrip("\ufeff")
        if (regions := document_regions(text, path.name)) is not None:
            return LabelFile(path.name, {"": regions} if regions else {})
        table = read_text_table(text, path.name, picked)
    recordings = _by_recording(table_entries(table))
    roles = {role: table.titles[at] for role, at in table.roles.items() if role in ROLES and table.titles[at]}
    return LabelFile(path.name, recordings, table.notes, list(filter(None, table.titles)), roles)


def read_label_set(
    clips: Sequence[Path], sources: Sequence[Path], columns: Mapping[str, str] | None = None
) -> LabelSet:
    """Match clips to label files, or to folders of them. A bad file in a folder is left out with a note."""
    found, unmatched = LabelSet(), []
    by_stem: dict[str, list[Path]] = defaultdict(list)
    labelled_in: dict[Path, dict[str, None]] = defaultdict(dict)
    noted_in: dict[str, list[str]] = defaultdict(list)  # so that a hundred files of a kind give one note
    for clip in clips:
        by_stem[clip.stem.casefold()].append(clip)
    for path, labels in _label_files(sources, found.notes, columns):
        for note in labels.notes:
            noted_in[note.removeprefix(f"{path.name}: ")].append(path.name)
        for recording, regions in (labels.recordings or {"": []}).items():
            named = _clips_named(recording, labels, by_stem) if recording else _named_like(path, by_stem)
            if not recording and not named and len(clips) == len(sources) == 1 and path == sources[0]:
                named = list(clips)
            if len(named) == 1:
                known = found.regions.setdefault(named[0], [])
                known[:] = dict.fromkeys([*known, *regions])
                labelled_in[named[0]][path.name] = None
            elif named:
                found.ambiguous.update(named)
            else:
                unmatched.append(recording or path.name)
    found.notes += [f"{first_few(files)}: {note}" for note, files in noted_in.items()]
    if unmatched:
        found.notes.append(
            f"No clip matches these names in the labels: {listing(list(dict.fromkeys(unmatched)))}."
        )
    if twice := [clip for clip, files in labelled_in.items() if len(files) > 1]:
        found.notes.append(
            f"More than one file labels {listing([clip.name for clip in twice])} "
            f"(such as {' and '.join(labelled_in[twice[0]])}). The regions of all of them count."
        )
    return found


def preview_labels(sources: Sequence[Path], columns: Mapping[str, str]) -> LabelPreview:
    """Read the start of some labels. An unreadable file gives a note, and its columns can still be picked."""
    rows, titles, notes, roles = list[tuple[str, Region]](), list[str](), list[str](), dict[str, str]()
    try:
        for path, labels in islice(_label_files(sources, notes, columns), _FILES_PREVIEWED):
            titles += labels.columns
            notes += labels.notes
            named = (
                (name or path.name, each) for name, regions in labels.recordings.items() for each in regions
            )
            rows += islice(named, _ROWS_PREVIEWED)
            roles = {**labels.roles, **roles}
    except EarmarkError as error:
        notes.append(str(error))
        for path in filter(Path.is_file, sources):
            with suppress(EarmarkError):
                titles += column_titles(_first_rows(path))
    return LabelPreview(rows[:_ROWS_PREVIEWED], list(dict.fromkeys(titles)), notes, roles)


def parse_column_picks(picks: Iterable[str]) -> dict[str, str]:
    """Turn the command line's ROLE=NAME pairs into a mapping."""
    pairs = [each.partition("=") for each in picks]
    if odd := [role for role, sign, _ in pairs if not sign]:
        raise EarmarkError(f"Pick a column as ROLE=NAME, such as label=Species, not as {odd[0]!r}.")
    return {role.strip().lower(): title for role, _, title in pairs}


def _first_rows(path: Path) -> list[Row]:
    """The first rows of a table in which no column's name is known."""
    if path.stat().st_size > MAX_LABEL_BYTES:
        return []
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return workbook_rows(read_bytes(path), path.name, lambda _: 0)[0][:HEADER_WITHIN]
    lines = decode_text(read_bytes(path), name=path.name).splitlines()[:HEADER_WITHIN]
    separator, header = sniff(lines, lambda _: 0)
    return list(split_rows(lines, separator if header.width > 1 else SPACES, path.name))


def _label_files(
    sources: Sequence[Path], notes: list[str], columns: Mapping[str, str] | None = None
) -> Iterator[tuple[Path, LabelFile]]:
    """Each label file among files and folders. What is passed over in a folder is added to `notes`."""
    for source in sources:
        if not source.is_dir():
            yield source, read_labels(source, columns)
            continue
        others = []
        for path in visible_files(source):
            if path.suffix.lower() in LABEL_SUFFIXES:
                try:
                    yield path, read_labels(path, columns)
                except EarmarkError as error:
                    notes.append(f"Left out {path.name}. {error}")
            elif path.suffix.lower() not in AUDIO_SUFFIXES:
                others.append(path.name)
        if others:
            notes.append(f"In {source.name}, these are not named as label files are: {listing(others)}.")


def label_names(regions: Iterable[Region]) -> list[str]:
    return list(dict.fromkeys(region.label for region in regions))


def choose_labels(truth: Truth, wanted: Sequence[str] = (), *, target: str = "") -> Truth:
    """Keep the regions labelled as `wanted`, or else those labelled as `target`, or else all of them."""
    present = label_names(truth.regions)
    plain = {plain_label(label) for label in present}
    if missing := [label for label in wanted if plain_label(label) not in plain]:
        raise EarmarkError(
            f"No region of this clip is labelled {missing[0]!r}. Its labels are {listing(present)}."
        )
    if chosen := plain & (set(map(plain_label, wanted)) or labels_for_class(target)):
        return Truth([region for region in truth.regions if plain_label(region.label) in chosen], truth.notes)
    if not present:
        return Truth([], [*truth.notes, "The label file marks no region of this clip, so there is no AUC."])
    mixed = f"Regions with every label count as truth ({listing(present)}). Pick the labels that should."
    return Truth(truth.regions, [*truth.notes, mixed] if len(plain) > 1 else truth.notes)


def labels_for_class(name: str) -> set[str]:
    """The plain labels that name a class. BirdNET's tables split its `Latin name_Common name` in two."""
    latin, _, common = name.partition("_")
    halves = (latin, common, f"{latin}, {common}") if common and (" " in latin or latin == common) else ()
    return {plain_label(each) for each in (name, *halves) if each}


def plain_label(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).replace("_", " ").casefold().split())


def listing(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return (", ".join(map(repr, names[:_NAMES_LISTED])) or "none") + more


def _by_recording(entries: Sequence[Entry]) -> dict[str, list[Region]]:
    """Group regions by recording, however its name is spelled. One name in two folders is two recordings."""
    parts = {recording: _parts(recording) for recording in dict.fromkeys(name for name, _ in entries)}
    folders: dict[str, set[str]] = defaultdict(set)
    for *folder, stem in parts.values():
        folders[stem.casefold()].update(["/".join(folder).casefold()] if folder else [])
    spelling: dict[str, str] = {}
    keys = {}
    for recording, each in parts.items():
        key = "/".join(each) if len(folders[each[-1].casefold()]) > 1 else each[-1]
        keys[recording] = spelling.setdefault(key.casefold(), key)
    recordings: dict[str, list[Region]] = {}
    for recording, region in entries:
        recordings.setdefault(keys[recording], []).extend([region] if region else [])
    return recordings


def _parts(recording: str) -> list[str]:
    """Split a path into its folders and its name, without any audio suffix."""
    path = PureWindowsPath(path_in(recording))
    folders = path.parent.parts[bool(path.anchor) :]
    return [*folders, path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name]


def _nearest(path: str, others: Sequence[str]) -> list[str]:
    """Among paths with the same file name, those whose last folders agree best with `path`'s."""
    if len(others) < 2:
        return list(others)
    wanted = _parts(path.casefold())[::-1]

    def shared(other: str) -> int:
        pairs = list(zip(wanted, _parts(other.casefold())[::-1], strict=False))
        return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))

    longest = max(map(shared, others))
    return [other for other in others if shared(other) == longest]


def _clips_named(recording: str, labels: LabelFile, by_stem: Mapping[str, list[Path]]) -> list[Path]:
    stems = before_upload(recording.rpartition("/")[2].casefold())
    named = next((by_stem[stem] for stem in stems if stem in by_stem), [])
    if "/" not in recording and len(stems) == 1:
        return named
    return [clip for clip in named if labels._keys_for(str(clip)) == [recording]]


def _named_like(label_file: Path, by_stem: Mapping[str, list[Path]]) -> list[Path]:
    """The clips that a label file is named after, with those in its own folder preferred.

    Tools add endings of their own, as in `dawn.Table.1.selections.txt`.
    """
    name = label_file.name.casefold()
    while name not in by_stem and "." in name:
        name = name.rpartition(".")[0]
    named = by_stem.get(name, [])
    return [clip for clip in named if clip.parent == label_file.parent] or named
