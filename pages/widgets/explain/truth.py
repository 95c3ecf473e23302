"""Ground truth for the recording on show: typed, from a label file, from its set, or bundled with it."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import streamlit as st

from core.audio.labels import LabelFile, Truth, label_names, read_labels
from core.audio.recent import Recording
from core.audio.regions import parse_spans
from core.errors import EarmarkError
from core.explain.demos import Demo
from core.explain.request import Prediction
from core.explain.truth import truth_for
from core.models.target import Target
from core.report.escape import for_markdown
from core.storage.files import digest_of

from ..clip_picker import demo_at, real_clip_at
from ..label_preview import picked_columns, show_preview
from ..memory import memorize, recall, remembered
from ..set_picker import truth_in_set
from ..uploader import uploader

_LAST_FILE = "explain.truth.last"


def pick_truth(clip: Recording, audio: Path) -> Truth:
    """Every region that is marked in the clip, whatever its label."""
    key = f"explain.truth.{clip.digest}"
    typed = remembered(
        st.text_input,
        "Where the sound really is (seconds)",
        key=f"{key}.typed",
        default="",
        placeholder="1.2-1.7, 3-3.5",
    )
    uploader("Or a label file, as from Audacity, Praat or Raven", "labels", partial(_keep, key))
    path, notes = Path(_uploaded_for(clip, key)), []
    if path.name:
        st.button(for_markdown(f"Stop using {path.name}"), on_click=memorize, args=(f"{key}.file", ""))
        if not path.is_file():
            notes.append(f"The label file {path.name} has been deleted, so it is not in use.")
        elif not typed.strip():
            return _previewed(str(path)).for_clip(clip.name)
        else:
            notes.append(
                f"The typed times are the ground truth, and {path.name} is not. Clear them to use it."
            )
    if typed.strip():
        return Truth(parse_spans(typed), notes)
    if real := real_clip_at(audio):
        return Truth(real.truth.regions, [*notes, *real.truth.notes])
    if demo := demo_at(audio):
        return Truth(_read(str(demo.labels)).for_clip(clip.name).regions, notes)
    return Truth(truth_in_set(audio), notes)


def pick_labels(
    truth: Truth, clip: Recording, demo: Demo | None, target: Target, prediction: Prediction
) -> Truth:
    """The regions that count for the class on show."""
    names, wanted = label_names(truth.regions), []
    if any(names):
        wanted = remembered(
            st.multiselect,
            "Labels that count",
            key=f"explain.truth.{clip.digest}.labels",
            default=[],
            options=names,
            placeholder="Automatic",
        )
    if not wanted and demo and truth.regions == _read(str(demo.labels)).for_clip(clip.name).regions:
        # A demo's labels list every sound or word in it, and only one kind is what its model listens for.
        is_its_model = prediction.model.source.startswith(demo.model) and demo.target is None
        is_about_it = is_its_model or target.label.casefold() == demo.truth_label
        return Truth(
            [each for each in truth.regions if is_about_it and each.label == demo.truth_label], truth.notes
        )
    return truth_for(truth, wanted, target.index, prediction.classes) if names else truth


def _previewed(path: str) -> LabelFile:
    """The label file, under a preview of it in which any column can be picked."""
    with st.popover("What was read from the labels", width="stretch"):
        show_preview([path], _columns_key(path))
    if picked_columns([path], _columns_key(path)):
        memorize(_LAST_FILE, path)  # it may have become readable only now
    return _as_picked(path)


def _keep(key: str, paths: list[Path]) -> None:
    memorize(f"{key}.file", path := str(paths[0]))
    with suppress(EarmarkError):  # the page says why when it reads the file
        _as_picked(path)
        memorize(_LAST_FILE, path)


def _uploaded_for(clip: Recording, key: str) -> str:
    """The path of this clip's label file, if any.

    A table uploaded for one clip also serves the others that it names.
    """
    if not (last := recall(_LAST_FILE, "")) or not Path(last).is_file():
        return recall(f"{key}.file", "")
    try:
        names_it = _as_picked(last).names_clip(clip.name)
    except EarmarkError:  # a wrong column was picked, and the boxes that undo that must stay on show
        names_it = True
    return recall(f"{key}.file", last if names_it else "")


def _columns_key(path: str) -> str:
    return f"explain.truth.columns.{digest_of(path)}"


def _as_picked(path: str) -> LabelFile:
    return _read(path, picked_columns([path], _columns_key(path)))


@st.cache_resource(max_entries=4, show_spinner=False)
def _read(path: str, columns: dict[str, str] | None = None) -> LabelFile:
    """Read a label file once. An upload's path includes its digest, so the cache cannot go stale."""
    return read_labels(path, columns)
