"""Ground truth for the clip on show: typed, from a label file, or bundled with it."""

from pathlib import Path

import streamlit as st

from core.audio.clip import Clip
from core.audio.labels import LabelFile, Truth, choose_labels, label_names, read_labels
from core.audio.times import parse_spans
from core.explain.demos import Demo
from core.report.escape import for_markdown
from core.storage.uploads import store_upload

from ..memory import memorize, recall, remembered
from ..messages import showing_errors
from ..owner import current_owner
from ..uploader import dropped

_LAST_FILE = "explain.truth.last"


def pick_truth(clip: Clip, demo: Demo | None, target: str) -> Truth:
    key = f"explain.truth.{clip.digest}"
    typed = remembered(
        st.text_input,
        "Where the sound really is (seconds)",
        key=f"{key}.typed",
        default="",
        placeholder="1.2-1.7, 3-3.5",
    )
    st.file_uploader(
        "Or a label file",
        key=f"{key}.upload",
        on_change=_keep,
        args=(key,),
        help="Audacity, Praat TextGrid, Raven, DCASE, AudioSet, RTTM, CTM, or CSV with start and end.",
    )
    if typed.strip():
        return Truth(parse_spans(typed))
    path = _uploaded_for(clip, key)
    if path:
        st.button(for_markdown(f"Stop using {Path(path).name}"), on_click=memorize, args=(f"{key}.file", ""))
        return _chosen(_read(path).for_clip(clip.name), f"{key}.{path}", target)
    return (
        _chosen(_read(str(demo.labels)).for_clip(clip.name), key, demo.truth_label, only=True)
        if demo
        else Truth()
    )


def _keep(key: str) -> None:
    file = next(iter(dropped(f"{key}.upload")), None)
    with showing_errors():
        path = str(store_upload(current_owner(), "labels", file.name, file.getvalue())) if file else ""
        memorize(f"{key}.file", path)
        if path:
            _read(path)
            memorize(_LAST_FILE, path)


def _uploaded_for(clip: Clip, key: str) -> str:
    """A table uploaded for one clip also serves the others that it names."""
    last = recall(_LAST_FILE, "")
    names_it = last and Path(last).is_file() and _read(last).names_clip(clip.name)
    return recall(f"{key}.file", last if names_it else "")


def _chosen(truth: Truth, key: str, target: str, *, only: bool = False) -> Truth:
    """With `only`, no label but `target` counts unless the user picks it."""
    names = label_names(truth.regions)
    wanted = []
    if len(names) > 1:
        wanted = remembered(
            st.multiselect,
            "Labels that count",
            key=f"{key}.labels",
            default=[],
            options=names,
            placeholder="Automatic",
        )
    if only and not wanted and target not in names:
        return Truth()
    return choose_labels(truth, wanted, target=target)


@st.cache_resource(max_entries=4, show_spinner=False)
def _read(path: str) -> LabelFile:
    """An upload's path holds its digest."""
    return read_labels(path)
