"""A file uploader whose files outlive the session."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from core.storage.uploads import store_upload

from .messages import showing_errors
from .owner import current_owner


def uploader(label: str, kind: str, receive: Callable[[list[Path]], None], *, several: bool = False) -> None:
    """Stores what is dropped on it, hands over the paths, and empties itself."""
    counter = f"{kind}_uploads"
    key = f"uploader_{kind}_{st.session_state.get(counter, 0)}"

    def store() -> None:
        dropped = st.session_state[key] if several else [st.session_state[key]]
        with showing_errors():
            owner = current_owner()
            if paths := [store_upload(owner, kind, file.name, file.getvalue()) for file in dropped if file]:
                receive(paths)
        st.session_state[counter] = st.session_state.get(counter, 0) + 1

    with st.container(key=f"upload_{kind}"):
        st.file_uploader(label, key=key, on_change=store, accept_multiple_files=several)
