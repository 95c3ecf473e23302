"""Clever Hans: a demo of a planted shortcut, which leads to the Audit page."""

import streamlit as st

from core.audit.demo.story import RECORDED, STORIES
from pages.widgets.audit.auditing import open_audits
from pages.widgets.clever_hans import AUDIT, DEMO, PLANT, VIEW
from pages.widgets.clever_hans.planting import own_story
from pages.widgets.clever_hans.story import show_story
from pages.widgets.jobs import await_answers
from pages.widgets.memory import memorize, remembered
from pages.widgets.messages import showing_errors


def main() -> None:
    st.title("Is the model right for the wrong reason?", anchor=False)
    st.markdown(
        "Clever Hans was a horse who seemed to do sums, but was reading faces. Models take shortcuts too."
    )
    view = remembered(
        st.segmented_control,
        "View",
        key=VIEW,
        default=DEMO,
        options=[DEMO, PLANT, AUDIT],
        required=True,
        label_visibility="collapsed",
    )
    if view == AUDIT:
        memorize(VIEW, DEMO)  # or this page would lead away at every visit
        open_audits()
    elif story := STORIES.load(RECORDED) if view == DEMO else own_story():
        show_story(story)


with showing_errors():
    main()
await_answers()
