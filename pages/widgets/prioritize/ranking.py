"""The ranking to browse, two methods side by side, and one sentence to try."""

from functools import lru_cache
from typing import Any

import streamlit as st

from core.corpora.sentences import ESTIMATED, Sentences, text_key
from core.prioritize import example
from core.prioritize.methods import METHODS
from core.prioritize.plan import speech_seconds
from core.prioritize.project import Mark, marked_ids
from core.recognition.wer import group_columns
from core.report.prioritize_figures import errors_curve
from core.tables.sheet import count_of

from ..memory import recall, remembered
from ..messages import showing_errors
from .controls import method_picker
from .loading import guarded
from .scoring import Ranked
from .sentence_list import Row, narrow, one_page, risky_words, search, sentence_list

_TINT = "The stronger its tint, the likelier a word is to be misheard. Hover over it for the reason."
_SHOWN = ["All", "In the script", "Pinned", "Excluded"]
_BADGES = {
    "ranked": "in the script",
    "seed": "in the script",
    "pinned": "pinned",
    "control": "random control",
    "": "",
}
_STATES: dict[str, Any] = {"Pin": "pinned", "Exclude": "excluded", "Unpin": None, "Restore": None}
_SIDE_BY_SIDE = 10
_MOST_FILTER_VALUES = 200
_TRIED = "The pharmacist in Worcester refilled my prescription on Tuesday."


def ranking_tab(ranked: Ranked) -> None:
    candidates, plan, choices = ranked.candidates, ranked.plan, ranked.request.choices
    with st.container(horizontal=True, vertical_alignment="center"):
        searching, narrowing = st.container(), st.container(width="content")
        settings: dict[str, Any] = {
            "options": _SHOWN,
            "required": True,
            "label_visibility": "collapsed",
            "wrap": True,
        }
        shown = remembered(st.segmented_control, "Show", key="prioritize_shown", default="All", **settings)
    rows = plan.script if shown == "In the script" else plan.ranking
    if shown == "Pinned":
        rows = rows[rows["id"].isin(choices.pinned)]
    elif shown == "Excluded":
        rows = candidates.left.rows[candidates.left.rows["id"].isin(choices.excluded)]
    with st.container(horizontal=True, vertical_alignment="center"):
        _about_marks(ranked, shown, len(rows))
    with searching:
        rows = search(rows, ["text", "id"], key="prioritize_search")
    with narrowing:
        rows = narrow(rows, _groups(candidates.left), key="prioritize_group")
    st.caption(f"{_TINT} A duration marked ~ is estimated from the text.")
    listing = st.container()
    view = [id(candidates), shown, recall("prioritize_search"), recall("prioritize_group")]
    page = one_page(rows, view, "sentence", key="prioritize_page").to_dict("records")
    headings = [] if shown == "Excluded" else ["Rank", "Sentence", "Expected errors", "Speech"]

    def act(action: str, key: str) -> None:
        project = ranked.opened.project
        earlier = marked_ids([*project.pinned, *project.excluded], candidates.texts)
        marks = [mark for mark, marked in earlier.items() if marked == key]
        marks = marks or [Mark(key, text_key(row["text"])) for row in page if row["id"] == key]
        with showing_errors():
            ranked.opened.file.mark(marks, _STATES[action])

    with listing:
        sentence_list(
            [_line(ranked, row) for row in page], key="prioritize_ranking", headings=headings, on_action=act
        )


def compare_tab(first: Ranked) -> None:
    method = first.request.scoring.method
    left, right = st.columns(2, gap="large")
    left.selectbox("This method", [first.method.title], disabled=True)
    with right:
        default = "rarest-words" if method == "auto" else "auto"
        other = method_picker(
            "Against", "prioritize_other_method", default, [name for name in METHODS if name != method]
        )
        second = first.by_method(other)
    if second is None:
        return
    for column, ours, theirs, key in ((left, first, second, "first"), (right, second, first, "second")):
        with column:
            _side(ours, theirs, key)
    plans = {each.method.title: each.plan for each in (first, second)}
    st.plotly_chart(errors_curve(plans), key="prioritize_compare_curve", config={"displayModeBar": False})
    st.caption(
        "Auto's risk model gives the expected errors of both"
        + (", which favours Auto. " if "auto" in (method, other) else ". ")
        + "The Study page tests the methods on errors that really happened."
    )


def try_tab(ranked: Ranked) -> None:
    text = remembered(st.text_input, "A sentence", key="prioritize_tried", default=_TRIED, max_chars=2000)
    if not text.strip():
        return
    risk, cost = ranked.candidates.risk, ranked.request.choices.cost
    sentence_list([{"words": risky_words(risk, text)}], key="prioritize_try")
    errors = risk.expected_errors([text])[0]
    beaten = ranked.plan.share_below(errors, speech_seconds([text], None, risk.language)[0], cost)
    st.markdown(
        f"Expect **{errors:.1f} word errors** from one reading. For the studio time it takes, "
        f"that is more than **{beaten:.0%}** of the candidates."
    )
    st.caption(_TINT)


def _about_marks(ranked: Ranked, shown: str, listed: int) -> None:
    project = ranked.opened.project
    if marks := {"Pinned": project.pinned, "Excluded": project.excluded}.get(shown):
        label = "Unpin all" if shown == "Pinned" else "Restore all"
        st.button(label, on_click=guarded(ranked.opened.file.mark, marks, None))
        if unlisted := len(marks) - listed:
            st.caption(f"{count_of(unlisted, 'more sentence')}: recorded since, or not in this list.")


def _side(ranked: Ranked, other: Ranked, key: str) -> None:
    plan, script = ranked.plan, ranked.plan.script
    in_both = script["id"].isin(other.plan.script["id"])
    with st.container(horizontal=True):
        st.metric("Expected errors", f"{plan.expected_errors:,.0f}")
        if ranked.opened.is_example:
            found, _ = example.errors_found(plan.ranking, ranked.candidates.normalizer)
            st.metric("Really found", f"{found:,}", help="In the example's transcripts, from one speaker.")
        st.metric("Sentences", f"{len(script):,}", help=f"{in_both.sum():,} are in both scripts.")
        st.metric("Minutes", f"{plan.minutes:,.1f}")
    rows = [
        {
            "lead": row["rank"],
            "words": risky_words(ranked.candidates.risk, row["text"]),
            "cells": ["in both" if both else ""],
        }
        for row, both in zip(script.head(_SIDE_BY_SIDE).to_dict("records"), in_both, strict=False)
    ]
    sentence_list(rows, key=f"prioritize_side_{key}")


def _line(ranked: Ranked, row: dict[str, Any]) -> Row:
    line = {"id": row["id"], "about": row["id"], "words": risky_words(ranked.candidates.risk, row["text"])}
    if "rank" not in row:
        return line | {"actions": ["Restore"]}
    return line | {
        "lead": f"{row['rank']:,}",
        "badge": _BADGES[row["purpose"]],
        "faded": not row["purpose"],
        "cells": [f"{row['expected_errors']:.1f}", f"{'~' if row[ESTIMATED] else ''}{row['duration']:.1f} s"],
        "actions": ["Unpin" if row["id"] in ranked.request.choices.pinned else "Pin", "Exclude"],
    }


@lru_cache(maxsize=2)
def _groups(texts: Sentences) -> dict[str, tuple[str, str]]:
    pairs = (
        (column, value)
        for column in group_columns(texts, most=_MOST_FILTER_VALUES)
        for value in sorted(texts.rows[column].unique())
    )
    return {f"{column}: {value or '(blank)'}": (column, value) for column, value in pairs}
