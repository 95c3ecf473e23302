"""Finding the columns of time labels: Audacity, Raven, BirdNET, ELAN, DCASE, RTTM, CTM and other tables.

A column gets its role from its name or, with no header, from its place. Each guess is told in a note.
"""

import math
import re
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import PurePath
from statistics import median

from ..errors import EarmarkError
from ..tables.cells import counts_rows, path_in
from ..tables.records import LISTED_REGION, json_rows, with_regions_as_rows
from ..tables.sheet import Row, clean, filled_rows, first_few, plain_name
from ..tables.sniffing import SEPARATORS, SPACES, find_header, sniff, split_rows, workbook_rows
from .codec import AUDIO_SUFFIXES, MAX_SECONDS
from .regions import parse_seconds

# The roles that a user can pick a column for.
ROLES = ("file", "start", "end", "duration", "low", "high", "label")
# The names of each role's column, in order of preference, in lower case and without units or punctuation.
_COLUMN_NAMES = {
    "start": "start starttime begin begintime onset onsettime eventonset from tmin xmin",
    "end": "end endtime stop stoptime offset offsettime eventoffset to tmax xmax",
    "duration": "duration dur deltatime length",
    "low": "lowfreq lowfrequency lowf low flow freqlow minfreq minfrequency freqmin frequencymin fmin "
    "bottomfreq",
    "high": "highfreq highfrequency highf high fhigh freqhigh maxfrequency maxfreq freqmax frequencymax fmax "
    "topfreq",
    "label": "label labels eventlabel annotation commonname species class classes category "
    "categories event word text manualid autoid top1match scientificname speciescode speaker "
    "name description",
    "file": "filename file audiofilename audiofile beginpath beginfile infile filepath audiofilepath path "
    "soundfiles audio recording recordingid fileid clip segmentid id",
    "folder": "folder",
    "file offset": "fileoffset",
    "confidence": "confidence score probability top1dist detprob",
}
# What Raven, BirdNET and Kaleidoscope write beside a region, and other names for its label or its file.
_HARMLESS = re.compile(
    r"|selection|view|channel|indir|lat|lon|week|overlap|sensitivity|minconf|specieslist"
    r"|model|(common|scientific)name|speciescode|(begin|end)(file|path|date.*|clocktime)"
)
# A bare "min" counts as a unit only in brackets, because t_min and freq_min are names.
_UNIT = re.compile(
    r"[\s_(\[-]+(?:in )?(ms|msecs?|millis(?:econds)?|s|secs?|seconds|minutes|(?<=[(\[])mins?|samples|frames"
    r"|ss\.msec|(?:hh?:)?m(?:m|in)?:s(?:s|ec)?(?:\.m?s+)?|hh?:mm|k?hz)[)\]]?$"
)
_COMMENT = re.compile(r"\s*(# |##|;;|```)")
_AUDACITY_BAND = re.compile(r'\s*"?\\"?[\t,;| ]')  # the line under a label that has frequencies
_JSON = re.compile(r'\s*(\[\s*)?(\{\s*"|\]\s*$)')
_IDENTIFIER = re.compile(r"(^|[\W_])id$", re.IGNORECASE)
_HTK_SECONDS = 1e-7
_SUSPICIOUSLY_LONG = 100  # seconds. Regions of this length are more often given in milliseconds or samples
_RTTM = {"file": 1, "start": 3, "duration": 4, "label": 7}
_CTM = {"file": 0, "start": 2, "duration": 3, "label": 4}


@dataclass
class LabelTable:
    """A table of labels, with each role's column in `roles`, and its numbers' seconds or hertz in `units`.

    The columns of a file with no header are titled by their number. `ignored` are the columns that the file's
    format is known to fill with something that says nothing about a region.
    """

    name: str
    titles: list[str]
    rows: list[Row]
    roles: dict[str, int]
    notes: list[str] = field(default_factory=list)
    units: dict[int, float] = field(default_factory=dict)
    ignored: set[int] = field(default_factory=set)
    picked_roles: set[str] = field(default_factory=set)

    def column(self, at: int) -> list[str]:
        return [cells[at] for _, cells in self.rows]

    def spare(self) -> list[int]:
        """The columns that hold something, have no role, and are not known to be harmless."""
        return [
            at
            for at, title in enumerate(self.titles)
            if at not in {*self.roles.values(), *self.ignored}
            and not _HARMLESS.fullmatch(name_and_unit(title)[0])
            and any(self.column(at))
        ]

    def note(self, text: str) -> None:
        self.notes.append(f"{self.name}: {text}")

    def described(self, columns: Sequence[int]) -> str:
        return first_few([_described(self.titles[at]) for at in columns])


