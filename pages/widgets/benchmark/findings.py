"""A run: the verdict, the charts, then its clips."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from core.benchmark.result import BENCHMARKS, Run, why_skipped
from core.benchmark.tasks import TASKS, paper_values
from core.report import benchmark_figures as figures
from core.report import benchmark_text as text
from core.report.escape import for_markdown

from ..messages import show_warnings, without_places
from .clips import clips_section, open_clip

_QUIET = {"displayModeBar": False}


def read_run(path: Path) -> Run:
    return _load(path, path.stat().st_mtime_ns)


def show_run(run: Run, *, recorded: bool) -> None:
    task = TASKS[run.plan.task]
    with st.container():
        show_warnings(run.notes)
    st.subheader(text.headline(run), anchor=False)
    badges = ":blue-badge[Recorded earlier] " * recorded + ":orange-badge[Stand-in] " * task.stand_in
    skipped = f" Skipped: {len(run.skipped):,}." if run.skipped else ""
    older = " Its Auto is an earlier search than the one that a new run uses." * recorded
    st.markdown(badges + for_markdown(text.support(run)))
    tabs = st.tabs(["AUC", *_TABS], key="benchmark_tab", on_change="rerun")
    if tabs[0].open:
        with tabs[0]:
            _auc(run, recorded)
    for tab, show in zip(tabs[1:], _TABS.values(), strict=True):
        if tab.open:
            with tab:
                show(run)
    st.caption(for_markdown(f"{task.question} {text.provenance(run)}{skipped}{older}"))
    clips_section(run, recorded=recorded)


@st.cache_resource(max_entries=32, show_spinner=False)
def _load(path: Path, changed_at: int) -> Run:
    return BENCHMARKS.load(path)


@lru_cache(maxsize=8)
def _auc_figure(run: Run) -> go.Figure:
    return figures.auc_figure(run, paper_values(run.plan), text.paper_title(run))


def _auc(run: Run, recorded: bool) -> None:
    # A new key after each click, or the dot would stay selected and open again at every rerun.
    clicks = st.session_state.get("benchmark_clicks", 0)

    def clicked() -> None:
        points = st.session_state[f"benchmark_auc_{clicks}"].selection.points
        st.session_state["benchmark_dot"] = next((p["customdata"] for p in points if "customdata" in p), None)
        st.session_state["benchmark_clicks"] = clicks + 1

    key = f"benchmark_auc_{clicks}"
    st.plotly_chart(_auc_figure(run), key=key, config=_QUIET, on_select=clicked, selection_mode="points")
    truth = "its truth and " if run.clips[0].truth else ""
    st.caption(f"Click a dot to open that clip, with {truth}every curve.")
    if (place := st.session_state.pop("benchmark_dot", None)) is not None:
        open_clip(run, place, recorded=recorded)


def _events(run: Run) -> None:
    if (table := text.events_table(run)).empty:
        st.info("This run was stored without its events. Run it again to score them.")
        return
    st.caption(
        "AUC does not notice a blurred curve. IoU is the time that both the events and the truth cover, over "
        "the time that either does. For F1, an event is right if its IoU with a true one is over 0.5. Every "
        "curve's peaks, the baselines' too, count only if the model bears them out."
    )
    bars = {
        name: st.column_config.ProgressColumn(min_value=0, max_value=1, format="%.2f")
        for name in table.columns[1:]
    }
    st.dataframe(table, hide_index=True, column_config=bars)


def _masks(run: Run) -> None:
    if figure := figures.grid_figure(run):
        st.caption(
            "Mean AUC from one kind of mask alone, and so from a ninth of the queries. "
            "A mask hides a share p of the segments, d in a row."
        )
        _plot(figure, "grid")
    else:
        st.info(
            _why_no_refits(run)
            or "This view needs at least 180 queries, which it splits among nine kinds of mask."
        )


def _why_no_refits(run: Run) -> str | None:
    if not run.plan.paper_methods:
        return "This view needs a run with one of the paper's methods, since only those can be fitted again."
    if run.plan.refits:
        return None
    return "This view fits the curves again to some of their queries, which this run skipped to save time."


def _faithfulness(run: Run) -> None:
    st.caption(
        "Faithfulness needs no truth: mask what a curve calls important, and see how far the score drops."
    )
    _orders(run, "faithfulness")
    _plot(figures.faithfulness_figure(run), "faithfulness")


def _trimmed(run: Run) -> None:
    st.caption(
        "A model may need only the start of a sound. Here the rest of each event is left out of the AUC."
    )
    _orders(run, "trimmed")
    _plot(figures.trimmed_figure(run), "trimmed")


def _queries(run: Run) -> None:
    if reason := _why_no_refits(run):
        st.info(reason)
        return
    st.caption(
        "Each of the paper's methods is fitted again to only its first queries. "
        "Where a line is flat, more queries do not improve the curve."
    )
    _plot(figures.queries_figure(run), "queries")


def _making(run: Run) -> None:
    st.code(without_places(run.command), language=None, wrap_lines=True)
    settings = run.clips[0].explanations[0].settings
    masks = f"p = {', '.join(map(str, settings.p))}; d = {', '.join(map(str, settings.d))}; "
    st.caption(
        f"Segments of {1000 * settings.segment_seconds:g} ms; {masks * bool(run.plan.paper_methods)}"
        f"seed {settings.seed}. Every clip that was tried and left out is listed here with its reason."
    )
    if run.plan.model:
        st.caption(for_markdown(run.model.reading))
    st.markdown(
        "\n".join(f"- {for_markdown(line)}" for line in why_skipped(run.skipped)) or "No clip was skipped."
    )
    if run.skipped:
        st.dataframe(pd.DataFrame(map(asdict, run.skipped)).rename(columns=str.capitalize), hide_index=True)


def _orders(run: Run, measure: str) -> None:
    if sentences := text.order_against_auc(run, measure):
        st.markdown("  \n".join(map(for_markdown, sentences)))


def _plot(figure: go.Figure, name: str) -> None:
    st.plotly_chart(figure, key=f"benchmark_figure_{name}", config=_QUIET)


_TABS = {
    "Events": _events,
    "Mask settings": _masks,
    "Faithfulness": _faithfulness,
    "Trimmed truth": _trimmed,
    "Number of queries": _queries,
    "Command and skipped clips": _making,
}
