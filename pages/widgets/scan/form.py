"""Choosing a model and recordings to scan. No audio is read here, so they may be of any length."""

from dataclasses import replace
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.audio.codec import AUDIO_SUFFIXES
from core.audio.labels import LABEL_SUFFIXES
from core.jobs.launch import launch
from core.jobs.workers import workers
from core.models.yamnet import YAMNET
from core.report.wording import rough_duration
from core.scan.request import EstimateScan, ScanRequest
from core.storage.files import visible_files
from core.storage.uploads import list_uploads

from ..jobs import ask, is_running
from ..memory import amend, remembered
from ..messages import showing_errors
from ..model_picker import pick_model
from ..owner import current_owner
from ..paths import typed_path
from ..uploader import uploader

_MOST_LISTED = 2000


def scan_form(notices: DeltaGenerator) -> None:
    sources = _pick("Recordings", "scan.sources", "clips", AUDIO_SUFFIXES)
    with st.expander("Labels and negatives"):
        truth = _pick("Label files", "scan.truth", "labels", LABEL_SUFFIXES)
        counted = remembered(
            st.text_input,
            "The label that counts",
            key="scan.truth_label",
            default="",
            placeholder="The class's name",
        )
        negatives = _pick(
            "Negatives, which hold none of the classes", "scan.negatives", "negatives", AUDIO_SUFFIXES
        )
    channel = remembered(
        st.number_input,
        "Channel",
        key="scan.channel",
        default=None,
        min_value=1,
        step=1,
        placeholder="All, mixed",
    )
    if not (sources or negatives) or not (model := pick_model("scan", suggested=YAMNET, notices=notices)):
        return
    request = ScanRequest(sources, model, negatives=negatives, channel=channel)
    if not (estimate := ask(EstimateScan(request))):
        st.caption("Loading the model…")
        return
    targets = remembered(
        st.multiselect,
        "Classes",
        key="scan.targets",
        default=[],
        options=estimate.classes,
        placeholder="Those in the labels, or all",
    )
    request = replace(
        request, targets=tuple(targets), truth=truth, truth_labels=(counted,) * bool(counted.strip())
    )
    st.button("Scan", type="primary", disabled=is_running(request.job), on_click=_start, args=(request,))
    st.caption(
        f"About {rough_duration(estimate.seconds)} for {rough_duration(estimate.audio_seconds)} of audio, "
        "and then the alarms are explained."
    )


def _start(request: ScanRequest) -> None:
    with showing_errors():
        workers().start(current_owner(), request)


def _pick(title: str, name: str, kind: str, suffixes: tuple[str, ...]) -> tuple[Path, ...]:
    """Files and folders from among the uploads and `--data`, and any path that is typed."""
    key = launch().memory_key(name)
    titles = {
        str(path): f"{path.name} (upload {path.parent.name[:4]})"
        for path in list_uploads(current_owner(), kind)
    }
    for folder in launch().data:
        titles |= _titles_in(folder, suffixes)
    chosen = remembered(
        st.multiselect, title, key=key, default=[], options=list(titles), format_func=titles.get
    )

    def receive(paths: list[Path]) -> None:
        amend(key, lambda held: list(dict.fromkeys([*held, *map(str, paths)])), [])

    uploader("Or upload files", kind, receive, several=True)
    return tuple(map(Path, [*chosen, *typed_path("Or the path of a file or folder", key=f"{name}.path")]))


@st.cache_data(ttl=60, show_spinner=False)
def _titles_in(folder: str, suffixes: tuple[str, ...]) -> dict[str, str]:
    """A folder's files of some kinds, after the folders that hold them."""
    home = Path(folder)
    files = [path for path in visible_files(home) if path.suffix.lower() in suffixes]
    folders = sorted({up for path in files for up in path.parents if up.is_relative_to(home)})
    titles = [(str(path), f"{path.relative_to(home.parent)}/") for path in folders]
    return dict((titles + [(str(path), str(path.relative_to(home.parent))) for path in files])[:_MOST_LISTED])
