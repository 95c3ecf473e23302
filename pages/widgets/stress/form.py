"""Starting a stress test: its clips, its model or recognizers, its edits, and what it will cost."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from core.corpora.clip_reader import clip_source
from core.edits.effects import EDITS, Edit
from core.errors import EarmarkError
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.models.recognizer import SUGGESTED_RECOGNIZERS
from core.models.target import USUAL_THRESHOLD
from core.recognition.sources import Source
from core.report.escape import for_markdown
from core.report.stress.wording import cost_line
from core.storage.files import digest_of
from core.storage.workspace import ASSETS
from core.stress.conditions import SPEECH_EDITS, EditChoice
from core.stress.options import StressPlan
from core.stress.request import PlanStress, StressRequest
from core.stress.result import Stress
from core.tables.sheet import first_few

from ..jobs import ask
from ..memory import amend, memorize, recall, remembered
from ..messages import showing_errors
from ..model_picker import pick_model
from ..owner import current_owner, is_shared
from ..paths import typed_path
from ..recognizer_picker import check_recognizer, pick_language, pick_recognizer
from ..uploader import uploader

STARTED, WANTED_BASELINE = "stress_started", "stress_wanted_baseline"
_CLASSIFIER, _RECOGNIZER = "A classifier", "A speech recognizer"
_UPLOADED, _TYPED = "Files that I upload…", "Another path…"
_DEMO_CLIPS, _DEMO_SPEECH = ASSETS / "clever-hans" / "clips", ASSETS / "prioritize" / "audio"
_DEMO_SCRIPT = ASSETS / "prioritize" / "sentences.csv"
_FIRST_SAMPLE = 40
_CLASSES_AT_ONCE = 12
_SETTINGS, _LOADED = "Edits and sample", "stress.loaded"


def stress_form(shown: Stress | None, path: Path | None, *, is_busy: bool) -> None:
    kinds: dict[str, Any] = {"options": [_CLASSIFIER, _RECOGNIZER], "horizontal": True}
    is_classifier = (
        remembered(st.radio, "The model is", key="stress.kind", default=_CLASSIFIER, **kinds) == _CLASSIFIER
    )
    request = plan = None
    with st.container(), showing_errors():
        if asked := _classifier_request() if is_classifier else _recognizer_request():
            request, plan = _planned(asked)
    can_run = bool(request and plan) and not is_busy
    with st.container(horizontal=True, vertical_alignment="center"):
        # These use no callback, whose arguments would miss a value typed just before the click.
        if st.button("Run the stress test", type="primary", disabled=not can_run) and request:
            _start(request)
        is_alike = shown is not None and shown.kind == ("class" if is_classifier else "words")
        about = (
            "Runs the conditions of the test below on the clips and model chosen here, and compares the two."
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


def _classifier_request() -> StressRequest | None:
    left, right = st.columns(2, gap="large")
    model = clips = None
    with right, showing_errors():
        model = pick_model("audit", suggested="mood-cough")  # the same choice as under Shortcuts
    with left, showing_errors():
        clips = _pick_clips("clips", {str(_DEMO_CLIPS): "The demo's test clips"})
        st.caption(
            "Five clips are enough to start. Labels are optional, and come from subfolders or a metadata.csv."
        )
    with st.expander(_SETTINGS):
        edits, most = _pick_edits("clips", EDITS)
    if not (model and clips and edits):
        return None
    return StressRequest(clip_source(clips if clips[1:] else clips[0]), model, edits, most_clips=most)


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


def _recognizer_request() -> StressRequest | None:
    left, right = st.columns(2, gap="large")
    with right:
        recognizers = [pick_recognizer("stress.recognizer")]
        if remembered(st.toggle, "Beside a second one", key="stress.second", default=False):
            recognizers.append(pick_recognizer("stress.second_recognizer"))
    recordings, script = None, []
    with left, showing_errors():
        recordings = _pick_clips("recordings", {str(_DEMO_SPEECH): "The example's synthetic voices"})
        st.caption(
            "Give a corpus, a table with paths, or audio files. If they come without sentences, "
            "the recognizer's transcripts of the unedited audio are taken as what was said."
        )
        if recordings == [str(_DEMO_SPEECH)]:
            script = [str(_DEMO_SCRIPT)]
        else:
            script = _uploads("If the files are named by sentence ids: the script", "script", several=False)
    with st.expander(_SETTINGS):
        edits, most = _pick_edits("recordings", SPEECH_EDITS)
        with st.container(horizontal=True):
            about = "A share of the full sweep, or a time. The harshest levels go first."
            hints: dict[str, Any] = {"placeholder": "None, or 20% or 10min", "help": about}
            budget = remembered(st.text_input, "Budget", key="stress.budget", default="", **hints).strip()
            language = pick_language("stress.language")
    for each in recognizers:
        check_recognizer(each)
    if not (_may_load(recognizers) and recordings and edits):
        return None
    is_uploaded = recall(launch().memory_key("stress.recordings")) == _UPLOADED
    return StressRequest(
        edits=edits,
        most_clips=most,
        recordings=tuple(recordings) if is_uploaded else Source(recordings[0]),
        recognizers=tuple(recognizers),
        texts=Source(script[0]) if script else None,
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


def _pick_clips(what: str, examples: Mapping[str, str]) -> list[str]:
    """One folder or file, or the uploaded files."""
    titles = {path: Path(path).name for path in launch().data} | dict(examples) | {_UPLOADED: _UPLOADED}
    titles |= {} if is_shared() else {_TYPED: _TYPED}
    options: dict[str, Any] = {"options": list(titles), "format_func": titles.get}
    key = launch().memory_key(f"stress.{what}")
    chosen = remembered(st.selectbox, what.capitalize(), key=key, default=next(iter(titles)), **options)
    if chosen == _UPLOADED:
        return _uploads("Audio files", what)
    return typed_path("The folder or file", key=f"stress.{what}.typed") if chosen == _TYPED else [chosen]


def _uploads(label: str, what: str, *, several: bool = True) -> list[str]:
    key = f"stress.uploaded.{what}"

    def receive(paths: list[Path]) -> None:
        amend(key, lambda held: list(dict.fromkeys([*held * several, *map(str, paths)])), [])

    uploader(label, f"stress-{what}", receive, several=several)
    if held := recall(key, []):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(for_markdown(first_few([Path(each).name for each in held])), width="stretch")
            st.button("Clear", key=f"clear {key}", type="tertiary", on_click=memorize, args=(key, []))
    return list(held)


def _pick_edits(what: str, usual: Mapping[str, Edit]) -> tuple[EditChoice | None, int | None]:
    options: dict[str, Any] = {"options": list(EDITS), "selection_mode": "multi"}
    names = remembered(st.pills, "Edits", key=f"stress.{what}.edits", default=list(usual), **options)
    edits = _with_levels(what, [usual.get(name, EDITS[name]) for name in EDITS if name in names])
    noise = _uploads("Your own noise, in place of pink noise", "noise") if "noise" in names else []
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
        st.session_state.update({STARTED: True, WANTED_BASELINE: request.baseline})
        st.rerun()
