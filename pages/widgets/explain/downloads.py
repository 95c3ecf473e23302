"""The result as files, each made only when asked for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from core.report.explanation.exports import EXPORTS, as_wav
from core.report.explanation.view import View

_FILES = (
    ("Report (HTML)", ".html", "text/html"),
    ("JSON", ".json", "application/json"),
    ("CSV", ".csv", "text/csv"),
    ("Audacity labels", ".txt", "text/plain"),
)


def downloads(view: View) -> None:
    stem = Path(view.clip.name).stem
    with st.container(horizontal=True):
        for title, suffix, media_type in _FILES:
            _button(title, partial(EXPORTS[suffix], view), f"{stem}.explained{suffix}", media_type)
        with st.popover("Masked WAV", icon=":material/download:"):
            for version in view.versions[1:]:
                _button(
                    version.title,
                    partial(as_wav, view, version.key),
                    f"{stem}.{version.key}.wav",
                    "audio/wav",
                )


def _button(title: str, render: Callable[[], bytes], name: str, media_type: str) -> None:
    st.download_button(title, render, name, media_type, on_click="ignore", icon=":material/download:")
