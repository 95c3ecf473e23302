"""Prioritize: the script that should reveal the most recognition errors in the studio time there is."""

import streamlit as st

from core.corpora.sentences import ESTIMATED
from core.prioritize import example
from core.prioritize.project import Project
from core.prioritize.ranking import Candidates
from core.report.prioritize_figures import errors_curve
from core.tables.sheet import count_of
from pages.widgets.memory import memorize, recall, remembered
from pages.widgets.messages import show_warnings, showing_errors
from pages.widgets.prioritize.controls import chosen_normalizer, controls, keeps_recorded, normalizer_picker
from pages.widgets.prioritize.files import (
    follow_transcription,
    recordings_input,
    show_merges,
    tables_input,
    texts_input,
)
from pages.widgets.prioritize.loading import LANGUAGE, OpenProject, guarded, open_project
from pages.widgets.prioritize.ranking import compare_tab, ranking_tab, try_tab
from pages.widgets.prioritize.results import results_tab
from pages.widgets.prioritize.scoring import Ranked, ranked_by
from pages.widgets.prioritize.studio import download_script, offer_seed, studio_tab
from pages.widgets.recognizer_picker import pick_language

TABS = {
    "Ranking": ranking_tab,
    "Compare methods": compare_tab,
    "Try a sentence": try_tab,
    "Results so far": None,  # the one that needs no ranking
    "Record and bring back": studio_tab,
}
ABOUT_EXAMPLE = (
    ":orange-badge[Synthetic] Model-written sentences, read by two synthetic voices through noise, echo or a "
    "phone line, and transcribed earlier by wav2vec2-base-960h."
)


def choose_project() -> OpenProject | None:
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
        else:
            pick_language(LANGUAGE, label_visibility="collapsed", width=190)
    opened = open_project("example" if source == "Example" else "own")
    if opened and not opened.is_example:
        show_files(opened)
    with st.container():
        if opened:
            show_merges(opened)
    return opened


def show_files(opened: OpenProject) -> None:
    # It opens when a file needs attention, and never closes under the hands of someone who is adding files.
    is_open = st.session_state["prioritize_files_open"] = (
        st.session_state.get("prioritize_files_open", False) or not opened.is_sound
    )
    with st.expander("Your files", expanded=is_open, icon=":material/folder_open:"):
        left, right = st.columns(2, gap="large")
        with left:
            st.markdown("**Candidate sentences**")
            texts_input(opened)
        with right:
            st.markdown("**Results so far** (optional)")
            tables_input(opened, "A table of what was said and what your recognizer heard", "results")
            with st.expander("Or recordings, to transcribe and play", expanded=bool(opened.project.batches)):
                recordings_input(opened)
        if opened.project != Project():
            asking = st.popover("Start again", icon=":material/restart_alt:")
            asking.markdown(
                "This clears the files, pins and exclusions here. Saved keeps your uploads and scripts."
            )
            asking.button("Clear them", on_click=guarded(opened.file.reset))
    with st.container():
        follow_transcription()


def headline(ranked: Ranked) -> str:
    plan = ranked.plan
    expect = f"expect {count_of(round(plan.expected_errors), 'word error')}"
    if len(plan.script) == len(plan.ranking):
        left = " left" if len(plan.ranking) < len(ranked.candidates.texts) else ""
        return f"The budget covers every sentence{left}: {expect}"
    these = "this sentence" if len(plan.script) == 1 else f"these {len(plan.script):,} sentences"
    return f"Record {these}: {expect}, against {plan.expected_at_random:,.0f} at random"


def show_verdict(ranked: Ranked) -> None:
    candidates, plan, opened = ranked.candidates, ranked.plan, ranked.opened
    recorded = opened.analysis(candidates.normalizer) if ranked.request.choices.control else None
    show_warnings(ranked.request.warnings(candidates, plan, recorded.results if recorded else None))
    if plan.script.empty or not plan.expected_at_random:
        return
    st.subheader(headline(ranked), anchor=False)
    results = candidates.results
    basis = f"learned from {count_of(len(results), 'result')}" if results else "from the bundled prior"
    unlearned = f"{ranked.method.title} learns nothing, but the expected errors are {basis}"
    basis = basis.capitalize() if ranked.method.learns else unlearned
    estimated = ", estimated from the text" if plan.script[ESTIMATED].any() else ""
    about = (
        f"{plan.minutes:,.1f} minutes of studio time{estimated}. {basis}, "
        f"with {count_of(len(plan.ranking), 'sentence')} to choose from."
    )
    if opened.is_example:
        found, at_random = example.errors_found(plan.ranking, candidates.normalizer)
        about += (
            f" Checked against transcripts that it never saw, one reading of this script really holds "
            f"**{found:,}** errors, against **{at_random:,.0f}** at random."
        )
    st.caption(about)
    figure = errors_curve({ranked.method.title: plan}, height=250)
    st.plotly_chart(figure, key="prioritize_curve", config={"displayModeBar": False})


def show_ranking(opened: OpenProject, candidates: Candidates) -> None:
    ranked = None
    verdict, side = st.columns([2, 1], gap="large")
    with side:
        request = controls(opened, candidates)
    with verdict, showing_errors():
        if ranked := ranked_by(opened, candidates, request):
            show_verdict(ranked)
    with side:
        if ranked:
            download_script(ranked, "Download the script", ".csv", key="main", main=True)
        else:
            offer_way_out(opened)
    with st.container():
        if ranked and candidates.results is None:
            offer_seed(ranked)
    show_open_tab(opened, ranked, candidates.normalizer)


def offer_way_out(opened: OpenProject) -> None:
    """Offer to undo things when every sentence is recorded or excluded, since the ranking's own buttons are
    then gone.
    """
    if opened.is_example and len(opened.sources("results")) > 1:
        st.button("Start the example again", on_click=guarded(opened.file.reset))
    if excluded := opened.project.excluded:
        st.button("Restore excluded sentences", on_click=guarded(opened.file.mark, excluded, None))


def show_open_tab(opened: OpenProject, ranked: Ranked | None, normalizer: str) -> None:
    key = "prioritize_tab"
    if key not in st.session_state and recall(key) in TABS:
        st.session_state[key] = recall(key)
    tabs = st.tabs(list(TABS), key=key, on_change=lambda: memorize(key, st.session_state[key]))
    show, tab = next((show, tab) for show, tab in zip(TABS.values(), tabs, strict=True) if tab.open)
    with tab, showing_errors():
        if show is None:
            results_tab(opened, normalizer)
        elif ranked:
            show(ranked)
        else:
            st.caption("This needs a ranking.")


def main() -> None:
    st.title("Which sentences should I record first?", anchor=False)
    st.markdown("Get the script that should reveal the most speech recognition errors in your studio time.")
    if (opened := choose_project()) is None:
        return
    with showing_errors():
        if candidates := opened.candidates(chosen_normalizer(opened), keep_recorded=keeps_recorded(opened)):
            show_ranking(opened, candidates)
        elif opened.results():
            with st.container(width=240):
                normalizer_picker("prioritize_normalizer", opened.language)
            results_tab(opened, chosen_normalizer(opened))


main()
