"""An audit of the data alone: what gives the labels away, and what leaks."""

from functools import partial
from pathlib import Path

import streamlit as st

from core.audit.data.result import DataAudit
from core.report.audit import data as text
from core.report.escape import for_markdown

from ..download import download_button
from ..messages import show_warnings
from ..tiles import show_tiles
from .comparing import compare_data_audit
from .findings import show_skipped, show_tabs

_SHOWN = 12


def show_data_audit(audit: DataAudit, path: Path) -> None:
    with st.container():
        show_warnings(text.warnings(audit))
    st.subheader(for_markdown(text.headline(audit)), anchor=False)
    st.markdown(for_markdown(text.support(audit)))
    with st.container(horizontal=True, vertical_alignment="center"):
        skipped = f" Skipped: {len(audit.skipped):,}." * bool(audit.skipped)
        st.caption(for_markdown(text.clips_line(audit) + skipped), width="stretch")
        for label, suffix in (("Report", ".html"), ("JSON", ".json")):
            download_button(
                label, partial(text.EXPORTS[suffix], audit), f"data-audit{suffix}", key=f"audit{suffix}"
            )
    views = {
        "Findings": partial(_findings, audit),
        "Every check": partial(_checks, audit),
        "Compare": partial(compare_data_audit, audit, path),
        "Skipped files": partial(show_skipped, audit.skipped),
    }
    show_tabs(views, key="data_audit_tab")


def _findings(audit: DataAudit) -> None:
    for finding in audit.findings[:_SHOWN]:
        with st.container(border=True, gap="xsmall"):
            st.markdown(f"**{for_markdown(text.title(finding))}** :gray-badge[{finding.kind}]")
            if finding.gallery:
                show_tiles(text.gallery_tiles(finding), columns=4)
            st.markdown(for_markdown(text.evidence(finding)))
    if more := len(audit.findings[_SHOWN:]):
        st.caption(f"“Every check” lists {more:,} more.")
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Copies and leaks**")
        st.markdown(for_markdown(" ".join(text.leak_lines(audit))))
        if audit.copies:
            st.dataframe(text.copies_table(audit), hide_index=True)


def _checks(audit: DataAudit) -> None:
    if not audit.tested:
        st.caption("No check could be made.")
        return
    st.dataframe(text.checks_table(audit), hide_index=True)
    st.caption(
        "A check that found nothing is shown for one class. An AUC of 0.5 is chance. "
        "What is the same in every clip is left out."
    )
