"""A finished repair, and a finished repair study: the verdict, then the evidence."""

from functools import partial
from pathlib import Path

import streamlit as st

from core.prioritize.repair.features import FEATURES
from core.prioritize.repair.result import Repair, load_repair
from core.prioritize.repair.study_result import RepairStudy, load_repair_study
from core.report import repair_figures as figures
from core.report import repair_text as text
from core.report.escape import for_markdown
from core.report.study_text import frame_csv

from ..messages import show_warnings
from ..owner import is_shared
from ..tiles import QUIET, show_tiles

_SENTENCES_SHOWN = 6


def show_repair(path: Path) -> None:
    repair = _repair(path, path.stat().st_mtime_ns)
    show_warnings(repair.notes)
    st.subheader(text.headline(repair), anchor=False)
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.markdown("  \n".join(map(for_markdown, text.support(repair))))
        if not is_shared():
            st.caption("The tuned model. Name this folder wherever a recognizer is asked for:")
            st.code(repair.folder, language=None)
        report = partial(text.repair_html, repair)
        st.download_button(
            "Report", report, "repair.html", "text/html", icon=":material/download:", on_click="ignore"
        )
    right.plotly_chart(figures.epochs_figure(repair), config=QUIET)
    views = {"Words fixed": True, "Words broken": False}
    for tab, fixed in zip(
        st.tabs(list(views), key="repair_tab", on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                _words(repair, fixed=fixed)


def show_repair_study(path: Path) -> None:
    study = _study(path, path.stat().st_mtime_ns)
    show_warnings(study.notes)
    headline, support = text.study_verdict(study)
    st.subheader(headline, anchor=False)
    st.caption(f"A run is one corpus, recognizer, budget and split. {support}")
    left, right = st.columns(2, gap="large")
    left.plotly_chart(figures.gain_figure(study), config=QUIET)
    right.plotly_chart(figures.over_random_figure(study), config=QUIET)
    views = {"What predicts repair": _features, "Head to head": _duels, "Numbers": _numbers}
    for tab, show in zip(
        st.tabs(list(views), key="repair_study_tab", on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                show(study)


def _words(repair: Repair, *, fixed: bool) -> None:
    column = "fixed" if fixed else "broken"
    counts = repair.words().set_index("word")[column].sort_values(ascending=False, kind="stable")
    titles = {word: f"{word} ({count})" for word, count in counts.items() if count}
    if not titles:
        st.caption("There are none.")
        return
    word = st.selectbox(
        "Word",
        list(titles),
        index=None,
        format_func=titles.__getitem__,
        placeholder=f"The sentences with most words {column}. Or pick one of {len(titles):,} words",
        key=f"repair_word_{repair.key}_{column}",
        label_visibility="collapsed",
    )
    if tiles := text.sentence_tiles(text.most_changed(repair, fixed=fixed, word=word)[:_SENTENCES_SHOWN]):
        show_tiles(tiles, columns=3)
    else:
        st.info("The test's recordings have been moved, so they cannot be played.")


def _features(study: RepairStudy) -> None:
    for column, feature in zip(st.columns(len(FEATURES)), FEATURES, strict=True):
        column.plotly_chart(figures.feature_figure(study, feature), config=QUIET)
    st.dataframe(text.correlations_table(study), hide_index=True)
    st.caption(
        "Splits have different tests, which moves all gains together. The last column is free of that."
    )


def _duels(study: RepairStudy) -> None:
    if diversity := text.compare_two(study, "pep", "pep-d"):
        st.markdown(f"**Does diversity help?** {diversity}")
    st.dataframe(text.duels_table(study), hide_index=True, height="content")
    st.caption("The p-values are not corrected for the number of pairs.")


def _numbers(study: RepairStudy) -> None:
    st.dataframe(text.standings_table(study), hide_index=True, height="content")
    if study.results["budget"].nunique() > 1:
        st.plotly_chart(figures.budget_figure(study), config=QUIET)
    runs = frame_csv(study.results, ["corpus", "recognizer"])
    st.download_button("Download every run", runs, "repair-study.csv", "text/csv", on_click="ignore")


@st.cache_resource(max_entries=8, show_spinner=False)
def _repair(path: Path, changed_at: int) -> Repair:
    return load_repair(path)


@st.cache_resource(max_entries=8, show_spinner=False)
def _study(path: Path, changed_at: int) -> RepairStudy:
    return load_repair_study(path)
