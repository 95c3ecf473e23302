"""Taking a script to the studio: downloads, the random seed and control, and the way back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from core.prioritize import example
from core.prioritize.project import Table
from core.prioritize.ranking import RANKINGS, Ranking
from core.recognition.sources import Source
from core.report.script import SCRIPT_FORMATS, results_csv
from core.storage.uploads import store_upload
from core.tables.sheet import count_of

from ..download import download_button
from ..memory import remembered
from ..owner import current_owner
from .loading import guarded
from .scoring import Ranked

FORMATS = {".csv": "CSV", ".txt": "Text", ".jsonl": "NeMo manifest"}
_SEED_SENTENCES = 100


def download_script(ranked: Ranked, label: str, suffix: str, *, key: str, main: bool = False) -> None:
    make = partial(
        _taken_away, ranked, partial(ranked.request.ranking, ranked.candidates, ranked.plan), suffix
    )
    style, is_empty = "primary" if main else "secondary", ranked.plan.script.empty
    download_button(
        label, make, f"script{suffix}", key=f"prioritize_download_{key}", type=style, disabled=is_empty
    )


def offer_seed(ranked: Ranked) -> None:
    about, offer = st.container(border=True).columns([2, 1], gap="large", vertical_alignment="center")
    about.markdown(
        "**No results yet**, so the expected errors describe other recognizers than yours. Record a random "
        "seed first: it teaches Earmark your recognizer's weak words, and gives a fair error rate.",
    )
    with offer.container(horizontal=True, vertical_alignment="bottom"):
        count = remembered(
            st.number_input,
            "Sentences",
            key="prioritize_draw",
            default=_SEED_SENTENCES,
            min_value=1,
            max_value=10_000,
            width=110,
        )
        make = partial(
            _taken_away, ranked, partial(ranked.request.random_seed, ranked.candidates, count), ".csv"
        )
        download_button("Download a random seed", make, "seed.csv", key="prioritize_download_seed")


def studio_tab(ranked: Ranked) -> None:
    control, export, back = st.columns(3, gap="large")
    with control:
        st.subheader("1. Add a random control", anchor=False)
        st.markdown(
            "This script is a random sample already, apart from any pins, so it needs no control."
            if ranked.request.is_random
            else "A ranking is no fair sample, so its error rate may **overstate** your product's. A few "
            "random sentences give the fair figure. Add them to your first script: later, the sentences "
            "left are the easier ones."
        )
        key, label = (
            f"prioritize_control_{ranked.opened.file.name}",
            "Random sentences, within the budget (try 30)",
        )
        remembered(st.number_input, label, key=key, default=0, min_value=0, max_value=10_000, step=10)
    with export:
        st.subheader("2. Record the script", anchor=False)
        st.markdown(
            f"**{count_of(len(ranked.plan.script), 'sentence')}**, about {ranked.plan.minutes:,.1f} minutes. "
            "Name each recording by its id."
        )
        with st.container(horizontal=True):
            for suffix, title in FORMATS.items():
                download_script(ranked, title, suffix, key=f"studio{suffix}")
    with back:
        st.subheader("3. Bring the results back", anchor=False)
        _way_back(ranked)


def _way_back(ranked: Ranked) -> None:
    effect = "The ranking learns from them" if ranked.method.learns else "They refine the expected errors"
    effect += "." if ranked.candidates.keep_recorded else ", and their sentences leave the list."
    if not ranked.opened.is_example:
        st.markdown(f"Add the new table, or the recordings, under **Your files** above. {effect}")
        return
    st.markdown(f"The example was recorded in advance, so its results can come back at once. {effect}")
    with st.container(horizontal=True):
        # This uses no callback, which would hold the script as it was before a number was typed.
        if st.button("Bring back this script", disabled=ranked.plan.script.empty):
            _bring_back(ranked)
            st.rerun()
        is_fresh = len(ranked.opened.sources("results")) == 1
        st.button("Start again", on_click=guarded(ranked.opened.file.reset), disabled=is_fresh)


def _bring_back(ranked: Ranked) -> None:
    opened, script = ranked.opened, ranked.plan.script
    name = f"session-{len(opened.sources('results'))}.csv"
    path = store_upload(current_owner(), "results", name, results_csv(example.record(script["id"].tolist())))
    opened.file.note_script(script)
    opened.file.add_tables(Table(Source(str(path), blank="missed")))


def _taken_away(ranked: Ranked, make: Callable[[], Ranking], suffix: str) -> bytes:
    """The script as a file to download.

    The script is also saved, and each sentence's purpose is kept for when its result comes back.
    """
    ranking = make()
    RANKINGS.store(
        replace(ranking, name="the example") if ranked.opened.is_example else ranking, current_owner()
    )
    ranked.opened.file.note_script(ranking.rows)
    return SCRIPT_FORMATS[suffix](ranking.rows)