def read_text_table(text: str, name: str, picked: Mapping[str, str]) -> LabelTable:
    """Find the table in a text. `picked` gives a column, by its name or its number, for any of `ROLES`."""
    lines = text.splitlines()
    if _JSON.match(text) or name.lower().endswith(".json"):
        return _with_named_columns(name, json_rows(text, name), picked)
    if LISTED_REGION.search(text):
        separator, _ = sniff(lines, lambda cells: sum(map(is_audio_name, cells)) or len(_named_roles(cells)))
        return _with_named_columns(name, list(split_rows(lines, separator, name)), picked)
    bare = ["" if _COMMENT.match(line) or _AUDACITY_BAND.match(line) else line for line in lines]
    if any(line.startswith(("SPEAKER ", "SPEAKER\t", "SPKR-INFO")) for line in bare[:30]):
        return _fixed(name, [line if line.split()[:1] == ["SPEAKER"] else "" for line in bare], _RTTM, picked)
    if name.lower().endswith(".ctm"):
        return _fixed(name, bare, _CTM, picked)
    uncommented = [line.removeprefix("# ") for line in lines[:30]]
    separator, header = sniff(uncommented, lambda cells: _count_names(cells, picked), SEPARATORS + SPACES)
    at = header.position
    if header.known and (separator != SPACES or header.known >= header.width - 1):  # else it is prose
        rows = split_rows([uncommented[at], *bare[at + 1 :]], separator, name, start=at + 1)
        return _with_header(name, list(rows), picked)
    tabbed = any("\t" in line.strip() for line in bare[:30])
    separator, first = sniff(bare, _count_times, "\t" if tabbed else ";|," + SPACES)
    rows = split_rows(bare if first.known else [], separator, name)
    bands = split_rows([line if _AUDACITY_BAND.match(line) else "" for line in lines], separator, name)
    return _with_audacity_bands(_without_header(name, list(rows), separator, picked), bands)


def read_workbook_table(data: bytes, name: str, picked: Mapping[str, str]) -> LabelTable:
    rows, notes = workbook_rows(data, name, lambda cells: _count_names(cells, picked))
    if spread := with_regions_as_rows(rows, name, is_audio_name):
        table = _with_header(name, spread, picked)
    elif (header := find_header(rows, lambda cells: _count_names(cells, picked))).known:
        table = _with_header(name, rows[header.position :], picked)
    else:
        bands = {line: cells for line, cells in rows if list(cells[:1]) == ["\\"]}
        table = _without_header(name, [row for row in rows if row[0] not in bands], "\t", picked)
        table = _with_audacity_bands(table, bands.items())
    table.notes += notes
    return table


def column_titles(rows: Sequence[Row]) -> list[str]:
    """The titles to offer for a table that could not be read: its first full row, or else numbers."""
    if not any(_count_times(cells) for _, cells in rows):
        return []  # no pick could make times of it
    cells = rows[find_header(rows, lambda _: 0).position][1]
    if _count_times(cells):
        return [f"column {at + 1}" for at in range(len(cells))]
    return [" ".join(cell.split()) for cell in cells if cell.strip()]


def name_and_unit(cell: str) -> tuple[str, str]:
    """A column's plain name, and its unit if the title gives one."""
    title = re.sub(
        r"(?<=[a-z])(?=Ms$|Sec|(?<!k)Hz$|[kK]Hz$)", " ", unicodedata.normalize("NFKC", cell.strip())
    ).casefold()
    unit = _UNIT.search(title)
    return plain_name(title[: unit.start()] if unit else title), unit[1] if unit else ""


def _described(title: str) -> str:
    return title if title.startswith("column ") else repr(title)


