"""One time axis: the waveform under the importance curves, the truth, and the spectrogram beneath."""

import base64
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import plotly.graph_objects as go

from ...audio.clip import Clip
from ...audio.regions import Region, merged
from ...audio.spectrogram import height_of
from ...edits.segments import Span
from ...explain.explanation import Explained
from ...explain.request import Overview
from ...storage.documents import to_plain
from ..escape import for_plotly
from ..palette import BASELINE, IMPORTANCE, SERIES, TRUTH, translucent
from .view import View
from .words import curve_names

Plain = dict[str, Any]

_ENVELOPE_BINS = 2000
_ENVELOPES: WeakKeyDictionary[Clip, tuple[np.ndarray, np.ndarray, np.ndarray]] = WeakKeyDictionary()
_LABEL_LETTERS, _BAR_HEIGHT = 24, 1.09
_SPECTROGRAM_SHARE, _TALL_SPECTROGRAM_SHARE, _GAP = 0.5, 0.68, 0.04


def timeline(view: View, spectrogram_url: str, map_url: str | None = None) -> Plain:
    """The figure as plotly.js takes it, since Plotly's own classes would take a third of a page's time.

    The player marks the axis of frequency, since it zooms that.
    """
    traces = [_waveform(view.clip)]
    if view.truth:
        traces.append(_shade(merged(view.truth), view.truth_name, translucent(TRUTH, 0.2)))
    for position, (result, name) in enumerate(
        zip(view.curves, view.names or curve_names(view.curves), strict=True)
    ):
        traces.append(_curve(result, name, position, view))
    is_number = view.target and view.target.kind == "number"
    if view.important:
        traces.append(_bars(view.important, "Raises it" if is_number else "Important parts", IMPORTANCE))
    if view.result and view.share is None:
        if view.result.context:
            traces.append(_shade(view.result.context, "Context", translucent(IMPORTANCE, 0.08)))
        if view.result.opposing:
            traces.append(_bars(view.result.opposing, "Lowers it" if is_number else "Against", SERIES[1]))
    for boxes, colour in ((view.truth, TRUTH), (view.important, IMPORTANCE)):
        if banded := [each for each in boxes if each.band]:
            # The white rim keeps a box visible on the map, which has the same colour.
            traces += [_boxes(banded, "white", 4, view.rate), _boxes(banded, colour, 2, view.rate)]
    traces.append({"x": [], "y": [], "yaxis": "y3", "showlegend": False})  # or that axis is not drawn
    layout = _layout(view, [spectrogram_url, *([map_url] if map_url else [])])
    if view.heard_seconds < view.clip.seconds - 0.01:
        layout["shapes"] = [_unheard(view)]
    return to_plain({"data": traces, "layout": layout})


