"""The sidebar that the pages share, in which the audio and the model are chosen once."""

from dataclasses import dataclass

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.elements.lib.mutable_expander_container import ExpanderContainer

from core.corpora.clip_set import ClipSource
from core.models.sources import short_name
from core.models.spec import ModelSpec
from core.report.escape import for_markdown

from .messages import showing_errors
from .model_picker import pick_model
from .recognizer_picker import pick_recognizer, wants_recognizer
from .set_picker import NamedSet, pick_set, pick_source, set_uploader

_TO_THE_TOP = "<script>document.querySelector('.stMain').scrollTo(0, 0)</script>"


@dataclass(frozen=True)
class Chosen:
    """The sidebar's choices, each None while missing or unusable. `source` says how classes are read."""

    clips: NamedSet | None
    source: ClipSource | None
    model: ModelSpec | None
    recognizer: str | None

    @property
    def line(self) -> str:
        """What a form will run on, since a phone hides the sidebar."""
        model = self.recognizer or (self.model and self.model.source)
        names = {"Model": model and short_name(model), "Audio": self.clips and self.clips.title}
        said = (f"{what}: **{for_markdown(name or 'none yet')}**." for what, name in names.items())
        return f"{' '.join(said)} :gray[Choose them in the sidebar.]"


def choose_inputs(
    example: NamedSet | None = None,
    *,
    with_classes: bool = False,
    spoken_example: NamedSet | None = None,
    notices: DeltaGenerator | None = None,
) -> Chosen:
    """Draw the sidebar. A page that also takes a recognizer names the `spoken_example` that suits one."""
    notices, source, model = notices or st.container(), None, None
    audio, listener = st.sidebar.container(), st.sidebar.container()
    with listener:
        recognizer = pick_recognizer() if spoken_example and wants_recognizer() else None
    with audio:
        clips = pick_set(*filter(None, [spoken_example if recognizer else example]))
        set_uploader()
        with showing_errors(notices):
            source = pick_source(clips) if clips and with_classes and not recognizer else None
    with listener, showing_errors(notices):
        if not recognizer:
            model = pick_model(clips.model if clips else None, notices)
    return Chosen(clips, source, model, recognizer)


def start_fold(title: str, key: str, chosen: Chosen, *, is_first: bool) -> ExpanderContainer:
    """The fold with a page's form. It opens when the user's audio is newly chosen, or for a first result."""
    own = chosen.clips.folder if chosen.clips and not chosen.clips.is_example else None
    if own and own != st.session_state.get(f"{key}.audio", None if is_first else own):
        st.session_state.setdefault(f"{key}.wanted", True)
    st.session_state[f"{key}.audio"] = own
    if (is_open := st.session_state.pop(f"{key}.wanted", None)) is not None:
        st.session_state[key] = is_open
    fold = st.expander(title, icon=":material/play_circle:", key=key, on_change="rerun")
    if is_open is False:  # or the job's progress would be left above the window
        fold.html(_TO_THE_TOP, unsafe_allow_javascript=True)
    return fold


def set_fold(key: str, *, is_open: bool) -> None:
    """Open or close a `start_fold` when it is next drawn."""
    st.session_state[f"{key}.wanted"] = is_open
