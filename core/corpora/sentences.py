"""Candidate sentences and recognizer results, from any supported file or corpus folder.

Ids and texts stay text. A row is only ever left out with a note that names its line.
"""

import math
import os.path
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path, PureWindowsPath
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import EarmarkError
from ..storage.workspace import workspace
from ..tables.sheet import Sheet, describe_lines
from .columns import USUAL_NAMES, assign_roles, missing_column, plain_name
from .sentence_files import read_file
from .speech_folders import read_folder, with_clip_durations

MAX_CHARACTERS = 100_000
ESTIMATED = "duration_estimated"
LOOKED_UP = "reference, looked up by id"  # the title of a column that the file itself lacks
_SLOWEST_SECONDS_PER_WORD = 20
_SAMPLED_PATHS = 50
_ID_TITLE = re.compile(r"(?i:(?<![^\W_])id(?![^\W_]))|[a-z]I[Dd]$")  # "Test ID", "case_id", "PromptId"
_CODE = re.compile(r"[\w#/-]+")
# What R, pandas and spreadsheets write for a missing value, and how Python prints a list, a dict or bytes.
_MISSING = re.compile(r"NA|NaN|nan|<NA>|#N/A|#[A-Z]+[!?]")
_PRINTED = re.compile(r"""\[['"].*['"]\]|\{['"].*\}|b'.*'|b".*\"""")
_START_NAMES = {"start", "starts", "starttime", "startms", "begin", "begintime", "onset", "offsetms"}
# The punctuation within or before a number changes what is said.
_NUMBER_MARK = r"(?<=\d)[.,:/-](?=\d)|(?<=\d )[*/-](?= \d)|(?<=\d)\*(?=\d)|(?<![^\s(])[.-](?=[$£€]?\d)"
_SAME_MARKS = str.maketrans(dict.fromkeys("'‘’ʼ`´", "") | dict.fromkeys("−–", "-") | {"|": " "})
_MARK = re.compile(rf"({_NUMBER_MARK}|[%#&@])|[^\w\s]|_")
_SCRIPT_COLUMNS = {"rank", "expected_errors", "purpose"}
_FEW_BLANKS, _USUAL_BLANKS = 5, 0.1  # no recognizer that we have tables of is silent on over 3% of recordings
Blank = Literal["missed", "unrecorded"]


class UnclearBlanks(EarmarkError):
    """A table has blank hypotheses that may stand for sentences that nobody has recorded yet."""


@dataclass(frozen=True, eq=False)
class Sentences:
    """A table of `rows` with `id`, `text`, `duration` (seconds, or NaN) and, in results, `hypothesis`.

    It may have `speaker`, `recognizer`, `audio`, `offset` (seconds) and the file's other columns, as text.
    Without ids of its own, a file's rows are `numbered` from 1. `titles` are the file's names for the roles.
    """

    name: str
    rows: pd.DataFrame
    notes: tuple[str, ...] = ()
    numbered: bool = False
    titles: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """(reference, hypothesis) for each row of results."""
        return list(zip(self.rows["text"].tolist(), self.rows["hypothesis"].tolist(), strict=True))

    @cached_property
    def keys(self) -> list[str]:
        """Each row's `text_key`."""
        return list(map(text_key, self.rows["text"].tolist()))

    def values(self, column: str) -> list[str]:
        """A column's cells, which are blank if there is no such column."""
        return self.rows[column].tolist() if column in self.rows else [""] * len(self)

    def column_named(self, name: str) -> str:
        """The column of `rows` that the user calls `name`, by its role or its title, in any letter case."""
        spellings = {title: role for role, title in self.titles.items()} | {each: each for each in self.rows}
        plain = {plain_name(title): column for title, column in spellings.items()}
        if (found := spellings.get(name) or plain.get(plain_name(name), "")) not in self.rows:
            raise EarmarkError(f"{self.name} has no column {name!r}. It has: {', '.join(self.rows)[:500]}.")
        return found

    def noting(self, *notes: str) -> "Sentences":
        return replace(self, notes=(*self.notes, *notes))

    def where(self, kept: Sequence[bool] | np.ndarray | pd.Series) -> "Sentences":
        return replace(self, rows=self.rows[np.asarray(kept, dtype=bool)].reset_index(drop=True))


