"""Starting a stress test: its edits, its classes, and what it will cost."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from core.edits.effects import EDITS, Edit
from core.errors import EarmarkError
from core.jobs.workers import workers
from core.models.recognizer import SUGGESTED_RECOGNIZERS
from core.models.target import USUAL_THRESHOLD
from core.report.escape import for_markdown
from core.report.stress.wording import cost_line
from core.storage.files import digest_of
from core.stress.conditions import SPEECH_EDITS, EditChoice
from core.stress.options import StressPlan
from core.stress.request import PlanStress, StressRequest
from core.stress.result import Stress
from core.tables.sheet import first_few

from ..jobs import ask
from ..memory import amend, memorize, recall, remembered
from ..messages import showing_errors
from ..owner import current_owner
from ..recognizer_picker import check_recognizer, pick_language, pick_recognizer
from ..set_picker import VOICES, pick_speech
from ..sidebar import Chosen, set_fold
from ..uploader import uploader

FORM, WANTED_BASELINE = "stress_form", "stress_wanted_baseline"
_FIRST_SAMPLE = 40
_CLASSES_AT_ONCE = 12
_SETTINGS, _LOADED = "Edits and sample", "stress.loaded"


def stress_form(chosen: Chosen, shown: Stress | None, path: Path | None, *, is_busy: bool) -> None:
    request = plan = None
    st.markdown(chosen.line)
    with st.container(), showing_errors():
        if asked := _recognizer_request(chosen) if chosen.recognizer else _classifier_request(chosen):
            request, plan = _planned(asked)
    can_run = bool(request and plan) and not is_busy
    with st.container(horizontal=True, vertical_alignment="center"):
        # These use no callback, whose arguments would miss a value typed just before the click.
        if st.button("Run the stress test", type="primary", disabled=not can_run) and request:
            _start(request)
        is_alike = shown is not None and shown.kind == ("words" if chosen.recognizer else "class")
        about = (
            "Runs the conditions of the test below on the clips and model chosen now, and compares the two."
        )
        if st.button("Repeat the test below", help=about, disabled=not (can_run and is_alike)) and request:
            left_open: dict[str, Any] = dict.fromkeys(["budget", "language", "most_clips"])
            _start(
                replace(
                    request,
                    recognizers=request.recognizers[:1],
                    edits=EditChoice(),
                    baseline=path,
                    **left_open,
                )
            )
        st.caption(
            cost_line(plan) if plan else "Reading the clips and loading the model…" * bool(request),
            width="stretch",
        )


def _classifier_request(chosen: Chosen) -> StressRequest | None:
    with st.expander(_SETTINGS):
        edits, most = _pick_edits("clips", EDITS)
    if not (chosen.model and chosen.source and edits):
        return None
    return StressRequest(chosen.source, chosen.model, edits, most_clips=most)


def _planned(request: StressRequest) -> tuple[StressRequest, StressPlan | None]:
    """The request with its cost. A loaded classifier also gets a target, a threshold and matches."""
    plan = ask(PlanStress(request, "".join(map(str, request.recognizers[:1]))))
    if not (plan and request.model):
        return request, plan
    key = f"stress.{digest_of(plan.classes)}"
    with st.container(horizontal=True):
        about = "The one class, or plain number, to ask about."
        classes: dict[str, Any] = {"options": plan.classes, "placeholder": "Any", "help": about, "width": 240}
        target, threshold = (
            remembered(st.selectbox, "Class", key=f"{key}.target", default=None, **classes),
            None,
        )
        if plan.takes_threshold:
            limits: dict[str, Any] = {"min_value": 0.001, "max_value": 0.999, "step": 0.05, "format": "%.3f"}
            limits |= {"placeholder": f"Its own, or {USUAL_THRESHOLD:g}", "width": 200}
            threshold = remembered(
                st.number_input, "Threshold", key=f"{key}.threshold", default=None, **limits
            )
    mapping = {}
    if plan.unmatched:
        with st.expander("Match the classes"), st.container(horizontal=True):
            options: dict[str, Any] = {"options": plan.classes, "placeholder": "No match", "width": 240}
            for label in plan.unmatched[:_CLASSES_AT_ONCE]:
                if name := remembered(
                    st.selectbox, for_markdown(label), key=f"{key}.as.{label}", default=None, **options
                ):
                    mapping[label] = name
    return replace(request, target=target, threshold=threshold, mapping=mapping), plan


def _recognizer_request(chosen: Chosen) -> StressRequest | None:
    recognizers = [str(chosen.recognizer)]
    if remembered(st.toggle, "Beside a second one", key="stress.second", default=False):
        recognizers.append(pick_recognizer("The second recognizer", "stress.second_recognizer"))
    recordings, texts = pick_speech(chosen.clips or VOICES)
    st.caption("If what was said is unknown, the transcripts of the unedited audio are taken for it.")
    with st.expander(_SETTINGS):
        edits, most = _pick_edits("recordings", SPEECH_EDITS)
        with st.container(horizontal=True):
            about = "A share of the full sweep, or a time. The harshest levels go first."
            hints: dict[str, Any] = {"placeholder": "None, or 20% or 10min", "help": about}
            budget = remembered(st.text_input, "Budget", key="stress.budget", default="", **hints).strip()
            language = pick_language("stress.language")
    for each in recognizers:
        check_recognizer(each)
    if not (_may_load(recognizers) and edits):
        return None
    return StressRequest(
        edits=edits,
        most_clips=most,
        recordings=recordings,
        recognizers=tuple(recognizers),
        texts=texts,
        budget=budget or None,
        language=language,
    )


def _may_load(recognizers: list[str]) -> bool:
    """Whether the user has agreed to load these recognizers, since even an estimate may have to download
    them.
    """
    waiting = [
        each for each in recognizers if each in SUGGESTED_RECOGNIZERS and each not in recall(_LOADED, [])
    ]
    if waiting:
        with st.container(horizontal=True, vertical_alignment="center"):
            more = (_LOADED, lambda held: [*held, *waiting], list[str]())
            st.button("Load, and estimate the time", on_click=amend, args=more)
            st.caption(for_markdown(" ".join(f"{each}: {SUGGESTED_RECOGNIZERS[each]}" for each in waiting)))
    return not waiting


def _own_noise() -> list[str]:
    key = "stress.uploaded.noise"

    def receive(paths: list[Path]) -> None:
        amend(key, lambda held: list(dict.fromkeys([*held, *map(str, paths)])), [])

    uploader("Your own noise, in place of pink noise", "stress-noise", receive, several=True)
    if held := recall(key, []):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(for_markdown(first_few([Path(each).name for each in held])), width="stretch")
            st.button("Clear", key=f"clear {key}", type="tertiary", on_click=memorize, args=(key, []))
    return list(held)


def _pick_edits(what: str, usual: Mapping[str, Edit]) -> tuple[EditChoice | None, int | None]:
    options: dict[str, Any] = {"options": list(EDITS), "selection_mode": "multi"}
    names = remembered(st.pills, "Edits", key=f"stress.{what}.edits", default=list(usual), **options)
    edits = _with_levels(what, [usual.get(name, EDITS[name]) for name in EDITS if name in names])
    noise = _own_noise() if "noise" in names else []
    limits: dict[str, Any] = {
        "min_value": 1,
        "step": 10,
        "width": 240,
        "help": "If there are more, a random sample of this many is tried.",
    }
    most = remembered(
        st.number_input, "Most clips to try", key=f"stress.{what}.most", default=_FIRST_SAMPLE, **limits
    )
    if not names:
        st.caption("Choose at least one edit.")
    return EditChoice(edits, tuple(noise)) if edits else None, most


def _with_levels(what: str, edits: list[Edit]) -> tuple[str, ...]:
    """Each edit as `--edit` would name it, with any levels that were typed. Empty if those are unusable."""
    if not remembered(st.toggle, "Choose the levels", key=f"stress.{what}.own_levels", default=False):
        return tuple(edit.name for edit in edits)
    with st.container(horizontal=True):
        typed = [
            remembered(
                st.text_input,
                f"{edit.name} ({edit.unit})",
                key=f"stress.{what}.levels.{edit.name}",
                default="",
                placeholder=", ".join(f"{level:g}" for level in edit.levels),
                width=260,
            )
            for edit in edits
        ]
    with showing_errors():
        return tuple(map(_named_with_levels, edits, typed))
    return ()


def _named_with_levels(edit: Edit, typed: str) -> str:
    try:
        levels = [float(each) for each in typed.replace("−", "-").replace(",", " ").split()]
    except ValueError as error:
        raise EarmarkError(
            f"Give the levels of “{edit.name}” as numbers with commas between them, not {typed!r}."
        ) from error
    return f"{edit.name}={','.join(map(repr, edit.at(levels).levels))}" if levels else edit.name


def _start(request: StressRequest) -> None:
    with showing_errors():
        workers().start(current_owner(), request)
        st.session_state[WANTED_BASELINE] = request.baseline
        set_fold(FORM, is_open=False)
        st.rerun()
