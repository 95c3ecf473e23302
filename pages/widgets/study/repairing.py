"""Repairing the user's own recognizer: the recordings, the settings, the job and what it left."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from core.jobs.workers import workers
from core.prioritize.methods import METHODS
from core.prioritize.study.design import TITLES, StudySettings
from core.recognition.sources import Source
from core.repair.finetune import FinetuneRequest
from core.repair.result import MANIFESTS, REPAIRS
from core.repair.study import RepairStudyRequest
from core.repair.study_result import REPAIR_STUDIES
from core.report import repair_text
from core.report.escape import for_markdown
from core.storage.documents import to_plain
from core.text.normalize import normalizer_for
from core.training.schedule import Schedule

from ..jobs import follow_latest, is_running
from ..memory import memorize, recall, remembered
from ..messages import showing_errors
from ..owner import current_owner
from ..recognizer_picker import check_recognizer, pick_language, pick_recognizer
from ..results import choose_result
from ..set_picker import pick_set, pick_speech, set_uploader
from ..uploader import uploader
from .own import BUDGETS
from .repairs import show_manifests, show_repair, show_repair_study

_ONCE, _COMPARE = "Tune it once", "Compare the methods"
_TRAINABLE = "Only wav2vec2, HuBERT and WavLM can be tuned"
_WHERE = "on a laptop's core, for a recognizer the size of wav2vec2-base"


def own_repairs() -> None:
    views = ((REPAIRS, show_repair), (REPAIR_STUDIES, show_repair_study), (MANIFESTS, show_manifests))
    shows = {path: show for kind, show in views for path in kind.paths(current_owner())}
    is_busy = is_running(FinetuneRequest.job)
    is_new = not (shows or is_busy)
    form = st.expander(
        "Your recordings",
        is_new,
        icon=":material/folder_open:",
        key=f"repair_{is_new}",
        on_change="rerun",
    )
    if form.open:  # the set that another page chose may not be speech, which is no error until it is wanted
        with form, showing_errors():
            _form(is_busy=is_busy)
    with st.container():
        follow_latest(FinetuneRequest.job, "Repair")
    if path := choose_result(REPAIRS.heading, shows):
        shows[path](path)


def _form(*, is_busy: bool) -> None:
    left, right = st.columns(2, gap="large")
    with right:
        model = pick_recognizer()
        normalizer = normalizer_for(pick_language("study_language"))
        goal = remembered(
            st.segmented_control,
            "Goal",
            key="repair.goal",
            default=_ONCE,
            options=[_ONCE, _COMPARE],
            required=True,
            wrap=True,
        )
        settings = _settings() if goal == _COMPARE else None
        schedule = Schedule(
            remembered(
                st.slider, "Epochs", key="repair.epochs", default=Schedule.epochs, min_value=1, max_value=20
            )
        )
    with left:
        chosen = pick_set()
        set_uploader()
        source, texts = pick_speech(chosen) if chosen else (None, None)
        selection = None if settings else _selection()
    request: FinetuneRequest | RepairStudyRequest | None = None
    if source and settings:
        request = RepairStudyRequest(
            (source,), (model,), replace(settings, normalizer=normalizer), schedule, texts
        )
    elif source:
        request = FinetuneRequest(source, model, texts, selection, schedule=schedule, normalizer=normalizer)
    stamps = [each.stamp for each in (texts, selection) if each]
    cost = _cost(to_plain(request), stamps, request) if request else "Upload the recordings."
    with st.container(horizontal=True, vertical_alignment="center"):
        is_ready = request is not None and (settings is None or settings.methods)
        if st.button("Start", type="primary", disabled=is_busy or not is_ready) and request:
            check_recognizer(model)
            workers().start(current_owner(), request)
            st.rerun()
        st.caption(cost, width="stretch")


@st.cache_data(max_entries=8, ttl=30, show_spinner="Reading the recordings")
def _cost(key: Any, stamps: list[str], _request: FinetuneRequest | RepairStudyRequest) -> str:
    if isinstance(_request, RepairStudyRequest):
        corpora, _ = _request.corpora()
        cost = repair_text.study_cost(_request, len(corpora), *_request.cost(corpora, measured=False), _WHERE)
        return f"{cost} {_TRAINABLE}."
    parts = _request.parts()
    return (
        f"{len(parts.train):,} sentences train, {len(parts.validation):,} pick the epoch and "
        f"{len(parts.test):,} test. "
        f"{repair_text.stated_cost(1, _request.seconds(parts), _WHERE)} "
        f"{_TRAINABLE}: any other gets NeMo manifests."
    )


def _selection() -> Source | None:
    key, label = "repair.selection", "To train on only some: the selection, from Prioritize"
    if not (path := recall(key)):
        uploader(label, "repair-selection", lambda paths: memorize(key, str(paths[0])))
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            f":material/description: **{for_markdown(Path(path).name)}** (selection)", width="stretch"
        )
        st.button("Remove", key=f"{key}.remove", on_click=memorize, args=(key, None))
    return Source(path)


def _settings() -> StudySettings:
    options: dict[str, Any] = {
        "options": [name for name in METHODS if name != "random"],
        "format_func": TITLES.get,
    }
    methods = remembered(
        st.multiselect,
        "Methods, besides random",
        wrap=True,
        key="repair.methods",
        default=["auto"],
        **options,
    )
    label = "Budgets: the time of so many random sentences"
    budgets = remembered(
        st.multiselect, label, wrap=True, key="repair.budgets", default=[100], options=BUDGETS
    )
    splits = remembered(st.slider, "Splits", key="repair.splits", default=3, min_value=1, max_value=20)
    return StudySettings(methods, budgets, splits)
