"""Starting an explanation, and following the ones under way."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import streamlit as st

from core.errors import EarmarkError
from core.explain.explanation import Explanation
from core.explain.settings import AUTO, Settings
from core.jobs.job import Job, list_jobs
from core.jobs.workers import workers
from core.report.wording import rough_duration
from core.storage.files import digest_of

from ..jobs import answer, job_progress
from ..messages import show_error, showing_errors
from ..owner import current_owner
from .subject import Subject

START_AT_ONCE = "explain_at_once"  # in the session, the digest of a clip
_JOBS_WATCHED = 12


def job_request(subject: Subject, settings: Settings, target: int | None) -> dict[str, Any]:
    return subject.request | {"owner": current_owner(), "settings": asdict(settings), "target": target}


def run_button(request: dict[str, Any], *, can_run: bool, is_done: bool) -> None:
    """With the cost beside it."""
    if can_run and st.session_state.pop(START_AT_ONCE, None) == request["digest"] and not is_done:
        _start(request)
    jobs = _recent_jobs()
    active = [job for job in jobs if workers().status(job).active]
    cost, refusal = "Estimating the time…" if can_run else "", None
    try:
        # Each job that ends may have added to the query table, which makes this a new question.
        ended = next((job.folder.name for job in jobs if job not in active), "")
        if can_run and (estimate := answer("estimate", request | {"target": None, "after": ended})):
            queries = f"{estimate['new_queries']:,} queries" if estimate["new_queries"] else "no new queries"
            roughly = "roughly " if request["settings"]["method"] == AUTO else ""
            cost = f"About {rough_duration(estimate['seconds'])}: {roughly}{queries}"
    except EarmarkError as error:
        cost, refusal = "", error
    st.button(
        "Explain again" if is_done else "Explain",
        key="explain-run",
        type="secondary" if is_done else "primary",
        icon=":material/search:",
        disabled=bool(refusal) or not can_run or any(_asks(job, request) for job in active),
        on_click=_start,
        args=(request,),
    )
    st.caption(cost)
    if refusal:
        raise refusal


def follow_jobs(request: dict[str, Any]) -> Explanation | None:
    """Show every active job, and how the last one for this request failed. Returns its preview, if any."""
    jobs, preview = _recent_jobs(), None
    for job in reversed(jobs):
        status = job_progress(job, Path(job.request["clip"]).name)
        if status.active and status.result and _asks(job, request):
            preview = Explanation.from_dict(status.result)
    if last := next((job for job in jobs if _asks(job, request)), None):
        status = workers().status(last)
        if status.state == "failed":
            show_error(status.error)
        elif status.state == "cancelled":
            st.info("Cancelled. The queries so far are saved, and the next run goes on from them.")
    return preview


def _start(request: dict[str, Any]) -> None:
    with showing_errors():
        workers().submit(current_owner(), "explain", request)


def _recent_jobs() -> list[Job]:
    return list_jobs(current_owner(), "explain")[:_JOBS_WATCHED]


def _asks(job: Job, request: dict[str, Any]) -> bool:
    return digest_of(job.request) == digest_of(request)
