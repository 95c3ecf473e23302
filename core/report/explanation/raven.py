"""Events as a Raven selection table, for one clip or for many."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...audio.codec import load_audio
from ...errors import EarmarkError
from ...explain.explanation import Explained
from ..escape import for_spreadsheet

SUFFIX = ".selections.txt"
_COLUMNS = (
    "Selection",
    "View",
    "Channel",
    "Begin Time (s)",
    "End Time (s)",
    "Low Freq (Hz)",
    "High Freq (Hz)",
    "Begin File",
    "Begin Path",
    "File Offset (s)",
    "Annotation",
    "Role",
    "Score",
    "Without",
    "Alone",
)


def selection_table(results: Sequence[Explained]) -> bytes:
    """The events in favour. As in Raven's own tables, times run on from one file to the next.

    An event that is known only in time gets every frequency that the model hears.
    """
    rows = [_COLUMNS, *((str(number), *row) for number, row in enumerate(_rows(results), 1))]
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def label_of(result: Explained) -> str:
    """A label is never passed off as the model's answer."""
    target = result.explained
    is_denied = target.kind != "number" and not target.says(result.logits)
    return " ".join(target.name.split()) + " (not the model's answer)" * is_denied


def _rows(results: Sequence[Explained]) -> Iterator[tuple[str, ...]]:
    elapsed = 0.0
    for result in results:
        offset, path = result.stretch.start if result.stretch else 0, result.clip_path or ""
        name = Path(path).name or result.clip_name
        for each in result.supporting:
            band = (each.low_hz or 0, each.high_hz or result.segments.rate / 2)
            yield (
                "Spectrogram 1",
                "1",
                *(f"{elapsed + offset + time:.6f}" for time in (each.start, each.end)),
                *(f"{hz:.1f}" for hz in band),
                *map(_cell, (name, path)),
                f"{offset + each.start:.6f}",
                _cell(label_of(result)),
                each.role,
                *(f"{value:.6g}" for value in (result.probability, each.without, each.alone)),
            )
        if result is not results[-1]:
            elapsed += _file_seconds(result)


def _file_seconds(result: Explained) -> float:
    heard, limit = float(result.segments.edges[-1]), result.model.max_seconds
    if limit and abs(heard - limit) < 0.001 and result.clip_path:  # the model may have dropped the rest
        with suppress(EarmarkError):  # a file that has gone must not cost the others their rows
            return load_audio(Path(result.clip_path)).seconds
    return heard


def _cell(text: str) -> str:
    """Raven knows no quoting."""
    return for_spreadsheet(" ".join(text.replace("\t", " ").splitlines()))