def read_texts(
    source: str | Path | Sheet, *, columns: Mapping[str, str] | None = None, page: str | None = None
) -> Sentences:
    """Sentences to rank or to transcribe. `columns` names the `id`, `text` or `duration` column."""
    sheet, folder = _opened(source, page)
    sheet, roles = _with_roles(sheet, columns)
    if "text" not in roles:
        raise missing_column("text", sheet.header, name=sheet.name)
    roles.pop("hypothesis", None)
    return _sentences(sheet, roles, folder)


def read_results(
    source: str | Path | Sheet,
    *,
    columns: Mapping[str, str] | None = None,
    texts: Sentences | None = None,
    blank: Blank | None = None,
    page: str | None = None,
) -> Sentences:
    """References with hypotheses. A table of only ids and hypotheses takes its references from `texts`.

    `blank` says whether a blank hypothesis is a recording whose words were all missed, or no recording.
    """
    sheet, folder = _opened(source, page)
    sheet, roles = _with_roles(sheet, columns)
    if "text" not in roles and texts is not None and {"id", "hypothesis"} <= set(roles):
        sheet, roles = _with_references(sheet, roles["id"], texts), roles | {"text": LOOKED_UP}
    for role, called in (("text", "reference"), ("hypothesis", "hypothesis")):
        if role not in roles:
            raise missing_column(called, sheet.header, name=sheet.name)
    results = _sentences(_recorded(sheet, roles, blank), roles, folder)
    if any(
        plain_name(roles[role]).startswith("transcript")
        for role in {"text", "hypothesis"} - {*(columns or ())}
    ):
        return results.noting(
            f"{sheet.name}: took {roles['text']!r} as the reference and {roles['hypothesis']!r} as the "
            "recognizer's output. If that is wrong, pick the columns."
        )
    return results


def read_sheet(path: str | Path, page: str | None = None) -> Sheet:
    """A file or a corpus folder as a table. `page` names one of a workbook's sheets."""
    path = Path(path).resolve()
    return read_folder(path) if path.is_dir() else with_clip_durations(read_file(path, page), path.parent)


def text_key(text: str) -> str:
    """A key that ignores case and punctuation, but nothing that is said: "-5" is not "5", nor "$1" "1%"."""

    def spaced(mark: re.Match[str]) -> str:
        kind = unicodedata.category(mark[0][0])[0]
        return f" {mark[0]} " if mark[1] or kind == "S" else " " if kind == "P" else mark[0]

    plain = unicodedata.normalize("NFC", text).lower().translate(_SAME_MARKS)
    return " ".join(_MARK.sub(spaced, plain).split()) or text


def _opened(source: str | Path | Sheet, page: str | None) -> tuple[Sheet, Path]:
    """The sheet, and the folder that its relative paths start from."""
    if isinstance(source, Sheet):
        return source, Path.cwd()
    path = Path(source)
    return read_sheet(path, page), (path if path.is_dir() else path.parent).absolute()


def _recorded(sheet: Sheet, roles: Mapping[str, str], blank: Blank | None) -> Sheet:
    """The rows that were recorded. A few blanks are a recognizer's silence, but a script's may be gaps."""
    pairs = zip(sheet[roles["text"]], sheet[roles["hypothesis"]], strict=True)
    is_blank = [
        bool(
            said and (not heard or (_MISSING.fullmatch(heard) and heard.lower() not in said.lower().split()))
        )
        for said, heard in pairs
    ]
    if blank == "missed" or not (lines := list(compress(sheet.lines, is_blank))):
        return sheet
    if blank == "unrecorded":
        if all(is_blank):
            raise EarmarkError(f"{sheet.name} has no hypothesis at all, so none of it has been recorded.")
        kept = [not each for each in is_blank]
        return replace(
            sheet,
            columns=[list(compress(column, kept)) for column in sheet.columns],
            lines=list(compress(sheet.lines, kept)),
            notes=(*sheet.notes, f"{sheet.name}: left out, as not recorded, {describe_lines(lines)}."),
        )
    is_transcribed = {"recognizer", "audio"} <= roles.keys()
    is_many = len(lines) >= _FEW_BLANKS and len(lines) > _USUAL_BLANKS * len(is_blank)
    if not is_transcribed and (is_many or not _SCRIPT_COLUMNS.isdisjoint(sheet.header)):
        raise UnclearBlanks(
            f"{sheet.name} has no hypothesis in {len(lines):,} of its {len(is_blank):,} rows. Were those "
            "recorded, and their words missed, or are they unrecorded? Say which (--blank)."
        )
    return sheet


