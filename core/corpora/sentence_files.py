"""One file of sentences as a Sheet: a table, a NeMo manifest, a prompt list or plain lines."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from ..audio.codec import AUDIO_SUFFIXES
from ..errors import EarmarkError
from ..storage.files import read_bytes
from ..storage.text import decode_text
from ..tables.sheet import Row, Sheet, make_sheet, refuse_if_many
from ..tables.sniffing import (
    HEADER_WITHIN,
    WORKBOOK_SUFFIXES,
    read_delimited,
    read_workbook,
    starts_with_header,
    workbook_titles,
)
from .columns import count_known

MAX_BYTES = 1_000_000_000
_LINES_A_ROW = 2
_SAMPLED_LINES = 200
_UNSUPPORTED = (".xls", ".ods", ".numbers", ".parquet", ".docx", ".doc", ".pdf", ".rtf", ".zip", ".tar")
_TIMED_TRANSCRIPTS = (".srt", ".vtt", ".stm", ".ctm", ".textgrid", ".eaf")
# Lines that each hold an id, by what to tell the user. A plain number or "3rd" may well be a first word.
_ID_LINES = {
    "the first word": re.compile(
        r"(?P<id>(?=\S*\d)(?:[^\W\d]+[\w./-]*|\d+[_-]\d[\w.-]*|0\d+|\d{6,})):?\s+(?P<text>.+)"
    ),
    "the number": re.compile(r"(?P<id>\d+)[.)]\s+(?P<text>.+)"),
    "what is in brackets at the end": re.compile(
        r"(?P<text>.*?)\s*\((?P<id>(?=\S*\d)[^\W\d]\S*|\d+[_-]\S+)\)"
    ),
}
_ARCTIC_PROMPT = re.compile(r'\s*\(\s*(\S+)\s+"(.*)"\s*\)\s*')


def read_file(path: Path, page: str | None = None) -> Sheet:
    name, suffix = path.name, Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _UNSUPPORTED:
        raise EarmarkError(f"Earmark does not read {suffix} files. Save {name} as .xlsx, CSV or plain text.")
    if suffix in _TIMED_TRANSCRIPTS:
        raise EarmarkError(
            f"{name} is a transcript with times, which would be read as words. "
            "Save its sentences as CSV, or as plain text with one on each line."
        )
    if suffix in WORKBOOK_SUFFIXES:
        return read_workbook(_bounded_bytes(path), name, count_known, page)
    lines = read_lines(path)
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if not filled:
        raise EarmarkError(f"{name} is empty.")
    refuse_if_many(len(filled) - 1, name)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*\{\s*"', filled[0][1]):
        return _with_lhotses_audio(_manifest(filled, name), path)
    has_header = starts_with_header(lines, count_known)
    if not has_header and (sheet := _bar_list(filled, name)):
        return sheet
    if has_header or suffix in (".csv", ".tsv"):
        return read_delimited(lines, name, count_known)
    return _prompt_list(filled, name)


def pages_of(path: Path) -> list[str]:
    """The titles of a workbook's sheets. Any other file has none."""
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    return workbook_titles(_bounded_bytes(path), path.name) if is_workbook else []


def read_lines(path: Path) -> list[str]:
    # Not splitlines, which also breaks at characters that a JSON string or a sentence may hold.
    text = decode_text(_bounded_bytes(path), name=path.name)
    # Counted before the lines are made, with room for blank ones, which are no rows.
    refuse_if_many(max(text.count("\n"), text.count("\r")) // _LINES_A_ROW - HEADER_WITHIN, path.name)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _bounded_bytes(path: Path) -> bytes:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise EarmarkError(f"{path.name} is larger than the limit of 1 GB. Split it into parts.")
    if path.suffix.lower() != ".gz":
        return read_bytes(path)
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(read_bytes(path))).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise EarmarkError(f"{path.name} is not a whole gzip file. Unpack it, or copy it again.") from error
    if len(data) > MAX_BYTES:
        raise EarmarkError(f"{path.name} unpacks to more than the limit of 1 GB. Split it into parts.")
    return data


def _with_lhotses_audio(sheet: Sheet, path: Path) -> Sheet:
    """Add the audio of lhotse's supervisions, from the manifest of recordings beside them."""
    listing = path.with_name(path.name.replace("supervisions", "recordings"))
    if listing == path or not (listing.is_file() and {"recording_id", "start"} <= set(sheet.header)):
        return sheet
    recordings, files = read_file(listing), {}
    for key, cell in (
        zip(recordings["id"], recordings["sources"], strict=True) if "sources" in recordings.header else ()
    ):
        sources = _json(cell, listing.name)
        files[key] = (
            sources[0].get("source", "") if len(sources) == 1 and sources[0].get("type") == "file" else ""
        )
    header = ["offset" if title == "start" else title for title in sheet.header]
    audio = [files.get(key, "") for key in sheet["recording_id"]]
    return replace(sheet, header=[*header, "audio"], columns=[*sheet.columns, audio])


def _prompt_list(filled: Sequence[tuple[int, str]], name: str) -> Sheet:
    if name == "text" or name.lower().endswith(".trans.txt"):  # Kaldi's and LibriSpeech's
        return make_sheet(name, ["id", "text"], ((number, line.split(None, 1)) for number, line in filled))
    if name.lower().endswith(".data") or _ARCTIC_PROMPT.fullmatch(filled[0][1]):
        return make_sheet(name, ["id", "text"], (_arctic_prompt(*each, name) for each in filled))
    if all(line.strip().count("\t") == 1 for _, line in filled):
        return _tab_list([(number, line.strip().split("\t")) for number, line in filled], name)
    return _lines_with_ids(filled, name) or make_sheet(
        name, ["text"], ((number, [line]) for number, line in filled), _note_on_possible_ids(filled, name)
    )


