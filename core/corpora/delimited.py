"""CSV and TSV, with the separator that makes the best header."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..errors import EarmarkError
from .columns import plain_name
from .sheet import HEADER_WITHIN, Row, Sheet, describe_lines, find_header, split_at_header

_SEPARATORS = "\t,;|"
# The apostrophe that exports put before a cell so that a spreadsheet will not run it.
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@])")


def read_delimited(lines: Sequence[str], name: str) -> Sheet:
    separator = max(_SEPARATORS, key=lambda each: find_header(_sample(lines, each))[0])
    sample = _sample(lines, separator)
    (_, width), position = find_header(sample)
    if width == 1 and not sample[position][1][1:]:
        return _unguarded(split_at_header(name, [(n, [_unquoted(line)]) for n, line in enumerate(lines, 1)]))
    is_common_voice = bool(sample) and "clientid" in map(plain_name, sample[position][1])
    if separator == "\t" and (is_common_voice or not _is_quoted_tsv(lines)):
        return _unguarded(split_at_header(name, [(n, line.split("\t")) for n, line in enumerate(lines, 1)]))
    rows = list(_parse(lines, separator, name))
    sheet = _unguarded(split_at_header(name, rows))
    if spread := [line for line, cells in rows if any("\n" in cell for cell in cells)]:
        note = f"{name}: a quoted cell runs over several lines at {describe_lines(spread)}. It is one row."
        return replace(sheet, notes=(*sheet.notes, note))
    return sheet


def starts_with_header(lines: Sequence[str]) -> bool:
    return any(find_header(_sample(lines[:5], each))[0][0] > 1 for each in _SEPARATORS)


def _sample(lines: Sequence[str], separator: str) -> list[Row]:
    """Line by line, so that a stray quotation mark spoils only its own line."""
    return [
        (number, next(_reader([line[:10_000]], separator)))
        for number, line in enumerate(lines[:HEADER_WITHIN], 1)
    ]


def _reader(lines: Sequence[str], separator: str, *, strict: bool = False) -> Any:
    ended = (line.rstrip(" ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _parse(lines: Sequence[str], separator: str, name: str) -> Iterator[Row]:
    reader, start = _reader(lines, separator, strict=True), 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise EarmarkError(
            f"Line {start} of {name} cannot be read ({error}). Check its quotation marks: put a pair "
            'around the whole cell, and double any inside it, as in "She said ""no"".".'
        ) from error


def _is_quoted_tsv(lines: Sequence[str]) -> bool:
    """Spreadsheets quote their TSV. Most programs do not, and read as if they did, rows would merge."""
    try:
        rows = _reader(lines, "\t", strict=True)
        return not any("\n" in cell and "\t" in cell for cells in rows for cell in cells)
    except csv.Error:
        return False


def _unquoted(line: str) -> str:
    inner = line.strip()[1:-1]
    is_quoted = line.strip() == f'"{inner}"' and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if is_quoted else line


def _unguarded(sheet: Sheet) -> Sheet:
    columns = [[_FORMULA_GUARD.sub("", c) if c[:1] == "'" else c for c in each] for each in sheet.columns]
    return replace(sheet, columns=columns)
