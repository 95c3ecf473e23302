"""Saved: everything that Earmark keeps for this user, to reopen or delete."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from core.audit.data.result import DATA_AUDITS
from core.audit.demo.story import STORIES
from core.audit.model.result import AUDITS
from core.benchmark.result import BENCHMARKS
from core.explain.batch import BATCHES
from core.explain.explanation import EXPLANATIONS
from core.explain.spoken.result import WORD_EXPLANATIONS
from core.jobs.inventory import DOWNLOAD, UPLOAD, WORK, Item, inventory, numbered
from core.jobs.workers import workers
from core.models.sources import locate
from core.report.escape import for_markdown
from core.report.explanation.exports import summary_csv
from core.report.wording import file_size
from core.scan.result import MARKS, SCANS
from core.stress.files import SPEECH_STRESSES, STRESSES
from core.training.request import TRAINED_PROBES
from pages.widgets import speech_results
from pages.widgets.download import download_button
from pages.widgets.explain.opening import open_stored
from pages.widgets.explain.spoken import open_word
from pages.widgets.memory import memorize
from pages.widgets.messages import showing_errors
from pages.widgets.model_picker import add_model
from pages.widgets.owner import current_owner, is_shared
from pages.widgets.results import want, when

_ROWS = 12
_SCORES = ["value", "without", "alone"]
_BATCH_TITLES = {
    "value": "Score",
    "start": "Start (s)",
    "end": "End (s)",
    "without": "Without it",
    "low_hz": "Low (Hz)",
    "high_hz": "High (Hz)",
}
_OPENED_ROW = "saved_batch_row"
_CONSEQUENCES = {
    WORK: "No result is lost, but repeating one will take its full time.",
    UPLOAD: "The pages stop using it. Results that were made from it stay, but need it to play or be redone.",
    DOWNLOAD: "It can be downloaded again.",
    TRAINED_PROBES.heading: "Only this record is deleted. The model's folder stays.",
}
# A page, and the choice that leads to its saved results.
_VIEWS = {
    BENCHMARKS.name: ("benchmark", "benchmark.source", "My runs"),
    STORIES.name: ("clever_hans", "hans.view", "Plant your own"),
    AUDITS.name: ("audit", "audit.view", "Shortcuts"),
    DATA_AUDITS.name: ("audit", "audit.view", "Shortcuts"),
    SCANS.name: ("scan", "scan.view", None),
    MARKS.name: ("scan", "scan.view", None),
    STRESSES.name: ("audit", "audit.view", "Stress"),
    SPEECH_STRESSES.name: ("audit", "audit.view", "Stress"),
}


def main() -> None:
    st.title("What has Earmark kept?", anchor=False)
    items = inventory(current_owner())
    place = "Only this browser can see them." * is_shared()
    if not items:
        st.markdown("Nothing yet. Results, uploads and downloaded scripts will be listed here.")
        return
    st.markdown(f"Your results, uploads and saved work take **{total_size(items)}**. {place}")
    sizes = Counter[str]()
    for item in items:
        sizes[item.heading] += item.size
    heading = st.pills(
        "Kind",
        sorted(sizes),
        format_func=lambda heading: f"{heading} · {file_size(sizes[heading])}",
        key="saved_kind",
        label_visibility="collapsed",
    )
    listed = [each for each in items if heading in (None, each.heading)]
    shown = listed[: st.session_state.get("saved_rows", _ROWS)]
    for item, title in zip(shown, numbered(each.title for each in shown), strict=True):
        with showing_errors():
            row(item, title)
    with st.container(horizontal=True):
        if len(listed) > len(shown):
            more = {"saved_rows": 2 * len(shown)}
            st.button(f"Show more of the {len(listed):,}", on_click=st.session_state.update, args=(more,))
        if heading and len(listed) > 1 and st.button(f"Delete these {len(listed):,}"):
            confirm(listed, f"{len(listed):,} items")


def total_size(items: Sequence[Item]) -> str:
    return file_size(sum(each.size for each in items))


def row(item: Item, title: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        st.markdown(f":gray-badge[{item.heading}] {for_markdown(title)}", width="stretch")
        st.caption(f"{when(item.saved_at)} · {file_size(item.size)}", width="content")
        is_opened = st.button("Open", key=f"open_{item.path}", type="tertiary", disabled=item.kind is None)
        is_deleted = st.button("Delete", key=f"delete_{item.path}", type="tertiary")
    if is_opened:
        reopen(item)
    if is_deleted:
        confirm([item], title)


def reopen(item: Item) -> None:
    """Open a saved result on its own page, or in a dialog if it has no page."""
    kind = item.kind
    assert kind
    if kind.name in _VIEWS:
        kind.load(item.path)  # one that is damaged says so here
        page, key, view = _VIEWS[kind.name]
        memorize(key, view)
        want(AUDITS.heading if kind is DATA_AUDITS else kind.heading, item.path)
        st.switch_page(f"pages/{page}.py")
    openers: dict[str, Callable[[Path], None]] = {
        EXPLANATIONS.name: lambda path: open_stored(EXPLANATIONS.load(path)),
        WORD_EXPLANATIONS.name: open_word,
        BATCHES.name: show_batch,
        TRAINED_PROBES.name: show_probe,
    }
    openers.get(kind.name, partial(speech_results.reopen, kind))(item.path)


@st.dialog("Many clips", width="large")
def show_batch(path: Path) -> None:
    with showing_errors():
        batch = BATCHES.load(path)
        table = batch.to_frame().astype(dict.fromkeys(_SCORES, object))
        for row, result in enumerate(batch.results):
            values = table.loc[row, _SCORES].dropna()
            table.loc[row, values.index] = values.map(result.explained.format)
        paths = list(map(Path, table["file"]))
        if folder := next((up for up in paths[0].parents if all(p.is_relative_to(up) for p in paths)), None):
            table["file"] = [str(each.relative_to(folder)) for each in paths]
        table.insert(0, "open", ["Open"] * len(batch.results) + [None] * len(batch.failed))
        columns: dict[str, Any] = {name: _BATCH_TITLES.get(name, name.capitalize()) for name in table}
        columns["open"] = st.column_config.ButtonColumn("", key=_OPENED_ROW, width=80, pinned=True)
        st.caption("Each row gives the clip's strongest event.")
        st.dataframe(
            table.dropna(axis="columns", how="all"), column_config=columns, hide_index=True, placeholder=""
        )
        download_button("CSV", partial(summary_csv, batch), "summary.csv", key="saved_batch")
        if click := st.session_state.get(_OPENED_ROW):
            open_stored(batch.results[click["row"]])


@st.dialog("Trained model", width="large")
def show_probe(path: Path) -> None:
    with showing_errors():
        probe = TRAINED_PROBES.load(path)
        st.markdown(f"{for_markdown(probe.title)}, in the folder {for_markdown(probe.folder.name)}.")
        if st.button("Use it on every page", type="primary"):
            add_model(locate(str(probe.folder)))
            st.switch_page("pages/explain.py")


@st.dialog("Delete for good?")
def confirm(items: Sequence[Item], title: str) -> None:
    consequence = _CONSEQUENCES.get(items[0].heading, "This cannot be undone.")
    st.markdown(f"**{for_markdown(title)}** ({total_size(items)}). {consequence}")
    if workers().is_working_for(current_owner()):
        st.info("One of your jobs is running, and may need it. Wait for it to end, or cancel it.")
    elif st.button("Yes, delete", type="primary"):
        with showing_errors():
            for item in items:
                item.delete()
            st.rerun()


main()
