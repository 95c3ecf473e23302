"""Scores for the page: computed in place when that is quick, and as a job when it is not."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import streamlit as st

from core.jobs.job import Job, list_jobs
from core.jobs.prioritizing import load_scores
from core.jobs.workers import workers
from core.prioritize.methods import METHODS
from core.prioritize.plan import Scores, Scoring, score_sentences
from core.report.escape import for_markdown

from ..jobs import job_progress
from ..owner import current_owner
from .loading import Loaded
from .project import Project

_IN_PLACE_UP_TO = 6000


def scores_for(project: Project, loaded: Loaded, scoring: Scoring) -> Scores | None:
    """None until they are ready, with the reason drawn in their place."""
    method = METHODS[scoring.method]
    if not (scoring.method == "auto" and scoring.varied):
        scoring = replace(scoring, overhead=0.0)
    if method.needs_results and loaded.results is None:
        st.info(f"{method.title} learns from results. Add some, or use Auto, which needs none.")
        return None
    if not method.slow and len(loaded.left) + len(loaded.results or ()) <= _IN_PLACE_UP_TO:
        return _in_place(loaded.key, scoring, loaded)
    request = {
        "texts": project.texts,
        "results": project.results,
        "key": loaded.key,
        "scoring": asdict(scoring),
    }
    job = next((each for each in list_jobs(current_owner(), "rank") if each.request == request), None)
    if job is None and not method.slow:
        job = _submit(request)
    if job is not None and (status := workers().status(job)).state == "done":
        return _saved(job.folder)
    if job is not None and status.active:
        if not job_progress(job, method.title).active:
            st.rerun()
        return None
    if job is not None and status.error:
        st.error(for_markdown(status.error), icon=":material/error:")
    _offer(request)
    return None


def _offer(request: dict[str, Any]) -> None:
    method = METHODS[request["scoring"]["method"]]
    if method.slow:
        download = " It downloads BERT (440 MB) on first use." if "BERT" in method.summary else ""
        st.info(
            f"{method.title} trains a network on your results, which takes from one to several minutes "
            f"without a GPU, and longer with many sentences.{download}"
        )
    label = f"Train {method.title}" if method.slow else "Rank again"
    st.button(
        label, key=f"prioritize_start_{method.title}", type="primary", on_click=_submit, args=(request,)
    )


def _submit(request: dict[str, Any]) -> Job:
    for job in list_jobs(current_owner(), "rank"):
        started_itself = not METHODS[job.request["scoring"]["method"]].slow
        if started_itself and job.request["key"] != request["key"] and workers().status(job).active:
            workers().cancel(job)
    return workers().submit(current_owner(), "rank", request)


@st.cache_resource(max_entries=32, show_spinner="Ranking")
def _in_place(key: str, scoring: Scoring, _loaded: Loaded) -> Scores:
    return score_sentences(_loaded.left, _loaded.results, scoring)


@st.cache_resource(max_entries=8, show_spinner=False)
def _saved(folder: Path) -> Scores:
    return load_scores(folder)
