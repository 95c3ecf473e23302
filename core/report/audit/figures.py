"""The Clever Hans page's figures."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ...audit.demo.story import CLEAN, PLANTED, Story
from .. import palette
from ..escape import for_plotly
from .story import COLOURS, METHODS, MODELS, localization_rows

_METHOD_COLOURS = {"auto": palette.ORANGE, "rf": palette.IMPORTANCE, "loudness": palette.YELLOW}
_MOST_CLASSES_NUMBERED = 15


def class_auc_figure(story: Story) -> go.Figure:
    figure = go.Figure()
    tests = {PLANTED: f"Test clips with the {story.design.cue_title}", CLEAN: "Clean test clips"}
    for model, name in MODELS.items():
        aucs = [story.scores[model][clips].auc for clips in tests]
        figure.add_bar(
            x=list(tests.values()),
            y=aucs,
            name=name,
            marker_color=COLOURS[model],
            texttemplate="%{y:.3f}",
            textposition="outside",
        )
    return _bars(figure, f"AUC for “{story.design.label}”")


def localization_figure(story: Story) -> go.Figure:
    figure = go.Figure()
    for method, rows in pd.DataFrame(localization_rows(story)).groupby("method", sort=False):
        clips = np.where(rows["filtered"], " that only Clever Hans gets right", " clips at random")
        auc, low, high = (rows[key].astype(float) for key in ("auc", "low", "high"))
        figure.add_bar(
            x=rows["clips"].astype(str) + clips,
            y=auc,
            error_y={"array": high - auc, "arrayminus": auc - low, "color": palette.BASELINE},
            name=METHODS[str(method)],
            marker_color=_METHOD_COLOURS[str(method)],
            texttemplate="%{y:.2f}",
            insidetextanchor="start",
        )
    return _bars(figure, f"AUC for the {story.design.cue_title}")


def confusion_figure(counts: pd.DataFrame) -> go.Figure:
    def axis(title: str, names: pd.Index) -> dict[str, Any]:
        return {
            "title": title,
            "tickvals": list(range(len(names))),
            "ticktext": list(map(for_plotly, names)),
            "showgrid": False,
            "zeroline": False,
        }

    heatmap = go.Heatmap(
        z=counts.div(counts.sum(axis=1), axis=0).to_numpy(),
        text=counts.to_numpy(),
        texttemplate="%{text}" if len(counts) <= _MOST_CLASSES_NUMBERED else None,
        hovertemplate="%{text} clips, %{z:.0%} of the class<extra></extra>",
        colorscale=[palette.translucent(palette.BLUE, 0.04), palette.translucent(palette.BLUE, 0.8)],
        zmin=0,
        zmax=1,
        xgap=2,
        ygap=2,
        showscale=False,
    )
    return go.Figure(heatmap).update_layout(
        xaxis=axis("Heard as", counts.columns),
        yaxis=axis("Labelled", counts.index) | {"autorange": "reversed"},
        height=min(800, 140 + 36 * len(counts)),
        margin={"l": 0, "r": 10, "t": 10, "b": 0},
    )


def _bars(figure: go.Figure, measure: str) -> go.Figure:
    figure.add_hline(0.5, line={"dash": "dash", "color": palette.BASELINE, "width": 1}, layer="below")
    return figure.update_layout(
        yaxis={"title": f"{measure} (0.5 is chance)", "range": [0, 1.1], "dtick": 0.25},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        hovermode=False,
        height=360,
        margin={"l": 0, "r": 10, "t": 30, "b": 0},
    )
