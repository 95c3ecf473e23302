"""On Explain: the smallest change that flips this clip's answer, or that rescues a miss."""

from dataclasses import replace

import streamlit as st

from core.audio.clip import Clip
from core.explain.request import ExplainRequest
from core.explain.settings import Settings
from core.jobs.job import jobs_of
from core.jobs.workers import workers
from core.models.target import Target
from core.report.escape import for_markdown
from core.report.stress.wording import smallest_tiles, smallest_verdict
from core.storage.documents import from_plain
from core.stress.smallest import LONGEST_SECONDS, MOST_PASSES, Flips, SmallestChange

from ..jobs import job_progress, show_ending
from ..messages import showing_errors
from ..owner import current_owner
from ..tiles import show_tiles

_JOBS_WATCHED = 30


def smallest_change(request: ExplainRequest, target: Target, clip: Clip, state: tuple[str, ...]) -> None:
    """Draw an expander that does no work until it is opened.

    `state` changes when the clip's or the model's files do.
    """
    if target.kind == "number":
        return
    fold = st.expander("What small change would flip this answer?", key="smallest_change", on_change="rerun")
    if not fold.open:
        return
    with fold, showing_errors():
        if clip.seconds > LONGEST_SECONDS:
            st.caption(
                f"This works on clips of up to {LONGEST_SECONDS} s. Choose a detection, or a shorter clip."
            )
            return
        asked = SmallestChange(replace(request, settings=Settings(request.settings.method)), state)
        jobs = (job for job, each in jobs_of(current_owner(), SmallestChange, _JOBS_WATCHED) if each == asked)
        status = job_progress(job, "Small changes") if (job := next(jobs, None)) else None
        if status and status.state == "done":
            _show(from_plain(status.result, Flips), clip)
        elif not (status and status.active):
            if job:
                show_ending(job, "")
            with st.container(horizontal=True, vertical_alignment="center"):
                if st.button("Try small changes", icon=":material/tune:"):
                    workers().start(current_owner(), asked)
                    st.rerun()
                st.caption(f"Gain, noise, a phone line and nine more, in at most {MOST_PASSES} passes.")


def _show(flips: Flips, clip: Clip) -> None:
    headline, detail = smallest_verdict(flips)
    st.markdown(f"**{for_markdown(headline)}** {for_markdown(detail)}")
    if flips.flips:
        by_title = {each.about: each for each in flips.flips}
        title = st.selectbox(
            "The change to hear", list(by_title), key=f"smallest {clip.digest} {[*by_title]}"
        )
        show_tiles(smallest_tiles(flips, clip, by_title[title]), columns=2)
