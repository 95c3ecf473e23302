"""A table as named columns of text, whatever file it came from. No cell is ever read as a number or as NA."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from ..errors import EarmarkError
from .columns import count_known

MAX_ROWS = 1_000_000
HEADER_WITHIN = 30
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")

Row = tuple[int, Sequence[str]]  # the line it starts on, and its cells


@dataclass(frozen=True)
class Sheet:
    """`lines` says where each row is in the file, for messages. `notes` are warnings from reading it."""

    name: str
    header: Sequence[str]
    columns: Sequence[list[str]]
    lines: Sequence[int]
    notes: tuple[str, ...] = ()

    def __getitem__(self, column: str) -> list[str]:
        return self.columns[self.header.index(column)]


def clean(cell: str) -> str:
    """One line, single spaces, composed accents and no control characters."""
    if not cell.isprintable():
        cell = _INVISIBLE.sub("", cell)
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def make_sheet(name: str, header: Sequence[str], rows: Iterable[Row], notes: Sequence[str] = ()) -> Sheet:
    """Blank rows and unnamed empty columns go. Short rows are padded; a long one is an error."""
    columns: list[list[str]] = [[] for _ in header]
    lines: list[int] = []
    for line, cells in rows:
        cleaned = [clean(cell) for cell in cells]
        if not any(cleaned):
            continue
        if any(cleaned[len(header) :]):
            raise EarmarkError(
                f"Line {line} of {name} has {len(cells)} cells, but the header has {len(header)}. "
                "Put quotation marks around any text that holds the separator."
            )
        for column, cell in zip(columns, cleaned + [""] * len(header), strict=False):
            column.append(cell)
        lines.append(line)
        refuse_if_many(len(lines), name)
    if not lines:
        raise EarmarkError(f"{name} has no rows of data.")
    kept = [index for index, title in enumerate(header) if clean(title) or any(columns[index])]
    titles = [clean(header[index]) or f"column {index + 1}" for index in kept]
    return Sheet(name, titles, [columns[index] for index in kept], lines, tuple(notes))


def find_header(rows: Iterable[Row]) -> tuple[tuple[int, int], int]:
    """How header-like the best of the first rows is, as (known names, width), and its position."""
    filled = [[cell for cell in cells if cell.strip()] for _, cells in islice(rows, HEADER_WITHIN)]
    widths = [len(cells) for cells in filled if cells]
    usual = max(sorted(set(widths), reverse=True), key=widths.count, default=0)
    # A lone known word is a title or a sentence, unless it heads a table of one column.
    known = [
        count_known(cells) if len(cells) > 1 or (usual == 1 and position < 3) else 0
        for position, cells in enumerate(filled)
    ]
    for position, count in enumerate(known):
        if count and count >= min(max(known), 2):
            return (count, len(filled[position])), position
    return (0, usual), next((at for at, cells in enumerate(filled) if len(cells) >= max(usual, 1)), 0)


def split_at_header(name: str, rows: Sequence[Row]) -> Sheet:
    """A table under any title rows. One column with no known name is taken as bare sentences."""
    (known, width), position = find_header(rows)
    if not width:
        raise EarmarkError(f"{name} is empty.")
    if not known and width == 1:
        note = f"{name} has no header that Earmark knows, so every row is read as a sentence."
        return make_sheet(name, ["text"], ((line, [" ".join(cells)]) for line, cells in rows), [note])
    above = [line for line, cells in rows[:position] if any(map(str.strip, cells))]
    notes = [f"{name}: skipped {describe_lines(above)}, above the header."] if above else []
    if not known:
        notes.append(f"{name}: took line {rows[position][0]} as the header, though it has no usual name.")
    return make_sheet(name, rows[position][1], rows[position + 1 :], notes)


def refuse_if_many(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise EarmarkError(f"{name} has more than the limit of {MAX_ROWS:,} rows. Split it into parts.")


def describe_lines(lines: Sequence[int]) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {first_few([str(line) for line in lines])}"


def first_few(items: Sequence[str]) -> str:
    return ", ".join(items[:5]) + (f" and {len(items) - 5:,} more" if len(items) > 5 else "")
