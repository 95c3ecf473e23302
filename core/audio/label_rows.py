"""What the rows of a label table mean: which of them mark a region, in which recording, and as what.

A row or a column that is left out although it could change the meaning is always told in a note.
"""

import math
import re
from collections.abc import Mapping, Sequence, Set
from itertools import groupby

from ..errors import EarmarkError
from ..tables.cells import PRESENCE, are_flags, counts_rows, flag_in, label_lists
from ..tables.sheet import describe_lines, plain_name
from .label_tables import LabelTable, all_close, is_audio_name, is_time, name_and_unit
from .regions import Region, parse_seconds

_PRESENCE_NAMES = {"present", "presence", "ispresent", "positive"}
_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
_BIRDNET_HEARD_NOTHING = "nocall"
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}([., ])\d{3}")
_MEASUREMENT = re.compile(r".+\(.+\)")  # a title with a unit, as in Raven's Peak Freq (Hz)
_MOST_KILOHERTZ = 250  # above any bat

# The recording that a row names ("" if it names none), and its region, unless it lists an empty recording.
Entry = tuple[str, Region | None]


def table_entries(table: LabelTable) -> list[Entry]:
    """Read a table's regions. Whatever is guessed or left out on the way is added to the table's notes."""
    while _ends_in_total(table):
        table.note(f"skipped line {table.rows.pop()[0]}, which sums up the others.")
    presence = _presence_columns(table) or (_class_columns(table) if _is_opensoundscape(table) else [])
    _guess_file_and_label(table, presence)
    presence = presence or _class_columns(table)
    _fill_in_files(table)
    bands, label = _bands(table), table.roles.get("label")
    lists = {} if label is None else label_lists(table.titles[label], table.column(label))
    entries, points, absent = list[Entry](), [], 0
    for line, cells in table.rows:
        row = {role: cells[at] for role, at in table.roles.items()}
        recording = "/".join(filter(None, (row.get("folder"), row["file"]))) if row.get("file") else ""
        labels = _labels_present(table, cells, presence, lists)
        if not (row.get("end") or row.get("duration")):
            points += [line] if row["start"] else []
        elif labels:
            start, end = _times(table, line, cells)
            entries += [(recording, Region(start, end, label, *bands.get(line, ()))) for label in labels]
            continue
        else:
            absent += bool(presence)
        entries += [(recording, None)] if recording else []
    if points:
        table.note(f"skipped {describe_lines(points)}: a marker with no end marks no region.")
    if absent:
        table.note(f"left out {absent:,} of {len(table.rows):,} rows, which are not marked as present.")
    _note_unused(table, presence)
    _refuse_times_that_run_on(table, entries)
    # Raven lists a selection once for each view of it.
    return list(dict.fromkeys(entries)) if "view" in map(plain_name, table.titles) else entries


def _ends_in_total(table: LabelTable) -> bool:
    """Whether the last row sums up the others, by its words or, in any language, by its figures."""
    if len(table.rows) < 2:
        return False
    *others, last = (cells for _, cells in table.rows)
    start, label = table.roles["start"], table.roles.get("label")
    words = [at for at, cell in enumerate(last) if plain_name(cell) in _TOTALS]
    is_unlabelled = label is not None and not last[label] and all(cells[label] for cells in others)
    if words and words != [label]:
        return sum(cells[words[0]] == last[words[0]] for cells in others) < max(1, len(others) / 2)
    # As a label, "total" may be a word that was said.
    if not (words or (is_unlabelled and len(others) > 1)):
        return False
    *starts, total = (parse_seconds(cell) or 0.0 for cell in table.column(start))
    return math.isclose(sum(starts), total, abs_tol=0.01) or bool(words and not last[start])


def _presence_columns(table: LabelTable) -> list[int]:
    """Find the columns that say whether a row's event is there, with values such as POS and NEG."""
    found = []
    for at in table.spare():
        values = set(map(plain_name, set(table.column(at)))) - {""}
        is_named = name_and_unit(table.titles[at])[0] in _PRESENCE_NAMES
        if values and (values <= PRESENCE.keys() or (is_named and are_flags(table.column(at)))):
            found.append(at)
    return found


def _is_opensoundscape(table: LabelTable) -> bool:
    return {"file", "start_time", "end_time"} <= set(map(str.casefold, table.titles))


