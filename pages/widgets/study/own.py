"""A study of the user's own tables: the files, the settings and the job."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st

from core.corpora.sentences import read_sheet
from core.errors import EarmarkError
from core.jobs.inventory import STUDY
from core.jobs.job import list_jobs
from core.jobs.studying import STUDY_FILE
from core.jobs.workers import workers
from core.prioritize.methods import METHODS
from core.prioritize.study.design import QUICK_METHODS, StudySettings, study_tables
from core.prioritize.study.scoring import CONTROLS, TITLES
from core.report.escape import for_markdown
from core.report.study_text import stated_cost
from core.storage.workspace import ASSETS
from core.text.normalize import DEFAULT_NORMALIZER, NORMALIZERS

from ..jobs import follow_latest, is_running
from ..memory import memorize, recall, remembered
from ..messages import showing_errors
from ..owner import current_owner
from ..prioritize.loading import results_of
from ..results import choose_result
from ..uploader import uploader

_EXAMPLE = str(ASSETS / "prioritize" / "wav2vec2-base-960h.csv")
BUDGETS = [10, 25, 50, 100, 200, 400, 800, 1600]
_ROLES = {"text": "What was said", "hypothesis": "What was heard", "id": "Id"}


def own_study() -> Path | None:
    """The file of the study to show. Draws the form and any run in progress."""
    with st.expander("Your tables", expanded=True, icon=":material/folder_open:"):
        _form(busy=is_running("study"))
    with st.container():
        follow_latest("study", "Study")
    files = (job.folder / STUDY_FILE for job in list_jobs(current_owner(), "study"))
    return choose_result(STUDY, filter(Path.exists, files))


def _form(*, busy: bool) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        paths = _tables_input()
    with right, showing_errors():
        options = [name for name in (*METHODS, *CONTROLS) if name != "random"]
        default = [name for name in QUICK_METHODS if name in options]
        methods = remembered(
            st.multiselect,
            "Methods",
            key="study_methods",
            default=default,
            options=options,
            format_func=TITLES.get,
        )
        with st.expander("Columns, budgets and splits"):
            reading, settings = _reading_input(paths), _settings_input(methods)
        results = [results_of({"path": path, "columns": reading["columns"]}, None) for path in paths]
        tables = study_tables(results, by=reading["by"])
        if tables and (cost := stated_cost(settings, len(tables))):
            st.info(cost)
        request = {"paths": paths, **reading, "settings": asdict(settings)}
        start: dict[str, Any] = {"on_click": workers().submit, "args": (current_owner(), "study", request)}
        st.button("Run the study", type="primary", disabled=busy or not (tables and methods), **start)


def _tables_input() -> list[str]:
    paths = [path for path in recall("study_paths", []) if Path(path).exists()]

    def keep(kept: Iterable[str | Path]) -> None:
        memorize("study_paths", list(dict.fromkeys(map(str, kept))))

    label = "Tables of what was said and what a recognizer heard, of several hundred rows each"
    uploader(label, "study", lambda added: keep([*paths, *added]), several=True)
    for at, path in enumerate(paths):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/description: **{for_markdown(_name(path))}**", width="stretch")
            st.button("Remove", key=f"study_remove_{at}", on_click=keep, args=(paths[:at] + paths[at + 1 :],))
    if not paths:
        st.button("Try the synthetic example", on_click=keep, args=([_EXAMPLE],))
    return paths


def _reading_input(paths: list[str]) -> dict[str, Any]:
    header = list(dict.fromkeys(title for path in paths for title in _header(path)))

    def column(label: str, role: str, unset: str) -> str | None:
        settings: dict[str, Any] = {"options": header, "index": None, "placeholder": unset}
        return remembered(st.selectbox, label, key=f"study_column_{role}", default=None, **settings)

    picked = {role: column(label, role, "Found by its name") for role, label in _ROLES.items()}
    by = column("Study each value of this column apart, as the paper does speakers", "by", "None")
    return {"columns": {role: title for role, title in picked.items() if title}, "by": by}


def _settings_input(methods: list[str]) -> StudySettings:
    label, default = "Budgets: the time of so many random sentences", list(StudySettings.budgets)
    budgets = remembered(st.multiselect, label, key="study_budgets", default=default, options=BUDGETS)
    splits = remembered(st.slider, "Splits", key="study_splits", default=3, min_value=1, max_value=20)
    normalizer = remembered(
        st.selectbox, "Normalizer", key="study_normalizer", default=DEFAULT_NORMALIZER, options=NORMALIZERS
    )
    return StudySettings(methods, budgets, splits, normalizer=normalizer)


def _name(path: str) -> str:
    return Path(path).name + (" (the synthetic example)" if path == _EXAMPLE else "")


@st.cache_data(max_entries=32, show_spinner=False)
def _header(path: str) -> list[str]:
    """An upload's path names its content. A file that cannot be read says so when it is used."""
    with suppress(EarmarkError):
        return list(read_sheet(path).header)
    return []
