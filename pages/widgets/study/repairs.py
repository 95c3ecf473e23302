"""A finished repair, and a finished repair study: the verdict, then the evidence."""

from functools import partial
from pathlib import Path

import streamlit as st

from core.repair.result import MANIFESTS, REPAIRS, Repair
from core.repair.study_result import FEATURES, REPAIR_STUDIES, RepairStudy
from core.report import repair_figures as figures
from core.report import repair_text as text
from core.report.escape import for_markdown
from core.report.speech_exports import REPAIR_STUDY_EXPORTS

from ..download import download_button
from ..messages import show_warnings
from ..owner import is_shared
from ..recognizer_picker import choose_recognizer
from ..tiles import QUIET, show_tiles
from .findings import load_result

_SENTENCES_SHOWN = 6
_NOTES_SHOWN = 10


def show_repair(path: Path) -> None:
    repair = load_result(REPAIRS, path)
    show_warnings(repair.notes)
    st.subheader(text.headline(repair), anchor=False)
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.markdown("  \n".join(map(for_markdown, text.support(repair))))
        if not Path(repair.folder).is_dir():
            st.caption("The tuned model has since been moved or deleted.")
        elif not is_shared():
            st.button("Use the tuned model on every page", on_click=choose_recognizer, args=(repair.folder,))
        download_button("Report", partial(text.repair_html, repair), "repair.html", key="repair_report")
    right.plotly_chart(figures.epochs_figure(repair), config=QUIET)
    views = {"Words fixed": True, "Words broken": False}
    for tab, fixed in zip(
        st.tabs(list(views), key="repair_tab", on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                _words(repair, fixed=fixed)


def show_repair_study(path: Path) -> None:
    study = load_result(REPAIR_STUDIES, path)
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


def show_manifests(path: Path) -> None:
    manifests = load_result(MANIFESTS, path)
    show_warnings(manifests.notes[-_NOTES_SHOWN:])
    st.markdown("Here is the selection as NeMo manifests.")
    with st.container(horizontal=True):
        for name, lines in manifests.files.items():
            download_button(name, lines.encode, name, key=f"repair_{name}")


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
    measured = [each for each in FEATURES if study.results[each].notna().any()]
    for column, feature in zip(st.columns(len(measured)), measured, strict=True):
        column.plotly_chart(figures.feature_figure(study, feature), config=QUIET)
    st.dataframe(text.correlations_table(study), hide_index=True)
    st.caption(
        "Each split has its own test sentences, which raises or lowers all of its gains together. "
        "The last column avoids that by comparing runs within one split."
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
    runs = partial(REPAIR_STUDY_EXPORTS[".csv"], study)
    download_button("Download every run", runs, "repair-study.csv", key="repair_study_runs")