def _class_columns(table: LabelTable) -> list[int]:
    """Find the columns of zeros and ones in a table that has one for each class, as OpenSoundscape writes."""
    flags = [
        at for at in table.spare() if are_flags(cells := table.column(at)) and (at or not counts_rows(cells))
    ]
    is_known_layout = _is_opensoundscape(table)
    if "label" in table.roles or not any(is_known_layout or len(set(table.column(at))) > 1 for at in flags):
        return []
    table.note(f"took {table.described(flags)} as classes, each of which is present where it has a 1.")
    return flags


def _fill_in_files(table: LabelTable) -> None:
    """Give each row its file, since people name it on its first row only, or merge the cells."""
    if (at := table.roles.get("file")) is None or not any(names := table.column(at)) or all(names):
        return
    if not names[0]:
        raise EarmarkError(f"Line {table.rows[0][0]} of {table.name} names no recording, but later lines do.")
    blank = [line for line, cells in table.rows if not cells[at]]
    table.note(f"took the recording on {describe_lines(blank)} from the row above, since its cell is empty.")
    name = ""
    for index, (line, cells) in enumerate(table.rows):
        name = cells[at] or name
        table.rows[index] = (line, [*cells[:at], name, *cells[at + 1 :]])


def _labels_present(
    table: LabelTable, cells: Sequence[str], presence: Sequence[int], lists: Mapping[str, list[str]]
) -> list[str]:
    """The labels that a row marks. With no label column, each presence column is a class, as in DCASE."""
    present = [at for at in presence if flag_in(cells[at])]
    if "label" not in table.roles:
        return [table.titles[at] for at in present] if presence else [""]
    label = cells[table.roles["label"]]
    is_marked = len(present) == len(presence) and label != _BIRDNET_HEARD_NOTHING
    return (lists[label] if label else [""]) if is_marked else []


def _text_columns(table: LabelTable, presence: Sequence[int]) -> list[int]:
    spare = (at for at in table.spare() if at not in presence)
    return [at for at in spare if not all(map(is_time, filter(None, set(table.column(at)))))]


def _guess_file_and_label(table: LabelTable, presence: Sequence[int]) -> None:
    names = [at for at in table.spare() if all(map(is_audio_name, filter(None, set(table.column(at)))))]
    if "file" in table.roles.keys() - table.picked_roles:
        at = table.roles["file"]
        if name_and_unit(table.titles[at])[0] == "id" and (names or counts_rows(table.column(at))):
            table.ignored.add(table.roles.pop("file"))
            table.note(f"did not take {table.described([at])} as the recording's name.")
    if names and "file" not in table.roles:
        table.roles["file"] = names[0]
    texts = [at for at in _text_columns(table, presence) if not are_flags(table.column(at))]
    if "label" not in table.roles and not presence and len(texts) == 1:
        table.roles["label"] = texts[0]
        table.note(f"took {table.described(texts)} as the label.")


def _could_matter(table: LabelTable, at: int) -> bool:
    """Whether an unused column may say which rows count, what they are, or which recording they are in."""
    cells = table.column(at)
    if name_and_unit(table.titles[at])[0] in {name_and_unit(title)[0] for title in table.titles[:at]}:
        return True  # a second table beside the first, or one value in two units
    if len(values := set(cells)) == 1:
        return flag_in(cells[0]) is False and not is_time(cells[0])
    is_measured = _MEASUREMENT.fullmatch(table.titles[at]) and all(map(is_time, filter(None, values)))
    return not (is_measured or (at == 0 and counts_rows(cells)))


def _note_unused(table: LabelTable, presence: Sequence[int]) -> None:
    """Name the columns that were not used, and that could change what the rows mean."""
    unused = [at for at in table.spare() if at not in presence and _could_matter(table, at)]
    maybe_labels = sorted({*_text_columns(table, presence), *unused})
    if "label" not in table.roles and not presence and maybe_labels:
        listed = "one of " * (len(maybe_labels) > 1) + table.described(maybe_labels)
        table.note(f"no column was taken as the label. If it is {listed}, pick it.")
    elif unused:
        table.note(f"did not use {table.described(unused)}, so every row counts whatever it holds there.")
    if "confidence" in table.roles:
        table.note(
            f"it has {table.described([table.roles['confidence']])}, so it may be a detector's output. "
            "Every row counts as truth, however low its score."
        )


