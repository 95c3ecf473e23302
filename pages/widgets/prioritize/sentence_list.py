"""Sentences with tinted words, reasons on hover, audio and buttons. The script writes text, never HTML."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from core.prioritize.auto import RiskModel
from core.prioritize.findings import said_and_heard
from core.report.palette import IMPORTANCE
from core.report.wording import percent
from core.text.align import Alignment

_HERE = Path(__file__)
_MOST_WORDS = 300

Row = dict[str, Any]


def sentence_list(
    rows: Sequence[Row],
    *,
    key: str,
    headings: Sequence[str] = (),
    on_action: Callable[[str, str], None] | None = None,
) -> None:
    """A row has `words`, and may have `id`, `lead`, `about`, `badge`, `cells`, `faded`, `audio`, `actions`.

    `headings` name the lead, the sentence and each cell. `on_action` gets a button's action and the row's id.
    """

    def act() -> None:
        if on_action and (pressed := st.session_state[key].get("action")):
            on_action(str(pressed["action"]), str(pressed["id"]))

    script, style = (_HERE.with_suffix(suffix).read_text(encoding="utf-8") for suffix in (".js", ".css"))
    component = st.components.v2.component("sentence_list", html="<table></table>", js=script, css=style)
    component(key=key, data={"rows": rows, "headings": headings, "colour": IMPORTANCE}, on_action_change=act)


def risky_words(risk: RiskModel, text: str) -> list[Row]:
    return _shortened(
        [
            {"text": each.word, "tint": each.risk, "tip": f"{percent(each.risk)} risk: {each.reason}"}
            for each in risk.word_risks(text)
        ]
    )


def aligned_words(alignment: Alignment) -> list[Row]:
    """What was said, above what was heard."""
    return _shortened([_aligned(said, heard) for said, heard in said_and_heard(alignment)])


def _aligned(said: str, heard: str) -> Row:
    if said == heard:
        return {"text": said, "heard": heard, "tint": 0.0}
    tip = "Misheard" if said and heard else "Dropped" if said else "Inserted"
    return {"text": said, "heard": heard, "tint": 0.6, "tip": tip}


def _shortened(words: list[Row]) -> list[Row]:
    hidden = len(words) - _MOST_WORDS
    return words if hidden <= 0 else [*words[:_MOST_WORDS], {"text": f"… {hidden:,} more words", "tint": 0.0}]
