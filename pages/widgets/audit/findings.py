"""An audit: the verdict, what the model relies on, and how it does on the clips."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from core.audit.model.accuracy import breakdown, columns_of, confusion
from core.audit.model.result import MARKS, NONE, RECORDED, Answer, Audit, Finding, mark_finding
from core.audit.verdict import NOTHING, TROUBLE, AnyAudit, Cause, not_checked
from core.report.audit import model as text
from core.report.audit.cards import card
from core.report.audit.figures import confusion_figure
from core.report.escape import for_markdown

from ..download import download_button
from ..explain.opening import explain_now
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..tiles import QUIET, show_tiles
from .balancing import balance_button
from .comparing import compare_audit, compare_data_audit

_SHOWN_AT_FIRST = 8
_MISTAKES_LISTED = 200
_CLICK = "audit_explain"


def show_audit(audit: AnyAudit, path: Path) -> None:
    with st.container():
        show_warnings(text.warnings(audit))
    st.subheader(for_markdown(text.headline(audit)), anchor=False)
    views: dict[str, Callable[[], None]] = {"Findings": partial(_ranked, audit, path)}
    if isinstance(audit, Audit):
        views["Accuracy and mistakes"] = partial(_check, audit)
        views["Compare"] = partial(compare_audit, audit, path)
    else:
        views["Compare"] = partial(compare_data_audit, audit, path)
    views |= {
        "Every check": partial(_every_check, audit, path),
        "Skipped files": partial(_skipped, audit.skipped),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        origin = ":blue-badge[Recorded earlier] :orange-badge[Synthetic] " * (path == RECORDED)
        skipped = f" Skipped: {len(audit.skipped):,}." * bool(audit.skipped)
        st.caption(
            origin + for_markdown(f"{text.support(audit)} {text.basis(audit)}{skipped}"), width="stretch"
        )
        for label, suffix in (("Report", ".html"), ("JSON", ".json")):
            download_button(
                label, partial(text.EXPORTS[suffix], audit), f"audit{suffix}", key=f"audit{suffix}"
            )
    for tab, show in zip(
        st.tabs(list(views), key="audit_tab", on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                show()


def _ranked(audit: AnyAudit, path: Path) -> None:
    _causes(text.shown(audit), audit, path)
    balance_button(audit, path)
    if unchecked := not_checked(audit):
        st.caption("**Not checked**  \n" + "  \n".join(map(for_markdown, unchecked)))


def _every_check(audit: AnyAudit, path: Path) -> None:
    for title, table in text.tables(audit).items():
        st.markdown(f"**{title}**")
        st.dataframe(table, hide_index=True)
    for heading, causes in text.set_aside(audit).items():
        if (fold := st.expander(heading, key=f"audit {heading}", on_change="rerun")).open:
            with fold:
                _causes(causes, audit, path)


def _causes(causes: list[Cause], audit: AnyAudit, path: Path) -> None:
    for cause in causes[:_SHOWN_AT_FIRST]:
        _cause(cause, audit, path)
    if rest := causes[_SHOWN_AT_FIRST:]:
        titles = {
            f"{number}. {card(each, audit, with_media=False).title}": each
            for number, each in enumerate(rest, _SHOWN_AT_FIRST + 1)
        }
        if title := st.selectbox(f"And {len(rest)} more", list(titles), index=None):
            _cause(titles[title], audit, path)
    if not causes:
        st.caption("There is nothing to act on. “Every check” lists what was tried.")


def _cause(cause: Cause, audit: AnyAudit, path: Path) -> None:
    words, finding = card(cause, audit), cause.finding
    grade = f":{'red' if cause.grade == TROUBLE else 'orange'}-badge[{cause.grade}] " * (
        cause.grade != NOTHING
    )
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{for_markdown(words.title)}** {grade}:gray-badge[{cause.kind}]", width="stretch")
            if finding and (finding.confirmed or finding.mark):
                _mark_buttons(finding, path)
        if words.tiles:
            show_tiles(words.tiles, columns=max(4, len(words.tiles)))
        st.markdown(for_markdown(" ".join(words.lines)))
        if words.picture:
            st.html(words.picture)
        if words.remedy:
            st.markdown(f"**Remedy.** {for_markdown(words.remedy)}")
        if words.details:
            with st.expander("The clearest case, and the figures" if words.example else "The figures"):
                if words.example:
                    show_tiles(words.example, columns=2)
                st.markdown("  \n".join(map(for_markdown, words.details)))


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
        "own": st.column_config.NumberColumn("Score for its label", format="percent"),
        "other": st.column_config.NumberColumn("Score for what was heard", format="percent"),
    }
    st.dataframe(
        table.astype({"own": float, "other": float}), column_config=columns, hide_index=True, placeholder=""
    )
    if click := st.session_state.get(_CLICK):
        with showing_errors():
            mistake = wrong[click["row"]]
            target = mistake.label if mistake.predicted == NONE else mistake.predicted
            path = Path(audit.source.folder, mistake.name)
            alarm = mistake.scanned.surest if mistake.scanned else None
            explain_now(path, audit.model, target, audit.threshold, stretch=alarm)


def _skipped(skipped: Mapping[str, str]) -> None:
    if skipped:
        st.dataframe(pd.DataFrame(skipped.items(), columns=["File", "Why"]), hide_index=True)
    else:
        st.caption("Every file was used.")
