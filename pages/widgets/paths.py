"""Paths that the user types."""

from pathlib import Path

import streamlit as st

from core.errors import EarmarkError

from .memory import remembered
from .owner import is_shared


def typed_path(label: str, *, key: str) -> list[str]:
    """One path, or none. A shared server's visitors cannot name its paths."""
    typed = "" if is_shared() else remembered(st.text_input, label, key=key, default="")
    if not (typed := typed.strip().strip("\"'")):
        return []
    if not Path(typed).expanduser().exists():
        raise EarmarkError(f"There is no file or folder {typed}.")
    return [str(Path(typed).expanduser().resolve())]
