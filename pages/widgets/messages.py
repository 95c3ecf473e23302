"""Showing errors and warnings. They may quote users' text, so they are escaped."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.errors import EarmarkError
from core.jobs.launch import launch
from core.report.escape import for_markdown
from core.storage.workspace import PROJECT, workspace

from .control_names import naming_controls


@contextmanager
def showing_errors(place: DeltaGenerator | None = None) -> Iterator[None]:
    """Show an EarmarkError here, or in `place`, and go on after the block."""
    try:
        yield
    except EarmarkError as error:
        with place or nullcontext():
            show_error(error)


def show_error(error: EarmarkError | str) -> None:
    words, _, code = str(error).partition("\n```python\n")
    st.error(for_markdown(naming_controls(without_places(words))), icon=":material/error:")
    if code:
        st.expander("The Python file").code(code.removesuffix("\n```"), "python")


def without_places(text: str) -> str:
    """With each path on the server cut down to the name by which the pages offer its set, model or upload."""
    named = [Path(each).parent for each in (*launch().data, *launch().models)]
    homes = sorted((str(each) for each in (*named, workspace(), PROJECT) if each.root and each.name), key=len)
    upload = rf"{re.escape(str(workspace()))}.owners.\w+.uploads.[\w-]+.[0-9a-f]{{24}}"
    places = "|".join([upload, *map(re.escape, reversed(homes))])
    return re.sub(rf"(?<![\w/])(?:{places})[/\\]", "", text)


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        st.warning(for_markdown(naming_controls(without_places(warning))), icon=":material/warning:")
