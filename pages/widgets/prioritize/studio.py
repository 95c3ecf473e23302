"""Taking a script to the studio: downloads, the random seed and control, and the way back."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from core.prioritize import example
from core.prioritize.inputs import source_at
from core.prioritize.plan import Plan, draw_seed
from core.prioritize.scripts import keep_ranking
from core.report.script import SCRIPT_FORMATS, results_csv
from core.storage.uploads import store_upload

from ..memory import remembered
from ..messages import showing_errors
from ..owner import current_owner
from .loading import Loaded
from .paging import counted
from .project import Project

FORMATS = {
    ".csv": ("CSV", "text/csv"),
    ".txt": ("Text", "text/plain"),
    ".jsonl": ("NeMo manifest", "text/plain"),
}
_SEED_SENTENCES = 100


def download(
    project: Project, script: pd.DataFrame, label: str, name: str, *, key: str, main: bool = False
) -> None:
    """`name` ends in the format's suffix. Each sentence's purpose is kept for when its result is back."""
    suffix = name[name.rindex(".") :]
    st.download_button(
        label,
        partial(SCRIPT_FORMATS[suffix], script),
        name,
        FORMATS[suffix][1],
        key=f"prioritize_download_{key}{suffix}",
        on_click=_keep,
        args=(project, script),
        type="primary" if main else "secondary",
        icon=":material/download:",
        disabled=script.empty,
    )


def offer_seed(project: Project, loaded: Loaded, seed: int) -> None:
    about, offer = st.container(border=True).columns([2, 1], gap="large", vertical_alignment="center")
    with about:
        st.markdown(
            "**No results yet**, so this ranking knows other recognizers, not yours. Record a random "
            "seed first: it teaches the ranking your recognizer's weak words, and gives a fair error rate.",
        )
    with offer.container(horizontal=True, vertical_alignment="bottom"):
        settings: dict[str, Any] = {"min_value": 1, "max_value": 10_000, "width": 110}
        count = remembered(
            st.number_input, "Sentences", key="prioritize_draw", default=_SEED_SENTENCES, **settings
        )
        drawn = draw_seed(loaded.left, count, excluded=project.excluded, seed=seed)
        download(project, drawn, "Download a random seed", "seed.csv", key="seed")


def studio_tab(project: Project, plan: Plan) -> None:
    control, export, back = st.columns(3, gap="large")
    with control:
        st.subheader("1. Add a random control", anchor=False)
        st.markdown(
            "The script is chosen to fail, so its error rate **overstates** your product's. "
            "A few random sentences give the fair figure. Add them to your first script: later, the "
            "sentences left are the easier ones."
        )
        key, label = f"prioritize_control_{project.name}", "Random sentences, within the budget (try 30)"
        remembered(st.number_input, label, key=key, default=0, min_value=0, max_value=10_000, step=10)
    with export:
        st.subheader("2. Record the script", anchor=False)
        st.markdown(
            f"**{counted(len(plan.script), 'sentence')}**, about {plan.minutes:,.1f} minutes. "
            "Name each recording by its id."
        )
        with st.container(horizontal=True):
            for suffix, (title, _) in FORMATS.items():
                download(project, plan.script, title, f"script{suffix}", key="studio")
    with back:
        st.subheader("3. Bring the results back", anchor=False)
        _way_back(project, plan)


def _way_back(project: Project, plan: Plan) -> None:
    effect = "The ranking learns from them, and ranks what is left."
    if not project.is_example:
        st.markdown(f"Add the new table, or the recordings, under **Your files** above. {effect}")
        return
    st.markdown(f"The example was recorded in advance, so its results can come back at once. {effect}")
    with st.container(horizontal=True):
        st.button(
            "Bring back this script",
            on_click=_record,
            args=(project, plan.script),
            disabled=plan.script.empty,
        )
        st.button("Start again", on_click=project.reset, disabled=len(project.results) == 1)


def _record(project: Project, script: pd.DataFrame) -> None:
    name, data = f"session-{len(project.results)}.csv", results_csv(example.record(script["id"].tolist()))
    project.add_results(source_at(store_upload(current_owner(), "results", name, data)))
    _note_purposes(project, script)


def _keep(project: Project, script: pd.DataFrame) -> None:
    name = "the example" if project.is_example or not project.texts else Path(project.texts["path"]).name
    with showing_errors():
        keep_ranking(script, name, current_owner())
    _note_purposes(project, script)


def _note_purposes(project: Project, script: pd.DataFrame) -> None:
    project.change(purposes=project.purposes | dict(zip(script["id"], script["purpose"], strict=True)))
