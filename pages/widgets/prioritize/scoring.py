"""Plans for the page. Scores are computed in place when that is quick, and as a job when it is not."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import streamlit as st

from core.jobs.job import Job, list_jobs
from core.jobs.prioritizing import load_scores
from core.jobs.workers import workers
from core.prioritize.methods import METHODS
from core.prioritize.plan import Choices, Plan, Scores, avoid_repeats, make_plan, score_sentences

from ..jobs import job_progress
from ..messages import show_error
from ..owner import current_owner
from .loading import Loaded
from .project import Project

_IN_PLACE_UP_TO = 3000


@dataclass(frozen=True)
class Asked:
    method: str
    varied: bool
    choices: Choices


def plan_for(project: Project, loaded: Loaded, asked: Asked) -> Plan | None:
    """None until it is ready, with the reason drawn in its place."""
    scores = _scores(project, loaded, asked.method, asked.choices.seed)
    return _plan(loaded.key, asked, loaded, scores) if scores else None


def _scores(project: Project, loaded: Loaded, name: str, seed: int) -> Scores | None:
    method = METHODS[name]
    if method.needs_results and loaded.results is None:
        st.info(f"{method.title} learns from results. Add some, or use Auto, which needs none.")
        return None
    if not method.slow and len(loaded.left) <= _IN_PLACE_UP_TO:
        return _in_place(loaded.key, name, seed, loaded)
    request = {
        "texts": project.texts,
        "results": project.results,
        "keep_recorded": loaded.keep_recorded,
        "normalizer": loaded.normalizer,
        "method": name,
        "seed": seed,
        "key": [loaded.key, len(loaded.left)],
    }
    return _from_job(request)


def _from_job(request: dict[str, Any]) -> Scores | None:
    method = METHODS[request["method"]]
    job = next((each for each in list_jobs(current_owner(), "rank") if each.request == request), None)
    if job is None and not method.slow:
        job = _submit(request)
    if job is not None:
        status = job_progress(job, method.title)
        if status.state == "done":
            return _saved(job.folder)
        if status.active:
            return None
        if status.error:
            show_error(status.error)
    _offer(request)
    return None


def _offer(request: dict[str, Any]) -> None:
    method = METHODS[request["method"]]
    if method.slow:
        download = " It downloads BERT (440 MB) on first use." if "BERT" in method.summary else ""
        st.info(
            f"{method.title} trains a network on your results, which takes from one to several minutes "
            f"without a GPU, and longer with many sentences.{download}"
        )
    label = f"Train {method.title}" if method.slow else "Rank again"
    key = f"prioritize_start_{request['method']}"
    if st.button(label, key=key, type="primary"):
        _submit(request)
        st.rerun()


def _submit(request: dict[str, Any]) -> Job:
    """A ranking that started by itself gives way when its files are replaced."""
    for job in list_jobs(current_owner(), "rank"):
        started_itself = not METHODS[job.request["method"]].slow
        if started_itself and job.request["key"] != request["key"] and workers().status(job).active:
            workers().cancel(job)
    return workers().submit(current_owner(), "rank", request)


@st.cache_resource(max_entries=32, show_spinner="Ranking")
def _in_place(key: str, method: str, seed: int, _loaded: Loaded) -> Scores:
    return score_sentences(_loaded.left, method, replace(_loaded.training, seed=seed), _loaded.risk)


@st.cache_resource(max_entries=8, show_spinner=False)
def _saved(folder: Path) -> Scores:
    return load_scores(folder)


@st.cache_resource(max_entries=6, show_spinner=False)
def _plan(key: str, asked: Asked, _loaded: Loaded, _scores: Scores) -> Plan:
    if asked.varied:
        # Without the budget and the control, so that moving the slider finds it in the cache.
        _scores = _varied(key, asked.method, replace(asked.choices, budget=None, control=0), _loaded, _scores)
    return make_plan(
        _loaded.left, _scores, asked.choices, shuffled=asked.method == "random" and not asked.varied
    )


@st.cache_resource(max_entries=8, show_spinner="Spreading the script over different words")
def _varied(key: str, method: str, choices: Choices, _loaded: Loaded, _scores: Scores) -> Scores:
    return avoid_repeats(_loaded.left, _scores, _loaded.risk, choices)
