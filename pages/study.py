"""Study: the ranking methods replayed on recorded results, ours or the user's."""

import streamlit as st

from core.prioritize.study.result import RECORDED
from pages.widgets.memory import remembered
from pages.widgets.messages import showing_errors
from pages.widgets.study.findings import show_study
from pages.widgets.study.own import own_study

ABOUT_RECORDED = (
    ":blue-badge[Recorded earlier] Real speech and real recognizer output from five corpora. "
    "Auto's prior never saw the corpus that it is scored on. The LibriSpeech HuBERT table lacks the ends of "
    "long recordings, which lifts the means of Auto and PEP-D: go by the median."
)


def main() -> None:
    st.title("Which ranking method should I trust?", anchor=False)
    st.markdown(
        "Each method learns from a few recorded results and picks from the rest by their text alone. "
        "The more errors its picks really hold, the better."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        source = remembered(
            st.segmented_control,
            "Results",
            key="study_source",
            default="Our study",
            options=["Our study", "My results"],
            required=True,
            label_visibility="collapsed",
        )
        if source == "Our study":
            st.caption(ABOUT_RECORDED, width="stretch")
    with showing_errors():
        if path := RECORDED if source == "Our study" else own_study():
            show_study(path)


main()
