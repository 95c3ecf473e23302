"""A table as named columns of text, whatever file it came from. No cell is ever read as a number or as NA."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..errors import EarmarkError

MAX_ROWS = 1_000_000
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")

Row = tuple[int, Sequence[str]]  # the line it starts on, and its cells


@dataclass(frozen=True)
class Sheet:
    """A table of text. `lines` has each row's line in the file, and `notes` are warnings from reading it."""

    name: str
    header: Sequence[str]
    columns: Sequence[list[str]]
    lines: Sequence[int]
    notes: tuple[str, ...] = ()

    def __getitem__(self, column: str) -> list[str]:
        return self.columns[self.header.index(column)]


def clean(cell: str) -> str:
    """Put a cell on one line, with single spaces, composed accents and no control characters."""
    if not cell.isprintable():
        cell = _INVISIBLE.sub("", cell)
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def plain_name(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


def make_sheet(name: str, header: Sequence[str], rows: Iterable[Row], notes: Sequence[str] = ()) -> Sheet:
    """Build a sheet without blank rows or unnamed empty columns. A row that is too long is an error."""
    columns: list[list[str]] = [[] for _ in header]
    lines: list[int] = []
    for line, cells in filled_rows(name, len(header), rows):
        for column, cell in zip(columns, cells, strict=True):
            column.append(cell)
        lines.append(line)
        refuse_if_many(len(lines), name)
    if not lines:
        raise EarmarkError(f"{name} has no rows of data.")
    kept = [index for index, title in enumerate(header) if clean(title) or any(columns[index])]
    titles = [clean(header[index]) or f"column {index + 1}" for index in kept]
    return Sheet(name, titles, [columns[index] for index in kept], lines, tuple(notes))


def filled_rows(name: str, width: int, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not blank, cleaned, and each with `width` cells."""
    for line, cells in rows:
        cleaned = [clean(cell) for cell in cells]
        if any(cleaned[width:]):
            raise EarmarkError(
                f"Line {line} of {name} has {len(cells)} cells, but the header has {width}. Put quotation "
                "marks around any text that holds the separator, and write decimals with a point."
            )
        if any(cleaned):
            yield line, (cleaned + [""] * width)[:width]


def refuse_if_many(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise EarmarkError(f"{name} has more than the limit of {MAX_ROWS:,} rows. Split it into parts.")


def describe_lines(lines: Sequence[int]) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {first_few([str(line) for line in lines])}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(items: Sequence[str]) -> str:
    return ", ".join(items[:5]) + (f" and {len(items) - 5:,} more" if len(items) > 5 else "")
