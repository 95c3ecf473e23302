"""The button that applies an audit's remedies, and the folder that it makes."""

from functools import partial
from pathlib import Path

import streamlit as st

from core.audit.balance import chosen_causes
from core.audit.verdict import BAD_FILES, AnyAudit, causes_of
from core.jobs.workers import workers
from core.report.audit.balanced import BalanceRequest, as_zip, notes_in
from core.storage.files import digest_of
from core.storage.workspace import owner_folder

from ..download import download_button
from ..jobs import follow_latest, is_running
from ..messages import show_warnings, showing_errors
from ..owner import current_owner


def balance_button(audit: AnyAudit, path: Path) -> None:
    chosen = chosen_causes(audit, ())
    if not (chosen or any(each.kind in BAD_FILES for each in causes_of(audit))):
        return
    # A mark changes what is evened out, and so makes another folder.
    name = digest_of([audit.key, [(each.kind, each.label) for each in chosen]])
    out = owner_folder(current_owner()) / "balanced" / name / "balanced"
    with st.container(horizontal=True, vertical_alignment="center"):
        if out.is_dir():
            download_button("The balanced folder", partial(as_zip, out), "balanced.zip", key="audit_balanced")
            st.caption("Train on it, and audit the new model to see the cure.", width="stretch")
        else:
            if st.button("Balance the clips", type="primary", disabled=is_running(BalanceRequest.job)):
                with showing_errors():
                    workers().start(current_owner(), BalanceRequest(audit.source, path, out))
            st.caption(
                "Applies these remedies to a copy of the clips, and makes a challenge set.", width="stretch"
            )
    with st.container():
        follow_latest(BalanceRequest.job, "Balancing")
        show_warnings(notes_in(out))
