"""A stress test's figures. Flips, a plain number's change and a WER are drawn alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from ...stress.baseline import Paired
from ...stress.conditions import Condition
from ...stress.result import Outcome, Stress, Tried
from .. import palette
from ..escape import for_plotly
from .tables import CLASSES_SHOWN, clean_wer, worst_of_each_edit, wrong_untouched

FLIPPED, WRONG = "Clips that flip", "Wrong answers"
_ROW_HEIGHT, _PANEL_HEIGHT, _BAR_HEIGHT = 22, 215, 11
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}


@dataclass(frozen=True)
class Point:
    condition: Condition
    value: float
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    """One class or one model. `untouched` is its value without any edit."""

    points: Sequence[Point]
    untouched: float = 0.0


@dataclass(frozen=True)
class Chart:
    """Some series of a `measure`, whose values are shown in a d3 `format`, and the edits, worst first."""

    series: Mapping[str, Series]
    edits: Sequence[str]
    measure: str
    format: str = ".0%"


def chart_of(stress: Stress, *, by_class: bool = True, counts_wrong: bool = False) -> Chart:
    """A series for each recognizer, or for each class. Of many classes, it keeps those that change most."""

    def point(each: Outcome) -> Point:
        if counts_wrong:
            return Point(each.condition, each.wrong.value, each.wrong.interval)
        if stress.kind == "number":
            return Point(each.condition, each.rise, each.rise_interval)
        return Point(each.condition, each.value or 0, each.interval)

    def series(test: Stress, clips: list[Tried]) -> Series:
        outcomes = [test.outcome(column, clips) for column in range(len(test.conditions))]
        points = [
            point(each) for each in outcomes if (each.wrong.clips if counts_wrong else each.value is not None)
        ]
        return Series(
            points, clean_wer(test) if test.kind == "words" else wrong_untouched(clips).value * counts_wrong
        )

    edits = [each.condition.edit for each in worst_of_each_edit(stress)]
    if stress.kind == "words":
        return Chart({test.name: series(test, test.clips) for test in stress.tests}, edits, "Word error rate")
    groups = stress.classes if by_class else {"": stress.clips}
    every = {f"{name} ({len(clips):,})": series(stress, clips) for name, clips in groups.items()}
    hit = sorted(every, key=lambda name: -sum(abs(each.value) for each in every[name].points))[:CLASSES_SHOWN]
    shown = {name: each for name, each in every.items() if name in hit and each.points}
    if stress.kind == "number":
        return Chart(shown, edits, f"Change in “{for_plotly(stress.clips[0].watched)}”", ".3~g")
    return Chart(shown, edits, WRONG if counts_wrong else FLIPPED)


def paired_chart(paired: Paired, before: str, after: str) -> Chart:
    """A series for the baseline and for the model on show, with the edits that lose most first."""
    points, losses = [list[Point](), list[Point]()], []
    for column, condition in enumerate(paired.conditions):
        old, new = paired.shares(column)
        if old is not None and new is not None:
            for own, share, interval in zip(points, (old, new), paired.intervals(column), strict=True):
                own.append(Point(condition, share, interval))
            losses.append((old - new, condition.edit))
    old, new = paired.shares(-1)
    series = {after: Series(points[1], new or 0), before: Series(points[0], old or 0)}
    edits = list(dict.fromkeys(edit for _, edit in sorted(losses)))
    return Chart(series, edits, paired.measure[0].upper() + paired.measure[1:])


def bars_figure(chart: Chart, conditions: Sequence[Condition]) -> go.Figure:
    """A row for each of `conditions`, in that order, and a bar for each series."""
    figure, series = go.Figure(), chart.series
    for (name, each), colour in zip(series.items(), cycle(palette.SERIES), strict=False):
        found = {point.condition.identity: point for point in each.points}
        rows = [row for row, condition in enumerate(conditions) if condition.identity in found]
        points = [found[conditions[row].identity] for row in rows]
        figure.add_bar(
            y=rows,
            x=[point.value for point in points],
            error_x=_whiskers(points, palette.BASELINE),
            orientation="h",
            name=for_plotly(name),
            marker_color=colour,
            hovertemplate=f"%{{x:{chart.format}}}<extra></extra>",
        )
    names = [for_plotly(each.about) for each in conditions]
    return figure.update_layout(
        xaxis={"title": chart.measure, "tickformat": chart.format, "rangemode": "tozero", "fixedrange": True},
        yaxis={
            "tickvals": list(range(len(names))),
            "ticktext": names,
            "autorange": "reversed",
            "fixedrange": True,
        },
        showlegend=len(series) > 1,
        legend=_LEGEND,
        height=90 + len(names) * (_ROW_HEIGHT + _BAR_HEIGHT * (len(series) - 1)),
        margin={"l": 0, "r": 10, "t": 10, "b": 0},
    )


def curves_figure(chart: Chart) -> go.Figure:
    """A panel for each edit, from no change to its harshest level, with 95% intervals."""
    series, edits = chart.series, chart.edits
    columns = min(len(edits), 3 if len(edits) <= 6 else 4)
    rows = -(-len(edits) // columns)
    height = 70 + rows * _PANEL_HEIGHT
    figure = make_subplots(
        rows,
        columns,
        shared_yaxes="all",
        subplot_titles=list(map(for_plotly, edits)),
        vertical_spacing=100 / height,
    )
    for place, edit in enumerate(edits):
        cell = {"row": place // columns + 1, "col": place % columns + 1}
        tried = {
            p.condition.level: p.condition
            for s in series.values()
            for p in s.points
            if p.condition.edit == edit
        }
        if not tried:
            continue
        axis = _axis(tried.values())
        for number, ((name, each), colour) in enumerate(
            zip(series.items(), cycle(palette.SERIES), strict=False)
        ):
            found = {point.condition.level: point for point in each.points if point.condition.edit == edit}
            untouched = Point(Condition(edit, 0, "untouched"), each.untouched)
            placed = [(at, untouched if level is None else found.get(level)) for at, level in enumerate(axis)]
            points = [point for _, point in placed if point]
            # Side by side, or the intervals would hide each other.
            apart = 0.3 * (number - (len(series) - 1) / 2) / len(series)
            figure.add_scatter(
                x=[at + apart for at, point in placed if point],
                y=[point.value for point in points],
                error_y=_whiskers(points, palette.translucent(colour, 0.45)),
                text=[for_plotly(point.condition.about) for point in points],
                hovertemplate=f"%{{text}}: %{{y:{chart.format}}}",
                mode="lines+markers",
                line_color=colour,
                name=for_plotly(name),
                legendgroup=str(number),
                showlegend=len(series) > 1 and not place,
                **cell,
            )
        figure.update_xaxes(
            title={"text": for_plotly(next(iter(tried.values())).unit), "font_size": 12, "standoff": 10},
            tickvals=list(range(len(axis))),
            ticktext=["none" if level is None else f"{level:g}" for level in axis],
            zeroline=False,
            fixedrange=True,
            **cell,
        )
    figure.update_yaxes(tickformat=chart.format, rangemode="tozero", fixedrange=True)
    figure.update_yaxes(title={"text": chart.measure, "font_size": 12}, col=1)
    figure.update_annotations(font_size=14)
    return figure.update_layout(
        height=height, legend=_LEGEND | {"y": 1 + 28 / height}, margin={"l": 0, "r": 10, "t": 55, "b": 0}
    )


def _axis(conditions: Iterable[Condition]) -> list[float | None]:
    """The levels in order, with None for no change: first, or between an edit's two directions."""
    by_step = sorted(conditions, key=lambda each: each.step)
    lower = [each.level for each in reversed(by_step) if each.direction[1]]
    return [*lower, None, *(each.level for each in by_step if not each.direction[1])]


def _whiskers(points: Sequence[Point], colour: str) -> dict[str, object]:
    spans = [(point.value, *(point.interval or (point.value, point.value))) for point in points]
    return {
        "array": [high - value for value, _, high in spans],
        "arrayminus": [value - low for value, low, _ in spans],
        "color": colour,
        "thickness": 1.2,
        "width": 0,
    }
