"""The Prioritize page's figures."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..prioritize.plan import Plan
from .escape import for_plotly
from .palette import BASELINE, IMPORTANCE, SERIES, translucent

_POINTS = 300
_BUDGETS_SHOWN = 3
_BAR_PIXELS = 26


def errors_curve(plans: Mapping[str, Plan], *, height: int = 300) -> go.Figure:
    """Expected errors by studio time, for one or two named plans and at random. Dots mark the budget."""
    first = next(iter(plans.values()))
    errors, minutes = first.ranking["expected_errors"].sum(), first.ranking["studio_seconds"].sum() / 60
    reach = min(minutes, max(_BUDGETS_SHOWN * first.minutes, 1))
    figure = go.Figure()
    for (name, plan), colour, side in zip(plans.items(), SERIES, ("top left", "middle right"), strict=False):
        figure.add_scatter(**_curve(plan, reach), name=name, mode="lines", line={"color": colour, "width": 3})
        _add_dot(figure, plan.minutes, plan.expected_errors, colour, side)
    straight = np.linspace(0, reach, _POINTS)
    line = {"color": BASELINE, "dash": "dash"}
    figure.add_scatter(x=straight, y=straight * errors / minutes, name="At random", mode="lines", line=line)
    _add_dot(figure, first.minutes, first.expected_at_random, BASELINE, "bottom right")
    figure.add_vrect(0, first.minutes, fillcolor=translucent(BASELINE, 0.12), line_width=0, layer="below")
    figure.update_xaxes(title="Studio time (minutes)", range=[0, reach], hoverformat=".1f")
    figure.update_yaxes(title="Expected word errors", rangemode="tozero", hoverformat=",.0f")
    return _framed(figure, height).update_layout(hovermode="x unified")


def group_rates(groups: pd.DataFrame, overall: float) -> go.Figure:
    """`groups` is what `findings.wer_by` gives."""
    sizes = zip(groups["group"], groups["sentences"], strict=True)
    names = [f"{for_plotly(name[:24]) or '(blank)'} · {count:,}" for name, count in sizes]
    bars = go.Bar(
        x=groups["wer"],
        y=list(range(len(groups))),
        orientation="h",
        marker_color=translucent(IMPORTANCE, 0.55),
        error_x={
            "array": groups["high"] - groups["wer"],
            "arrayminus": groups["wer"] - groups["low"],
            "color": BASELINE,
        },
        customdata=groups[["sentences", "words"]],
        hovertemplate="%{x:.1%} of %{customdata[1]:,} words in %{customdata[0]:,} sentences<extra></extra>",
    )
    figure = go.Figure(bars).add_vline(overall, line={"color": BASELINE, "dash": "dash"})
    figure.update_xaxes(
        title="Word error rate (dashed: all rows)", tickformat=".0%", rangemode="tozero", side="top"
    )
    figure.update_yaxes(tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.5, -0.5])
    return _framed(figure, 70 + _BAR_PIXELS * len(groups))


def _curve(plan: Plan, reach: float) -> dict[str, np.ndarray]:
    script_first = np.argsort((plan.ranking["purpose"] == "").to_numpy(), kind="stable")
    minutes, errors = (
        np.r_[0, plan.ranking[column].to_numpy()[script_first].cumsum()]
        for column in ("studio_seconds", "expected_errors")
    )
    along = np.linspace(0, reach, _POINTS)
    return {"x": along, "y": np.interp(along, minutes / 60, errors)}


def _add_dot(figure: go.Figure, minutes: float, errors: float, colour: str, side: str) -> None:
    figure.add_scatter(
        x=[minutes],
        y=[errors],
        mode="markers+text",
        text=[f"{errors:,.0f}"],
        textposition=side,
        textfont={"color": colour, "size": 14},
        marker={"color": colour, "size": 11},
        cliponaxis=False,
        showlegend=False,
        hoverinfo="skip",
    )


def _framed(figure: go.Figure, height: int) -> go.Figure:
    return figure.update_layout(
        height=height,
        margin={"l": 0, "r": 10, "t": 10, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    )
