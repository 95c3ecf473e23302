"""An audit: the verdict, what the model relies on, and how it does on the clips."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from core.audio.codec import load_audio
from core.audit.model.accuracy import breakdown, columns_of, confusion
from core.audit.model.result import MARKS, NONE, RECORDED, Answer, Audit, Finding, mark_finding
from core.report.audit import model as text
from core.report.audit.figures import confusion_figure
from core.report.escape import for_markdown

from ..download import download_button
from ..explain.opening import explain_now
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..tiles import QUIET, show_tiles
from .comparing import badges, compare_audit

_SHOWN_AT_FIRST = 8
_MISTAKES_LISTED = 200
_CLICK = "audit_explain"


def show_audit(audit: Audit, path: Path) -> None:
    with st.container():
        show_warnings(text.warnings(audit))
    st.subheader(for_markdown(text.headline(audit)), anchor=False)
    st.markdown(for_markdown(text.support(audit)))
    cleared = [each for each in audit.tested if not each.confirmed]
    views = {
        "Findings": partial(_ranked, audit, path),
        "Accuracy and mistakes": partial(_check, audit),
        "Compare": partial(compare_audit, audit, path),
        "Not confirmed": partial(_findings, cleared, audit, path),
        "Skipped files": partial(show_skipped, audit.skipped),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        origin = ":blue-badge[Recorded earlier] :orange-badge[Synthetic] " * (path == RECORDED)
        skipped = f" Skipped: {len(audit.skipped):,}." * bool(audit.skipped)
        st.caption(origin + for_markdown(text.accuracy_line(audit) + skipped), width="stretch")
        for label, suffix in (("Report", ".html"), ("JSON", ".json")):
            download_button(
                label, partial(text.EXPORTS[suffix], audit), f"audit{suffix}", key=f"audit{suffix}"
            )
    show_tabs(views, key="audit_tab")


def show_tabs(views: Mapping[str, Callable[[], None]], *, key: str) -> None:
    """Draw a tab for each view, and call only the view whose tab is open."""
    for tab, show in zip(st.tabs(list(views), key=key, on_change="rerun"), views.values(), strict=True):
        if tab.open:
            with tab:
                show()


def _ranked(audit: Audit, path: Path) -> None:
    shown, ordinary = text.suspicious_and_ordinary(audit)
    _findings(audit.tested if audit.is_retest else shown, audit, path)
    if ordinary:
        fold = st.expander(f"Ordinary findings: {len(ordinary)}", key="audit_ordinary", on_change="rerun")
        if fold.open:
            with fold:
                st.caption(text.ORDINARY)
                _findings(ordinary, audit, path)


def _findings(findings: list[Finding], audit: Audit, path: Path) -> None:
    for finding in findings[:_SHOWN_AT_FIRST]:
        _finding(finding, audit, path)
    if rest := findings[_SHOWN_AT_FIRST:]:
        titles = {
            f"{number}. {text.title(each)}": each for number, each in enumerate(rest, _SHOWN_AT_FIRST + 1)
        }
        if title := st.selectbox(f"And {len(rest)} more", list(titles), index=None):
            _finding(titles[title], audit, path)
    if not findings:
        st.caption("There are none.")


def _finding(finding: Finding, audit: Audit, path: Path) -> None:
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{for_markdown(text.title(finding))}** {badges(finding)}",
                width="stretch",
            )
            if finding.confirmed or finding.mark:
                _mark_buttons(finding, path)
        if finding.gallery:
            show_tiles(text.gallery_tiles(finding), columns=4 if finding.suspect.trait else 6)
        lines = [*text.why_suspicious(finding, audit), *text.evidence(finding)]
        st.markdown("  \n".join(map(for_markdown, lines)))
        if finding.example:
            with st.expander("Hear the clearest case"):
                show_tiles(text.example_tiles(finding), columns=2)


def _mark_buttons(finding: Finding, path: Path) -> None:
    """Draw the controls that mark a finding as expected or spurious.

    They are buttons because a button holds no state, so a tab opened earlier cannot restore an old mark.
    """

    def change(mark: Any) -> None:
        with showing_errors():
            mark_finding(path, current_owner(), finding.suspect.key, mark)

    with st.container(horizontal=True, gap="xsmall", width="content"):
        for mark in MARKS:
            is_set = finding.mark == mark
            st.button(
                "✓ " * is_set + mark.capitalize(),
                key=f"mark {path.stem} {finding.suspect.key} {mark} {is_set}",
                type="primary" if is_set else "secondary",
                on_click=change,
                args=(None if is_set else mark,),
            )


def _check(audit: Audit) -> None:
    st.dataframe(text.class_table(audit), hide_index=True)
    left, right = st.columns([2, 3], gap="large")
    left.markdown("**What it hears each class as**")
    left.plotly_chart(confusion_figure(confusion(audit.answers)), config=QUIET)
    left.caption(text.confusion_caption(audit))
    with right:
        _breakdown(audit)
    if wrong := audit.wrong:
        st.markdown("**Its mistakes, surest first**")
        show_tiles(text.mistake_tiles(audit), columns=6)
        _mistakes(audit, wrong[:_MISTAKES_LISTED])
        if len(wrong) > _MISTAKES_LISTED:
            st.caption(f"These are {_MISTAKES_LISTED} of {len(wrong):,}. The JSON has every clip's answer.")
    st.caption(for_markdown(audit.reading))


def _breakdown(audit: Audit) -> None:
    if not (columns := columns_of(audit.answers)):
        st.caption(
            "No column puts these clips in groups. A metadata.csv with a device, site or speaker would."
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
    rows = [
        [
            each.name,
            each.label,
            each.probability,
            each.predicted,
            None if each.predicted == NONE else each.confidence,
        ]
        for each in wrong
    ]
    table = pd.DataFrame(rows, columns=["Clip", "Labelled", "own", "Heard as", "other"])
    table.insert(0, "Explain", ":material/search: Explain")
    columns: dict[str, Any] = {
        "Explain": st.column_config.ButtonColumn("", key=_CLICK, width=100),
        "own": st.column_config.NumberColumn("Its score", format="percent"),
        "other": st.column_config.NumberColumn("Its score", format="percent"),
    }
    st.dataframe(table.astype({"own": float, "other": float}), column_config=columns, hide_index=True)
    if click := st.session_state.get(_CLICK):
        with showing_errors():
            mistake = wrong[click["row"]]
            target = mistake.label if mistake.predicted == NONE else mistake.predicted
            explain_now(
                load_audio(Path(audit.source.folder) / mistake.name), audit.model, target, audit.threshold
            )


def show_skipped(skipped: Mapping[str, str]) -> None:
    if skipped:
        st.dataframe(pd.DataFrame(skipped.items(), columns=["File", "Why"]), hide_index=True)
    else:
        st.caption("Every file was used.")
