"""Finding a table in text or in a workbook: its separator, its header, and any titles above that.

Nothing here knows what a table is about. The caller's `Known` counts the cells of a row that it
recognizes as column names, which is what tells a header from a title or a row of data.
"""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any

from ..errors import EarmarkError
from .sheet import MAX_ROWS, Row, Sheet, describe_lines, first_few, make_sheet, plain_name

Known = Callable[[Sequence[str]], int]

HEADER_WITHIN = 30  # lines
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SEPARATORS, SPACES = "\t,;|", " "
_MAX_UNPACKED_BYTES = 1_000_000_000
# The apostrophe that exports put before a cell so that a spreadsheet will not run it.
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@])")


@dataclass(frozen=True)
class Header:
    """The most header-like of a table's first rows: how many of its `width` filled cells are `known`."""

    known: int
    width: int
    position: int


def find_header(rows: Iterable[Row], known: Known) -> Header:
    """Find the header among the first rows. If no name is known, it is the first row of the usual width."""
    filled = [[cell for cell in cells if cell.strip()] for _, cells in islice(rows, HEADER_WITHIN)]
    widths = [len(cells) for cells in filled if cells]
    usual = max(sorted(set(widths), reverse=True), key=widths.count, default=0)
    # A lone known word is a title or a sentence, unless it heads a table of one column.
    counts = [
        known(cells) if len(cells) > 1 or (usual == 1 and position < 3) else 0
        for position, cells in enumerate(filled)
    ]
    for position, count in enumerate(counts):
        if count and count >= min(max(counts), 2):
            return Header(count, len(filled[position]), position)
    return Header(0, usual, next((at for at, cells in enumerate(filled) if len(cells) >= max(usual, 1)), 0))


def sniff(lines: Sequence[str], known: Known, separators: str = SEPARATORS) -> tuple[str, Header]:
    """The separator that makes the best header, and that header. Spaces are the last resort."""
    headers = {each: find_header(_sample(lines, each), known) for each in separators}

    def merit(separator: str) -> tuple[bool, int, int]:
        header = headers[separator]
        return header.known > 0 and separator != SPACES, header.known, header.width

    best = max(headers, key=merit)
    return best, headers[best]


def split_rows(lines: Sequence[str], separator: str, name: str, *, start: int = 1) -> Iterator[Row]:
    """The cells of `lines`, the first of which is line `start` of the file."""
    if separator == SPACES:
        return ((number, line.split()) for number, line in enumerate(lines, start))
    if separator == "\t" and not _is_quoted_tsv(lines):
        return ((number, line.split("\t")) for number, line in enumerate(lines, start))
    return _parse(lines, separator, name, start)


def read_delimited(lines: Sequence[str], name: str, known: Known) -> Sheet:
    """Read a CSV or TSV table, which may have titles above its header."""
    separator, header = sniff(lines, known)
    titles = _sample(lines, separator)[header.position][1] if lines else []
    rows: list[Row]
    if header.width == 1 and not titles[1:]:
        rows = [(number, [_unquoted(line)]) for number, line in enumerate(lines, 1)]
    elif separator == "\t" and "clientid" in map(plain_name, titles):  # Common Voice never quotes
        rows = [(number, line.split("\t")) for number, line in enumerate(lines, 1)]
    else:
        rows = list(split_rows(lines, separator, name))
    sheet = _unguarded(split_at_header(name, rows, known))
    if spread := [line for line, cells in rows if any("\n" in cell for cell in cells)]:
        note = f"{name}: a quoted cell runs over several lines at {describe_lines(spread)}. It is one row."
        return replace(sheet, notes=(*sheet.notes, note))
    return sheet


def starts_with_header(lines: Sequence[str], known: Known) -> bool:
    return sniff(lines[:5], known)[1].known > 1


def read_workbook(data: bytes, name: str, known: Known, page: str | None = None) -> Sheet:
    rows, notes = workbook_rows(data, name, known, page)
    sheet = split_at_header(name, rows, known)
    return replace(sheet, notes=(*notes, *sheet.notes))


def workbook_rows(
    data: bytes, name: str, known: Known, page: str | None = None
) -> tuple[list[Row], list[str]]:
    """The sheet called `page`, or else the first with known column names and a note on the others."""
    with _workbook(data, name) as book:
        if page in book.sheetnames:
            return _page_rows(book[page], 2 * MAX_ROWS), []
        title, rows, others = _best_page(book, known)
    return rows, [f"{name}: read the sheet {title!r}, and not {first_few(others)}."] if others else []


