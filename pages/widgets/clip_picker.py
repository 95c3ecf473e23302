"""Choosing one clip of the chosen set, or uploading or recording one."""

import time
from pathlib import Path

import streamlit as st

from core.corpora.downloads import REAL_CLIPS, RealClip
from core.explain.demos import DEMOS, Demo
from core.models.yamnet import YAMNET
from core.report.escape import for_markdown
from core.storage.uploads import list_uploads

from .memory import memorize, recall, remembered
from .messages import showing_errors
from .model_picker import follow_audio
from .owner import current_owner
from .set_picker import (
    DEMO_CLIPS,
    EXAMPLES,
    NamedSet,
    choose_set,
    chosen_set,
    keep_clip,
    pick_set,
    set_holding,
    set_uploader,
)
from .uploader import content_of, dropped

COPIES = "copies"  # the kind of upload that is made to open a result, and is no set of its own
_RECORD = "clip-record"
_DEMOS = {str(demo.audio): demo for demo in DEMOS}


def demo_at(path: Path) -> Demo | None:
    return _DEMOS.get(str(path))


def real_clip_at(path: Path) -> RealClip | None:
    return next((clip for clip in REAL_CLIPS if clip.audio == path), None)


def first_model(chosen: NamedSet, clip: Path) -> str:
    """The model that suits a clip until the user picks one."""
    return demo.model if (demo := demo_at(clip)) else chosen.model


def is_offered(path: Path) -> bool:
    """Whether the list of clips can show this one."""
    holder = set_holding(path)
    is_listed = holder and str(path) in _titles(holder)
    return bool(is_listed or real_clip_at(path) or path in list_uploads(current_owner(), COPIES))


def choose_clip(path: Path, made_from: Path | None = None) -> None:
    """Choose a clip, and the set that has it or the file that it was `made_from`."""
    holder = DEMO_CLIPS if real_clip_at(path) else set_holding(made_from or path)
    if holder:
        choose_set(holder)
    memorize(f"{(holder or chosen_set(*EXAMPLES) or DEMO_CLIPS).key}.clip", str(path))


def pick_clip() -> tuple[NamedSet, Path | None]:
    """The chosen set and its clip, which may be a real one that is not yet downloaded."""
    _keep_recording()
    chosen = pick_set(*EXAMPLES) or DEMO_CLIPS
    key, titles = f"{chosen.key}.clip", _titles(chosen)
    if (last := recall(key)) and last not in titles:
        if is_offered(Path(last)):
            titles = {last: Path(last).name} | titles
        else:
            st.toast(for_markdown(f"{Path(last).name} is no longer there, so another clip is on show."))
            memorize(key, None)

    def follow() -> None:
        if chosen == DEMO_CLIPS:
            follow_audio(demo.model if (demo := demo_at(Path(recall(key)))) else YAMNET)

    path = next(iter(titles), None)
    if len(titles) > 1:
        options = {"options": list(titles), "format_func": titles.get, "after_change": follow}
        path = remembered(st.selectbox, "Clip", key=key, default=path, **options)  # type: ignore[arg-type]
    with st.container():
        set_uploader()
    with st.popover("Or record one", icon=":material/mic:", type="tertiary"):
        st.audio_input("Record a clip", sample_rate=48_000, key=_RECORD, label_visibility="collapsed")
    return chosen, Path(path) if path else None


def _titles(chosen: NamedSet) -> dict[str, str]:
    if chosen != DEMO_CLIPS:
        return chosen.files()
    real = {str(clip.audio): f"Real: {clip.title}" for clip in REAL_CLIPS}
    return {path: f"Synthetic: {demo.title}" for path, demo in _DEMOS.items()} | real


def _keep_recording() -> None:
    """Store a new recording, and choose it.

    This is not a callback, because a callback that a rerun interrupts is never called again.
    """
    kept = st.session_state.setdefault("kept_recordings", set())
    for file in dropped(_RECORD):
        if file.file_id not in kept:
            with showing_errors():
                keep_clip(time.strftime("Recording %Y-%m-%d %H.%M.%S.wav"), content_of(file).read())
                kept.add(file.file_id)
