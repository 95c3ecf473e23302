"""Starting a scan. No audio is read here, so recordings may be of any length."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from core.jobs.workers import workers
from core.report.wording import rough_duration
from core.scan.request import EstimateScan, ScanRequest

from ..jobs import ask, is_running
from ..memory import remembered
from ..owner import current_owner
from ..set_picker import pick_label_files, pick_negatives
from ..sidebar import Chosen, set_fold

FORM = "scan_form"


def scan_form(chosen: Chosen) -> None:
    st.markdown(chosen.line)
    if not (clips := chosen.clips):
        return
    recordings, some = clips.files(), []
    left, right = st.expander("Recordings, labels and negatives").columns(2, gap="large")
    with left:
        truth = tuple(map(Path, pick_label_files(clips)))
        key, hint = f"{clips.key}.truth_label", "The class's name"
        counted = remembered(st.text_input, "The label that counts", key=key, default="", placeholder=hint)
    with right:
        if len(recordings) > 1:
            options: dict[str, Any] = {"options": list(recordings), "format_func": recordings.get}
            key, hint = f"{clips.key}.scanned", f"All {len(recordings):,}"
            some = remembered(st.multiselect, "Recordings", key=key, default=[], placeholder=hint, **options)
        negatives = tuple(map(Path, pick_negatives(clips)))
        key, hint = f"{clips.key}.channel", "All, mixed"
        channel = remembered(
            st.number_input, "Channel", key=key, default=None, min_value=1, step=1, placeholder=hint
        )
    if not chosen.model:
        return
    sources = tuple(map(Path, some)) or (clips.folder,)
    request = ScanRequest(sources, chosen.model, negatives=negatives, channel=channel)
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
    with st.container(horizontal=True, vertical_alignment="center"):
        # This uses no callback, whose arguments would miss a value typed just before the click.
        if st.button("Scan", type="primary", disabled=is_running(request.job)):
            workers().start(current_owner(), request)
            set_fold(FORM, is_open=False)
            st.rerun()
        audio, cost = map(rough_duration, (estimate.audio_seconds, estimate.seconds))
        st.caption(f"About {cost} for {audio} of audio, and then the alarms are explained.", width="stretch")
