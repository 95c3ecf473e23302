"""Starting an audit or a retest, and choosing among those made."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from core.audit.data.request import DataAuditRequest, DataPlanRequest
from core.audit.data.result import DATA_AUDITS
from core.audit.demo.story import PLANTED, Story
from core.audit.model.classes import LEFT_OUT
from core.audit.model.plan import AuditPlan
from core.audit.model.request import AuditRequest, PlanRequest
from core.audit.model.result import AUDITS, NONE, RECORDED, Audit, open_audit
from core.corpora.clip_set import ClipSource
from core.errors import EarmarkError
from core.jobs.inventory import saved_at
from core.jobs.workers import workers
from core.models.target import USUAL_THRESHOLD
from core.report.escape import for_markdown
from core.report.wording import rough_duration
from core.storage.files import digest_of

from ..control_names import naming_controls
from ..jobs import ask, follow_latest, is_running
from ..memory import memorize, recall, remembered
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..results import choose_result, want
from ..set_picker import MOODS, NamedSet, pick_negatives
from ..sidebar import Chosen, choose_inputs, set_fold, start_fold
from .comparing import EXAMPLES
from .findings import show_audit

_CHOICES = {NONE: "Negatives: none of the classes", LEFT_OUT: "Left out"}
_CLASSES_AT_ONCE = 12
_FORM = "audit_form"


def audit_view() -> None:
    is_busy, owner = is_running(AuditRequest.job), current_owner()
    chosen, of_data = choose_inputs(MOODS, with_classes=True), set(DATA_AUDITS.paths(owner))
    stored = [*AUDITS.paths(owner), *of_data]
    form = start_fold("Audit your own model or data", _FORM, chosen, is_first=not (stored or is_busy))
    progress = st.container()
    path = choose_result(
        AUDITS.heading,
        stored,
        EXAMPLES,
        dict.fromkeys(of_data, DATA_AUDITS.heading),
    )
    assert path
    shown = data = None
    with showing_errors():  # a damaged file must not take the form with it
        if path in of_data:
            data = DATA_AUDITS.load(path)
        else:
            shown = open_audit(path, owner)
    if form.open:
        with form, showing_errors():
            _form(chosen, shown, path, is_busy=is_busy)
    with progress:
        follow_latest(AuditRequest.job, "Audit")
    if shown:
        show_audit(shown, path)
    if data:
        show_audit(data, path)


def open_audits() -> None:
    memorize("audit.view", "Shortcuts")
    st.switch_page("pages/audit.py")


def open_audit_of(clips: NamedSet) -> None:
    """Show the latest audit of a set, or else the form that starts one."""
    owner = current_owner()
    kinds = {path: kind for kind in (AUDITS, DATA_AUDITS) for path in kind.paths(owner)}
    found = RECORDED if clips == MOODS else None
    for path in sorted(kinds, key=saved_at):
        with suppress(EarmarkError):
            found = path if Path(kinds[path].load(path).source.folder) == clips.folder else found
    if found:
        want(AUDITS.heading, found)
    set_fold(_FORM, is_open=not found)
    open_audits()


def audit_story(story: Story) -> None:
    if story.clips == MOODS.folder:
        want(AUDITS.heading, RECORDED)
    else:
        _start(AuditRequest(ClipSource(str(story.clips)), story.models[PLANTED]))
    open_audits()


def _form(chosen: Chosen, shown: Audit | None, path: Path, *, is_busy: bool) -> None:
    model, source, request, plan, data_plan = chosen.model, None, None, None, None
    st.markdown(chosen.line)
    with st.container(), showing_errors():
        if chosen.clips and chosen.source:
            picked = replace(chosen.source, negatives=pick_negatives(chosen.clips))
            data_plan, source = ask(DataPlanRequest(picked)), picked  # a folder's fault is then shown once
    with st.container(), showing_errors():
        if source and model:
            request, plan = _with_classes(AuditRequest(source, model))
    with st.container(horizontal=True, vertical_alignment="center"):
        # These use no callback, whose arguments would miss a value typed just before the click.
        if st.button("Run the audit", type="primary", disabled=is_busy or not request) and request:
            _start(request)
            st.rerun()
        can_retest = bool(request and shown and shown.findings) and not is_busy
        about = (
            "Repeats the tests of the audit below, with the clips, model and threshold that are chosen now."
        )
        if st.button("Retest the findings below", help=about, disabled=not can_retest) and request:
            _start(replace(request, earlier=path))
            st.rerun()
        about = "Asks no model. It looks for what gives the labels away, and for leaks across splits."
        if st.button("Audit the data alone", help=about, disabled=is_busy or not data_plan) and source:
            _start(DataAuditRequest(source))
            st.rerun()
        costs = {
            "An audit": plan and plan.seconds,
            "An audit of the data alone": data_plan and data_plan.seconds,
        }
        said = [f"{what} will take about {rough_duration(cost)}." for what, cost in costs.items() if cost]
        st.caption(" ".join(said), width="stretch")
    if plan:
        show_warnings(plan.matching.notes)  # a wrong guess at the classes would waste the whole audit


def _with_classes(request: AuditRequest) -> tuple[AuditRequest | None, AuditPlan | None]:
    """The request with the user's threshold and matches. It is None until it is known to be able to run."""
    if not (automatic := ask(PlanRequest(request))):
        st.caption("Reading the folder and loading the model…")
        return None, None
    key = f"audit.{digest_of([request.source.folder, automatic.matching.model.source])}"
    names = automatic.matching.model.labels or ()
    options = {label: [*_CHOICES, *names] for label in automatic.clips if label != NONE}
    mapping = {label: value for label in options if (value := recall(f"{key}.{label}")) in options[label]}
    threshold = None
    if automatic.takes_threshold:
        limits: dict[str, Any] = {"min_value": 0.001, "max_value": 0.999, "step": 0.05, "format": "%.3f"}
        threshold = remembered(
            st.number_input,
            "Threshold",
            key=f"{key} threshold",
            default=None,
            placeholder=f"Its own, or {USUAL_THRESHOLD:g}",
            help="A class fires when its probability reaches this.",
            width=200,
            **limits,
        )
    with st.expander("Match the classes", key="audit_classes"):
        mapping |= _pick_matches(automatic, options, key)
    request = replace(
        request, mapping={k: v for k, v in mapping.items() if v is not None}, threshold=threshold
    )
    if plan := ask(PlanRequest(request)):
        st.caption(for_markdown(naming_controls(plan.refusal) or plan.summary))
    else:
        st.caption("Matching the classes…")  # keeps the buttons below from moving under the pointer
    return None if plan and plan.refusal else request, plan


def _pick_matches(automatic: AuditPlan, options: dict[str, list[str]], key: str) -> dict[str, Any]:
    labels = sorted(options)
    if len(labels) > _CLASSES_AT_ONCE:
        first = [*automatic.matching.unmatched, *labels][:_CLASSES_AT_ONCE]
        labels = st.multiselect("The folder's classes to match", labels, list(dict.fromkeys(first)))
    chosen = {}
    with st.container(horizontal=True):
        for label in labels:
            found = automatic.matching.classes[label]
            chosen[label] = remembered(
                st.selectbox,
                for_markdown(f"{label} ({automatic.clips[label]:,})"),
                key=f"{key}.{label}",
                default=None,
                options=options[label],
                format_func=lambda name: _CHOICES.get(name, name),
                placeholder=_CHOICES.get(found, found),
                width=240,
            )
    return chosen


def _start(request: AuditRequest | DataAuditRequest) -> None:
    set_fold(_FORM, is_open=False)
    with showing_errors():
        workers().start(current_owner(), request)
