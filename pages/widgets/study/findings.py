"""A finished study: the verdict, then the evidence."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from core.prioritize.study.design import CONTROLS
from core.prioritize.study.result import STUDIES, Study
from core.report import study_figures as figures
from core.report import study_text as text
from core.report.speech_exports import STUDY_EXPORTS
from core.storage.documents import R, ResultKind

from ..download import download_button
from ..memory import remembered
from ..messages import show_warnings

_HEIGHT = 360
_ABOUT_CONTROLS = (
    "Auto ranks by errors per estimated second and learns from the seed; the published methods rank by "
    "errors per word or phoneme. Each control changes one of these, to show where a win comes from."
)
_TABLE_COLUMNS: dict[str, Any] = {
    "table": "Table",
    "sentences": st.column_config.NumberColumn("Sentences", format="localized"),
    "words": st.column_config.NumberColumn("Words", format="localized"),
    "wer": st.column_config.NumberColumn("WER", format="percent"),
    "cer": st.column_config.NumberColumn("CER", format="percent"),
    "minutes": st.column_config.NumberColumn("Minutes", format="%.0f"),
    "estimated": st.column_config.CheckboxColumn("Minutes estimated from the text"),
}


def show_study(path: Path) -> None:
    whole = load_result(STUDIES, path)
    top = st.container()
    study, rate = _narrow(whole)
    (headline, support), lift, found = _overview(study, rate)
    with top:
        show_warnings(whole.notes)
        st.subheader(headline, anchor=False)
        st.caption(support)
    left, right = st.columns(2, gap="large")
    with left:
        _plot(lift, "lift")
    with right:
        _plot(found, "found")
    tabs = st.tabs(list(_TABS), key="study_tab", on_change="rerun")
    for tab, show in zip(tabs, _TABS.values(), strict=True):
        if tab.open:
            with tab:
                show(study, rate)


@lru_cache(maxsize=8)
def _overview(study: Study, rate: str) -> tuple[tuple[str, str], go.Figure, go.Figure]:
    lift, found = (
        figures.lift_figure(study, rate, height=_HEIGHT),
        figures.found_figure(study, height=_HEIGHT),
    )
    return text.verdict(study, rate), lift, found


@lru_cache(maxsize=8)
def _only(study: Study, column: str, values: frozenset[Any]) -> Study:
    """The same object for the same choice, so that its overview is made once."""
    return study.only(column, values)


def load_result(kind: ResultKind[R], path: Path) -> R:
    return _loaded(path, path.stat().st_mtime_ns if path.exists() else 0, kind)


@st.cache_resource(max_entries=16, show_spinner=False)
def _loaded(path: Path, changed_at: int, _kind: ResultKind[R]) -> R:
    return _kind.load(path)


def _narrow(study: Study) -> tuple[Study, str]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice: dict[str, Any] = {
            "options": list(text.RATES),
            "format_func": text.RATES.get,
            "required": True,
            "wrap": True,
        }
        rate = remembered(st.segmented_control, "Measure", key="study_rate", default="wer", **choice)
        for column, label in (("table", "Tables"), ("budget", "Budgets")):
            choice = {"options": study.results[column].unique().tolist(), "placeholder": "All"}
            if values := remembered(
                st.multiselect, label, wrap=True, key=f"study_only_{column}", default=[], **choice
            ):
                study = _only(study, column, frozenset(values))
        methods = set(study.results["method"])
        if methods & set(CONTROLS) and not remembered(
            st.toggle, "Controls", key="study_controls", default=False, help=_ABOUT_CONTROLS
        ):
            study = _only(study, "method", frozenset(methods - set(CONTROLS)))
    return study, rate


def _tables(study: Study, rate: str) -> None:
    st.caption("Lift over random in each table. The oracle ranks by the true errors a minute.")
    _plot(figures.table_figure(study, rate), "tables")
    st.dataframe(study.tables, column_config=_TABLE_COLUMNS, hide_index=True, height="content")


def _budgets(study: Study, rate: str) -> None:
    st.caption("A larger budget must take easier sentences too, so lifts tend to fall.")
    _plot(figures.budget_figure(study, rate), "budgets")


def _duels(study: Study, rate: str) -> None:
    st.caption(
        "Cases won and lost by the row's method against the column's. A star and a colour mark p below 0.05 "
        f"in Wilcoxon's signed-rank test, not corrected for the number of pairs. {text.about_tests(study)}"
    )
    _plot(figures.duel_figure(study, rate), "duels")


def _agreement(study: Study, rate: str) -> None:
    st.markdown(text.agreement(study))
    _plot(figures.agreement_figure(study), "agreement")


def _diversity(study: Study, rate: str) -> None:
    st.caption("PEP-D is PEP with a discount on phonemes already covered: it tests what diversity adds.")
    if not {"pep", "pep-d"} <= set(study.results["method"]):
        st.info("Run the study with both PEP and PEP-D to compare them.")
        return
    st.markdown(text.compare_two(study, "pep", "pep-d", rate))
    _plot(figures.budget_figure(study.only("method", ["pep", "pep-d", "random"]), rate), "diversity")


def _numbers(study: Study, rate: str) -> None:
    st.caption("The table and the file follow the tables, budgets and controls that are picked above.")
    st.dataframe(text.standings_table(study, rate), hide_index=True, height="content")
    download_button(
        "Download every run", partial(STUDY_EXPORTS[".csv"], study), "study.csv", key="study_runs"
    )


def _plot(figure: go.Figure, name: str) -> None:
    st.plotly_chart(figure, key=f"study_figure_{name}", config={"displayModeBar": False})


_TABS = {
    "Each table": _tables,
    "Each budget": _budgets,
    "Head to head": _duels,
    "WER against CER": _agreement,
    "PEP against PEP-D": _diversity,
    "Numbers": _numbers,
}
