"""Starting an explanation, and following the ones under way."""

from dataclasses import replace

import streamlit as st

from core.errors import EarmarkError
from core.explain.explanation import Explanation
from core.explain.request import Estimate, ExplainRequest
from core.jobs.job import Job, jobs_of
from core.jobs.workers import workers
from core.models.target import TargetChoice
from core.report.wording import rough_duration

from ..jobs import job_progress, show_ending
from ..memory import memorize
from ..messages import showing_errors
from ..owner import current_owner
from .answers import Answers
from .choices import OPENED

_WHEN_READY = "explain_when_ready"
_JOBS_WATCHED = 12


def explain_when_ready(recording_digest: str) -> None:
    """Start as soon as the model has answered about this recording, unless the result is there already."""
    st.session_state[_WHEN_READY] = recording_digest


def run_button(request: ExplainRequest, answers: Answers, recording_digest: str, *, is_done: bool) -> str:
    """Draw the Explain button, and return an estimate of what it will cost."""
    if answers.is_live and st.session_state.pop(_WHEN_READY, None) == recording_digest and not is_done:
        _start(request)
    jobs = _recent_jobs()
    active = [asked for job, asked in jobs if workers().status(job).active]
    cost, refusal = "Estimating the time…" if answers.is_live else "", None
    try:
        # Each job that ends may have added to the query table, which makes this a new question.
        ended = next((job.folder.name for job, _ in jobs if not workers().status(job).active), "")
        if estimate := answers.ask(Estimate(replace(request, target=TargetChoice())), ended):
            unit = "passes over the audio" if request.settings.explainer.adaptive else "queries"
            queries = f"{estimate.passes:,} {unit}" if estimate.passes else "the curve needs no new queries"
            roughly = "roughly " if request.settings.explainer.adaptive else ""
            cost = f"About {rough_duration(estimate.seconds)}: {roughly}{queries}"
    except EarmarkError as error:
        cost, refusal = "", error
    st.button(
        "Explain again" if is_done else "Explain",
        key="explain-run",
        type="secondary" if is_done else "primary",
        disabled=bool(refusal) or not answers.is_live or request in active,
        on_click=_start,
        args=(request,),
    )
    if refusal:
        raise refusal
    return cost


def follow_jobs(request: ExplainRequest) -> Explanation | None:
    """Show every active job, and how the last one for this request failed. Returns its preview, if any."""
    jobs, preview = _recent_jobs(), None
    for job, asked in reversed(jobs):
        status = job_progress(job, asked.audio.name)
        if status.active and status.result and asked == request:
            preview = Explanation.from_dict(status.result)
    if last := next((job for job, asked in jobs if asked == request), None):
        show_ending(last, "The queries so far are saved, and the next run goes on from them.")
    return preview


def _start(request: ExplainRequest) -> None:
    with showing_errors():
        workers().start(current_owner(), request)
        memorize(OPENED, "")


def _recent_jobs() -> list[tuple[Job, ExplainRequest]]:
    return jobs_of(current_owner(), ExplainRequest, _JOBS_WATCHED)
