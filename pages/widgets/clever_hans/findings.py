"""An audit: the verdict, what the model relies on, and how it does on the clips."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from core.audio.codec import load_audio
from core.report.escape import for_markdown
from core.report.shortcuts import audit_text as text
from core.report.shortcuts.audit_report import audit_html
from core.report.shortcuts.figures import confusion_figure
from core.shortcuts.audit.check import breakdown, columns_of, confusion
from core.shortcuts.audit.result import Answer, Audit, Finding

from ..explain.arrival import explain_now
from ..memory import recall, remembered
from ..messages import show_warnings, showing_errors
from ..tiles import QUIET, show_tiles

_SHOWN_AT_FIRST = 8
_MISTAKES_LISTED = 200
_CLICK = "audit_explain"


def show_audit(audit: Audit, *, recorded: bool) -> None:
    with st.container():
        show_warnings(text.warnings(audit))
    st.subheader(for_markdown(text.headline(audit)), anchor=False)
    st.markdown(for_markdown(text.support(audit)))
    cleared = [each for each in audit.tested if not each.confirmed]
    views = {
        "Findings": partial(_findings, audit.tested if audit.is_retest else audit.findings),
        "Accuracy and mistakes": partial(_check, audit),
        "Suspects that did not hold up": partial(_findings, cleared),
        "Skipped files": partial(_skipped, audit),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        badges = ":blue-badge[Recorded earlier] :orange-badge[Synthetic] " * recorded
        st.caption(
            badges + for_markdown(f"{text.accuracy_line(audit)} Skipped: {len(audit.skipped):,}."),
            width="stretch",
        )
        marks = {each.suspect.key: recall(_mark_key(each)) for each in audit.tested}
        st.download_button(
            "Report",
            partial(audit_html, audit, marks),
            "audit.html",
            "text/html",
            icon=":material/download:",
            on_click="ignore",
        )
        st.download_button("JSON", audit.to_json, "audit.json", "application/json", on_click="ignore")
    for tab, show in zip(
        st.tabs(list(views), key="audit_tab", on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                show()


def _findings(findings: list[Finding]) -> None:
    for finding in findings[:_SHOWN_AT_FIRST]:
        _finding(finding)
    if rest := findings[_SHOWN_AT_FIRST:]:
        titles = {
            f"{number}. {text.title(each)}": each for number, each in enumerate(rest, _SHOWN_AT_FIRST + 1)
        }
        if title := st.selectbox(f"And {len(rest)} weaker ones", list(titles), index=None):
            _finding(titles[title])
    if not findings:
        st.caption("There are none.")


def _finding(finding: Finding) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{for_markdown(text.title(finding))}** :gray-badge[{finding.suspect.kind}]",
                width="stretch",
            )
            if finding.confirmed:
                options: dict[str, Any] = {"options": text.MARKS, "label_visibility": "collapsed"}
                remembered(
                    st.segmented_control, "Should it?", key=_mark_key(finding), default=None, **options
                )
        st.markdown("  \n".join(map(for_markdown, text.evidence(finding))))
        gallery = text.gallery_tiles(finding)
        show_tiles(gallery, columns=4 if finding.suspect.trait else 6)
        if finding.example:
            with st.expander("Hear the clearest case"):
                show_tiles(text.example_tiles(finding), columns=2)


def _mark_key(finding: Finding) -> str:
    """A retest has the same suspects, so it keeps their marks."""
    return f"audit.mark.{finding.suspect.key}"


def _check(audit: Audit) -> None:
    left, right = st.columns([2, 3], gap="large")
    left.markdown("**What it hears each class as**")
    left.plotly_chart(confusion_figure(confusion(audit.answers)), config=QUIET)
    with right:
        _breakdown(audit)
    wrong = sorted((each for each in audit.answers if not each.is_right), key=lambda each: -each.confidence)
    if wrong:
        st.markdown("**Its mistakes, surest first**")
        show_tiles(text.mistake_tiles(audit), columns=6)
        _mistakes(audit, wrong[:_MISTAKES_LISTED])


def _breakdown(audit: Audit) -> None:
    if not (columns := columns_of(audit.answers)):
        st.caption(
            "Add a metadata.csv with columns such as device, site or speaker to break the results down."
        )
        return
    column = st.selectbox("Break the results down by", columns)
    table = pd.DataFrame(map(asdict, breakdown(audit.answers, column)))
    titles = {"accuracy": "Right", "low": "95% from", "high": "to", "commonest_share": "Its share"}
    shares = {
        name: st.column_config.NumberColumn(title, format="percent", step=0.01)
        for name, title in titles.items()
    }
    st.dataframe(
        table,
        hide_index=True,
        column_config={"value": "Value", "clips": "Clips", "commonest": "Commonest class", **shares},
    )


def _mistakes(audit: Audit, wrong: list[Answer]) -> None:
    table = pd.DataFrame(
        [
            [":material/search: Explain", each.name, each.label, each.predicted, each.confidence]
            for each in wrong
        ],
        columns=["Explain", "Clip", "Labelled", "Heard as", "Confidence"],
    )
    columns: dict[str, Any] = {
        "Explain": st.column_config.ButtonColumn("", key=_CLICK, width=100),
        "Confidence": st.column_config.NumberColumn(format="percent"),
    }
    st.dataframe(table, column_config=columns, hide_index=True)
    if click := st.session_state.get(_CLICK):
        with showing_errors():
            mistake = wrong[click["row"]]
            explain_now(load_audio(Path(audit.source.folder) / mistake.name), audit.model, mistake.predicted)


def _skipped(audit: Audit) -> None:
    if audit.skipped:
        st.dataframe(pd.DataFrame(audit.skipped.items(), columns=["File", "Why"]), hide_index=True)
    else:
        st.caption("Every file was used.")
