"""A model's class names: as people type them, as its makers list them, and in files beside it."""

import csv
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..errors import EarmarkError
from ..storage.files import read_bytes
from ..storage.text import decode_text
from .companions import home_of
from .sources import short_name
from .spec import ModelSpec

ClassList = tuple[str, tuple[str, ...]]  # where it was found, and its names

LABEL_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
_NAME_COLUMNS = (
    *("display_name", "label", "labels", "class_name", "name", "common_name", "com_name", "scientific_name"),
    *("sci_name", "species", "class", "classes", "category"),
)
_NUMBER_COLUMNS = ("index", "idx", "class_id", "target", "id")
# The first line of a single column: a header, or the name of one of Perch's lists.
_TITLE = re.compile(r"labels?|class(es|_names?)|display_name|species|(ebird|inat)\d{4}\w*", re.IGNORECASE)
_NUMBERED = re.compile(r"(\d+)(?:\s*[,;:\t]\s*|\s+)(\S.*)")
_SPAN = re.compile(r"[\d.,]+\t[\d.,]+(\t|$)")
_TITLE_LINES = 4  # a table's header is among so many
_LARGEST_BYTES = 5_000_000


def parse_class_names(text: str) -> tuple[str, ...]:
    """Read class names from lines, which may be numbered, or from a comma-separated line, a table or JSON.

    Names on lines of their own may hold commas.
    """
    text = text.lstrip("\ufeff").strip()
    if (names := _from_json(text)) is not None:
        return names
    lines = [line.strip() for line in text.splitlines() if line.strip(' \t,;"')]
    if len(lines) == 1:
        return tuple(name.strip() for name in re.split(r"[,;\t]", lines[0]) if name.strip())
    if names := next(filter(None, (_from_table(lines[at:]) for at in range(_TITLE_LINES))), ()):
        return names
    lines = [
        re.sub(r'^"([^"]*)"$', r"\1", line.rstrip(",;")) for line in lines
    ]  # as a spreadsheet saves them
    return _without_numbers(lines[1:] if lines and _TITLE.fullmatch(lines[0]) else lines)


def read_class_names(path: Path) -> tuple[str, ...]:
    return parse_class_names(decode_text(read_bytes(path), name=path.name))


def label_files(model: Path) -> list[Path]:
    """The files beside a model that may list its classes, with the most like it in name first."""

    def could_list(file: Path) -> bool:
        name = file.stem.lower()
        is_named = name in (model.stem.lower(), "config") or "label" in name or "class" in name
        return is_named and file.suffix.lower() in LABEL_SUFFIXES and file.is_file()

    files = {*model.parent.glob("*"), *home_of(model).glob("*")}
    return sorted(
        sorted(filter(could_list, files)), key=lambda file: _likeness(file.name, model), reverse=True
    )


def with_labels(spec: ModelSpec, lists: list[ClassList], model: Path) -> ModelSpec:
    """Name a graph's classes from the first of `lists` that has a distinct name for each."""
    if spec.labels is not None:
        return spec
    classes = spec.columns
    fitting = [(where, names) for where, names in lists if len(names) == classes]
    fitting = [(where, names) for where, names in fitting if len(set(names)) == classes] or fitting
    if not fitting:
        misfits = (
            f"{where} lists {len(names):,}" for where, names in lists if len(names) > 2 or classes != 1
        )
        if misfit := next(misfits, None):
            return spec.warning(f"The model has {classes:,} classes but {misfit}, so they are only numbered.")
        return spec
    (where, names), *others = fitting
    for other, its_names in others:
        if where != "the file" and its_names != names and _likeness(other, model) == _likeness(where, model):
            raise EarmarkError(
                f"Both {where} and {other} could list the classes of {model.name}. Name one (--labels)."
            )
    return replace(spec, labels=names, labels_from=where)


def check_labels(spec: ModelSpec) -> None:
    """Refuse names that do not stand for one class each."""
    names = spec.labels or ()
    if len(set(names)) < len(names):
        twice = Counter(names).most_common(1)[0][0]
        where = f" in {spec.labels_from}" * bool(spec.labels_from)
        raise EarmarkError(
            f"Several classes are named {twice!r}{where}. Give each a name of its own (--labels)."
        )
    is_lone_logit = (spec.columns, len(names), spec.activation) == (1, 2, "softmax")
    if names and spec.columns not in (None, len(names)) and not is_lone_logit:
        raise EarmarkError(
            f"The model {short_name(spec.source)} has {spec.columns} outputs but {len(names)} labels. "
            "Give one each."
        )


def _likeness(name: str, model: Path) -> int:
    return len(os.path.commonprefix([name.lower(), model.name.lower()]))  # noqa: RUF071


def lists_beside(model: Path) -> Iterator[ClassList]:
    """Yield each list of classes beside a model, with its file's name. Time labels are passed over."""
    for file in label_files(model):
        with suppress(EarmarkError):
            if file.stat().st_size < _LARGEST_BYTES:
                text = decode_text(read_bytes(file), name=file.name).strip()
                is_other_json = file.suffix.lower() == ".json" and _from_json(text) is None
                if not is_other_json and not _SPAN.match(text):
                    yield file.name, parse_class_names(text)


def _from_json(text: str) -> tuple[str, ...] | None:
    """Read a JSON list, a mapping between numbers and names, or a config that holds one of those."""
    try:
        found = json.loads(text)
    except ValueError:
        return None
    if isinstance(found, dict):
        found = next((found[key] for key in ("id2label", "labels", "classes") if key in found), found)
    if isinstance(found, dict):
        if all(key.isdecimal() for key in found):
            found = [found[key] for key in sorted(found, key=int)]
        elif sorted(map(repr, found.values())) == sorted(map(str, range(len(found)))):
            found = sorted(found, key=found.__getitem__)
    is_list = isinstance(found, list) and all(isinstance(name, str | int) for name in found)
    return tuple(map(str, found)) if is_list else None


def _from_table(lines: list[str]) -> tuple[str, ...]:
    for separator in ",;\t" if lines else "":
        header, *rows = csv.reader(lines, delimiter=separator)
        header = [cell.strip().lower().replace(" ", "_") for cell in header]
        if len(header) < 2 or any(len(row) != len(header) for row in rows):
            continue
        columns = {name: [row[at].strip() for row in rows] for at, name in enumerate(header)}
        if named := [columns[name] for name in _NAME_COLUMNS if name in columns]:
            # A column with repeats names groups, such as a taxon's class. Ids with gaps are a catalogue's.
            names = next((each for each in named if all(each) and len(set(each)) == len(rows)), named[0])
            counts = [{str(first + at) for at in range(len(rows))} for first in (0, 1)]
            places = next(
                (columns[name] for name in _NUMBER_COLUMNS if set(columns.get(name, ())) in counts), None
            )
            return tuple(
                name for _, name in sorted(zip(map(int, places or range(len(rows))), names, strict=True))
            )
    return ()


def _without_numbers(lines: list[str]) -> tuple[str, ...]:
    """Strip the numbers from lines like "0 Background Noise", but not from "0 kicks" and "1 kick"."""
    found = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
    is_counted = [int(match[1]) for match in found] == list(range(len(lines)))
    are_distinct = len({match[2].removesuffix("s") for match in found}) == len(lines)
    return tuple(match[2] for match in found) if is_counted and are_distinct else tuple(lines)
