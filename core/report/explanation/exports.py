"""An explanation as files. Each takes a View that has a result."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from plotly.offline import get_plotlyjs

from ...audio.codec import encode_audio
from ...audio.regions import Region, merged
from ...explain.batch import BATCHES, Batch
from ...explain.explanation import Explained, Explanation
from ...explain.truth import IGNORED, segment_labels, truth_warnings
from ...models.sources import short_name
from ..escape import for_spreadsheet
from ..page import render
from .player import SCRIPT, STYLE, data_url, player_data
from .raven import DETECTION, Mark, marks_of, selection_table
from .raven import SUFFIX as RAVEN
from .view import Account, View
from .words import detection_title, evidence, headline, method_note, reading, spans

_LONGEST_IN_REPORT, _LEAD_IN = 120, 4  # seconds of sound


def as_json(view: View) -> bytes:
    return _result(view).to_json(view.truth)


def as_csv(view: View) -> bytes:
    """A row for each segment, in the whole recording's time. `truth` is 1 inside, 0 outside, or empty."""
    result, text = _result(view), io.StringIO()
    edges = (result.segments.edges + (result.stretch.start if result.stretch else 0)).round(6)
    labels = segment_labels(view.truth, result.segments) if view.truth else np.full(len(edges) - 1, IGNORED)
    writer = csv.writer(text)
    writer.writerow(["start", "end", "class", "importance", "signed", "truth"])
    for start, end, importance, signed, label in zip(
        edges[:-1], edges[1:], result.importance, result.signed, labels, strict=True
    ):
        writer.writerow(
            [
                start,
                end,
                for_spreadsheet(result.explained.name),
                importance,
                signed,
                "" if label == IGNORED else label,
            ]
        )
    return text.getvalue().encode("utf-8-sig")


def as_audacity_labels(view: View) -> bytes:
    """The rows of the Raven table. Sounds have their scores and band."""
    shown, lines = _result(view).explained.format, []
    for each in _marks(view):
        lines.append(f"{each.box.start:.6f}\t{each.box.end:.6f}\t{each.box.label}")
        lines[-1] += " (detection)" * (each.role == DETECTION)
        if band := each.box.band:
            if each.alone is not None and each.without is not None:
                lines[-1] += f" ({each.role}: {shown(each.alone)} alone, {shown(each.without)} without)"
            lines.append(f"\\\t{band[0]:.6f}\t{band[1]:.6f}")
    return "".join(f"{line}\n" for line in lines).encode()


def as_raven_table(view: View) -> bytes:
    return selection_table([_result(view)], [_marks(view)])


def as_wav(view: View, key: str = "removed") -> bytes:
    """The clip without its important parts, if any, in floats so that even peaks above 1 are as scored."""
    heard = (view.version(key) or view.versions[0]).render(view.clip)
    return encode_audio(heard.samples, heard.rate, subtype="FLOAT")


def as_html(view: View) -> bytes:
    """A report that needs no server or network: the script, the picture and the sounds are inside."""
    result, heard = _result(view), _excerpts(view)
    warnings = [*result.model.warnings, *result.warnings]
    warnings += truth_warnings(view.truth, result.segments) if view.truth else []
    if heard is not None:
        warnings.append(
            f"To stay small, this report has sound only for {spans(heard, result)}, and plays the rest as "
            "silence. The scores are for the whole recording."
        )
    page = render(
        "explanation/report.html",
        result=result,
        **vars(view.account or _account_of_class(view)),
        warnings=warnings,
        events=_event_rows(result),
        data=player_data(view, data_url, heard),
        plotly=get_plotlyjs(),
        script=SCRIPT,
        style=STYLE,
    )
    return page.encode()


EXPORTS: dict[str, Callable[[View], bytes]] = {
    ".json": as_json,
    ".csv": as_csv,
    ".txt": as_audacity_labels,
    RAVEN: as_raven_table,
    ".wav": as_wav,
    ".html": as_html,
}


def summary_csv(batch: Batch, aucs: Sequence[float | None] = ()) -> bytes:
    """A row for each result, with its entry in `aucs` if there was truth."""
    table = batch.to_frame().map(lambda cell: for_spreadsheet(cell) if isinstance(cell, str) else cell)
    if aucs:
        table["auc"] = [*aucs, *(None for _ in batch.failed)]
    return table.astype({"events": "Int64"}).to_csv(index=False).encode("utf-8-sig")


def batch_json(batch: Batch, aucs: Sequence[float | None] = ()) -> bytes:
    return BATCHES.encode(batch, aucs=list(aucs))


def batch_raven_table(batch: Batch, aucs: Sequence[float | None] = ()) -> bytes:
    return selection_table(batch.results)


BATCH_EXPORTS = {".csv": summary_csv, ".json": batch_json, RAVEN: batch_raven_table}


def suffix_of(path: Path) -> str:
    """The suffix that names an export. Raven's has two parts, since Audacity's labels also end in `.txt`."""
    return RAVEN if f".{path.name.lower()}".endswith(RAVEN) else path.suffix.lower()


def _result(view: View) -> Explained:
    assert view.result
    return view.result


def _marks(view: View) -> list[Mark]:
    return marks_of(_result(view), None if view.share is None else view.important, view.drawn_boxes)


def _excerpts(view: View) -> list[Region] | None:
    """In a long recording, the surroundings of the strongest events, or else of the curve's peak."""
    result = _result(view)
    if view.clip.seconds <= _LONGEST_IN_REPORT:
        return None
    peak = float(result.segments.edges[result.importance.argmax()])
    starts = [max(0, each.start - _LEAD_IN) for each in result.events or [Region(peak, peak)]]
    length = _LONGEST_IN_REPORT / max(len(starts), 4)
    return merged(Region(start, min(start + length, view.clip.seconds)) for start in starts)


def _event_rows(result: Explained) -> list[tuple[str, ...]]:
    shown = result.explained.format
    return [
        (spans([each], result), each.role, shown(each.without), shown(each.alone)) for each in result.events
    ]


def _account_of_class(view: View) -> Account:
    result = view.result
    assert isinstance(result, Explanation)
    model = replace(result.model, source=short_name(result.model.source))
    facts = {
        "Clip": result.clip_name,
        "Model": model.source + f", version {model.fingerprint}" * bool(model.fingerprint),
        "How it is read": reading(model, is_long=bool(result.window)),
        "Precision": "16-bit for the curve, and float32 for the events"
        if result.half_precision
        else "the model's own",
        "Settings": ", ".join(
            f"{name} {value}" for name, value in asdict(result.settings).items() if value is not None
        ),
    }
    detections = [detection_title(each, result.explained) for each in result.detections]
    return Account(headline(result), evidence(view), method_note(result), facts, detections)
