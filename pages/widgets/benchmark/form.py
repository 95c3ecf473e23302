"""Describing a run of one's own."""

from pathlib import Path
from typing import Any

import streamlit as st

from core.benchmark.plan import OWN, Plan
from core.benchmark.tasks import TASKS
from core.explain.settings import FILLS, MAX_QUERIES, METHODS, MIN_QUERIES
from core.jobs.launch import launch
from core.report.escape import for_markdown

from ..memory import memorize, recall, remembered
from ..model_picker import pick_model
from ..paths import typed_path
from ..uploader import uploader

_PAGE = "benchmark"
_USUAL = "The task's usual"
_NAMES_SHOWN = 3


def plan_form() -> Plan | None:
    """None while something is still to be given. Raises EarmarkError if something given is unusable."""
    left, right = st.columns(2, gap="large")
    with left:
        titles = {name: TASKS[name].title for name in (OWN, *TASKS)}
        options: dict[str, Any] = {"options": list(titles), "format_func": titles.get}
        task = remembered(st.selectbox, "Task", key="benchmark.task", default=OWN, **options)
    with right:
        effort = _effort()
    with left:
        inputs = _own_files() if task == OWN else _task_inputs(task)
    if task == OWN:
        with right:
            inputs |= _own_model()
        if not all(inputs[name] for name in ("audio", "truth", "model")):
            return None
    return Plan(task, data=tuple(launch().data), **effort, **inputs)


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
    if task == "drums" and (
        folder := typed_path("A folder of one-shots (optional)", key="benchmark.one_shots")
    ):
        inputs["one_shots"] = folder[0]
    if not task.startswith("audioset"):
        backbone = remembered(
            st.selectbox,
            "Backbone of the probe",
            key="benchmark.backbone",
            default=_USUAL,
            options=[_USUAL, "whisper-tiny", "wav2vec2"],
            help="wav2vec2 is the paper's, and about fifteen times as slow.",
        )
        inputs["backbone"] = None if backbone == _USUAL else backbone
    return inputs


def _own_files() -> dict[str, Any]:
    audio = [*_uploads("Clips", "audio"), *typed_path("Or a folder of clips", key="benchmark.folder")]
    if launch().data:
        options: dict[str, Any] = {"options": launch().data, "format_func": lambda path: Path(path).name}
        audio += remembered(
            st.multiselect, "Or folders named at the start", key="benchmark.data", default=[], **options
        )
    label = "Their labels: Audacity, TextGrid, Raven, DCASE, AudioSet, RTTM, CTM or CSV"
    return {
        "audio": audio,
        "truth": [
            *_uploads(label, "truth"),
            *typed_path("Or a label file or folder", key="benchmark.labels"),
        ],
    }


def _own_model() -> dict[str, Any]:
    model = pick_model(_PAGE)

    def typed(label: str, name: str, placeholder: str) -> str:
        return remembered(
            st.text_input, label, key=f"benchmark.{name}", default="", placeholder=placeholder
        ).strip()

    target = typed("The class that the labels mark", "target", "Found by the labels' names")
    counted = typed("Labels that count, with commas", "counted", "Automatic")
    labels = [label.strip() for label in counted.split(",") if label.strip()]
    return {"model": model, "target": target or None, "truth_labels": labels}


def _uploads(label: str, name: str) -> list[str]:
    key = f"benchmark.{name}"
    paths = [path for path in recall(key, []) if Path(path).exists()]

    def add(added: list[Path]) -> None:
        # A corrected file takes the place of its namesake.
        memorize(key, list({Path(path).name: str(path) for path in [*paths, *added]}.values()))

    uploader(label, f"benchmark-{name}", add, several=True)
    if paths:
        more = f" and {len(paths) - _NAMES_SHOWN} more" if len(paths) > _NAMES_SHOWN else ""
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(
                for_markdown(", ".join(Path(path).name for path in paths[:_NAMES_SHOWN]) + more),
                width="stretch",
            )
            st.button("Remove", key=f"{key}.remove", on_click=memorize, args=(key, []))
    return paths
