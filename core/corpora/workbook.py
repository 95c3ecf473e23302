"""Excel workbooks: the first sheet with known column names, and its values as they were last saved."""

import io
import warnings
import zipfile
from dataclasses import replace
from itertools import islice
from typing import Any

from ..errors import EarmarkError
from .sheet import HEADER_WITHIN, MAX_ROWS, Row, Sheet, find_header, first_few, split_at_header

_MAX_UNPACKED_BYTES = 1_000_000_000


def read_workbook(data: bytes, name: str) -> Sheet:
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles that it lacks
            title, rows, others = _best_sheet(data, name)
    except EarmarkError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise EarmarkError(
            f"{name} is not a readable .xlsx workbook. Save it again as .xlsx or CSV."
        ) from error
    sheet = split_at_header(name, rows)
    notes = [f"{name}: read the sheet {title!r}, and not {first_few(others)}."] if others else []
    return replace(sheet, notes=(*notes, *sheet.notes))


def _best_sheet(data: bytes, name: str) -> tuple[str, list[Row], list[str]]:
    import openpyxl

    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _MAX_UNPACKED_BYTES:
        raise EarmarkError(f"{name} unpacks to more than the limit of 1 GB. Save it as CSV.")
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    headers = {page: find_header(_rows(page, HEADER_WITHIN))[0] for page in book.worksheets}
    best = max(headers, key=lambda page: (min(headers[page][0], 2), headers[page][1] > 0))
    others = [repr(page.title) for page, (_, width) in headers.items() if width and page is not best]
    return best.title, _rows(best, 2 * MAX_ROWS), others


def _rows(page: Any, limit: int) -> list[Row]:
    page.reset_dimensions()  # some programs write a wrong size, which would hide rows
    rows = islice(page.iter_rows(values_only=True), limit)
    return [(number, [_text(value) for value in row]) for number, row in enumerate(rows, 1)]


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
