"""Showing errors and warnings. They may quote users' text, so they are escaped."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.errors import EarmarkError
from core.report.escape import for_markdown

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
    st.error(for_markdown(naming_controls(words)), icon=":material/error:")
    if code:
        st.expander("The Python file").code(code.removesuffix("\n```"), "python")


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        st.warning(for_markdown(naming_controls(warning)), icon=":material/warning:")