def _named_roles(titles: Sequence[str]) -> dict[str, int]:
    plain, roles = [name_and_unit(title)[0] for title in titles], {}
    for role, names in _COLUMN_NAMES.items():
        if found := next((name for name in names.split() if name in plain), None):
            roles[role] = plain.index(found)
    if "start" not in roles and "offset" in plain:  # beside a duration, an offset is where it starts
        roles["start"] = plain.index("offset")
        if roles["end"] == roles["start"]:
            del roles["end"]
    return roles


def _count_names(cells: Sequence[str], picked: Mapping[str, str]) -> int:
    """Count the roles that a row names as a header would, or give 0 if it lacks either end of a region."""
    plain = set(map(plain_name, cells))
    chosen = {role for role, title in picked.items() if not title.isdecimal() and plain_name(title) in plain}
    roles = chosen | set(_named_roles(cells))
    roles |= {role for role, title in picked.items() if title.isdecimal() and chosen}
    return len(roles) if "start" in roles and roles & {"end", "duration"} else 0


def _count_times(cells: Sequence[str]) -> int:
    return 2 if sum(map(is_time, cells)) >= 2 else 0


def is_time(cell: str) -> bool:
    return parse_seconds(cell) is not None


def is_audio_name(cell: str) -> bool:
    return path_in(cell).lower().endswith(AUDIO_SUFFIXES)


def _table(name: str, titles: Sequence[str], rows: Sequence[Row]) -> LabelTable:
    named = [" ".join(title.split()) or f"column {at + 1}" for at, title in enumerate(titles)]
    return LabelTable(name, named, list(filled_rows(name, len(titles), rows)), {})


def _pick(table: LabelTable, picked: Mapping[str, str]) -> None:
    plain = [plain_name(title) for title in table.titles]
    for role, title in picked.items():
        wanted = plain_name(title)
        if wanted in plain:
            at = plain.index(wanted)
        elif wanted.isdecimal() and 0 < int(wanted) <= len(plain):
            at = int(wanted) - 1
        else:
            listed = ", ".join(map(_described, table.titles))
            raise EarmarkError(f"{table.name} has no column {title!r}. It has {listed}.")
        replaced = {"duration": "end", "start": "file offset"}.get(role)
        table.roles = {each: to for each, to in table.roles.items() if to != at and each != replaced}
        table.roles[role] = at
        table.picked_roles.add(role)
    if "start" not in table.roles or not table.roles.keys() & {"end", "duration"}:
        raise EarmarkError(f"{table.name} needs a column for the start, and another for the end or duration.")


def _with_header(name: str, rows: Sequence[Row], picked: Mapping[str, str]) -> LabelTable:
    table = _table(name, _titles_with_row_names(rows), rows[1:])
    table.roles = _named_roles(table.titles)
    # Raven and Kaleidoscope keep columns that nobody filled in.
    if "label" in table.roles and not any(table.column(table.roles["label"])):
        filled = [title if any(table.column(at)) else "" for at, title in enumerate(table.titles)]
        del table.roles["label"]
        table.roles |= {role: at for role, at in _named_roles(filled).items() if role == "label"}
    _pick(table, picked)
    _read_time_units(table)
    for role in table.roles.keys() & {"low", "high"}:
        if (unit := name_and_unit(table.titles[table.roles[role]])[1]).endswith("hz"):
            table.units[table.roles[role]] = 1000.0 if unit == "khz" else 1.0
    return table


def _with_named_columns(name: str, rows: Sequence[Row], picked: Mapping[str, str]) -> LabelTable:
    """Read a table that a program wrote, whose regions are its rows or are listed within its cells."""
    rows = with_regions_as_rows(rows, name, is_audio_name) or rows
    if not _count_names(rows[0][1], picked):
        raise _no_times(name, rows[0][1])
    return _with_header(name, rows, picked)


def _no_times(name: str, titles: Sequence[str]) -> EarmarkError:
    return EarmarkError(
        f"{name} marks no regions: nothing in it is called start and end. It has "
        f"{first_few([repr(title[:40]) for title in titles]) or 'no annotations'}."
    )


