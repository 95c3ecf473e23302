"""Repairing the user's own recognizer: the recordings, the settings, the job and what it left."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st

from core.corpora.recordings import read_recordings
from core.corpora.sentences import Sentences, read_texts
from core.jobs.inventory import REPAIR, is_repair_study
from core.jobs.job import list_jobs
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.prioritize.methods import METHODS
from core.prioritize.repair.cost import USUAL_PACE, study_cost, tuning_seconds
from core.prioritize.repair.result import repairs_folder
from core.prioritize.repair.splitting import divide
from core.prioritize.repair.study_result import repair_studies_folder
from core.prioritize.study.design import StudySettings
from core.prioritize.study.scoring import TITLES
from core.report.escape import for_markdown
from core.report.repair_text import stated_cost
from core.training.schedule import Schedule

from ..jobs import follow_latest, is_running
from ..memory import memorize, recall, remembered
from ..messages import show_warnings, showing_errors
from ..owner import current_owner, is_shared
from ..paths import typed_path
from ..recognizer_picker import check_recognizer, pick_recognizer
from ..results import choose_result
from ..uploader import uploader
from .own import BUDGETS
from .repairs import show_repair, show_repair_study

_ONCE, _COMPARE = "Tune it once", "Compare the methods"
_TYPED = "Another folder or table…"
_WHERE = "on a laptop's core, for a recognizer the size of wav2vec2-base"


def own_repairs() -> None:
    owner = current_owner()
    files = [*repairs_folder(owner).glob("*.json"), *repair_studies_folder(owner).glob("*.json")]
    is_busy = is_running("repair")
    with (
        st.expander("Your recordings", expanded=not (files or is_busy), icon=":material/folder_open:"),
        showing_errors(),
    ):
        _form(is_busy=is_busy)
    with st.container():
        follow_latest("repair", "Repair")
        _manifests()
    if path := choose_result(REPAIR, files):
        (show_repair_study if is_repair_study(path) else show_repair)(path)


def _form(*, is_busy: bool) -> None:
    left, right = st.columns(2, gap="large")
    with right:
        model = pick_recognizer("repair_recognizer")
        goal = remembered(
            st.segmented_control,
            "Goal",
            key="repair.goal",
            default=_ONCE,
            options=[_ONCE, _COMPARE],
            required=True,
        )
        settings = _settings() if goal == _COMPARE else None
        schedule = Schedule(
            remembered(
                st.slider, "Epochs", key="repair.epochs", default=Schedule.epochs, min_value=1, max_value=20
            )
        )
    with left:
        source = _pick_recordings()
        texts = _script("texts", "If the files are named by sentence ids: the script")
        selection = (
            None
            if settings
            else _script("selection", "To train on only some: the selection, from Prioritize")
        )
    request: dict[str, Any] = {"recordings": source, "texts": texts, "selection": selection, "model": model}
    request |= {"schedule": asdict(schedule), "owner": current_owner()}
    cost = "Name the recordings."
    if source and settings:
        request["settings"] = asdict(settings)
        cost = stated_cost(
            *study_cost([(len(_recordings(source, texts)), USUAL_PACE)], settings, schedule), _WHERE
        )
    elif source:
        parts = divide(_recordings(source, texts), read_texts(selection) if selection else None)
        train, validation, test = map(len, (parts.train, parts.validation, parts.test))
        seconds = tuning_seconds(train, validation, test, schedule, USUAL_PACE) + USUAL_PACE * (
            train + validation + test
        )
        cost = f"{train:,} sentences train, {validation:,} pick the epoch and {test:,} test. "
        cost += stated_cost(1, seconds, _WHERE)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Start", type="primary", disabled=is_busy or not source):
            check_recognizer(model)
            workers().submit(current_owner(), "repair", request)
            st.rerun()
        st.caption(cost, width="stretch")


def _pick_recordings() -> str | None:
    titles = {path: Path(path).name for path in launch().data} | ({} if is_shared() else {_TYPED: _TYPED})
    if not titles:
        st.info("This server was started without recordings. Its owner can add them with --data.")
        return None
    chosen = _TYPED
    if list(titles) != [_TYPED]:
        options: dict[str, Any] = {"options": list(titles), "format_func": titles.get}
        key = launch().memory_key("repair.recordings")
        chosen = remembered(st.selectbox, "Recordings", key=key, default=next(iter(titles)), **options)
    label = "A Kaldi, Common Voice or ARCTIC folder, a table with audio paths, or a folder of recordings"
    return next(iter(typed_path(label, key="repair.typed")), None) if chosen == _TYPED else chosen


def _script(role: str, label: str) -> str | None:
    key = f"repair.{role}"
    if not (path := recall(key)) or not Path(path).is_file():
        uploader(label, f"repair-{role}", lambda paths: memorize(key, str(paths[0])))
        return None
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f":material/description: **{for_markdown(Path(path).name)}** ({role})", width="stretch")
        st.button("Remove", key=f"{key}.remove", on_click=memorize, args=(key, None))
    return path


def _settings() -> StudySettings:
    options: dict[str, Any] = {
        "options": [name for name in METHODS if name != "random"],
        "format_func": TITLES.get,
    }
    methods = remembered(
        st.multiselect, "Methods, besides random", key="repair.methods", default=["auto"], **options
    )
    label = "Budgets: the time of so many random sentences"
    budgets = remembered(st.multiselect, label, key="repair.budgets", default=[100], options=BUDGETS)
    splits = remembered(st.slider, "Splits", key="repair.splits", default=3, min_value=1, max_value=20)
    return StudySettings(methods, budgets, splits)


def _manifests() -> None:
    for job in list_jobs(current_owner(), "repair")[:1]:
        result = job.status().result
        if paths := [Path(each) for each in result.get("manifests", [])]:
            show_warnings(result["notes"][:10])
            st.info("Earmark cannot train this recognizer. Here is the selection as NeMo manifests.")
            row = st.container(horizontal=True)
            for path in paths:
                row.download_button(path.name, path.read_bytes, path.name, on_click="ignore")


@st.cache_resource(max_entries=4, ttl=30, show_spinner="Reading the recordings")
def _recordings(source: str, texts: str | None) -> Sentences:
    return read_recordings(Path(source), read_texts(texts) if texts else None)
