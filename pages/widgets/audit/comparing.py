"""The audit on show beside another, as `--baseline` would compare them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st

from core.audit.baseline import compare_audits, compare_data_audits
from core.audit.data.result import DATA_AUDITS, DataAudit
from core.audit.model.result import AUDITS, RECORDED, Audit, open_audit
from core.errors import EarmarkError
from core.jobs.inventory import numbered, saved_at, title_of
from core.models.sources import short_name
from core.report.audit import model as text
from core.report.audit.cards import card
from core.report.escape import for_markdown
from core.storage.documents import ResultKind

from ..comparison import show_comparison
from ..messages import showing_errors
from ..owner import current_owner
from ..tiles import show_tiles

EXAMPLES = {RECORDED: "Example: the demo's Clever Hans, audited blind"}
_LISTED, _FINDINGS_SHOWN = 30, 3


def compare_audit(audit: Audit, path: Path) -> None:
    if not (other := _pick_baseline(AUDITS, EXAMPLES, path)):
        return
    with showing_errors():
        old = open_audit(other, current_owner())
        show_comparison(compare_audits(old, audit), *(short_name(each.model.source) for each in (old, audit)))
        sides = {"Baseline": old, "Now": audit}
        for column, (role, each) in zip(st.columns(2, border=True), sides.items(), strict=True):
            with column:
                _side(role, each)


def compare_data_audit(audit: DataAudit, path: Path) -> None:
    if other := _pick_baseline(DATA_AUDITS, {}, path):
        with showing_errors():
            old = DATA_AUDITS.load(other)
            show_comparison(compare_data_audits(old, audit), old.provenance, audit.provenance)


def _pick_baseline(kind: ResultKind[Any], examples: Mapping[Path, str], shown: Path) -> Path | None:
    """The default is the newest other audit of the same folder. One of other clips has to be asked for."""
    listed = sorted(kind.paths(current_owner()), key=saved_at, reverse=True)[:_LISTED]
    names = numbered(title_of(kind.heading, path) for path in listed)
    titles = dict(zip(listed, names, strict=True)) | dict(examples)
    titles.pop(shown, None)
    if not titles:
        st.caption("Run another audit, and it can be compared with this one here.")
        return None
    folder = _folder_audited(shown, kind)
    return st.selectbox(
        "The baseline",
        list(titles),
        next((at for at, path in enumerate(titles) if _folder_audited(path, kind) == folder), None),
        titles.__getitem__,
        key=f"baseline {shown.stem}",
        placeholder="No other audit is of these clips. Run one, or choose one of other clips",
    )


@st.cache_data(max_entries=4 * _LISTED, show_spinner=False)
def _folder_audited(path: Path, _kind: ResultKind[Any]) -> str | None:
    try:
        return _kind.load(path).source.folder
    except EarmarkError:  # the page says why if this audit is chosen
        return None


def _side(role: str, audit: Audit) -> None:
    st.markdown(f"**{role}:** {for_markdown(audit.provenance)}")
    st.caption(for_markdown(text.accuracy_line(audit)))
    st.dataframe(text.class_table(audit), hide_index=True)
    st.markdown(for_markdown(f"{text.headline(audit)}."))
    for cause in text.shown(audit)[:_FINDINGS_SHOWN]:
        words = card(cause, audit)
        st.markdown(f"**{for_markdown(words.title)}.** {for_markdown(words.lines[0])}")
        show_tiles(words.tiles[:3], columns=3)
