"""Recordings named by id: uploading them, and transcribing them in the worker."""

from pathlib import Path
from typing import Any

import streamlit as st

from core.jobs.job import Job
from core.jobs.workers import workers
from core.models.recognizer import SUGGESTED_RECOGNIZERS
from core.prioritize.inputs import Source, source_at

from ..jobs import job_progress
from ..memory import memorize, recall, remembered
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..recognizer_picker import check_recognizer, pick_recognizer
from ..uploader import uploader
from .paging import counted
from .project import Project

_JOB = "prioritize_transcription"
_USES = {"results": "Results to learn from", "rival": "A second recognizer to compare"}


def recordings_input(project: Project) -> None:
    def add(paths: list[Path]) -> None:
        latest = {file.stem: str(file) for file in [*map(Path, project.recordings), *paths]}
        project.change(recordings=list(latest.values()))

    uploader("Audio files, each named by its sentence's id", "recordings", add, several=True)
    if not project.recordings:
        return
    model = pick_recognizer("prioritize_recognizer")
    speaker = st.text_input(
        "Speaker (optional)",
        key="prioritize_speaker",
        max_chars=100,
        help="With several speakers, transcribe one at a time, and name each here.",
    )
    use = remembered(
        st.radio,
        "Use its output as",
        key="prioritize_use",
        default="results",
        options=list(_USES),
        format_func=_USES.get,
        horizontal=True,
    )
    st.caption(f"Up to a second for each short recording. {SUGGESTED_RECOGNIZERS.get(model, '')}")
    row = st.container(horizontal=True)
    is_busy, label = bool(recall(_JOB)), f"Transcribe {counted(len(project.recordings), 'recording')}"
    start = row.button(label, type="primary", disabled=is_busy or project.texts is None)
    row.button("Remove them", on_click=lambda: project.change(recordings=[]))
    if start:
        with showing_errors():
            request = {"model": model, "speaker": speaker.strip(), "use": use}
            _start(project, request)


def watch_transcription(project: Project) -> None:
    """Shows the job's progress, and hands its results to the project when it ends."""
    if folder := recall(_JOB):
        job = Job(Path(folder))
        status = job_progress(job, "Recordings")
        if status.active:
            return
        memorize(_JOB, None)
        st.session_state["prioritize_transcribed"] = status
        if status.state == "done":
            _hand_over(project, source_at(status.result["path"]), job.request["use"])
        st.rerun()
    if project.recordings and (ended := st.session_state.get("prioritize_transcribed")):
        show_warnings([*ended.result.get("notes", [])[:10], *filter(None, [ended.error])])


def _hand_over(project: Project, source: Source, use: str) -> None:
    if use == "rival":
        project.change(rival=source)
    else:
        project.add_results(source)


def _start(project: Project, request: dict[str, Any]) -> None:
    check_recognizer(request["model"])
    request = request | {"texts": project.texts, "recordings": project.recordings}
    memorize(_JOB, str(workers().submit(current_owner(), "transcribe", request).folder))
    st.rerun()
