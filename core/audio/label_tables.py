"""Time labels in rows: Audacity, Raven, DCASE, AudioSet, RTTM, CTM and plain CSV."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..errors import EarmarkError
from .regions import Region
from .times import parse_seconds

# Best first, in lower case and without units or punctuation.
_COLUMN_NAMES = {
    "start": "start starttime begin begintime onset onsettime eventonset from tmin xmin",
    "end": "end endtime stop stoptime offset offsettime eventoffset to tmax xmax",
    "duration": "duration dur deltatime length",
    "label": "label eventlabel annotation species class event word text speaker name description",
    "file": "filename file audiofilename audiofile beginfile path audio recording clip segmentid id",
}
_UNIT = re.compile(r"[\s_(\[]+(?:in )?(ms|msec|milliseconds|s|sec|secs|seconds|samples)[)\]]?$")
_SEPARATORS = "\t;|, "
_START_WITHIN = 30  # lines
_COMMENTS = ("# ", "##", ";;", "```")
_AUDACITY_FREQUENCIES = "\\"

# The recording that a row names ("" if it names none), and its region, unless it lists an empty recording.
Entry = tuple[str, Region | None]
_Line = tuple[int, str]


@dataclass(frozen=True)
class _Layout:
    separator: str
    columns: dict[str, int]
    first_row: int
    units: tuple[float, float] = (1.0, 1.0)
    header_width: int | None = None


def read_label_table(text: str, name: str) -> tuple[list[Entry], list[str]]:
    """The entries, and notes on what was skipped."""
    numbered = enumerate(text.splitlines(), 1)
    lines = [(n, line) for n, line in numbered if line.strip(_SEPARATORS + '"\xa0')]
    layout = _layout_from_header(lines, name)
    if layout is None:
        lines = [(n, line) for n, line in lines if not line.lstrip().startswith(_COMMENTS)]
        layout = _layout_from_rows(lines, name)
    rows, notes = list(lines[layout.first_row :]), []
    for number, line in reversed([] if layout.header_width else lines[: layout.first_row]):
        if (
            any(parse_seconds(cell) is not None for cell in _cells(line, layout.separator)[:3])
            and layout.separator != " "
        ):
            rows.insert(0, (number, line))  # not a title but a spoilt row, to be reported as one
        else:
            notes.append(f"Line {number} of {name} holds no times, and was skipped.")
    return list(_entries(rows, layout, name)), notes


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    return [
        cell.strip() for cell in next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
    ]


def _layout_from_header(lines: Sequence[_Line], name: str) -> _Layout | None:
    for position, (_, line) in enumerate(lines[:_START_WITHIN]):
        for separator in _SEPARATORS:
            titles = [_title(cell) for cell in _cells(line.lstrip("# "), separator)]
            columns = _known_columns([title for title, _ in titles])
            last = columns.get("end", columns.get("duration"))
            is_prose = separator == " " and len(columns) < len(titles) - 1
            if "start" in columns and last is not None and not is_prose:
                start_unit, end_unit = (_unit_seconds(titles[at][1], name) for at in (columns["start"], last))
                return _Layout(separator, columns, position + 1, (start_unit, end_unit), len(titles))
    return None


def _title(cell: str) -> tuple[str, str]:
    """A column's plain name and its unit."""
    title = re.sub(r"(?<=[a-z])(?=Ms$|Sec)", " ", unicodedata.normalize("NFKC", cell)).casefold()
    unit = _UNIT.search(title)
    return re.sub(r"[\W_]", "", title[: unit.start()] if unit else title), unit[1] if unit else "s"


def _known_columns(titles: Sequence[str]) -> dict[str, int]:
    columns = {}
    for role, names in _COLUMN_NAMES.items():
        if found := next((name for name in names.split() if name in titles), None):
            columns[role] = titles.index(found)
    if "start" not in columns and "offset" in titles:  # beside a duration, an offset is where it starts
        columns["start"] = columns.pop("end")
    return columns


def _unit_seconds(unit: str, name: str) -> float:
    if unit == "samples":
        raise EarmarkError(f"{name} gives its times in samples. Convert them to seconds.")
    return 0.001 if unit.startswith("m") else 1.0


def _layout_from_rows(lines: Sequence[_Line], name: str) -> _Layout:
    for position, (number, line) in enumerate(lines[:_START_WITHIN]):
        if line.split()[0] in ("SPEAKER", "SPKR-INFO"):
            return _Layout(" ", {"rttm": 0, "file": 1, "start": 3, "duration": 4, "label": 7}, position)
        if name.lower().endswith(".ctm"):
            return _Layout(" ", {"file": 0, "start": 2, "duration": 3, "label": 4}, position)
        for separator in "\t" if "\t" in line.strip() else _SEPARATORS:
            is_time = [parse_seconds(cell) is not None for cell in _cells(line, separator)]
            if is_time[:3] == [True] * 3 and separator != "\t":
                raise EarmarkError(
                    f"Line {number} of {name} has three numbers, so it is unclear which are the times. "
                    "Add a header such as start,end,label, and write decimals with a point."
                )
            if is_time[:2] == [True, True]:
                return _Layout(separator, {"start": 0, "end": 1, "label": 2}, position)
            if is_time[1:4] == [True] * 3:
                raise EarmarkError(
                    f"{name} has no header to say which numbers are times. If it is CTM, name it .ctm."
                )
            if is_time[1:3] == [True, True]:
                return _Layout(separator, {"file": 0, "start": 1, "end": 2, "label": 3}, position)
    raise EarmarkError(
        f"{name} holds no time labels. Give each region a line with its start, end and label, in seconds, "
        "or use a TextGrid, Raven, DCASE, AudioSet, RTTM or CTM file."
    )


def _entries(lines: Sequence[_Line], layout: _Layout, name: str) -> Iterator[Entry]:
    for number, line in lines:
        cells = _cells(line, layout.separator)
        row = {role: cells[at] if at < len(cells) else "" for role, at in layout.columns.items()}
        if cells[0] == _AUDACITY_FREQUENCIES or row.get("rttm", "SPEAKER") != "SPEAKER":
            continue
        if layout.header_width and any(cells[layout.header_width :]):
            raise EarmarkError(
                f"Line {number} of {name} has {len(cells)} cells, but the header has {layout.header_width}. "
                "Write decimals with a point, and put quotation marks around text that holds the separator."
            )
        times = (row["start"], row.get("end", row.get("duration", "")))
        if any(times):
            yield row.get("file", ""), _region(times, row, layout, f"Line {number} of {name}")
        elif row.get("file"):
            yield row["file"], None


def _region(times: tuple[str, str], row: dict[str, str], layout: _Layout, where: str) -> Region:
    values = []
    for text, unit in zip(times, layout.units, strict=True):
        value = parse_seconds(text, unit_seconds=unit)
        if value is None or (unit != 1 and re.fullmatch(r"\d{1,3},\d{3}", text)):
            raise EarmarkError(f"{where} has {text[:30]!r} where a time belongs. Write it like 1.25.")
        values.append(value)
    start, second = values
    try:
        return Region(
            start, second if "end" in row else start + second, " ".join(row.get("label", "").split())
        )
    except EarmarkError as error:
        raise EarmarkError(f"{where}: {error}") from None
