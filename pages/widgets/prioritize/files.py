"""Bringing in the user's sentences and result tables, with a way to pick columns."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from core.corpora.sentences import Sentences, read_sheet
from core.corpora.speech_folders import is_corpus
from core.errors import EarmarkError
from core.jobs.launch import launch
from core.prioritize.inputs import Source, source_at
from core.report.escape import for_markdown
from core.storage.uploads import store_upload

from ..messages import show_warnings, showing_errors
from ..owner import current_owner, is_shared
from ..uploader import uploader
from .loading import results_of, texts_of
from .paging import counted
from .project import Project

_TEXT_ROLES = {"text": "Sentence", "id": "Id", "duration": "Duration (seconds)"}
_RESULT_ROLES = {"text": "What was said", "hypothesis": "What was heard", "id": "Id", "speaker": "Speaker"}


def texts_input(project: Project) -> bool:
    """Whether there are readable sentences."""

    def use(path: str | Path) -> None:
        project.change(texts=source_at(path), pinned=[], excluded=[])

    label = "One sentence a line, or CSV, TSV, xlsx, a NeMo manifest, Kaldi's text or ARCTIC's prompts"
    uploader(label, "sentences", lambda paths: use(paths[0]))
    if project.texts is None:
        _paste_input(use)
        _path_input(use)
        return False
    read = partial(texts_of, project.texts)
    return _file_row(project.texts, read, _TEXT_ROLES, lambda new: project.change(texts=new), "texts")


def results_input(project: Project, texts: Source | None) -> list[Source]:
    """The result tables that can be read. The others show their error."""

    def add(paths: list[Path]) -> None:
        for path in paths:
            project.add_results(source_at(path))

    def swap(old: Source, new: Source | None) -> None:
        swapped = [new if each == old else each for each in project.results]
        project.change(results=list(filter(None, swapped)))

    uploader("A table of what was said and what your recognizer heard", "results", add, several=True)
    return [
        source
        for index, source in enumerate(project.results)
        if _file_row(
            source, partial(results_of, source, texts), _RESULT_ROLES, partial(swap, source), str(index)
        )
    ]


def rival_input(project: Project) -> bool:
    """Whether there is a readable second recognizer."""
    if project.rival is None:
        label = "Another recognizer's results for the same recordings"
        uploader(label, "rival", lambda paths: project.change(rival=source_at(paths[0])))
        return False
    read = partial(results_of, project.rival, project.texts)
    return _file_row(project.rival, read, _RESULT_ROLES, lambda new: project.change(rival=new), "rival")


def _paste_input(use: Callable[[Path], None]) -> None:
    def store() -> None:
        if (pasted := st.session_state["prioritize_pasted"]).strip():
            with showing_errors():
                use(store_upload(current_owner(), "sentences", "pasted.txt", pasted.encode()))

    with st.form("prioritize_paste", border=False):
        st.text_area("Or paste them, one a line", key="prioritize_pasted", height=90)
        st.form_submit_button("Use these", on_click=store)


def _path_input(use: Callable[[Path], None]) -> None:
    offered = [folder for folder in launch().data if is_corpus(Path(folder))]
    if is_shared() and not offered:
        return

    def choose() -> None:
        typed = st.session_state["prioritize_path"]
        if typed and (typed in offered or not is_shared()):
            use(Path(typed.strip().strip('"')).expanduser().absolute())

    st.selectbox(
        "Or a corpus folder: Kaldi, Common Voice, L2-ARCTIC or CMU ARCTIC",
        offered,
        index=None,
        key="prioritize_path",
        on_change=choose,
        accept_new_options=not is_shared(),
        placeholder="Choose a folder" if is_shared() else "Type its path on this computer",
    )


def _file_row(
    source: Source,
    read: Callable[[], Sentences],
    roles: dict[str, str],
    replace: Callable[[Source | None], None],
    key: str,
) -> bool:
    row, sentences = st.container(horizontal=True, vertical_alignment="center"), None
    with showing_errors():
        sentences = read()
        show_warnings(sentences.notes)
    count = f" · {counted(len(sentences), 'row')}" if sentences is not None else ""
    row.markdown(
        f":material/description: **{for_markdown(Path(source['path']).name)}**{count}", width="stretch"
    )
    picker = row.popover("Columns", key=f"prioritize_columns_{key}", on_change="rerun")
    if picker.open:
        with picker:
            _pick_columns(source, roles, replace, key)
    row.button("Remove", key=f"prioritize_remove_{key}", on_click=replace, args=(None,))
    return sentences is not None


def _pick_columns(source: Source, roles: dict[str, str], replace: Callable[[Source], None], key: str) -> None:
    def pick(role: str, widget: str) -> None:
        columns = source["columns"] | {role: st.session_state[widget]}
        replace({"path": source["path"], "columns": {r: column for r, column in columns.items() if column}})

    header = _header(source["path"])
    for role, label in roles.items():
        widget = f"prioritize_column_{key}_{role}"
        st.session_state[widget] = (
            source["columns"].get(role) if source["columns"].get(role) in header else None
        )
        settings: dict[str, Any] = {
            "placeholder": "Found by its name",
            "on_change": pick,
            "args": (role, widget),
        }
        st.selectbox(label, header, index=None, key=widget, **settings)


@st.cache_data(max_entries=16, ttl=600, show_spinner=False)
def _header(path: str) -> Sequence[str]:
    with suppress(EarmarkError):
        return read_sheet(path).header
    return []