def _titles_with_row_names(rows: Sequence[Row]) -> Sequence[str]:
    """The titles, with one more if R's `write.table` has numbered the rows in a column that has none."""
    titles, data = rows[0][1], [cells for _, cells in rows[1:] if any(cells)]
    is_shifted = all(len(cells) == len(titles) + 1 for cells in data) and any(cells[-1] for cells in data)
    return ["", *titles] if is_shifted and counts_rows([cells[0] for cells in data]) else titles


def _read_time_units(table: LabelTable) -> None:
    """Take each time's unit from its column's title. Without one it is seconds, unless in doubt."""
    columns = [at for role, at in table.roles.items() if role in ("start", "end", "duration", "file offset")]
    units = {at: name_and_unit(table.titles[at])[1] for at in columns}
    for at, unit in units.items():
        if unit in ("samples", "frames"):
            raise EarmarkError(f"{table.name} gives its times in {unit}. Convert them to seconds.")
        table.units[at] = 60.0 if unit.startswith("min") else 0.001 if unit.startswith(("ms", "mil")) else 1.0
    for at, title in enumerate(table.titles):  # Adobe Audition saves its markers in the unit on its ruler
        if plain_name(title) == "timeformat" and (others := set(table.column(at)) - {"decimal", ""}):
            raise EarmarkError(
                f"The time format of {table.name} is {min(others)[:30]!r}. "
                "Set the time display to Decimal, and export the markers again."
            )
    if not any(units.values()):
        _refuse_unless_seconds(table)
    _mend_clock_times(table, units)


def _mend_clock_times(table: LabelTable, units: Mapping[int, str]) -> None:
    """Undo what spreadsheets do to minutes and seconds: Excel makes 25:30:00 of 25:30, and Calc pads all."""
    clocks = [cell for at in units for cell in table.column(at) if ":" in cell]
    padded = [cell for cell in clocks if re.fullmatch(r"\d+:\d\d:00", cell)]
    if any(re.match(r"m\w*:", unit) for unit in units.values()) and padded == clocks:
        mended = {cell: cell[:-3] for cell in padded}
    elif any(re.fullmatch("h+:mm", unit) for unit in units.values()):
        mended = {cell: f"{cell}:00" for cell in clocks if cell.count(":") == 1}
    elif any(cell.count(":") == 1 for cell in clocks):
        mended = {cell: cell[:-3] for cell in padded if int(cell[:-6]) >= 24}
    else:
        return
    table.rows = [
        (line, [mended.get(cell, cell) if at in units else cell for at, cell in enumerate(cells)])
        for line, cells in table.rows
    ]


def _refuse_unless_seconds(table: LabelTable) -> None:
    """Settle a plain `start` and `end`, under which Whisper writes milliseconds, and Silero samples."""
    columns = table.roles["start"], table.roles.get("end", table.roles.get("duration", 0))
    times = [pair for pair in zip(*map(table.column, columns), strict=True) if all(pair)]
    if not times or not all(start.isdecimal() and end.isdecimal() for start, end in times):
        return
    if (
        median(float(end) - float(start) * ("end" in table.roles) for start, end in times)
        < _SUSPICIOUSLY_LONG
    ):
        return
    if table.titles != ["start", "end", "text"]:
        raise _unit_unclear(table)
    table.units = dict.fromkeys(columns, 0.001)
    table.note("read its whole numbers as milliseconds, as Whisper writes them.")


def _unit_unclear(table: LabelTable) -> EarmarkError:
    return EarmarkError(
        f"The times in {table.name} are large whole numbers, so they may be milliseconds or samples. "
        "Name the unit in a header, such as start_ms,end_ms or start_s,end_s."
    )


def _with_audacity_bands(table: LabelTable, bands: Iterable[Row]) -> LabelTable:
    """Join each label to the next line, where Audacity has a backslash and its band (-1 if open)."""
    lines, width = [line for line, _ in table.rows], len(table.titles)
    found = {bisect(lines, line) - 1: [*map(clean, cells[1:3]), "", ""][:2] for line, cells in bands if cells}
    if not found:
        return table
    table.rows = [(line, [*cells, *found.get(at, ("", ""))]) for at, (line, cells) in enumerate(table.rows)]
    table.titles += ["", ""]  # they are no columns of the file, so they cannot be picked
    table.roles = {"low": width, "high": width + 1} | table.roles
    table.units |= {width: 1.0, width + 1: 1.0}
    return table


