"""Events and detections as a Raven selection table, for one clip or for many."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...audio.codec import load_audio
from ...audio.regions import Region
from ...errors import EarmarkError
from ...explain.explanation import Explained, Explanation
from ..escape import for_spreadsheet

SUFFIX = ".selections.txt"
DETECTION = "detection"  # the role of one that holds no event
_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin File", "Begin Path", "File Offset (s)", "Annotation"),
)


@dataclass(frozen=True)
class Selection:
    """A labelled `box` in a file's own time, with the cells of any `more` columns.

    `elapsed` is the length of the files before it. Audio that is no file has a `name` and no `path`.
    """

    box: Region
    path: str
    elapsed: float
    more: Sequence[str]
    channel: int = 1
    name: str = ""


@dataclass(frozen=True)
class Mark:
    """What an explanation marks, in the whole recording's time, with any answers of the model."""

    box: Region
    role: str
    score: float | None = None
    without: float | None = None
    alone: float | None = None


def raven_table(selections: Iterable[Selection], more_columns: Sequence[str]) -> bytes:
    """A selection table. As in Raven's own, times run on from one file to the next."""
    rows = [(*_COLUMNS, *more_columns)]
    for number, each in enumerate(selections, 1):
        box = each.box
        times = (f"{each.elapsed + time:.6f}" for time in (box.start, box.end))
        where = (*times, f"{box.low_hz:.1f}", f"{box.high_hz:.1f}")
        file = (_cell(Path(each.path).name or each.name), _cell(each.path), f"{box.start:.6f}")
        rows.append(
            (str(number), "Spectrogram 1", str(each.channel), *where, *file, _cell(box.label), *each.more)
        )
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def selection_table(results: Sequence[Explained], marks: Sequence[Sequence[Mark]] = ()) -> bytes:
    """Each result's `marks`, which by default are its own. With no band, a row gets every frequency."""
    rows, elapsed = [], 0.0
    for result, marked in zip(results, marks or map(marks_of, results), strict=True):
        for each in marked:
            box = replace(
                each.box, low_hz=each.box.low_hz or 0, high_hz=each.box.high_hz or result.segments.rate / 2
            )
            scores = (
                "" if value is None else f"{value:.6g}" for value in (each.score, each.without, each.alone)
            )
            rows.append(
                Selection(box, result.clip_path or "", elapsed, (each.role, *scores), name=result.clip_name)
            )
        if result is not results[-1]:
            elapsed += _file_seconds(result)
    return raven_table(rows, ("Role", "Score", "Without", "Alone"))


def marks_of(
    result: Explained, top: Sequence[Region] | None = None, drawn: Sequence[Region] = ()
) -> list[Mark]:
    """The events in favour or else the curve's `top`, detections that hold none, and `drawn` boxes."""
    label, score = label_of(result), result.probability
    marks = [Mark(replace(each, label=label), "top of the curve", score) for each in top or ()]
    for event in result.supporting if top is None else ():
        box = Region(event.start, event.end, label, event.low_hz, event.high_hz)
        marks.append(Mark(box, event.role, score, event.without, event.alone))
    marks += [
        Mark(Region(found.start, found.end, " ".join(result.explained.name.split())), DETECTION, found.value)
        for found in (result.detections if isinstance(result, Explanation) else ())
        if not any(each.box.start < found.end and each.box.end > found.start for each in marks)
    ]
    marks += [Mark(replace(each, label="Drawn box"), "drawn") for each in drawn]
    offset = result.stretch.start if result.stretch else 0
    moved = (
        replace(e, box=replace(e.box, start=offset + e.box.start, end=offset + e.box.end)) for e in marks
    )
    return sorted(moved, key=lambda each: each.box.start)


def label_of(result: Explained) -> str:
    """The label of an exported event, which is never passed off as the model's answer."""
    target = result.explained
    is_denied = target.kind != "number" and not target.says(result.logits)
    return " ".join(target.name.split()) + " (not the model's answer)" * is_denied


def _file_seconds(result: Explained) -> float:
    heard, limit = float(result.segments.edges[-1]), result.model.max_seconds
    if limit and abs(heard - limit) < 0.001 and result.clip_path:  # the model may have dropped the rest
        with suppress(EarmarkError):  # a file that has gone must not cost the others their rows
            return load_audio(Path(result.clip_path)).seconds
    return heard


def _cell(text: str) -> str:
    """Text that is safe in a cell, since Raven knows no quoting."""
    return for_spreadsheet(" ".join(text.replace("\t", " ").splitlines()))
