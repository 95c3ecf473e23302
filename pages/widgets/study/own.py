"""A study of the user's own tables: the files, the settings and the job."""

from pathlib import Path
from typing import Any

import streamlit as st

from core.corpora.sentences import Sentences
from core.jobs.workers import workers
from core.prioritize import example
from core.prioritize.methods import METHODS
from core.prioritize.project import Table
from core.prioritize.study.design import CONTROLS, QUICK_METHODS, TITLES, StudySettings
from core.prioritize.study.result import STUDIES
from core.prioritize.study.run import StudyRequest
from core.recognition.sources import Source
from core.recognition.wer import group_columns
from core.report.script import results_csv
from core.report.study_text import stated_cost
from core.storage.uploads import store_upload
from core.tables.sheet import count_of
from core.text.normalize import DEFAULT_NORMALIZER

from ..jobs import follow_latest, is_running
from ..memory import memorize, recall, remembered
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..prioritize.controls import normalizer_picker
from ..prioritize.files import tables_input
from ..prioritize.loading import OpenProject, guarded, open_project, results_of
from ..recognizer_picker import pick_language
from ..results import choose_result

BUDGETS = [10, 25, 50, 100, 200, 400, 800, 1600]
_FROM_PRIORITIZE = "From Prioritize.csv"


def own_study() -> Path | None:
    """The file of the study to show. Draws the form and any run in progress."""
    paths = list(STUDIES.paths(current_owner()))
    with st.expander("Your tables", expanded=not paths, icon=":material/folder_open:"):
        if opened := open_project("study"):
            _form(opened)
    with st.container():
        follow_latest(StudyRequest.job, "Study")
    return choose_result(STUDIES.heading, paths)


def _form(opened: OpenProject) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        label = "Tables of what was said and what a recognizer heard, of several hundred rows each"
        tables_input(opened, label, "study")
        prioritized = open_project("own")
        _other_tables(opened, prioritized)
    sources = opened.sources("results")
    results = [results_of(source, None) for source in sources]
    with right, showing_errors():
        options = [name for name in (*METHODS, *CONTROLS) if name != "random"]
        default = [name for name in QUICK_METHODS if name in options]
        methods = remembered(
            st.multiselect,
            "Methods",
            wrap=True,
            key="study_methods",
            default=default,
            options=options,
            format_func=TITLES.get,
        )
        language = pick_language("study_language")
        with st.expander("Groups, budgets and splits"):
            by, settings = _by_input(results), _settings_input(methods, language)
        request = StudyRequest(
            sources, settings, by, tuple(prioritized.project.scripts if prioritized else ())
        )
        tables, left_out = request.tables(results)
        show_warnings([*left_out, *request.preselection(results)])
        if tables and (cost := stated_cost(settings, len(tables))):
            st.info(cost)
        is_ready = tables and methods and len(sources) == len(opened.project.tables)
        if st.button("Run the study", type="primary", disabled=is_running(request.job) or not is_ready):
            workers().start(current_owner(), request)
            st.rerun()


def _other_tables(opened: OpenProject, prioritized: OpenProject | None) -> None:
    def take_results(project: OpenProject) -> None:
        if analysis := project.analysis(DEFAULT_NORMALIZER):
            path = store_upload(current_owner(), "study", _FROM_PRIORITIZE, results_csv(analysis.results))
            for table in opened.project.tables:
                if table.source.name == _FROM_PRIORITIZE:
                    opened.file.remove_table(table.key)
            opened.file.add_tables(
                Table(
                    Source(str(path), blank="missed" if "" in analysis.results.values("hypothesis") else None)
                )
            )
            memorize("study_language", project.language or "")
            memorize("study_normalizer", recall("prioritize_normalizer", DEFAULT_NORMALIZER))

    with st.container(horizontal=True):
        if prioritized and (results := prioritized.results()):
            about = "Takes a copy, which replaces any earlier copy."
            st.button(
                f"Use the {count_of(len(results), 'result')} from Prioritize",
                on_click=guarded(take_results, prioritized),
                help=about,
            )
        if not opened.project.tables:
            st.button("Try the synthetic example", on_click=guarded(_take_example, opened))


def _take_example(opened: OpenProject) -> None:
    """Add the example's results as a copy whose name says that they are synthetic, wherever the study is
    listed.
    """
    path = store_upload(current_owner(), "study", "synthetic example.csv", example.RESULTS.read_bytes())
    opened.file.add_tables(Table(Source(str(path))))


def _by_input(results: list[Sentences]) -> str | None:
    """Draw the choice of a column to group by, among those that every table has."""
    columns = [name for each in results for name in group_columns(each)]
    shared = [name for name in dict.fromkeys(columns) if all(name in each.rows for each in results)]
    settings: dict[str, Any] = {"options": shared, "index": None, "placeholder": "None"}
    label = "Study each value of this column apart, as the paper does speakers"
    return remembered(st.selectbox, label, key="study_column_by", default=None, **settings)


def _settings_input(methods: list[str], language: str | None) -> StudySettings:
    label, default = "Budgets: the time of so many random sentences", list(StudySettings.budgets)
    budgets = remembered(
        st.multiselect, label, wrap=True, key="study_budgets", default=default, options=BUDGETS
    )
    splits = remembered(st.slider, "Splits", key="study_splits", default=3, min_value=1, max_value=20)
    normalizer = normalizer_picker("study_normalizer", language)
    return StudySettings(methods, budgets, splits, normalizer=normalizer)
