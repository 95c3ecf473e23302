"""The ranking to browse, two methods side by side, and one sentence to try."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from core.corpora.sentences import ESTIMATED
from core.prioritize import example
from core.prioritize.cost import Cost, speech_seconds
from core.prioritize.findings import group_columns
from core.prioritize.methods import METHODS
from core.prioritize.plan import Plan
from core.report.prioritize_figures import errors_curve

from ..memory import recall, remembered
from .controls import method_picker
from .loading import Loaded
from .paging import narrow, one_page, search
from .project import Project
from .scoring import Asked, plan_for
from .sentence_list import Row, risky_words, sentence_list

_TINT = "The stronger its tint, the likelier a word is to be misheard. Hover over it for the reason."
_SHOWN = ["All", "In the script", "Pinned", "Excluded"]
_BADGES = {
    "ranked": "in the script",
    "seed": "in the script",
    "pinned": "pinned",
    "control": "random control",
    "": "",
}
_SIDE_BY_SIDE = 10
_MOST_FILTER_VALUES = 200
_TRIED = "The pharmacist in Worcester refilled my prescription on Tuesday."


def ranking_tab(project: Project, loaded: Loaded, plan: Plan) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        searching, narrowing = st.container(), st.container(width="content")
        settings: dict[str, Any] = {"options": _SHOWN, "required": True, "label_visibility": "collapsed"}
        shown = remembered(st.segmented_control, "Show", key="prioritize_shown", default="All", **settings)
    rows = plan.script if shown == "In the script" else plan.ranking
    if shown == "Pinned":
        rows = rows[rows["id"].isin(project.pinned)]
    elif shown == "Excluded":
        rows = loaded.left.rows[loaded.left.rows["id"].isin(project.excluded)]
    _undo_button(project, shown)
    with searching:
        rows = search(rows, ["text", "id"], key="prioritize_search")
    with narrowing:
        rows = narrow(rows, _groups(loaded.key, loaded), key="prioritize_group")
    st.caption(f"{_TINT} A duration marked ~ is estimated from the text.")
    listing = st.container()
    view = [loaded.key, shown, recall("prioritize_search"), recall("prioritize_group")]
    page = one_page(rows, view, key="prioritize_page").to_dict("records")
    headings = [] if shown == "Excluded" else ["Rank", "Sentence", "Expected errors", "Speech"]
    with listing:
        lines = [_line(project, loaded, row) for row in page]
        sentence_list(lines, key="prioritize_ranking", headings=headings, on_action=partial(_act, project))


def compare_tab(project: Project, loaded: Loaded, plan: Plan, asked: Asked) -> None:
    left, right = st.columns(2, gap="large")
    left.selectbox("This method", [METHODS[asked.method].title], disabled=True)
    with right:
        others = [name for name in METHODS if name != asked.method]
        default = "rarest-words" if asked.method == "auto" else "auto"
        other = method_picker("Against", "prioritize_other_method", default, others)
        second = plan_for(project, loaded, replace(asked, method=other))
    if second is None:
        return
    for column, ours, theirs, key in ((left, plan, second, "first"), (right, second, plan, "second")):
        with column:
            _side(project, loaded, ours, theirs, key)
    plans = {METHODS[asked.method].title: plan, METHODS[other].title: second}
    st.plotly_chart(errors_curve(plans), key="prioritize_compare_curve", config={"displayModeBar": False})
    st.caption(
        "Auto's risk model gives the expected errors of both, which favours Auto. "
        "The Study page tests the methods on errors that really happened."
    )


def try_tab(loaded: Loaded, plan: Plan, cost: Cost) -> None:
    text = remembered(st.text_input, "A sentence", key="prioritize_tried", default=_TRIED, max_chars=2000)
    if not text.strip():
        return
    sentence_list([{"words": risky_words(loaded.risk, text)}], key="prioritize_try")
    errors = loaded.risk.expected_errors([text])[0]
    rate = errors * cost.speakers / cost.seconds(speech_seconds([text])[0])[0]
    beaten = (plan.ranking["expected_errors"] / plan.ranking["studio_seconds"] < rate).mean()
    st.markdown(
        f"Expect **{errors:.1f} word errors** from one reading. For the studio time it takes, "
        f"that is more than **{beaten:.0%}** of the candidates."
    )
    st.caption(_TINT)


def _undo_button(project: Project, shown: str) -> None:
    if shown == "Pinned" and project.pinned:
        st.button("Unpin all", on_click=lambda: project.change(pinned=[]))
    elif shown == "Excluded" and project.excluded:
        st.button("Restore all", on_click=lambda: project.change(excluded=[]))


def _side(project: Project, loaded: Loaded, plan: Plan, other: Plan, key: str) -> None:
    script = plan.script
    in_both = script["id"].isin(other.script["id"])
    with st.container(horizontal=True):
        st.metric("Expected errors", f"{plan.expected_errors:,.0f}")
        if project.is_example:
            found, _ = example.errors_found(plan.ranking, loaded.normalizer)
            st.metric("Really found", f"{found:,}", help="In the example's transcripts, from one speaker.")
        st.metric("Sentences", f"{len(script):,}", help=f"{in_both.sum():,} are in both scripts.")
        st.metric("Minutes", f"{plan.minutes:,.1f}")
    rows = [
        {
            "lead": row["rank"],
            "words": risky_words(loaded.risk, row["text"]),
            "cells": ["in both" if both else ""],
        }
        for row, both in zip(script.head(_SIDE_BY_SIDE).to_dict("records"), in_both, strict=False)
    ]
    sentence_list(rows, key=f"prioritize_side_{key}")


def _line(project: Project, loaded: Loaded, row: dict[str, Any]) -> Row:
    line = {"id": row["id"], "about": row["id"], "words": risky_words(loaded.risk, row["text"])}
    if "rank" not in row:
        return line | {"actions": ["Restore"]}
    return line | {
        "lead": f"{row['rank']:,}",
        "badge": _BADGES[row["purpose"]],
        "faded": not row["purpose"],
        "cells": [f"{row['expected_errors']:.1f}", f"{'~' if row[ESTIMATED] else ''}{row['duration']:.1f} s"],
        "actions": ["Unpin" if row["id"] in project.pinned else "Pin", "Exclude"],
    }


def _act(project: Project, action: str, key: str) -> None:
    project.change(
        pinned=[each for each in project.pinned if each != key] + [key] * (action == "Pin"),
        excluded=[each for each in project.excluded if each != key] + [key] * (action == "Exclude"),
    )


@st.cache_resource(max_entries=8, show_spinner=False)
def _groups(key: str, _loaded: Loaded) -> dict[str, tuple[str, str]]:
    rows = _loaded.left.rows
    pairs = (
        (column, value)
        for column in group_columns(_loaded.left, most=_MOST_FILTER_VALUES)
        for value in sorted(rows[column].unique())
    )
    return {f"{column}: {value or '(blank)'}": (column, value) for column, value in pairs}
