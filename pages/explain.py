"""Explain: an importance curve over a clip, to look at and listen to."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from core.audio.labels import Truth
from core.audio.recent import recent_clip
from core.explain.settings import Settings
from core.jobs.launch import launch
from core.models.sources import BUNDLED
from core.report.escape import for_markdown
from pages.widgets.clip_picker import demo_at, pick_clip
from pages.widgets.explain.arrival import PAGE
from pages.widgets.explain.choices import is_auto_picked, pick_expert_settings, pick_method, pick_target
from pages.widgets.explain.downloads import downloads
from pages.widgets.explain.listening import PLAYER, keep_spans, plain_view, with_result, with_scores
from pages.widgets.explain.running import follow_jobs, job_request, run_button
from pages.widgets.explain.subject import Subject, look_at
from pages.widgets.explain.truth import pick_truth
from pages.widgets.explain.verdict import best_result, doubts, provenance, show_verdict
from pages.widgets.jobs import await_answers, forget_answers
from pages.widgets.memory import memorize, recall
from pages.widgets.messages import show_error, show_warnings, showing_errors
from pages.widgets.model_picker import BROUGHT, model_key, pick_model
from pages.widgets.player import player


def follow_demo(path: Path) -> None:
    """A bundled clip brings its model along, unless the user has one of their own in use."""
    current = recall(model_key(PAGE), next(iter(launch().models), "drums"))
    if (demo := demo_at(path)) and current in (*BUNDLED, BROUGHT) and not current.startswith(demo.model):
        memorize(model_key(PAGE), demo.model)


def show(subject: Subject, path: Path) -> None:
    # Every part has a fixed place: the player would stop if an element appeared above it.
    classes, launcher, messages, verdict, stage, controls, footer = (st.container() for _ in range(7))
    target, demo = None, demo_at(path)
    if subject.prediction:
        with classes:
            target = pick_target(subject.prediction, subject.clip.digest, demo.target if demo else None)
    truth, target_name = Truth(), subject.prediction.classes[target or 0] if subject.prediction else ""
    truth_box = st.sidebar.expander("Ground truth")
    with showing_errors(messages), truth_box:
        truth = pick_truth(subject.clip, demo, target_name)
    with st.sidebar.expander("Expert settings"):
        expert = pick_expert_settings()
    with launcher:
        row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        settings = Settings(**pick_method(), **expert)
    request = job_request(subject, settings, target)
    result = best_result(subject, settings, target)
    with showing_errors(messages), row:
        run_button(request, can_run=subject.is_live, is_done=bool(result and result.settings == settings))
    with launcher:
        preview = follow_jobs(request)

    view = replace(plain_view(subject, settings), truth=truth.regions)
    if result and not preview:
        with controls:
            view = with_result(view, result, subject)
    with showing_errors(messages):
        view = with_scores(replace(view, result=preview or view.result), subject, target or 0)
    with verdict:
        show_verdict(view, subject, is_preview=bool(preview))
    with stage:
        player(view, key=PLAYER, on_mask=partial(keep_spans, subject.clip.digest))
    with messages:
        if subject.failure:
            show_error(subject.failure)
            st.button("Try the model again", on_click=forget_answers)
        show_warnings([*doubts(view, subject), *truth.notes])
    if result and not preview:
        with footer:
            downloads(view)
            st.caption(for_markdown(provenance(result, subject, settings)))


st.title("Which moments made the model say that?")
st.caption("Earmark masks parts of a clip, watches the model's score move, and lets you hear what mattered.")
body = st.container()
with showing_errors(body):
    with st.sidebar.container():
        clip_path = pick_clip(PAGE, follow_demo)
        if demo_at(clip_path):
            st.caption("The demo clips are synthetic.")
    with st.sidebar.container():
        model = pick_model(PAGE)
    with body:
        if model:
            show(look_at(clip_path, recent_clip(clip_path), model, in_windows=is_auto_picked()), clip_path)
        else:
            st.info("Name a model in the sidebar.")
await_answers()
