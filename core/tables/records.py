"""JSON as the rows of a table: a list of objects, Label Studio's tasks, or a recognizer's timed words."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..errors import EarmarkError
from .cells import value_in
from .sheet import Row

Record = dict[str, Any]
LISTED_REGION = re.compile(r"""\{[^{}\n]*["']start["']+\s*:""")
_TRANSCRIPT_KEYS = ("segments", "words", "chunks", "transcription")  # Whisper's, transformers', whisper.cpp's


def json_rows(text: str, name: str) -> list[Row]:
    """A header, and a row for each record. A value that is a list or an object stays JSON in its cell."""
    try:
        try:
            document = json.loads(text)
        except ValueError:
            document = [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError) as error:
        raise EarmarkError(f"{name} is not valid JSON. Export it again, and leave it as it is.") from error
    try:
        records = [
            flat for each in (document if isinstance(document, list) else [document]) for flat in _flat(each)
        ]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise EarmarkError(
            f"{name} is not a list of objects, an export of Label Studio's or a transcript of Whisper's."
        ) from error
    header = list({key: None for record in records for key in record})
    return [
        (0, header),
        *((at, [_cell(each.get(key)) for key in header]) for at, each in enumerate(records, 1)),
    ]


def with_regions_as_rows(rows: Sequence[Row], name: str, is_file: Callable[[str], bool]) -> list[Row] | None:
    """Give a row to each region that a cell lists, as Label Studio's do. None if no cell lists any."""
    for line, cells in rows:
        if any(LISTED_REGION.search(cell) and value_in(cell.strip()) is None for cell in cells):
            raise EarmarkError(
                f"Line {line} of {name} lists regions, but not as valid JSON. Export it again."
            )
    found = [(line, cells, [each for cell in cells for each in _regions_in(cell)]) for line, cells in rows]
    if not any(regions for _, _, regions in found):
        return None
    spread: list[Row] = [(0, ["file", "start_s", "end_s", "label"])]
    for line, cells, regions in found:
        file = next(filter(is_file, cells), "")
        # A transcript or a rating of a region is listed again, with the same times and no label.
        labelled = {(each["start"], each["end"]) for each in regions if each.get("labels")}
        for each in regions:
            if each.get("labels") or (each["start"], each["end"]) not in labelled:
                spread.append((line, [file, *(_cell(each.get(key)) for key in ("start", "end", "labels"))]))
        spread += [(line, [file, "", "", ""])] if file and not regions else []
    return spread


def _regions_in(cell: str) -> list[Record]:
    listed = value_in(cell.strip())
    objects = [each for each in (listed if isinstance(listed, list) else [listed]) if isinstance(each, dict)]
    return [each for each in objects if {"start", "end"} <= each.keys()]


def _flat(record: Record) -> Iterator[Record]:
    if isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list):
        yield from _annotations(record["data"], record["annotations"])
    elif isinstance(record.get("task"), dict) and "result" in record:  # as it saves one to cloud storage
        yield from _annotations(record["task"]["data"], [record])
    elif key := next((key for key in _TRANSCRIPT_KEYS if _are_objects(record.get(key))), None):
        for segment in record[key]:
            yield from map(_timed_text, segment.get("words") or [segment])
    else:
        yield record


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _annotations(data: Record, annotations: Sequence[Record]) -> Iterator[Record]:
    """What people marked in a task. Skipped tasks, drafts and a model's predictions are no truth."""
    for annotation in (each for each in annotations if not each.get("was_cancelled")):
        answers: dict[str, list[Any]] = {}
        for result in (each for each in annotation["result"] if "value" in each):
            value = result["value"]
            marked = [value] if "start" in value else value.get("choices", [value])
            answers.setdefault(result.get("from_name") or "label", []).extend(marked)
        yield data | answers


def _timed_text(piece: Record) -> Record:
    if "offsets" in piece:
        start, end = (piece["offsets"][key] / 1000 for key in ("from", "to"))
    else:
        start, end = piece.get("timestamp") or (piece.get("start"), piece.get("end"))
    text = str(piece.get("word") or piece.get("text") or piece.get("label") or "").strip()
    bare = (
        text if " " in text else re.sub(r'^[¿¡"“(]+|[.,;:!?…"”)。、]+$', "", text)
    )  # so that "door." is the word door
    return {"start_s": start, "end_s": end, "text": bare}


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
