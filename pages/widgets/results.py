"""Choosing among an owner's saved results of one kind."""

import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import streamlit as st

from core.jobs.inventory import title_of

_LISTED = 30


def want(kind: str, path: Path) -> None:
    """Put this result on show when its page is next drawn."""
    st.session_state[f"wanted_{kind}"] = path


def choose_result(
    kind: str, paths: Iterable[Path], examples: Mapping[Path, str] | None = None
) -> Path | None:
    """The newest is on show at first, and again whenever there is a newer one."""
    dated = sorted(((path.stat().st_mtime, path) for path in paths), reverse=True)
    key = f"shown_{kind}_{dated[0] if dated else ''}"
    if wanted := st.session_state.pop(f"wanted_{kind}", None):
        st.session_state[key] = str(wanted)
    titles = {
        str(path): f"{title_of(kind, path)} · {when(saved_at)}"
        for place, (saved_at, path) in enumerate(dated)
        if place < _LISTED or str(path) == st.session_state.get(key)
    } | {str(path): title for path, title in (examples or {}).items()}
    if not titles:
        return None
    return Path(
        st.selectbox(
            kind, list(titles), key=key, format_func=titles.__getitem__, label_visibility="collapsed"
        )
    )


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