def _refuse_times_that_run_on(table: LabelTable, entries: Sequence[Entry]) -> None:
    """Refuse times that count from the first of several files, as Raven's do, unless they start again."""
    if "file" not in table.roles or "file offset" in table.roles:
        return
    starts = sorted((region.start, file) for file, region in entries if region)
    runs = [file for file, _ in groupby(file for _, file in starts)]
    is_raven = plain_name(table.titles[table.roles["file"]]).startswith("begin")
    if is_raven and 1 < len(runs) == len(set(runs)) and len(dict(starts)) > 1:
        raise EarmarkError(
            f"{table.name} covers several files, and its times seem to count from the first. "
            "In Raven, add the measurement File Offset, and save the table again. "
            "If each time is within its own file, call the column of files File."
        )


def _bands(table: LabelTable) -> dict[int, tuple[float, float]]:
    """The lowest and highest frequency in hertz, by line. A row without them covers every frequency."""
    if len(columns := [table.roles[role] for role in ("low", "high") if role in table.roles]) < 2:
        if columns and any(table.column(columns[0])):
            table.note(f"did not use {table.described(columns)}, since a band needs a low and a high column.")
        return {}
    # Whether 2,500 has decimals or thousands shows in how the times are written.
    marks = {mark for cell in table.column(table.roles["start"]) for mark in ".," if mark in cell}
    bands, unusable = {}, []
    for line, cells in table.rows:
        low, high = (_number(cells[at], marks) * table.units.get(at, 1.0) for at in columns)
        if math.isfinite(high) and high > max(low, 0) and not math.isnan(low):
            bands[line] = (round(max(low, 0.0), 6), round(high, 6))
        elif not (low <= 0 and high <= 0):
            unusable.append(line)
    if unusable:
        table.note(
            f"the frequencies on {describe_lines(unusable)} do not make a band from low to high, "
            "so all frequencies count there."
        )
    if bands and columns[1] not in table.units and max(high for _, high in bands.values()) <= _MOST_KILOHERTZ:
        table.note(
            f"did not use {table.described(columns)}, which could be in Hz or in kHz. "
            "Put the unit in their titles, as in Low Freq (kHz)."
        )
        return {}
    return bands


def _number(text: str, decimal_marks: Set[str]) -> float:
    """Read a frequency, or NaN if it is unclear. A blank gives -1, which is Audacity's "no limit"."""
    if plain_name(text) in ("", "na", "nan"):
        return -1.0
    if (grouped := _THOUSANDS_OR_DECIMALS.fullmatch(text)) and (mark := grouped[1]) not in decimal_marks:
        if decimal_marks or mark == " ":
            return float(text.replace(mark, ""))
        if mark == ",":
            return math.nan
    value = parse_seconds(text)  # for its many ways of writing a number
    return math.nan if value is None else value


def _times(table: LabelTable, line: int, cells: Sequence[str]) -> tuple[float, float]:
    """A row's start and end within its own recording."""
    where = f"Line {line} of {table.name}"

    def seconds(role: str) -> float:
        text, unit = cells[table.roles[role]], table.units.get(table.roles[role], 1.0)
        value = parse_seconds(text, unit_seconds=unit)
        if value is None or (unit != 1 and re.fullmatch(r"\d{1,3},\d{3}", text)):
            raise EarmarkError(f"{where} has {text[:30]!r} where a time belongs. Write it like 1.25.")
        return value if unit == 1 else round(value, 9)

    start = seconds("start")
    has_end = "end" in table.roles and (cells[table.roles["end"]] or "duration" not in table.roles)
    end = seconds("end") if has_end else start + seconds("duration")
    # Over several files, Raven's times run on from the first, and File Offset is the start within each.
    if "file offset" in table.roles and not all_close([offset := seconds("file offset")], [start]):
        if "file" not in table.roles:
            raise EarmarkError(
                f"{where} is in a later file, but no column names it. In Raven, add Begin File."
            )
        start, end = offset, round(offset + end - start, 9)
    try:
        Region(start, end)
    except EarmarkError as error:
        raise EarmarkError(f"{where}: {error}") from None
    return start, end
