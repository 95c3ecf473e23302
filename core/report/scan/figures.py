"""The curve between a class's false alarms and its recall."""

import plotly.graph_objects as go

from ...scan.counting import Figures, Track
from ..palette import BLUE, IMPORTANCE

_TIP = "Threshold %{customdata[0]:g}: %{customdata[1]:.3g} false alarms an hour"


def curve_figure(track: Track, chosen: Figures) -> go.Figure:
    """Recall against the rate of false alarms. With nothing labelled, that rate against the threshold."""
    figure, rate = go.Figure(), "False alarms an hour"
    lines = (
        (track.curve, {"mode": "lines", "line_color": BLUE}),
        ([chosen], {"marker": {"color": IMPORTANCE, "size": 11}}),
    )
    for points, style in lines:
        thresholds, rates = [e.threshold for e in points], [e.false_alarms_per_hour for e in points]
        x, y = (rates, [each.recall for each in points]) if chosen.labelled else (thresholds, rates)
        tips = list(zip(thresholds, rates, strict=True))
        figure.add_scatter(x=x, y=y, customdata=tips, hovertemplate=f"{_TIP}<extra></extra>", **style)
    recall = {"title": "Recall", "tickformat": ".0%", "range": [-0.05, 1.05]}
    return figure.update_layout(
        xaxis={"title": rate if chosen.labelled else "Threshold", "rangemode": "tozero"},
        yaxis=recall if chosen.labelled else {"title": rate, "rangemode": "tozero"},
        showlegend=False,
        height=220,
        margin={"l": 0, "r": 0, "t": 10, "b": 0},
    )
