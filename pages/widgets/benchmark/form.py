"""The user's own runs: describing one, starting and following it, and choosing among those made."""

from pathlib import Path
from typing import Any

import streamlit as st

from core.benchmark.plan import OWN, Plan
from core.benchmark.request import BenchmarkRequest, EstimateBenchmark
from core.benchmark.result import BENCHMARKS, Run
from core.benchmark.tasks import TASKS
from core.corpora.downloads import CORPUS_NAMES
from core.explain.settings import FILLS, MAX_QUERIES, METHODS, MIN_QUERIES
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.report.benchmark_text import cost_sentence

from ..corpora import offer_downloads
from ..jobs import ask, follow_latest, is_running
from ..label_preview import picked_columns, previewed, show_preview
from ..memory import remembered
from ..messages import showing_errors
from ..owner import current_owner
from ..results import choose_result
from ..set_picker import pick_label_files, pick_other_set
from ..sidebar import Chosen, choose_inputs
from .findings import read_run

_USUAL, _AUTOMATIC = "The task's usual", "Automatic"
_NEEDED = {"audio": "the clips", "truth": "their labels", "model": "a model"}


def own_run() -> Run | None:
    """The run to show. Draws the form and any run in progress."""
    chosen = choose_inputs()
    runs, is_busy = list(BENCHMARKS.paths(current_owner())), is_running(BenchmarkRequest.job)
    with st.container():  # above the form, which is open again after a first run has failed
        follow_latest(BenchmarkRequest.job, "Benchmark")
    with (
        st.expander("Start a run", expanded=not (runs or is_busy), icon=":material/play_circle:"),
        showing_errors(),
    ):
        _run_button(*_plan_form(chosen), is_busy=is_busy)
    with st.expander("Public corpora for the tasks", icon=":material/download:"):
        offer_downloads(CORPUS_NAMES, key="all")
    path = choose_result(BENCHMARKS.heading, runs)
    return read_run(path) if path else None


def _run_button(plan: Plan | None, missing: list[str], *, is_busy: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Run the benchmark", type="primary", disabled=is_busy or not plan) and plan:
            workers().start(current_owner(), BenchmarkRequest(plan))
            st.rerun()
        if plan is None:
            st.caption(f"Still to be chosen: {', '.join(missing)}.", width="stretch")
        else:
            cost = ask(EstimateBenchmark(plan), _changed_at(list(plan.audio)))
            st.caption(cost_sentence(cost) if cost else "Working out how long it will take…", width="stretch")


def _plan_form(chosen: Chosen) -> tuple[Plan | None, list[str]]:
    """The plan, or else what it still lacks. Raises EarmarkError if something given is unusable."""
    left, right = st.columns(2, gap="large")
    with left:
        titles = {name: TASKS[name].title for name in (OWN, *TASKS)}
        options: dict[str, Any] = {"options": list(titles), "format_func": titles.get}
        task = remembered(st.selectbox, "Task", key="benchmark.task", default=OWN, **options)
    with right:
        effort = _effort()
    with left:
        inputs = _task_inputs(task)
        if task == OWN:
            st.markdown(chosen.line)
            inputs["audio"] = [str(chosen.clips.folder)] if chosen.clips else []
            inputs["truth"] = pick_label_files(chosen.clips) if chosen.clips else []
    needs_model = task in (OWN, "birds")
    with right:
        if needs_model or remembered(
            st.toggle, "Use the sidebar's model", key="benchmark.other_model", default=False
        ):
            inputs |= _own_model(task) | {"model": chosen.model, "backbone": None}
        elif "backbone" in TASKS[task].options:
            inputs["backbone"] = _backbone()
    if inputs.get("truth"):
        inputs["columns"] = _label_preview(inputs["truth"])
    if missing := [words for name, words in _NEEDED.items() if not inputs.get(name, True)]:
        return None, missing
    return Plan(task, data=tuple(launch().data), **effort, **inputs), []


def _effort() -> dict[str, Any]:
    def several(label: str, name: str, titles: dict[str, str]) -> list[str]:
        options: dict[str, Any] = {"options": list(titles), "format_func": titles.get}
        return remembered(st.multiselect, label, key=f"benchmark.{name}", default=list(titles), **options)

    def number(label: str, name: str, default: int, **limits: Any) -> int:
        return remembered(st.number_input, label, key=f"benchmark.{name}", default=default, **limits)

    with st.container(horizontal=True):
        clips = number("Clips, at most", "clips", 10, min_value=1, max_value=10_000, step=5)
        queries = number(
            "Queries", "queries", Plan.queries, min_value=MIN_QUERIES, max_value=MAX_QUERIES, step=500
        )
    with st.expander("Methods and fills"):
        methods, fills = several("Methods", "methods", METHODS), several("Mask with", "fills", FILLS)
    return {"clips": clips, "queries": queries, "methods": methods, "fills": fills}


def _task_inputs(task: str) -> dict[str, Any]:
    inputs: dict[str, Any] = {}
    if task == "keyword":
        inputs["word"] = remembered(st.text_input, "Word", key="benchmark.word", default=Plan.word)
        inputs["longest"] = remembered(
            st.slider, "Longest sentence (s)", key="benchmark.longest", default=8, min_value=3, max_value=30
        )
    if task == "drums":
        inputs["one_shots"] = pick_other_set("A set of one-shots (optional)", "benchmark.one_shots")
    return inputs


def _backbone() -> str | None:
    backbone = remembered(
        st.selectbox,
        "Backbone of the probe",
        key="benchmark.backbone",
        default=_USUAL,
        options=[_USUAL, "whisper-tiny", "wav2vec2"],
        help="wav2vec2 is the paper's, and about fifteen times as slow.",
    )
    return None if backbone == _USUAL else backbone


def _own_model(task: str) -> dict[str, Any]:
    def typed(label: str, name: str, placeholder: str) -> str:
        return remembered(
            st.text_input, label, key=f"benchmark.{name}", default="", placeholder=placeholder
        ).strip()

    inputs: dict[str, Any] = {}
    if task != "drums":
        inputs["target"] = (
            typed("The class that the labels mark", "target", "Found by the labels' names") or None
        )
    inputs["threshold"] = remembered(
        st.number_input,
        "A detector's threshold",
        key="benchmark.threshold",
        default=None,
        value=None,
        min_value=0.01,
        max_value=0.99,
        step=0.05,
        placeholder="0.5",
        help="A clip counts only if its class reaches this probability.",
    )
    if "truth_labels" in TASKS[task].options:
        counted = typed("Labels that count, with commas", "counted", _AUTOMATIC).split(",")
        inputs["truth_labels"] = [label.strip() for label in counted if label.strip()]
    return inputs


def _label_preview(sources: list[str]) -> list[str]:
    """Draw a preview of the labels, and return the columns that the user picked, each as ROLE=NAME."""
    picked = picked_columns(sources, key := "benchmark.column")
    notes = previewed(sources, picked).notes
    with st.expander("What was read from the labels", expanded=bool(notes or picked)):
        show_preview(sources, key)
    return [f"{role}={title}" for role, title in picked.items()]


def _changed_at(sources: list[str]) -> list[int]:
    return [Path(each).stat().st_mtime_ns for each in sources]