def _tab_list(rows: Sequence[Row], name: str) -> Sheet:
    """Read lines of an id, a tab and a sentence. Spaces in the first cells show that they may be no ids."""
    first, second = (sum(" " in cells[at].strip() for _, cells in rows) for at in (0, 1))
    if 2 * first <= len(rows):
        return make_sheet(name, ["id", "text"], rows)
    note = (
        f"{name} has no header: took {rows[0][1][0 if second else 1][:40]!r} as the first sentence's id. "
        "If that is wrong, add a header that calls the columns id and text."
    )
    return make_sheet(name, ["id", "text"] if second else ["text", "id"], rows, [note])


def _bar_list(filled: Sequence[tuple[int, str]], name: str) -> Sheet | None:
    """Read LJSpeech's `id|text` lines. More cells may follow, and the id may be an audio path."""
    if not re.match(r" *[^\s|]*\d[^\s|]* *\|", filled[0][1]):
        return None
    rows = [(number, line.split("|")) for number, line in filled]
    if any(len(cells) < 2 or len(cells[0].split()) != 1 for _, cells in rows):
        return None
    width = max(len(cells) for _, cells in rows)
    spaces = [
        sum(cells[at].strip().count(" ") for _, cells in rows if at < len(cells)) for at in range(1, width)
    ]
    text = 1 + next(at for at, count in enumerate(spaces) if 2 * count >= max(spaces))
    first = "audio" if Path(rows[0][1][0].strip()).suffix.lower() in AUDIO_SUFFIXES else "id"
    header = [first, *("text" if at == text else f"column {at + 1}" for at in range(1, width))]
    note = (
        f"{name} has no header: took cell 1 of each line as its {first}, and cell {text + 1} as its sentence."
    )
    return make_sheet(name, header, rows, [note])


def _lines_with_ids(filled: Sequence[tuple[int, str]], name: str) -> Sheet | None:
    for what, pattern in _ID_LINES.items():
        matches = list(takewhile(bool, (pattern.fullmatch(line.strip()) for _, line in filled)))
        rows = [
            (number, match.group("id", "text"))
            for (number, _), match in zip(filled, matches, strict=False)
            if match
        ]
        if len(filled) > 1 and len({cells[0] for _, cells in rows}) == len(filled):
            note = (
                f"{name}: took {what} of each line as its id, as in {rows[0][1][0]!r}. If it is read "
                "aloud, put the sentences in a CSV file, under the header text."
            )
            return make_sheet(name, ["id", "text"], rows, [note])
    return None


def _note_on_possible_ids(filled: Sequence[tuple[int, str]], name: str) -> list[str]:
    """Warn if most lines seem to hold an id, although no one pattern fits them all."""
    lines = [line.strip() for _, line in filled[:_SAMPLED_LINES]]
    starts = [line.split(None, 1)[0] for line in lines]
    like_ids = {start for start in starts if re.search(r"[|_\d]", start)}
    if len(like_ids) < max(2, 0.8 * len(starts)):
        found = [
            match["id"] for line in lines for each in _ID_LINES.values() if (match := each.fullmatch(line))
        ]
        if 2 * len(found) <= len(lines) or len(set(found)) < min(2, len(lines)):
            return []
        like_ids = set(found)
    return [
        f"{name}: its lines hold what may be ids, such as {min(like_ids)[:40]!r}, but these are read "
        "as words. If they are ids, start each line with its id and a tab."
    ]


def _arctic_prompt(number: int, line: str, name: str) -> Row:
    if not (match := _ARCTIC_PROMPT.fullmatch(line)):
        raise EarmarkError(f'Line {number} of {name} is not a prompt of the form ( id "text" ).')
    return number, [match[1], match[2].replace('\\"', '"')]


def _manifest(filled: Sequence[tuple[int, str]], name: str) -> Sheet:
    if filled[0][1].lstrip().startswith("["):
        entries = list(enumerate(_json("\n".join(line for _, line in filled), name), 1))
    else:
        entries = [(number, _json(line, f"Line {number} of {name}")) for number, line in filled]
    for number, entry in entries:
        if not isinstance(entry, dict):
            raise EarmarkError(f'Entry {number} of {name} is not an object such as {{"text": "..."}}.')
    if (
        len(entries) == 1
        and entries[0][1]
        and all(isinstance(each, list | dict) for each in entries[0][1].values())
    ):
        raise EarmarkError(
            f"{name} is one JSON object of columns, but a manifest has an object for each sentence. "
            'From pandas, save it with orient="records".'
        )
    entries = [(n, {key.strip().lower(): value for key, value in entry.items()}) for n, entry in entries]
    header = list({key: None for _, entry in entries for key in entry})
    return make_sheet(name, header, ((n, [_cell(entry.get(key)) for key in header]) for n, entry in entries))


def _json(text: str, where: str) -> Any:
    try:
        # Python writes a missing value as a bare NaN, which is no word that anyone said.
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise EarmarkError(f"{where} is not valid JSON. A manifest has one JSON object a line.") from error


def _cell(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dict) and isinstance(inner := value.get("path", value.get("text")), str):
        return inner  # Hugging Face's audio column, or a pipeline's output
    return json.dumps(value, ensure_ascii=False)
