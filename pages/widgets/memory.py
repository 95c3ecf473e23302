"""Choices that survive a change of page, a reload and a restart. Keys start with the page's name.

Each tab keeps the choices that it opened with, so that two tabs can show different things. A change is stored
on its own, and leaves what other tabs have stored.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import streamlit as st

from core.errors import EarmarkError
from core.report.escape import for_markdown
from core.storage.choices import change_choice, stored_choices
from core.storage.documents import to_plain
from core.storage.uploads import is_deleted_upload

from .owner import current_owner

_is_folded = ContextVar("is_folded", default=False)


@dataclass
class _Widget:
    """What a remembered widget holds, and how it is worded there. A new `edition` is a new widget."""

    edition: int
    value: Any
    labels: list[str]


def recall(key: str, default: Any = None) -> Any:
    value = _memory().get(key)
    return default if value is None else value


def memorize(key: str, value: Any) -> None:
    """Keep a JSON value. A `remembered` widget with this key takes it when it is next drawn."""
    if recall(key) != to_plain(value):
        amend(key, lambda _: value)


def amend(key: str, change: Callable[[Any], Any], default: Any = None) -> None:
    """Change a list or a table of choices as it is stored now, with what other tabs have added to it."""
    memory = _memory()
    try:
        memory[key] = change_choice(current_owner(), key, change, default)
    except EarmarkError as error:
        memory[key] = to_plain(change(recall(key, default)))
        st.toast(for_markdown(f"Your choice will not outlast this tab. {error}"), icon=":material/warning:")


def forget_deleted_uploads() -> None:
    """Remove deleted uploads from every stored choice, so that no page goes on looking for them."""
    owner = current_owner()

    def without_deleted(value: Any) -> Any:
        if isinstance(value, list):
            return [each for each in value if not is_deleted_upload(owner, each)]
        return None if is_deleted_upload(owner, value) else value

    for key, value in list(_memory().items()):
        if without_deleted(value) != value:
            amend(key, without_deleted)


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
    if _is_folded.get():
        return _valid(recall(key, default), default, settings)
    widgets: dict[str, _Widget] = st.session_state.setdefault("remembered_widgets", {})
    held = widgets.setdefault(key, _Widget(0, None, []))

    def entry() -> Any:
        return to_plain(st.session_state.get(f"{key}.{held.edition}", held.value))

    def take_change(edition: int) -> None:
        entered = entry()
        if edition == held.edition and entered != held.value and _is_allowed(entered, settings):
            amend(key, lambda _: entered)
            held.value, held.labels = entered, _labels(entered, settings)
            if after_change:
                after_change()

    take_change(held.edition)  # a callback that a rerun interrupts is never called again
    value = _valid(recall(key, default), default, settings)
    if not to_plain(value) == held.value == entry() or _labels(value, settings) != held.labels:
        # A poll that is on its way carries the old value, or its old wording, which would undo this.
        held.edition, held.value, held.labels = held.edition + 1, to_plain(value), _labels(value, settings)
    drawn = f"{key}.{held.edition}"
    start = _starting_at(value, widget, settings)
    if default is None and "default" not in start and None not in settings.get("options", ()):
        # Only a box that starts empty can be emptied again.
        st.session_state.setdefault(drawn, value)
        start = dict.fromkeys(start)
    return widget(label, key=drawn, on_change=take_change, args=(held.edition,), **settings | start)


@contextmanager
def fold(title: str, key: str) -> Iterator[bool]:
    """An expander, and whether it is open. While it is not, its remembered widgets only give their values.

    A browser takes as long over a hidden widget as over one on show.
    """
    expander = st.expander(title, key=key, on_change="rerun")
    before = _is_folded.set(not expander.open)
    try:
        with expander:
            yield bool(expander.open)
    finally:
        _is_folded.reset(before)


def _starting_at(value: Any, widget: Callable[..., Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The value as the widget's own argument, which is sent with every run.

    One set in the session is sent only once. A busy browser can miss it, and then reports the widget's
    built-in default, such as a slider's minimum, as if the user had chosen that.
    """
    parameters = inspect.signature(widget).parameters
    if "index" in parameters:
        options = list(settings["options"])
        return {"index": options.index(value) if value in options else None}
    return {"default" if "default" in parameters else "value": value}


def _valid(value: Any, default: Any, settings: dict[str, Any]) -> Any:
    if isinstance(default, list) and isinstance(value, list):
        return [each for each in value if _is_allowed(each, settings)]
    return value if value is not None and _is_allowed(value, settings) else default


def _is_allowed(value: Any, settings: dict[str, Any]) -> bool:
    if isinstance(value, list):
        return all(_is_allowed(each, settings) for each in value)
    if "options" in settings:
        return value is None or value in settings["options"]
    low, high = settings.get("min_value"), settings.get("max_value")
    return value is None or ((low is None or low <= value) and (high is None or value <= high))


def _labels(value: Any, settings: dict[str, Any]) -> list[str]:
    if value is None or "format_func" not in settings:
        return []
    return [str(settings["format_func"](each)) for each in (value if isinstance(value, list) else [value])]


def _memory() -> dict[str, Any]:
    if "memory" not in st.session_state:
        st.session_state["memory"] = stored_choices(current_owner())
    return st.session_state["memory"]
