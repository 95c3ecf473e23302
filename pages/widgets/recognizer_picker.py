"""Choosing a speech recognizer and its language, once for every page."""

from collections.abc import Iterable
from typing import Any

import streamlit as st

from core.errors import EarmarkError
from core.jobs.inventory import numbered
from core.jobs.launch import launch
from core.models.recognizer import DEFAULT_RECOGNIZER, SUGGESTED_RECOGNIZERS
from core.models.sources import BUNDLED, is_graph_source, is_python_source, locate, short_name
from core.text.language_codes import LANGUAGES

from .memory import memorize, recall, remembered
from .owner import is_shared

_KIND, _WORDS, _RECOGNIZER = "explain.subject", "A word", "recognizer"
_LANGUAGES = {"": "English, presumed"} | LANGUAGES


def wants_recognizer() -> bool:
    """Draw the choice between the two kinds of model."""
    titles = {"A class": "Classifier", _WORDS: "Recognizer"}
    options: dict[str, Any] = {"options": list(titles), "format_func": titles.get, "required": True}
    about = "A classifier or detector gives classes, and a speech recognizer writes words."
    kind = remembered(
        st.segmented_control, "Kind of model", key=_KIND, default="A class", help=about, **options
    )
    return kind == _WORDS


def choose_kind(*, is_recognizer: bool) -> None:
    memorize(_KIND, _WORDS if is_recognizer else None)


def pick_recognizer(label: str = "Recognizer", key: str = _RECOGNIZER) -> str:
    """Draw the recognizer picker, and return the choice. Pass that to `check_recognizer` before using it."""
    last = recall(key) or DEFAULT_RECOGNIZER
    options, widget = list(dict.fromkeys([*_offered(), last])), f"{key}.{last}"
    titles = dict(zip(options, numbered(map(short_name, reversed(options)))[::-1], strict=True))
    st.selectbox(
        label,
        options,
        options.index(last),
        lambda source: titles.get(source, source),
        key=widget,  # a choice that another page has made is a new widget
        on_change=lambda: memorize(key, st.session_state[widget]),
        accept_new_options=not is_shared(),
    )
    return last


def choose_recognizer(model: str) -> None:
    memorize(_RECOGNIZER, model)


def recognizer_named(name: str, known: Iterable[str] = ()) -> str | None:
    """The recognizer that a table's `recognizer` column means, if it is offered or otherwise `known`."""
    return next((each for each in (*known, *_offered()) if name in (each, short_name(each))), None)


def recognizer_now(source: str) -> str:
    """A stored result's recognizer, or the offered one of its name if its file is no longer there."""
    try:
        locate(source)
    except EarmarkError:
        return recognizer_named(short_name(source)) or source
    return source


def pick_language(key: str, **settings: Any) -> str | None:
    """Draw the language picker, and return the code of the language, if one is named."""
    options: dict[str, Any] = {"options": list(_LANGUAGES), "format_func": _LANGUAGES.get}
    return remembered(st.selectbox, "Language", key=key, default="", **options, **settings) or None


def chosen_language(key: str) -> str | None:
    return code if (code := recall(key)) in LANGUAGES else None


def check_recognizer(model: str) -> None:
    if model not in _offered() and (is_shared() or is_python_source(model)):
        raise EarmarkError(
            "Name this recognizer when starting the app, as in: earmark app --model mine.py:name"
        )


def _offered() -> list[str]:
    named = [each for each in launch().models if each not in BUNDLED and not is_graph_source(each)]
    # A visitor must not make a shared server download a gigabyte.
    suggested = [DEFAULT_RECOGNIZER] if is_shared() else SUGGESTED_RECOGNIZERS
    return list(dict.fromkeys([*suggested, *named]))