def envelope(clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's time, lowest sample and highest sample."""
    if clip not in _ENVELOPES:
        starts = np.unique(np.linspace(0, len(clip.samples), _ENVELOPE_BINS, endpoint=False).astype(int))
        low, high = np.minimum.reduceat(clip.samples, starts), np.maximum.reduceat(clip.samples, starts)
        _ENVELOPES[clip] = (starts / clip.rate, low, high)
    return _ENVELOPES[clip]


def overview_figure(overview: Overview, classes: Sequence[str], *, is_probability: bool) -> go.Figure:
    """A row for each class and a cell for each window. The cells carry markers, which can be clicked."""
    names = [for_plotly(_short(classes[index])) for index in overview.classes]
    rows, middles = np.arange(len(names)), (overview.edges[1:] + overview.edges[:-1]) / 2
    shades = [translucent(IMPORTANCE, 0.04), IMPORTANCE]
    scale = {"zmin": 0, "zmax": 1} if is_probability else {}
    bar = {"thickness": 8, "tickformat": ".0%" if is_probability else "", "nticks": 3}
    cells = go.Heatmap(
        x=overview.edges,
        y=rows,
        z=overview.values,
        colorscale=shades,
        ygap=2,
        hoverinfo="skip",
        colorbar=bar,
        **scale,
    )
    markers = go.Scatter(
        x=np.tile(middles, len(rows)),
        y=rows.repeat(len(middles)),
        customdata=np.c_[overview.stretches.reshape(-1, 2), overview.values.ravel()],
        mode="markers",
        marker={"color": "rgba(0,0,0,0)"},
        hovertemplate="%{customdata[0]:.2f}–%{customdata[1]:.2f} s: "
        + f"%{{customdata[2]:{'.1%' if is_probability else '.3g'}}}<extra></extra>",
    )
    fixed = {"fixedrange": True, "showgrid": False, "zeroline": False}
    layout = {
        "height": 54 + max(70, 24 * len(rows)),
        "margin": {"l": 0, "r": 0, "t": 4, "b": 50},
        "hoverdistance": -1,
        "dragmode": False,
        "xaxis": fixed | {"range": overview.edges[[0, -1]], "title": "Time in the recording (s)"},
        "yaxis": fixed | {"range": [len(rows) - 0.5, -0.5], "tickvals": rows, "ticktext": names},
    }
    return go.Figure([cells, markers], layout)


def _short(name: str) -> str:
    """A class's short name, which for BirdNET is the common one at the end."""
    name = name.partition("_")[2] if name.count("_") == 1 and " " in name else name
    return name if len(name) <= _LABEL_LETTERS else f"{name[: _LABEL_LETTERS - 1]}…"


def _layout(view: View, picture_urls: Sequence[str]) -> Plain:
    seconds = view.clip.seconds
    share = _TALL_SPECTROGRAM_SHARE if view.is_about_frequency else _SPECTROGRAM_SHARE
    peak = max(float(np.abs(envelope(view.clip)[1:]).max()), 1e-6)
    dips = any(_values(result, view).min() < 0 for result in view.curves)
    lowest = min((float(_scaled(_values(result, view)).min()) for result in view.curves), default=0)
    fixed = {"fixedrange": True, "showgrid": False, "zeroline": False}
    picture = {"xref": "x", "yref": "y3", "sizing": "stretch", "layer": "below"}
    return {
        "margin": {"l": 66, "r": 56, "t": 26, "b": 42},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hovermode": "x",
        "dragmode": False,
        "xaxis": fixed
        | {"range": [0, seconds], "anchor": "y3", "title": {"text": "Time (s)"}, "ticks": "outside"},
        "yaxis": fixed
        | {
            "domain": (share + _GAP, 1),
            "range": [-peak, peak],
            "side": "right",
            "title": {"text": "Amplitude"},
        },
        "yaxis2": fixed
        | {
            "overlaying": "y",
            "tickmode": "linear",
            "dtick": 0.5,
            "range": [min(lowest, 0) - 0.03, _BAR_HEIGHT + 0.06],
            "zeroline": dips,
            "zerolinecolor": BASELINE,
            "title": {"text": f"{'Evidence' if view.signed else 'Importance'}<br>(peak = 1)"},
        },
        "yaxis3": fixed | {"domain": (0, share), "range": [0, 1], "title": {"text": "kHz"}},
        "images": [
            # Of two images in the very same place, Plotly draws only one.
            picture | {"source": url, "x": 0, "y": 1, "sizex": seconds, "sizey": 1 - 1e-6 * layer}
            for layer, url in enumerate(picture_urls)
        ],
    }


def _waveform(clip: Clip) -> Plain:
    times, low, high = envelope(clip)
    return {
        "x": _packed(np.r_[times, times[::-1]]),
        "y": _packed(np.r_[high, low[::-1]]),
        "mode": "lines",
        "fill": "toself",
        "fillcolor": translucent(BASELINE, 0.5),
        "line": {"width": 0.5, "color": translucent(BASELINE, 0.5)},
        "hoverinfo": "skip",
        "name": "Waveform",
        "showlegend": False,
    }


def _packed(values: np.ndarray) -> Plain:
    return {"dtype": "f4", "bdata": base64.b64encode(values.astype("<f4").tobytes()).decode()}


def _shade(regions: Sequence[Region], name: str, colour: str) -> Plain:
    return {
        "x": [time for each in regions for time in (each.start, each.start, each.end, each.end, None)],
        "y": [-2, 2, 2, -2, None] * len(regions),
        "yaxis": "y2",
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour,
        "hoverinfo": "skip",
        "name": for_plotly(name),
        "showlegend": True,
    }


def _boxes(boxes: Sequence[Region], colour: str, width: int, rate: int) -> Plain:
    bands = [height_of(np.array(each.band), rate).clip(0, 1).tolist() for each in boxes]
    return {
        "x": [
            time for each in boxes for time in (each.start, each.start, each.end, each.end, each.start, None)
        ],
        "y": [height for low, high in bands for height in (low, high, high, low, low, None)],
        "yaxis": "y3",
        "mode": "lines",
        "line": {"color": colour, "width": width},
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _bars(parts: Sequence[Span], name: str, colour: str) -> Plain:
    """A bar over each part that the cards keep or remove."""
    return {
        "x": [time for each in parts for time in (each.start, each.end, None)],
        "y": [_BAR_HEIGHT, _BAR_HEIGHT, None] * len(parts),
        "yaxis": "y2",
        "mode": "lines+markers",
        "line": {"color": colour, "width": 7},
        "marker": {"symbol": "line-ns", "size": 10, "line": {"color": colour, "width": 2}},
        "hoverinfo": "skip",
        "name": name,
    }


def _curve(result: Explained, name: str, position: int, view: View) -> Plain:
    values = _values(result, view)
    stepped, colour = np.r_[values, values[-1]], SERIES[position % len(SERIES)]
    auc = result.auc(view.truth)
    return {
        "x": result.segments.edges,
        "y": _scaled(stepped),
        "customdata": stepped,
        "yaxis": "y2",
        "mode": "lines",
        "line": {
            "shape": "hv",
            "color": colour,
            "width": 2 if position else 2.5,
            "dash": "dot" if position >= len(SERIES) else "solid",
        },
        "fill": "none" if position else "tozeroy",
        "fillcolor": translucent(colour, 0.18),
        "name": for_plotly(name) + ("" if auc is None else f" · AUC {auc:.2f}"),
        "showlegend": True,
        "hovertemplate": "%{customdata:.3g}<extra></extra>",
    }


def _values(result: Explained, view: View) -> np.ndarray:
    return result.signed if view.signed else result.importance


def _scaled(values: np.ndarray) -> np.ndarray:
    """A curve against its own peak, since methods have different units."""
    return values / (np.abs(values).max() or 1)


def _unheard(view: View) -> Plain:
    return {
        "type": "rect",
        "x0": view.heard_seconds,
        "x1": view.clip.seconds,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": translucent(BASELINE, 0.35),
        "line": {"width": 0},
        "label": {"text": "Not heard by the model", "textposition": "top center"},
    }
