"""Opening a saved item: on its own page, or in a dialog."""

from functools import partial
from pathlib import Path

import streamlit as st

from core.audio.codec import load_audio
from core.corpora.sentences import read_results
from core.errors import EarmarkError
from core.explain.demos import DEMOS
from core.explain.explanation import Explanation
from core.jobs import inventory
from core.jobs.inventory import Item
from core.jobs.job import list_jobs
from core.prioritize.scripts import load_ranking
from core.report.script import SCRIPT_FORMATS, results_table
from core.storage.uploads import list_uploads

from .explain.arrival import open_results
from .memory import memorize
from .messages import showing_errors
from .owner import current_owner
from .prioritize.studio import FORMATS
from .results import want

# A page, and the choice that leads to its saved results.
_VIEWS = {
    inventory.BENCHMARK: ("benchmark", "benchmark.source", "My runs"),
    inventory.STORY: ("clever_hans", "hans.view", "Plant your own"),
    inventory.AUDIT: ("clever_hans", "hans.view", "Audit a model"),
    inventory.STUDY: ("study", "study_source", "My results"),
    inventory.REPAIR: ("study", "study_source", "Repair my recognizer"),
}
OPENABLE = (*_VIEWS, inventory.EXPLANATION, inventory.RANKING, inventory.TRANSCRIPTS)


def reopen(item: Item) -> None:
    if item.kind == inventory.EXPLANATION:
        _open_explanation(Explanation.load(item.path))
    elif item.kind in _VIEWS:
        page, key, view = _VIEWS[item.kind]
        memorize(key, view)
        want(item.kind, item.path)
        st.switch_page(f"pages/{page}.py")
    else:
        _show_table(item)


def _open_explanation(result: Explanation) -> None:
    """A result holds no audio, so its clip is looked for wherever clips come from."""
    offered = [*(demo.audio for demo in DEMOS), *list_uploads(current_owner(), "clips")]
    asked = [Path(job.request["clip"]) for job in list_jobs(current_owner(), "explain")]
    for path in dict.fromkeys([*offered, *asked]):
        if path.stem == Path(result.clip_name).stem and path.is_file():
            clip = load_audio(path)
            if clip.digest == result.clip_digest:
                open_results(clip, [result], path=path if path in offered else None)
    raise EarmarkError(
        f"{result.clip_name} has been moved or changed. Upload it on the Explain page to see this."
    )


@st.dialog("Saved table", width="large")
def _show_table(item: Item) -> None:
    with showing_errors():
        if item.kind == inventory.TRANSCRIPTS:
            st.dataframe(results_table(read_results(item.path)).drop(columns="audio"), hide_index=True)
            st.download_button("CSV", item.path.read_bytes, item.path.name, "text/csv", on_click="ignore")
            return
        _, script = load_ranking(item.path)
        st.dataframe(script.filter(["id", "text", "expected_errors", "duration", "purpose"]), hide_index=True)
        row = st.container(horizontal=True)
        for suffix, (title, media_type) in FORMATS.items():
            data = partial(SCRIPT_FORMATS[suffix], script)
            row.download_button(title, data, f"script{suffix}", media_type, on_click="ignore")