def _with_references(sheet: Sheet, id_column: str, texts: Sentences) -> Sheet:
    known = dict(zip(texts.rows["id"].tolist(), texts.rows["text"].tolist(), strict=True))
    for line, key in zip(sheet.lines, sheet[id_column], strict=True):
        if key not in known:
            raise EarmarkError(
                f"{sheet.name} has no reference column, and the id {key!r} on its line {line} "
                f"is not in {texts.name}. Add a reference column, or correct the id."
            )
    references = [known[key] for key in sheet[id_column]]
    return replace(sheet, header=[*sheet.header, LOOKED_UP], columns=[*sheet.columns, references])


def _sentences(sheet: Sheet, roles: Mapping[str, str], folder: Path) -> Sentences:
    others = {_free_name(title): sheet[title] for title in sheet.header if title not in roles.values()}
    rows = pd.DataFrame({role: sheet[title] for role, title in roles.items()} | others, index=sheet.lines)
    rows, notes = _without_blanks(rows, sheet.name)
    numbered = "id" not in rows and not ("audio" in rows and rows["audio"].ne("").all())
    if "id" not in rows:
        rows["id"] = [str(n) for n in range(1, len(rows) + 1)] if numbered else _ids_from_audio(rows)
    _check_ids(rows, sheet.name)
    notes += _notes_on_program_output(rows, sheet.name)
    notes += _read_offsets(rows, sheet.name) + _read_durations(rows, roles.get("duration", ""), sheet.name)
    if "audio" in rows:
        folder = folder / "clips" if "client_id" in sheet.header else folder
        if _is_from_working_folder(rows["audio"], folder):
            notes.append(
                f"{sheet.name}: its audio paths are taken from the working folder, where the files are."
            )
            folder = Path.cwd()
        rows["audio"] = [file and str(folder / file) for file in rows["audio"].tolist()]
    ordered = rows[["id", *rows.columns.drop("id")]].reset_index(drop=True)
    return Sentences(sheet.name, ordered, (*sheet.notes, *notes), numbered, roles)


def _with_roles(sheet: Sheet, picked: Mapping[str, str] | None) -> tuple[Sheet, dict[str, str]]:
    """Find each role's column, with a note wherever another column could have been meant."""
    roles = assign_roles(sheet.header, picked or {}, name=sheet.name)
    sheet = replace(sheet, notes=(*sheet.notes, *_notes_on_rival_columns(sheet, roles, picked or {})))
    if "id" in roles or "audio" in roles:
        return sheet, roles
    free = (title for title in sheet.header if title not in roles.values())
    distinct = [title for title in free if len(set(sheet[title]) - {""}) == len(sheet.lines)]
    codes = [title for title in distinct if len(sheet.lines) > 1 and all(map(_CODE.fullmatch, sheet[title]))]
    if title := next(filter(_ID_TITLE.search, distinct), None):
        roles, note = {"id": title} | roles, f"took {title!r} as the ids. If that is wrong, pick the column."
    elif codes:
        note = f"its rows are numbered from 1. If {codes[0]!r} holds their ids, call it id, or pick it."
    else:
        return sheet, roles
    return replace(sheet, notes=(*sheet.notes, f"{sheet.name}: {note}")), roles


