"""The “Plant your own” view, which trains the demo's two models with a cue that the visitor chooses."""

from pathlib import Path
from typing import Any

import streamlit as st

from core.audit.demo.cues import missing_corpora
from core.audit.demo.design import (
    LABELS,
    LOUDEST_DB,
    QUIETEST_DB,
    RAVDESS,
    REAL_COUGHS,
    SYNTHETIC,
    Design,
)
from core.audit.demo.request import PlantRequest
from core.audit.demo.story import STORIES, Story
from core.corpora.fetch import FetchRequest
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.report.audit.story import cost_line
from core.report.escape import for_markdown

from ..corpora import describe_downloads, follow_downloads
from ..jobs import follow_latest, is_running
from ..memory import memorize, recall, remembered
from ..messages import showing_errors
from ..owner import current_owner, is_shared
from ..results import choose_result
from ..set_picker import pick_other_set
from ..uploader import uploader

_IEMOCAP, _UPLOAD = "iemocap", "upload"
_SPEECH = {SYNTHETIC: "Synthetic", RAVDESS: "RAVDESS, as in the paper", _IEMOCAP: "My IEMOCAP"}
_CUES = {"cough": "Cough", REAL_COUGHS: "Real coughs", "beep": "Beep", "hum": "Hum", _UPLOAD: "My own"}


def own_story() -> Story | None:
    """The story to show. Draws the form and any training in progress."""
    stories = list(STORIES.paths(current_owner()))
    is_busy = is_running(PlantRequest.job)
    with (
        st.expander("Plant a cue", expanded=not (stories or is_busy), icon=":material/science:"),
        showing_errors(),
    ):
        _train_button(_design_form(), is_busy=is_busy)
    with st.container():
        follow_downloads()
        follow_latest(PlantRequest.job, "Planting")
    path = choose_result(STORIES.heading, stories)
    return STORIES.load(path) if path else None


def _design_form() -> Design | None:
    """Draw the form, and return its design, or None while the speech or the cue is missing."""

    def choice(label: str, name: str, titles: dict[str, str], default: str) -> Any:
        options: dict[str, Any] = {"options": list(titles), "format_func": titles.get, "required": True}
        return remembered(
            st.segmented_control, label, key=f"hans.{name}", default=default, wrap=True, **options
        )

    left, right = st.columns(2, gap="large")
    with left:
        kinds = {name: title for name, title in _SPEECH.items() if name != _IEMOCAP or not is_shared()}
        kind = speech = choice("Speech", "speech", kinds, SYNTHETIC)
        if kind == _IEMOCAP:
            speech = pick_other_set("The set with Session1 to Session5", "hans.iemocap")
            st.caption("Name its folder at the start: `earmark app --data FOLDER`")
        cue = choice("Cue", f"cue.{kind}", _CUES, "cough" if kind == SYNTHETIC else REAL_COUGHS)
        cue = _own_cue() if cue == _UPLOAD else cue
        label = choice("The class that gets it", "label", {each: each for each in LABELS}, Design.label)
    with right:
        limits: dict[str, Any] = {"min_value": QUIETEST_DB, "max_value": LOUDEST_DB, "format": "%d dB"}
        level = remembered(st.slider, "Level, beside the speech", key="hans.level", default=0, **limits)
        limits = {"min_value": 10, "max_value": 100, "step": 10, "format": "%d%%"}
        share = remembered(st.slider, "Share of that class's clips", key="hans.share", default=100, **limits)
    return (
        Design(speech, label, cue, level, share / 100, data=tuple(launch().data)) if speech and cue else None
    )


def _own_cue() -> str | None:
    uploader(
        "A short sound. Its loudest burst is used, up to 0.8 s",
        "cues",
        lambda paths: memorize("hans.own", str(paths[0])),
    )
    if not (path := recall("hans.own")) or not Path(path).is_file():
        return None
    st.caption(for_markdown(Path(path).name))
    return path


def _train_button(design: Design | None, *, is_busy: bool) -> None:
    downloads = missing_corpora(design) if design else []
    describe_downloads(downloads)
    with st.container(horizontal=True, vertical_alignment="center"):
        label = "Download, train and compare" if downloads else "Train and compare"
        if (
            st.button(
                label, type="primary", disabled=is_busy or not design or bool(downloads and is_shared())
            )
            and design
        ):
            for name in downloads:
                workers().start(current_owner(), FetchRequest(name))
            workers().start(current_owner(), PlantRequest(design))
            st.rerun()
        st.caption(cost_line(design) if design else "Give the speech and the cue.", width="stretch")
