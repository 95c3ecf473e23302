"""Sentences to search and page through, with tinted words, reasons on hover, audio and buttons.

The component's script writes text, never HTML.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from core.ask.transcript import word_pairs
from core.models.target import percent
from core.prioritize.auto import RiskModel
from core.report.palette import IMPORTANCE
from core.storage.files import digest_of
from core.tables.sheet import count_of
from core.text.align import Alignment

from ..memory import remembered

_HERE = Path(__file__)
_MOST_WORDS = 300
_PAGE_ROWS = 15

Row = dict[str, Any]


def sentence_list(
    rows: Sequence[Row],
    *,
    key: str,
    headings: Sequence[str] = (),
    on_action: Callable[[str, str], None] | None = None,
) -> None:
    """A row has `words`, and may have `id`, `lead`, `about`, `badge`, `cells`, `faded`, `audio`, `actions`.

    `headings` name the lead, the sentence and each cell. `on_action` gets the action of a button or a
    word, and the row's id.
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


def aligned_words(alignment: Alignment, action: str | None = None) -> list[Row]:
    """What was said, above what was heard. A clicked error sends `action` and its slice of the tokens."""
    words, at = [], 0
    for said, heard in word_pairs(alignment):
        word, end = _aligned(" ".join(said), " ".join(heard)), at + len(said)
        if action and said != heard:
            word |= {"action": f"{action} {at} {end}", "tip": f"{word['tip']}. Click to see why"}
        words.append(word)
        at = end
    return _shortened(words)


def _aligned(said: str, heard: str) -> Row:
    if said == heard:
        return {"text": said, "heard": heard, "tint": 0.0}
    tip = "Misheard" if said and heard else "Dropped" if said else "Inserted"
    return {"text": said, "heard": heard, "tint": 0.6, "tip": tip}


def _shortened(words: list[Row]) -> list[Row]:
    hidden = len(words) - _MOST_WORDS
    return words if hidden <= 0 else [*words[:_MOST_WORDS], {"text": f"… {hidden:,} more words", "tint": 0.0}]


def search(rows: pd.DataFrame, columns: Sequence[str], *, key: str) -> pd.DataFrame:
    """A search box, and the rows that hold its text."""
    wanted = remembered(
        st.text_input,
        "Search",
        key=key,
        default="",
        placeholder="Search words or ids",
        icon=":material/search:",
        label_visibility="collapsed",
    ).strip()
    if not wanted:
        return rows
    found = [rows[column].str.contains(wanted, case=False, regex=False) for column in columns]
    return rows[pd.concat(found, axis=1).any(axis=1)]


def narrow(rows: pd.DataFrame, groups: dict[str, tuple[str, str]], *, key: str) -> pd.DataFrame:
    """A picker of `groups`, each a (column, value), and the rows of the one picked."""
    if not groups:
        return rows
    picked = remembered(
        st.selectbox,
        "Filter",
        key=key,
        default=None,
        options=list(groups),
        index=None,
        placeholder="Filter by a column",
        label_visibility="collapsed",
        width=240,
    )
    return rows if picked is None else rows[rows[groups[picked][0]] == groups[picked][1]]


def one_page(rows: pd.DataFrame, view: Sequence[object], noun: str, *, key: str) -> pd.DataFrame:
    """Draws the page buttons. A change of `view` goes back to the first page."""
    pages, page = max(1, math.ceil(len(rows) / _PAGE_ROWS)), 1
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(count_of(len(rows), noun), width="stretch")
        if pages > 1:
            page = st.pagination(pages, key=f"{key}_{digest_of(view)}", persist_state="session")
    return rows.iloc[(min(page, pages) - 1) * _PAGE_ROWS :][:_PAGE_ROWS]