def workbook_titles(data: bytes, name: str) -> list[str]:
    with _workbook(data, name) as book:
        return [page.title for page in book.worksheets]


def split_at_header(name: str, rows: Sequence[Row], known: Known) -> Sheet:
    """Make a sheet of the rows under the header. One column with no known name is read as sentences."""
    header = find_header(rows, known)
    if not header.width:
        raise EarmarkError(f"{name} is empty.")
    if not header.known and header.width == 1:
        note = f"{name} has no header that Earmark knows, so every row is read as a sentence."
        return make_sheet(name, ["text"], ((line, [" ".join(cells)]) for line, cells in rows), [note])
    above = [line for line, cells in rows[: header.position] if any(map(str.strip, cells))]
    notes = [f"{name}: skipped {describe_lines(above)}, above the header."] if above else []
    line, titles = rows[header.position]
    if not header.known:
        notes.append(f"{name}: took line {line} as the header, though it has no usual name.")
    body = rows[header.position + 1 :]
    # Tables that were joined end to end each bring their header.
    if header.known > 1 and (repeats := [line for line, cells in body if cells == titles]):
        notes.append(f"{name}: skipped {describe_lines(repeats)}, where the header is repeated.")
        body = [row for row in body if row[1] != titles]
    return make_sheet(name, titles, body, notes)


def _sample(lines: Sequence[str], separator: str) -> list[Row]:
    """Split the first lines one at a time, so that a stray quotation mark spoils only its own line."""
    starts = (line[:10_000] for line in lines[:HEADER_WITHIN])
    return [
        (number, line.split() if separator == SPACES else next(_reader([line], separator)))
        for number, line in enumerate(starts, 1)
    ]


def _reader(lines: Sequence[str], separator: str, *, strict: bool = False) -> Any:
    ended = (line.rstrip(" ") + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _parse(lines: Sequence[str], separator: str, name: str, first: int) -> Iterator[Row]:
    reader, start = _reader(lines, separator, strict=True), first
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + first
    except csv.Error as error:
        raise EarmarkError(
            f"Line {start} of {name} cannot be read ({error}). Check its quotation marks: put a pair "
            'around the whole cell, and double any inside it, as in "She said ""no"".".'
        ) from error


def _is_quoted_tsv(lines: Sequence[str]) -> bool:
    """Whether a TSV file uses quoting, as spreadsheets do. Assuming so for other files would merge rows."""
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


@contextmanager
def _workbook(data: bytes, name: str) -> Iterator[Any]:
    """A workbook, with the values that it was last saved with."""
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _MAX_UNPACKED_BYTES:
            raise EarmarkError(f"{name} unpacks to more than the limit of 1 GB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles that it lacks
            yield openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except EarmarkError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise EarmarkError(
            f"{name} is not a readable .xlsx workbook. Save it again as .xlsx or CSV."
        ) from error


def _best_page(book: Any, known: Known) -> tuple[str, list[Row], list[str]]:
    headers = {page: find_header(_page_rows(page, HEADER_WITHIN), known) for page in book.worksheets}
    best = max(headers, key=lambda page: (min(headers[page].known, 2), headers[page].width > 0))
    others = [repr(page.title) for page, header in headers.items() if header.width and page is not best]
    return best.title, _page_rows(best, 2 * MAX_ROWS), others


def _page_rows(page: Any, limit: int) -> list[Row]:
    page.reset_dimensions()  # some programs write a wrong size, which would hide rows
    rows = islice(page.iter_rows(), limit)
    return [(number, [_text(cell) for cell in row]) for number, row in enumerate(rows, 1)]


def _text(cell: Any) -> str:
    """A cell as text. A time has the parts that the spreadsheet shows, which stores a typed 0:02 as hours."""
    value = cell.value
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        shown = re.sub(r"\[\$.*?]", "", cell.number_format).lower()
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        hours, last = f"{minutes // 60:.0f}:{minutes % 60:02.0f}", f"{seconds:06.3f}".removesuffix(".000")
        if "h" not in shown:
            return f"{minutes:.0f}:{last}"
        return f"{hours}:{last}" if "s" in shown or seconds else hours
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
