"""Errors and warnings, which may quote users' text."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import streamlit as st

from core.errors import EarmarkError
from core.report.escape import for_markdown


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show an EarmarkError in place, and go on after the block."""
    try:
        yield
    except EarmarkError as error:
        st.error(for_markdown(str(error)), icon=":material/error:")


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in dict.fromkeys(warnings):
        st.warning(for_markdown(warning), icon=":material/warning:")
