"""What a model says of each window of a recording, and choosing one detection to explain."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from core.audio.codec import MAX_SECONDS
from core.audio.recent import Recording
from core.audio.regions import Region, parse_seconds
from core.explain.request import ExplainRequest, Overview, Survey
from core.explain.settings import Settings
from core.models.target import Target
from core.report.escape import for_markdown
from core.report.explanation.timeline import overview_figure
from core.report.explanation.words import detection_count, detection_title
from core.report.palette import BLUE
from core.report.scan.words import clock
from core.storage.files import digest_of

from ..memory import memorize
from .answers import Answers
from .choices import LARGE_STRETCH, choose_stretch, target_key
from .running import explain_when_ready


def show_detections(
    request: ExplainRequest, answers: Answers, target: Target | None, recording: Recording
) -> None:
    """Draw the model's scores over the whole recording, even if only one stretch of it is on show."""
    prediction, stretch, recording_digest = answers.prediction, request.stretch, recording.digest
    if stretch and recording.is_large:
        _move_stretch(recording, stretch)
        return
    if not (stretch or (prediction and prediction.has_timeline)):
        return
    chart = st.container()
    words, listing, *back = st.columns([5, 4, 3] if stretch else [8, 4], vertical_alignment="center")
    if stretch:
        words.caption(
            f"Only {stretch.start:.2f}–{stretch.end:.2f} s is on show. Its times count from its start."
        )
        back[0].button(
            "Whole recording", on_click=choose_stretch, args=(recording_digest, None), width="stretch"
        )
    overview = target and answers.ask(
        Survey(replace(request, stretch=None, settings=Settings())), recording_digest
    )
    if not (prediction and target and overview and overview.classes):
        return
    if not stretch:
        count = "" if target.kind == "number" else detection_count(overview.detections, target)
        words.caption(for_markdown(f"{count} Click a window to explain it."))
    key = digest_of([recording_digest, str(target), str(stretch)])

    def choose(index: int, chosen: Region) -> None:
        memorize(target_key(recording_digest, prediction.model.source), index)
        choose_stretch(recording_digest, chosen)
        explain_when_ready(recording_digest)

    def clicked() -> None:
        for point in st.session_state[f"overview-{key}"]["selection"]["points"][:1]:
            row, column = divmod(point["point_index"], len(overview.edges) - 1)
            choose(overview.classes[row], Region(*overview.stretches[row, column].tolist()))

    figure = overview_figure(overview, prediction.classes, is_probability=target.kind != "number")
    if stretch:
        figure.add_vrect(stretch.start, stretch.end, line_width=2, line_color=BLUE)
    chart.plotly_chart(
        figure,
        key=f"overview-{key}",
        on_select=clicked,
        selection_mode="points",
        config={"displayModeBar": False},
    )
    with listing:
        _pick_detection(overview, target, key, partial(choose, target.index))


def _move_stretch(recording: Recording, stretch: Region) -> None:
    """Go to another minute of a large recording, of which no more is read than is on show."""
    key, last = f"stretch-{recording.digest}-{stretch.start}", max(0.0, recording.seconds - 1)

    def move() -> None:
        if (start := parse_seconds(st.session_state[key])) is not None:
            start = min(max(0.0, start), last)
            choose_stretch(recording.digest, Region(start, start + LARGE_STRETCH))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("From", clock(stretch.start), key=key, on_change=move, width=120)
        st.caption(
            f"This recording lasts {clock(recording.seconds)}, so only a part is on show, and times below "
            "count from its start. The Scan page finds every detection."
        )
        if recording.seconds <= MAX_SECONDS:
            st.button("Whole recording", on_click=choose_stretch, args=(recording.digest, None))


def _pick_detection(overview: Overview, target: Target, key: str, choose: Callable[[Region], None]) -> None:
    def picked() -> None:
        if (number := st.session_state[f"detection-{key}"]) is not None:
            choose(overview.detections[number].best)

    if overview.detections:
        st.selectbox(
            "Explain a detection",
            range(len(overview.detections)),
            index=None,
            format_func=lambda number: detection_title(overview.detections[number], target),
            key=f"detection-{key}",
            on_change=picked,
            placeholder="Explain a detection's best window",
            label_visibility="collapsed",
        )
