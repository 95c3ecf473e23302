"""One time axis: the waveform under the importance curves, the truth, and the spectrogram beneath."""

from functools import lru_cache
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ...audio.clip import Clip
from ...audio.regions import merged
from ...explain.explanation import Explanation
from ..escape import for_plotly
from ..palette import BASELINE, SERIES, TRUTH, translucent
from .spectrogram import height_of
from .view import View
from .words import curve_names

_ENVELOPE_BINS = 2000
_TOP, _BOTTOM = (0.36, 1.0), (0.0, 0.32)
_TICKS_HZ = np.array([250, 1000, 3000, 7000, 15_000, 40_000, 90_000])


def timeline(view: View, spectrogram_url: str) -> go.Figure:
    figure = go.Figure(layout=_layout(view, spectrogram_url))
    figure.add_trace(_waveform(view.clip))
    if view.truth:
        figure.add_trace(_truth(view))
    for position, (result, name) in enumerate(
        zip(view.curves, view.names or curve_names(view.curves), strict=True)
    ):
        figure.add_trace(_curve(result, name, position, view))
    # An axis is drawn only if a trace uses it.
    figure.add_trace(go.Scatter(x=[], y=[], yaxis="y3", showlegend=False))
    if view.heard_seconds < view.clip.seconds - 0.01:
        _mark_unheard(figure, view)
    return figure


@lru_cache(maxsize=4)
def envelope(clip: Clip) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each bin's time, lowest sample and highest sample."""
    starts = np.unique(np.linspace(0, len(clip.samples), _ENVELOPE_BINS, endpoint=False).astype(int))
    return (
        starts / clip.rate,
        np.minimum.reduceat(clip.samples, starts),
        np.maximum.reduceat(clip.samples, starts),
    )


def _layout(view: View, spectrogram_url: str) -> dict[str, Any]:
    rate, seconds = view.versions[0].segments.rate, view.clip.seconds
    ticks = _TICKS_HZ[rate / 2 > _TICKS_HZ]
    peak = max(float(np.abs(envelope(view.clip)[1:]).max()), 1e-6)
    dips = any(_values(result, view).min() < 0 for result in view.curves)
    lowest = min((float(_scaled(_values(result, view)).min()) for result in view.curves), default=0)
    fixed = {"fixedrange": True, "showgrid": False, "zeroline": False}
    picture = {"source": spectrogram_url, "xref": "x", "yref": "y3", "sizing": "stretch", "layer": "below"}
    return {
        "template": "none",
        "height": 380,
        "margin": {"l": 56, "r": 56, "t": 30, "b": 40},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hovermode": "x",
        "dragmode": False,
        "xaxis": fixed | {"range": [0, seconds], "anchor": "y3", "title": "Time (s)", "ticks": "outside"},
        "yaxis": fixed | {"domain": _TOP, "range": [-peak, peak], "side": "right", "title": "Amplitude"},
        "yaxis2": fixed
        | {
            "overlaying": "y",
            "tickmode": "linear",
            "dtick": 0.5,
            "range": [lowest - 0.03, 1.05],
            "zeroline": dips,
            "zerolinecolor": BASELINE,
            "title": "Evidence (peak = 1)" if view.signed else "Importance (peak = 1)",
        },
        "yaxis3": fixed
        | {
            "domain": _BOTTOM,
            "range": [0, 1],
            "tickvals": height_of(ticks, rate).tolist(),
            "ticktext": [f"{hz / 1000:g}" for hz in ticks],
            "title": "kHz",
        },
        "images": [picture | {"x": 0, "y": 1, "sizex": seconds, "sizey": 1}],
    }


def _waveform(clip: Clip) -> go.Scatter:
    times, low, high = envelope(clip)
    return go.Scatter(
        x=np.r_[times, times[::-1]].astype(np.float32),
        y=np.r_[high, low[::-1]],
        mode="lines",
        fill="toself",
        fillcolor=translucent(BASELINE, 0.5),
        line={"width": 0.5, "color": translucent(BASELINE, 0.5)},
        hoverinfo="skip",
        name="Waveform",
        showlegend=False,
    )


def _truth(view: View) -> go.Scatter:
    regions = merged(view.truth)
    return go.Scatter(
        x=[time for each in regions for time in (each.start, each.start, each.end, each.end, None)],
        y=[-2, 2, 2, -2, None] * len(regions),
        yaxis="y2",
        mode="none",
        fill="toself",
        fillcolor=translucent(TRUTH, 0.2),
        hoverinfo="skip",
        name=for_plotly(view.truth_name),
        showlegend=True,
    )


def _curve(result: Explanation, name: str, position: int, view: View) -> go.Scatter:
    values = _values(result, view)
    stepped, colour = np.r_[values, values[-1]], SERIES[position % len(SERIES)]
    auc = result.auc(view.truth)
    return go.Scatter(
        x=result.segments.edges,
        y=_scaled(stepped),
        customdata=stepped,
        yaxis="y2",
        mode="lines",
        line={"shape": "hv", "color": colour, "width": 2 if position else 2.5},
        fill=None if position else "tozeroy",
        fillcolor=translucent(colour, 0.18),
        name=for_plotly(name) + ("" if auc is None else f" · AUC {auc:.2f}"),
        showlegend=True,
        hovertemplate="%{customdata:.3g}<extra></extra>",
    )


def _values(result: Explanation, view: View) -> np.ndarray:
    return result.signed if view.signed else result.importance


def _scaled(values: np.ndarray) -> np.ndarray:
    """Methods have different units, so each curve is drawn against its own peak."""
    return values / (np.abs(values).max() or 1)


def _mark_unheard(figure: go.Figure, view: View) -> None:
    figure.add_shape(
        type="rect",
        x0=view.heard_seconds,
        x1=view.clip.seconds,
        yref="paper",
        y0=0,
        y1=1,
        fillcolor=translucent(BASELINE, 0.35),
        line_width=0,
        label={"text": "Not heard by the model", "textposition": "top center"},
    )
