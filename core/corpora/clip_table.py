"""A table of clips: its file, its columns, and the labels, speaker and split in each row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import EarmarkError
from ..tables.cells import are_flags, counts_rows, flag_in, label_lists, unsplit_list
from ..tables.records import json_rows
from ..tables.sheet import Sheet, first_few, make_sheet, plain_name
from ..tables.sniffing import read_delimited
from .clip_set import NONE, ClipSource, Listed
from .columns import USUAL_NAMES
from .sentence_files import read_file, read_lines

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json")
_SPOOF_KEYS = {"bonafide", "spoof"}
_USUAL = {
    "file": f"path file filename {USUAL_NAMES['audio']} fname clip",
    "label": "label class classname category emotion species labels classes categories classlabel "
    "scenelabel primarylabel target y choice",
    "speaker": f"{USUAL_NAMES['speaker']} actor subject participant patient",
}


def read_table(path: Path) -> Sheet:
    if is_protocol(path):
        return _read_protocol(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return read_delimited(read_lines(path), path.name, _count_known)
    if path.suffix.lower() == ".json":
        (_, header), *rows = json_rows("\n".join(read_lines(path)), path.name)
        # Label Studio's answers go by the name of their control. If there is only one, it is the label.
        lists = [title for at, title in enumerate(header) if any(row[at].startswith('["') for _, row in rows)]
        is_label = len(lists) == 1 and not columns_for("label", header)
        return make_sheet(
            path.name, ["label" if is_label and [each] == lists else each for each in header], rows
        )
    return read_file(path)


def is_protocol(path: Path) -> bool:
    """Whether this is ASVspoof's list of trials: spaced fields with `bonafide` or `spoof`, and no header."""
    if path.suffix.lower() not in (".txt", ".tsv") or not path.is_file():
        return False
    with path.open(errors="replace") as file:
        fields = file.readline(1000).split()
    return (
        len(fields) >= 4 and bool(_SPOOF_KEYS & set(fields[2:])) and not any("," in each for each in fields)
    )


def _count_known(cells: Sequence[str]) -> int:
    return sum(any(plain_name(cell) in names.split() for names in _USUAL.values()) for cell in cells)


def _read_protocol(path: Path) -> Sheet:
    rows = [(number, line.split()) for number, line in enumerate(read_lines(path), 1) if line.strip()]
    fields = rows[0][1]
    key = max(at for at, cell in enumerate(fields) if cell in _SPOOF_KEYS)
    header = ["speaker", "file", *(f"column {at + 1}" for at in range(2, len(fields)))]
    header[key - 1 : key + 1] = ["attack" if key > 2 else "file", "label"]
    blanked = ((number, ["" if cell == "-" else cell for cell in row]) for number, row in rows)
    sheet = make_sheet(path.name, header, blanked)
    filled = [at for at, column in enumerate(sheet.columns) if any(column)]
    return replace(sheet, header=[header[at] for at in filled], columns=[sheet.columns[at] for at in filled])


def columns_for(role: str, header: Sequence[str], picked: str | None = None, *, name: str = "") -> list[str]:
    """The column that was picked for "file", "label" or "speaker", or else those with its names."""
    by_name = {plain_name(column): column for column in reversed(header)}
    if picked and plain_name(picked) not in by_name:
        raise EarmarkError(f"{name} has no column {picked!r}. Its columns are {first_few(header)}.")
    wanted = [plain_name(picked)] if picked else dict.fromkeys(_USUAL[role].split())
    return [by_name[each] for each in wanted if each in by_name]


def listed_rows(
    sheet: Sheet, file: str, source: ClipSource, *, has_subfolders: bool = False
) -> tuple[list[Listed], bool, list[str]]:
    """Each row as a clip that its cell in `file` names, whether the table gives labels, and notes."""
    label, speaker = (
        next(iter(columns_for(role, sheet.header, picked, name=sheet.name)), "")
        for role, picked in (("label", source.label_column), ("speaker", source.speaker_column))
    )
    columns = {title: one_spelling(sheet[title]) for title in sheet.header if title != file}
    others = {title: cells for title, cells in columns.items() if title not in (label, speaker)}
    flags = [
        title
        for title, cells in others.items()
        if are_flags(cells) and not (title == sheet.header[0] and counts_rows(cells))
    ]
    notes = (
        [] if source.label_column else _notes_on_label_source(sheet.name, label, columns.get(label), others)
    )
    labels: list[list[str]] = [[] for _ in sheet.lines]
    if label:
        lists = label_lists(label, cells := columns.pop(label))
        labels = [lists[cell] or [NONE] * bool(cell) for cell in cells]
        if several := next((cell for cell in cells if lists[cell][1:]), None):
            notes.append(
                f"{sheet.name} lists several labels for some clips, such as {several!r}. "
                "The first is taken as the clip's class."
            )
        elif unsplit := unsplit_list(lists):
            notes.append(
                f"{sheet.name}: took {unsplit!r} as one label. If it is a list, call the column labels."
            )
    elif flags and not has_subfolders:
        marks = zip(*map(columns.pop, flags), strict=True)
        labels = [[t for t, cell in zip(flags, row, strict=True) if flag_in(cell)] or [NONE] for row in marks]
        notes = [
            f"{sheet.name}: took {first_few(flags)} as classes, each of which is present where it has a 1."
        ]
    clips = []
    for row, name in enumerate(sheet[file]):
        metadata, (first, *also) = (
            {title: cells[row] for title, cells in columns.items()},
            labels[row] or [""],
        )
        clips.append(Listed(name, first, metadata.get(speaker, ""), metadata, tuple(also)))
    return clips, bool(label) or any(labels), notes


def _notes_on_label_source(
    table: str, label: str, classes: Sequence[str] | None, others: Mapping[str, Sequence[str]]
) -> list[str]:
    """Say where the classes came from, if another column could hold them."""
    if classes:
        # A column that groups the clips in the same way only has other names for the same classes.
        rivals = [
            title for title in columns_for("label", list(others)) if not _groups_alike(others[title], classes)
        ]
    else:
        rivals = [title for title, cells in others.items() if len(set(cells)) > 1]
    if not rivals:
        return []
    return [
        f"{table}: took {repr(label) if label else 'the subfolders'} as the classes. If they are in "
        f"{first_few(list(map(repr, rivals)))}, pick the column (--label-column)."
    ]


def _groups_alike(these: Sequence[str], those: Sequence[str]) -> bool:
    return len(set(these)) == len(set(those)) == len(set(zip(these, those, strict=True)))


def one_spelling(cells: Sequence[str]) -> list[str]:
    """Give cells that differ only in case the same spelling, so that `iPhone` and `iphone` are one device."""
    first: dict[str, str] = {}
    return [first.setdefault(cell.casefold(), cell) for cell in cells]
