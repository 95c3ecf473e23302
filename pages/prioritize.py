"""Prioritize: the script that should reveal the most recognition errors in the studio time there is."""

from dataclasses import replace

import streamlit as st

from core.corpora.sentences import ESTIMATED
from core.prioritize import example
from core.prioritize.methods import METHODS
from core.prioritize.plan import Plan
from core.report.prioritize_figures import errors_curve
from pages.widgets.memory import memorize, recall, remembered
from pages.widgets.messages import show_warnings, showing_errors
from pages.widgets.prioritize.controls import chosen_normalizer, controls, keeps_recorded, normalizer_picker
from pages.widgets.prioritize.files import results_input, texts_input
from pages.widgets.prioritize.loading import Loaded, load
from pages.widgets.prioritize.paging import counted
from pages.widgets.prioritize.project import Project, open_project
from pages.widgets.prioritize.ranking import compare_tab, ranking_tab, try_tab
from pages.widgets.prioritize.recordings import recordings_input, watch_transcription
from pages.widgets.prioritize.results import results_tab
from pages.widgets.prioritize.scoring import Asked, plan_for
from pages.widgets.prioritize.studio import download, offer_seed, studio_tab

TABS = ["Ranking", "Compare methods", "Try a sentence", "Results so far", "Record and bring back"]
ABOUT_EXAMPLE = (
    ":orange-badge[Synthetic] Model-written sentences, read by two synthetic voices through noise, echo or a "
    "phone line, and transcribed earlier by wav2vec2-base-960h."
)


def choose_project() -> Project:
    with st.container(horizontal=True, vertical_alignment="center"):
        source = remembered(
            st.segmented_control,
            "Sentences",
            key="prioritize_source",
            default="Example",
            options=["Example", "My sentences"],
            required=True,
            label_visibility="collapsed",
        )
        if source == "Example":
            st.caption(ABOUT_EXAMPLE, width="stretch")
    project = open_project(source == "Example")
    return project if project.is_example else with_readable_files(project)


def with_readable_files(project: Project) -> Project:
    with st.expander("Your files", expanded=True, icon=":material/folder_open:"):
        left, right = st.columns(2, gap="large")
        with left:
            st.markdown("**Candidate sentences**")
            texts = project.texts if texts_input(project) else None
        with right:
            st.markdown("**Results so far** (optional)")
            results = results_input(project, texts)
            with st.expander("Or recordings, to transcribe and play", expanded=bool(project.recordings)):
                recordings_input(replace(project, texts=texts))
            watch_transcription(project)
    return replace(project, texts=texts, results=results)


def headline(plan: Plan) -> str:
    expect = f"expect {counted(round(plan.expected_errors), 'word error')}"
    if len(plan.script) == len(plan.ranking):
        return f"The budget covers every sentence: {expect}"
    these = "this sentence" if len(plan.script) == 1 else f"these {len(plan.script):,} sentences"
    return f"Record {these}: {expect}, against {plan.expected_at_random:,.0f} at random"


def show_verdict(project: Project, loaded: Loaded, plan: Plan, method: str) -> None:
    show_warnings([*loaded.cautions, *plan.notes])
    if plan.script.empty or not plan.expected_at_random:
        return
    st.subheader(headline(plan), anchor=False)
    learned = (
        f"Learned from {counted(len(loaded.results), 'result')}"
        if loaded.results
        else "From the bundled prior"
    )
    estimated = ", estimated from the text" if plan.script[ESTIMATED].any() else ""
    about = (
        f"{plan.minutes:,.1f} minutes of studio time{estimated}. "
        f"{learned}, with {counted(len(plan.ranking), 'sentence')} to choose from."
    )
    if project.is_example:
        found, at_random = example.errors_found(plan.ranking, loaded.normalizer)
        about += (
            f" Checked against transcripts that it never saw, one reading of this script really holds "
            f"**{found:,}** errors, against **{at_random:,.0f}** at random."
        )
    st.caption(about)
    figure = errors_curve({METHODS[method].title: plan}, height=250)
    st.plotly_chart(figure, key="prioritize_curve", config={"displayModeBar": False})


def show_ranking(project: Project, loaded: Loaded) -> None:
    plan = None
    verdict, side = st.columns([2, 1], gap="large")
    with side:
        asked = controls(project, len(loaded.texts or ()))
    with verdict, showing_errors():
        if plan := plan_for(project, loaded, asked):
            show_verdict(project, loaded, plan, asked.method)
    with side:
        if plan:
            download(project, plan.script, "Download the script", "script.csv", key="main", main=True)
        else:
            offer_way_out(project)
    with st.container():
        if plan and loaded.results is None:
            offer_seed(project, loaded, asked.choices.seed)
    show_open_tab(project, loaded, plan, asked)


def offer_way_out(project: Project) -> None:
    """With everything recorded or excluded there is no ranking, and so none of its buttons."""
    if project.is_example and len(project.results) > 1:
        st.button("Start the example again", on_click=project.reset)
    if project.excluded:
        st.button("Restore excluded sentences", on_click=lambda: project.change(excluded=[]))


def show_open_tab(project: Project, loaded: Loaded, plan: Plan | None, asked: Asked) -> None:
    key = "prioritize_tab"
    if key not in st.session_state and recall(key) in TABS:
        st.session_state[key] = recall(key)
    tabs = st.tabs(TABS, key=key, on_change=lambda: memorize(key, st.session_state[key]))
    title, tab = next((title, tab) for title, tab in zip(TABS, tabs, strict=True) if tab.open)
    with tab, showing_errors():
        if title == "Results so far":
            results_tab(project, loaded)
        elif plan is None:
            st.caption("This appears when the ranking is ready.")
        elif title == "Ranking":
            ranking_tab(project, loaded, plan)
        elif title == "Compare methods":
            compare_tab(project, loaded, plan, asked)
        elif title == "Try a sentence":
            try_tab(loaded, plan, asked.choices.cost)
        else:
            studio_tab(project, plan)


def main() -> None:
    st.title("Which sentences should I record first?", anchor=False)
    st.markdown("Get the script that should reveal the most speech recognition errors in your studio time.")
    project = choose_project()
    with showing_errors():
        loaded = load(project.texts, project.results, chosen_normalizer(), keeps_recorded(project))
        if loaded.texts is not None:
            show_ranking(project, loaded)
        elif loaded.results is not None:
            with st.container(width=240):
                normalizer_picker()
            results_tab(project, loaded)


main()
