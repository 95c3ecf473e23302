"""An explanation as files. Each takes a View that has a result."""

import csv
import io
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from plotly.offline import get_plotlyjs

from ...audio.codec import encode_audio
from ...explain.explanation import Explanation
from ...explain.truth import IGNORED, segment_labels, truth_warnings
from ...models.sources import short_name
from ..escape import for_spreadsheet
from .player import SCRIPT, STYLE, data_url, player_data
from .view import View
from .words import evidence, headline, method_note


def as_json(view: View) -> bytes:
    return _result(view).to_json(view.truth)


def as_csv(view: View) -> bytes:
    """A row for each segment. `truth` is 1 inside, 0 outside, and empty where it does not count."""
    result, text = _result(view), io.StringIO()
    edges = result.segments.edges.round(6)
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
                for_spreadsheet(result.target),
                importance,
                signed,
                "" if label == IGNORED else label,
            ]
        )
    return text.getvalue().encode("utf-8-sig")


def as_audacity_labels(view: View) -> bytes:
    regions = _result(view).regions(view.share)
    return "".join(
        f"{each.start:.6f}\t{each.end:.6f}\t{' '.join(each.label.split())}\n" for each in regions
    ).encode()


def as_wav(view: View, key: str = "removed") -> bytes:
    """In floats: exactly what the model scores, even with peaks above 1."""
    masked = next(version for version in view.versions if version.key == key).render(view.clip)
    return encode_audio(masked.samples, masked.rate, subtype="FLOAT")


def as_html(view: View) -> bytes:
    """Needs no server or network: the script, the picture and the sounds are inside."""
    result = _result(view)
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        result=result,
        headline=headline(result),
        evidence=evidence(view),
        warnings=[*result.warnings, *(truth_warnings(view.truth, result.segments) if view.truth else [])],
        method=method_note(result),
        facts=_facts(result),
        data=player_data(view, data_url),
        plotly=get_plotlyjs(),
        script=SCRIPT,
        style=STYLE,
    )
    return page.encode()


EXPORTS: dict[str, Callable[[View], bytes]] = {
    ".json": as_json,
    ".csv": as_csv,
    ".txt": as_audacity_labels,
    ".wav": as_wav,
    ".html": as_html,
}


def _result(view: View) -> Explanation:
    assert view.result
    return view.result


def _facts(result: Explanation) -> dict[str, Any]:
    model = replace(result.model, source=short_name(result.model.source))
    return {
        "Clip": result.clip_name,
        "Model": f"{model.source} ({model.sample_rate} Hz, {model.activation}, version {model.fingerprint})",
        "Precision": "16-bit, checked against float32" if result.half_precision else "the model's own",
        "Settings": ", ".join(
            f"{name} {value}" for name, value in asdict(result.settings).items() if value is not None
        ),
    }
