"""Events and detections as a Raven selection table, for one clip or for many."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...audio.codec import load_audio
from ...audio.regions import Region
from ...errors import EarmarkError
from ...explain.explanation import Explained, Explanation
from ..escape import for_spreadsheet

SUFFIX = ".selections.txt"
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


def selection_table(results: Sequence[Explained]) -> bytes:
    """The events in favour, and the detections that hold none. With no band, a row gets every frequency."""
    return raven_table(_selections(results), ("Role", "Score", "Without", "Alone"))


def label_of(result: Explained) -> str:
    """The label of an exported event, which is never passed off as the model's answer."""
    target = result.explained
    is_denied = target.kind != "number" and not target.says(result.logits)
    return " ".join(target.name.split()) + " (not the model's answer)" * is_denied


def _selections(results: Sequence[Explained]) -> Iterator[Selection]:
    elapsed = 0.0
    for result in results:
        offset, top = result.stretch.start if result.stretch else 0, result.segments.rate / 2
        events, rows = result.supporting, list[tuple[Region, Sequence[str]]]()
        for each in events:
            band = (each.low_hz or 0, each.high_hz or top)
            scores = (f"{value:.6g}" for value in (result.probability, each.without, each.alone))
            box = Region(offset + each.start, offset + each.end, label_of(result), *band)
            rows.append((box, (each.role, *scores)))
        for found in result.detections if isinstance(result, Explanation) else ():
            if not any(each.start < found.end and each.end > found.start for each in events):
                box = Region(offset + found.start, offset + found.end, result.explained.name, 0, top)
                rows.append((box, ("detection", f"{found.value:.6g}", "", "")))
        for box, more in sorted(rows, key=lambda row: row[0].start):
            yield Selection(box, result.clip_path or "", elapsed, more, name=result.clip_name)
        if result is not results[-1]:
            elapsed += _file_seconds(result)


def _file_seconds(result: Explained) -> float:
    heard, limit = float(result.segments.edges[-1]), result.model.max_seconds
    if limit and abs(heard - limit) < 0.001 and result.clip_path:  # the model may have dropped the rest
        with suppress(EarmarkError):  # a file that has gone must not cost the others their rows
            return load_audio(Path(result.clip_path)).seconds
    return heard


def _cell(text: str) -> str:
    """Text that is safe in a cell, since Raven knows no quoting."""
    return for_spreadsheet(" ".join(text.replace("\t", " ").splitlines()))
