"""The player: a timeline that plays each version of a clip, and on which masks can be drawn."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.audio.regions import Region
from core.report.explanation.player import SCRIPT, STYLE, player_data
from core.report.explanation.view import View

from .routes import PLOTLY_URL, publish


def player(
    view: View,
    *,
    key: str,
    on_mask: Callable[[list[Region]], None],
    on_word: Callable[[int], None] | None = None,
    on_box: Callable[[list[Region]], None] | None = None,
) -> None:
    """`on_mask` gets the spans that the user has dragged over, and `on_word` a clicked word's position.

    With `on_box`, boxes can be drawn on the spectrogram. Keep its place on the page, or it stops.
    """

    def word() -> None:
        if on_word and (clicked := st.session_state[key].get("word")):
            on_word(int(clicked["position"]))

    def box() -> None:
        if on_box and (drawn := st.session_state[key].get("box")):
            on_box([Region(start, end, "", low, high) for start, end, low, high in drawn["boxes"]])
            switch_to(key, "box-alone", "box-removed")

    def mask() -> None:
        if dragged := st.session_state[key].get("mask"):
            on_mask([Region(float(start), float(end)) for start, end in dragged["spans"]])
            switch_to(key, "spans")

    # Plotly puts its styles in the page's head, where an isolated component would not see them.
    component = st.components.v2.component("timeline_player", js=SCRIPT, css=STYLE, isolate_styles=False)
    data = player_data(view, publish) | {"plotly": PLOTLY_URL, "focus": st.session_state.get(f"{key}.focus")}
    data["drawsBoxes"] = on_box is not None
    component(key=key, data=data, on_mask_change=mask, on_word_change=word, on_box_change=box)


def switch_to(key: str, *versions: str, at: float | None = None) -> None:
    """Have the player `key` play the first of these versions, unless it is on one, and go to `at`."""
    before: dict[str, Any] = st.session_state.get(f"{key}.focus", {"count": 0})
    st.session_state[f"{key}.focus"] = {"keys": versions, "at": at, "count": before["count"] + 1}
