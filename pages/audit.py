"""Audit: what harmless change makes a model fail, and which shortcuts it takes."""

import streamlit as st

from pages.widgets.audit.auditing import audit_view
from pages.widgets.jobs import await_answers
from pages.widgets.memory import remembered
from pages.widgets.messages import showing_errors
from pages.widgets.stress.results import stress_view

_VIEWS = {
    "Stress": ("What harmless change makes the model fail?", stress_view),
    "Shortcuts": ("Which shortcuts does the model take?", audit_view),
}


def main() -> None:
    title = st.container()
    view = remembered(
        st.segmented_control,
        "View",
        key="audit.view",
        default="Stress",
        options=list(_VIEWS),
        required=True,
        label_visibility="collapsed",
    )
    question, show = _VIEWS[view]
    title.title(question, anchor=False)
    show()


with showing_errors():
    main()
await_answers()
