"""Starting an audit or a retest, and choosing among those made."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st

from core.corpora.clip_folder import FolderSource
from core.errors import EarmarkError
from core.jobs import inventory
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.models.spec import ModelSpec
from core.report.wording import rough_duration
from core.shortcuts.audit.result import RECORDED, Audit, audits_folder, load_audit
from core.shortcuts.demo import story as stories
from core.shortcuts.demo.story import PLANTED, Story

from ..jobs import answer, follow_latest, is_running
from ..memory import memorize, remembered
from ..messages import showing_errors
from ..model_picker import pick_model
from ..owner import current_owner, is_shared
from ..paths import typed_path
from ..results import choose_result, want
from .findings import show_audit
from .views import AUDIT, VIEW

_PAGE = "audit"
_EXAMPLE = "Example: the demo's Clever Hans, audited blind"
_TYPED = "Another folder…"


def audit_view() -> None:
    is_busy = is_running("audit")
    form, progress = (
        st.expander(
            "Audit your own model", icon=":material/play_circle:", key="audit_form", on_change="rerun"
        ),
        st.container(),
    )
    path = choose_result(inventory.AUDIT, audits_folder(current_owner()).glob("*.json"), {RECORDED: _EXAMPLE})
    assert path
    if form.open:
        with form, showing_errors():
            _form(path, is_busy=is_busy)
    with progress:
        follow_latest("audit", "Audit")
    show_audit(_read(path), recorded=path == RECORDED)


def audit_story(story: Story) -> None:
    memorize(VIEW, AUDIT)
    if story.folder == stories.RECORDED:
        want(inventory.AUDIT, RECORDED)
    else:
        _start(FolderSource(str(story.clips)), story.models[PLANTED])


def _form(shown: Path, *, is_busy: bool) -> None:
    left, right = st.columns(2, gap="large")
    with right:
        model = pick_model(_PAGE, suggested="mood-cough")
    source, seconds = None, None
    with left, showing_errors():
        source = _pick_clips()
    if source and model:
        with suppress(EarmarkError):  # the audit itself reports it
            estimate = answer("estimate-audit", {"source": asdict(source), "model": asdict(model)})
            seconds = estimate and estimate["seconds"]
    earlier = _read(shown)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Run the audit",
            type="primary",
            disabled=is_busy or not (source and model),
            on_click=_start,
            args=(source, model),
        )
        st.button(
            "Retest the findings below",
            help="On this model, with the same clips and tests. Use it after retraining.",
            disabled=is_busy or not (model and earlier.findings),
            on_click=_start,
            args=(earlier.source, model, shown),
        )
        st.caption(f"An audit will take about {rough_duration(seconds)}." if seconds else "", width="stretch")


def _pick_clips() -> FolderSource | None:
    folders = {path: Path(path).name for path in launch().data} | {
        str(_read(RECORDED).source.folder): "The demo's test clips"
    }
    titles = folders | ({} if is_shared() else {_TYPED: _TYPED})
    options: dict[str, Any] = {"options": list(titles), "format_func": titles.get}
    key = launch().memory_key("audit.clips")
    folder = remembered(st.selectbox, "Clips", key=key, default=next(iter(titles)), **options)
    st.caption("A subfolder for each class, or a table such as metadata.csv with columns file and label.")
    if folder == _TYPED:
        folder = next(iter(typed_path("The folder", key="audit.folder")), None)
    with st.expander("How to read the table"):
        table = next(iter(typed_path("Its path, if it is not in the folder", key="audit.table")), None)
        columns = [
            remembered(
                st.text_input,
                f"The column of {what}",
                key=f"audit.{what}",
                default="",
                placeholder="Found by its name",
            ).strip()
            or None
            for what in ("file names", "classes", "speakers")
        ]
    return FolderSource(folder, table, *columns) if folder else None


def _start(source: FolderSource, model: ModelSpec, earlier: Path | None = None) -> None:
    request = {"source": asdict(source), "model": asdict(model), "earlier": earlier and str(earlier)}
    st.session_state["audit_form"] = False
    with showing_errors():
        workers().submit(current_owner(), "audit", request | {"owner": current_owner()})


def _read(path: Path) -> Audit:
    return _load(path, path.stat().st_mtime_ns)


@st.cache_resource(max_entries=32, show_spinner=False)
def _load(path: Path, changed_at: int) -> Audit:
    return load_audit(path)
