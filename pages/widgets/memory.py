"""Choices that survive a change of page, a reload and a restart. Keys start with the page's name."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import streamlit as st

from core.errors import EarmarkError
from core.storage.files import read_document, write_document
from core.storage.workspace import owner_folder

from .owner import current_owner

_VERSION = 1


def recall(key: str, default: Any = None) -> Any:
    if "memory" not in st.session_state:
        st.session_state["memory"] = _stored()
    return st.session_state["memory"].get(key, default)


def memorize(key: str, value: Any) -> None:
    """Keep a JSON value. A `remembered` widget with this key takes it when it is next drawn."""
    if recall(key) != value:
        _keep(key, value)
        # The widget is made anew: a poll already on its way carries the old value, which would undo this.
        _renewals()[key] += 1


def remembered(
    widget: Callable[..., Any],
    label: str,
    *,
    key: str,
    default: Any,
    after_change: Callable[[], None] | None = None,
    **settings: Any,
) -> Any:
    """Draw a Streamlit widget whose value is memorized. Pass any choices as `options=`."""
    value = recall(key, default)
    if (options := settings.get("options")) is not None:
        if isinstance(default, list):
            value = [item for item in value if item in options]
        elif value not in options:
            value = default
    drawn = _widget_key(key)
    if drawn not in st.session_state or st.session_state[drawn] != value:
        st.session_state[drawn] = value

    def changed() -> None:
        if drawn != _widget_key(key):
            return
        _keep(key, st.session_state[drawn])
        if after_change:
            after_change()

    return widget(label, key=drawn, on_change=changed, **settings)


def _keep(key: str, value: Any) -> None:
    st.session_state["memory"][key] = value
    with suppress(EarmarkError):
        write_document(_path(), "choices", _VERSION, {"choices": _stored() | {key: value}})


def _widget_key(key: str) -> str:
    return f"{key}.{_renewals()[key]}"


def _renewals() -> Counter[str]:
    return st.session_state.setdefault("renewals", Counter())


def _path() -> Path:
    return owner_folder(current_owner()) / "choices.json"


def _stored() -> dict[str, Any]:
    try:
        return read_document(_path(), "choices", _VERSION)["choices"]
    except EarmarkError:
        return {}