def _fixed(
    name: str, lines: Sequence[str], roles: Mapping[str, int], picked: Mapping[str, str]
) -> LabelTable:
    """Read a format that gives each field a fixed place. Its other fields say nothing about a region."""
    rows = [(line, cells[: max(roles.values()) + 1]) for line, cells in split_rows(lines, SPACES, name)]
    table = _table(name, [""] * (max(roles.values()) + 1), rows)
    table.roles = dict(roles)
    _pick(table, picked)
    table.titles = [title if at in table.roles.values() else "" for at, title in enumerate(table.titles)]
    return table


def _without_header(name: str, rows: Sequence[Row], separator: str, picked: Mapping[str, str]) -> LabelTable:
    found = find_header(rows, _count_times)
    first = found.position  # of the first row that holds two times
    if not found.known:
        raise EarmarkError(
            f"{name} holds no time labels. Give each region a line with its start, end and label, in "
            "seconds, or use the file that your annotation tool saves."
        )
    # A line above that holds one time is not a title but a spoilt row, to be reported as one.
    is_row = [separator != SPACES and any(map(is_time, cells[:3])) for _, cells in rows[:first]]
    titles = [line for (line, cells), row in zip(rows, is_row, strict=False) if not row and any(cells)]
    line, sample = rows[first]
    headers = {
        number: cells for number, cells in rows[:first] if number in titles and len(cells) == len(sample)
    }
    rows = [row for row in rows if row[0] not in titles]
    lead = len(list(takewhile(lambda cell: not is_time(cell), sample)))
    times = list(range(lead, lead + len(list(takewhile(is_time, sample[lead:])))))
    if separator == SPACES and not picked:
        rows = _label_as_one_cell(rows, times[-1] + 1)
    table = _table(name, [""] * max(len(cells) for _, cells in rows), rows)
    if "start" not in picked or not picked.keys() & {"end", "duration"}:
        table.roles = _roles_by_place(table, times, line, separator)
    _pick(table, picked)
    for number in titles:
        if number in headers and separator != SPACES:
            if not picked and any(_IDENTIFIER.search(headers[number][at]) for at in times[:2]):
                raise _no_times(name, headers[number])
            table.note(_unknown_header_note(number, headers[number], table.roles))
        else:
            table.note(f"Line {number} holds no times, and was skipped.")
    _guess_units(table, is_elan=lead == 2 and "file" not in table.roles)
    return table


def _unknown_header_note(line: int, titles: Sequence[str], roles: Mapping[str, int]) -> str:
    length = "end" if "end" in roles else "duration"
    start, end = (clean([*titles, ""][min(roles[role], len(titles))])[:40] for role in ("start", length))
    return (
        f"Line {line} has no column names that Earmark knows. It took {start!r} as the start and {end!r} as "
        f"the {length}, in seconds. If that is wrong, pick the columns."
    )


def _label_as_one_cell(rows: Sequence[Row], at: int) -> list[Row]:
    """Rejoin a label that was split at its spaces. A score after it stays in a cell of its own."""
    has_score = all(len(cells) > at + 1 and _is_decimal(cells[-1]) for _, cells in rows if cells)
    end = -1 if has_score else None
    return [
        (line, [*cells[:at], " ".join(cells[at:end]), *list(cells[-1:]) * has_score]) for line, cells in rows
    ]