def _notes_on_rival_columns(sheet: Sheet, roles: Mapping[str, str], picked: Collection[str]) -> list[str]:
    """Say which column was taken if another has a usual name for the same role, and holds other text."""
    notes, free = [], [title for title in sheet.header if title not in roles.values()]
    for role, called in (("text", "sentences"), ("hypothesis", "recognizer's output")):
        if role in roles and role not in picked:
            alike = (title for title in free if plain_name(title) in USUAL_NAMES[role].split())
            if rival := next((title for title in alike if sheet[title] != sheet[roles[role]]), None):
                notes.append(
                    f"{sheet.name}: took {roles[role]!r} as the {called}, and not {rival!r}. "
                    "If that is wrong, pick the column."
                )
    return notes


def _notes_on_program_output(rows: pd.DataFrame, name: str) -> list[str]:
    """Refuse a column that a program has printed. An odd cell may really have been said."""
    notes = []
    for _, cells in rows.filter(["text", "hypothesis"]).items():
        if 2 * len(printed := list(filter(_PRINTED.fullmatch, cells.tolist()))) > cells.ne("").sum():
            raise EarmarkError(
                f"{name} holds a program's output, such as {printed[0][:40]!r}. "
                "Leave only the sentence in each cell."
            )
        if len(odd := cells[[bool(_MISSING.fullmatch(c) or _PRINTED.fullmatch(c)) for c in cells.tolist()]]):
            notes.append(
                f"{name}: {odd.iloc[0][:40]!r} is read as words, though it looks like a missing value or a "
                f"program's output ({describe_lines(odd.index.tolist())})."
            )
    return notes


def _is_from_working_folder(files: pd.Series, folder: Path) -> bool:
    """Whether the audio paths start from the working folder, as NeMo allows.

    An upload's never do, because a visitor must learn nothing about the server's files.
    """
    sample = files[files != ""].head(_SAMPLED_PATHS).tolist()

    def holds_any(root: Path) -> bool:
        return any(os.path.isfile(root / file) for file in sample)  # noqa: PTH113 (a cell may be no valid path)

    return not (folder.is_relative_to(workspace()) or holds_any(folder)) and holds_any(Path.cwd())


def _free_name(title: str) -> str:
    return f"{title} (unused)" if title in USUAL_NAMES else title


def _without_blanks(rows: pd.DataFrame, name: str) -> tuple[pd.DataFrame, list[str]]:
    lengths = rows.filter(["text", "hypothesis"]).apply(lambda column: column.str.len())
    if len(long := rows.index[lengths.max(axis=1) > MAX_CHARACTERS]):
        raise EarmarkError(
            f"Line {long[0]} of {name} is longer than the limit of {MAX_CHARACTERS:,} characters. "
            "Put one sentence on each line."
        )
    blank = lengths.max(axis=1) == 0
    if not lengths["text"].any():
        raise EarmarkError(f"The column of sentences in {name} is empty.")
    findings = {"left out, for having no text,": blank}
    if "hypothesis" in rows:
        findings["no reference, so any word heard is an insertion, on"] = (lengths["text"] == 0) & ~blank
        findings["no hypothesis, so every word counts as missed, on"] = (lengths["hypothesis"] == 0) & ~blank
    lines = {finding: rows.index[where].tolist() for finding, where in findings.items() if where.any()}
    return rows[~blank].copy(), [f"{name}: {what} {describe_lines(at)}." for what, at in lines.items()]


def _ids_from_audio(rows: pd.DataFrame) -> list[str]:
    """Make ids of the file names, with folders and offsets only if those are needed to tell rows apart."""
    files = rows["audio"].tolist()
    stems = [PureWindowsPath(file).stem for file in files]  # which splits at either slash
    ids = stems if len(set(stems)) == len(set(files)) else files
    if len(set(ids)) < len(ids) and "offset" in rows:
        return [f"{key}@{offset or 0}" for key, offset in zip(ids, rows["offset"].tolist(), strict=True)]
    return ids