def _is_decimal(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d*[.,]\d+", cell))


def _roles_by_place(table: LabelTable, times: Sequence[int], line: int, separator: str) -> dict[str, int]:
    """Guess the roles in a table with no header. `times` are the columns of the first run of numbers."""
    lead, after = times[0], times[-1] + 1
    values = {at: [parse_seconds(cell) or 0.0 for cell in table.column(at)] for at in times}
    if len(times) > 3:  # ELAN can write each time in several ways
        times = [at for at in times if at == lead or not _same_times(values[at - 1], values[at])]
    if len(times) < 2:
        raise EarmarkError(f"{table.name} has no header to say which numbers are times. Add one.")
    roles = {"start": times[0], "end": times[1]}
    lengths = [end - start for start, end in zip(values[times[0]], values[times[1]], strict=True)]
    has_text = after < len(table.titles) and any(table.column(after))
    if len(times) == 3 and (lead or has_text) and all_close(lengths, values[times[2]]):
        roles["duration"] = times[2]
    elif len(times) == 3 and not lead and _is_sonic_visualiser(table, lengths, has_text=has_text):
        roles = {"start": 0, "duration": 2}
        table.ignored.add(1)
        table.note("read its columns as Sonic Visualiser's regions: start, value, duration and label.")
    elif (
        len(times) == 3
        and separator == "\t"
        and not has_text
        and not (lead and _is_decimal_column(table, times[2]))
    ):
        after = times[2]  # a number as the label
        if _is_decimal_column(table, after):
            table.note("took its three numbers as start, end and label. If that is wrong, pick the columns.")
    elif len(times) > 2:
        raise EarmarkError(
            f"Line {line} of {table.name} has {len(times)} numbers, so it is unclear which are the times. "
            + ("If it is CTM, name it .ctm. Otherwise, add" if lead else "Add")
            + " a header such as start,end,label and write decimals with a point, "
            + "or pick the columns (--column)."
        )
    if after < len(table.titles) and any(table.column(after)):
        roles["label"] = after
    if lead == 1 and ("duration" not in roles or any(map(is_audio_name, table.column(0)))):
        roles["file"] = 0
        if "label" not in roles and _are_words_in_turn(table.column(0), values[times[0]]):
            roles["label"] = roles.pop("file")
            table.note("took column 1 as the label. If it names recordings, pick it as the file.")
    # Columns that only repeat a time in another of ELAN's formats need no note.
    table.titles = [
        "" if at in values and at not in times else title for at, title in enumerate(table.titles)
    ]
    return roles


def _are_words_in_turn(cells: Sequence[str], starts: Sequence[float]) -> bool:
    """Whether the cells are unlike the names of recordings, and their times run on as in one recording."""
    are_names = any(map(is_audio_name, cells)) or all(re.search(r"\d", cell) for cell in cells)
    return not are_names and len(set(cells)) > 1 and list(starts) == sorted(starts)


def _is_decimal_column(table: LabelTable, at: int) -> bool:
    return any(map(_is_decimal, table.column(at)))


def _is_sonic_visualiser(table: LabelTable, lengths: Sequence[float], *, has_text: bool) -> bool:
    """Whether the times have Sonic Visualiser's nine decimals, or the second number cannot be an end."""
    is_exact = all(re.fullmatch(r"\d+[.,]\d{9}", cell) for at in (0, 2) for cell in table.column(at))
    return is_exact or (has_text and min(lengths) < 0)


def all_close(these: Sequence[float], those: Sequence[float]) -> bool:
    return all(math.isclose(a, b, abs_tol=0.0021) for a, b in zip(these, those, strict=True))


def _same_times(seconds: Sequence[float], again: Sequence[float]) -> bool:
    return all_close(seconds, again) or all_close(seconds, [value / 1000 for value in again])


def _guess_units(table: LabelTable, *, is_elan: bool) -> None:
    """Decide what whole numbers mean in a table with no header, where they may well not be seconds."""
    columns = [table.roles[role] for role in ("start", "end", "duration") if role in table.roles]
    cells = [cell for at in columns for cell in table.column(at) if cell]
    if not all(map(str.isdecimal, cells)):
        return
    suffix, largest = PurePath(table.name).suffix.lower(), max(map(float, cells), default=0)
    if suffix in (".lab", ".rec") and largest > MAX_SECONDS:
        table.units = dict.fromkeys(columns, _HTK_SECONDS)
        table.ignored.update(table.spare())  # the aligner's scores
        table.note("read its times in HTK's units of 100 ns.")
    elif is_elan and largest > MAX_SECONDS / 10:
        table.units = dict.fromkeys(columns, 0.001)
        table.note("read its whole numbers as milliseconds, as ELAN writes them.")
    elif largest > MAX_SECONDS:
        raise _unit_unclear(table)
    else:
        _refuse_unless_seconds(table)