def _check_ids(rows: pd.DataFrame, name: str) -> None:
    if lines := rows.index[rows["id"] == ""].tolist():
        raise EarmarkError(f"{name} has no id on {describe_lines(lines)}. Give every row one.")
    in_results = "hypothesis" in rows
    repeated = rows.filter(["id", "speaker", "recognizer", "batch"] if in_results else ["id"]).duplicated()
    if repeated.any():
        key = rows["id"][repeated].iloc[0]
        advice = ", or tell the readings apart in a speaker column" if in_results else ""
        where = describe_lines(rows.index[rows["id"] == key].tolist())
        raise EarmarkError(f"{name} has the duplicate id {key!r}, on {where}. Give each row its own{advice}.")


def require_offsets(recordings: Sentences) -> Sentences:
    """Refuse rows that are different parts of one audio file, if each would be heard as all of it."""
    rows = recordings.rows
    for title in () if "offset" in rows else _start_columns(rows):
        if rows.groupby("audio")[title].nunique().gt(1).any():
            raise EarmarkError(
                f"Rows of {recordings.name} are parts of one audio file, which start at {title!r}. "
                "Give those parts in the columns offset and duration, in seconds."
            )
    return recordings


def _start_columns(rows: pd.DataFrame) -> list[str]:
    return [title for title in rows if plain_name(title) in _START_NAMES and "audio" in rows]


def _read_offsets(rows: pd.DataFrame, name: str) -> list[str]:
    """Turn `offset` into seconds, in place, and warn where a row may mean only a part of its audio."""
    if "offset" not in rows:
        return [
            f"{name}: did not use {title!r}, so each row stands for its whole audio file. To use a part of "
            "the file, give the columns offset and duration, in seconds."
            for title in _start_columns(rows)[:1]
        ]
    cells = rows["offset"]
    rows["offset"] = [_number(cell) for cell in cells.tolist()]
    if not len(unusable := cells[rows["offset"].isna() & (cells != "")]):
        return []
    where = describe_lines(unusable.index.tolist())
    if "audio" in rows:
        raise EarmarkError(
            f"{name} has an offset that is no number of seconds ({unusable.iloc[0]!r}) on {where}."
        )
    return [f"{name}: ignored an offset that is no number of seconds ({unusable.iloc[0]!r}) on {where}."]


def _read_durations(rows: pd.DataFrame, title: str, name: str) -> list[str]:
    """Turn `duration` into seconds, in place."""
    if not title:
        rows["duration"] = np.nan
        return []
    cells, in_ms = rows["duration"], plain_name(title).endswith("ms")
    seconds = np.array([_number(cell, decimal_comma=not in_ms) for cell in cells.tolist()])
    seconds = np.where(seconds > 0, seconds / (1000 if in_ms else 1), np.nan)
    notes = []
    if len(unusable := cells[np.isnan(seconds) & (cells != "")]):
        where = describe_lines(unusable.index.tolist())
        notes.append(
            f"{name}: ignored a duration that is no positive number ({unusable.iloc[0]!r}) on {where}."
        )
    if ESTIMATED in rows:
        seconds[rows.pop(ESTIMATED).str.lower().eq("true").to_numpy()] = np.nan
    rows["duration"] = seconds
    if (rows["duration"] / (rows["text"].str.count(" ") + 1)).dropna().gt(
        _SLOWEST_SECONDS_PER_WORD
    ).mean() > 0.5:
        raise EarmarkError(
            f"The durations in {name} are too long to be seconds. For milliseconds, call the column "
            "duration_ms. Otherwise give them in seconds, or remove the column."
        )
    return notes


def _number(cell: str, *, decimal_comma: bool = True) -> float:
    """Read seconds written as 2.5, 2,5, 2.5 s or 0:02.5. Anything else gives NaN."""
    cell = unicodedata.normalize("NFKC", cell)
    try:
        parts = (cell.replace(",", ".") if decimal_comma else cell).removesuffix("s").split(":", 2)
        value = sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
    except ValueError:
        return math.nan
    return value if 0 <= value < 1e9 else math.nan
