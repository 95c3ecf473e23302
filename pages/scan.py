"""Scan: how often a detector raises a false alarm in hours of audio, and at what."""

import math
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.report.escape import for_markdown
from core.report.explanation.raven import SUFFIX as RAVEN
from core.report.scan import words
from core.report.scan.exports import EXPORTS, negatives_zip
from core.report.scan.figures import curve_figure
from core.scan.counting import FEWEST_EXPECTED, THRESHOLDS, Counted, Figures, Track, tracks
from core.scan.example import EXAMPLE, open_scan
from core.scan.request import ScanRequest
from core.scan.result import SCANS, Scan
from pages.widgets.download import download_button
from pages.widgets.jobs import await_answers, follow_latest, is_running
from pages.widgets.memory import remembered
from pages.widgets.messages import show_warnings, showing_errors
from pages.widgets.owner import current_owner
from pages.widgets.results import choose_result
from pages.widgets.scan.form import FORM, scan_form
from pages.widgets.scan.review import review, take_marks
from pages.widgets.sidebar import choose_inputs, start_fold
from pages.widgets.tiles import QUIET

_FILES = {"CSV": ".csv", "Raven table": RAVEN, "Audacity labels": ".txt", "Baseline": ".json"}
_opened = st.cache_resource(max_entries=2, show_spinner=False)(lambda path, changed_at: open_scan(path))


def show(path: Path, top: DeltaGenerator) -> None:
    scan = _opened(path, path.stat().st_mtime_ns)
    take_marks(scan)
    scan, key = scan.with_marks(current_owner()), f"scan.{scan.key}"
    labels = [each.label for each in Counted.of(scan).figures] if len(scan.classes) > 1 else []
    if not (labels := list(dict.fromkeys([*labels, *tracks(scan)]))):
        st.markdown(f"**No class reaches {scan.floor:.0%} in these recordings.**")
        return
    with top:
        label = labels[0]
        if labels[1:]:
            label = remembered(
                st.selectbox,
                "Class",
                key=f"{key}.label",
                default=label,
                options=labels,
                label_visibility="collapsed",
                width=260,
            )
    verdict = st.container()
    listing, side = st.columns([3, 2], gap="medium")
    with side:
        options = sorted({scan.threshold, *(each for each in THRESHOLDS if each >= scan.floor)})
        threshold = remembered(
            st.select_slider,
            "Threshold",
            key=f"{key}.threshold.{scan.threshold}",
            default=scan.threshold,
            options=options,
        )
        counted = Counted.of(scan, threshold, label)
        (figures,) = counted.figures
        show_curve(counted.tracks[label], figures, key)
        downloads(scan, counted)
    with verdict:
        st.markdown(
            f"**{for_markdown(words.headline(figures, scan.hours))}** {for_markdown(words.evidence(figures))}"
        )
        if path == EXAMPLE:
            st.caption(
                "An example, recorded earlier: the bundled keyword model on synthetic clips played in turn."
            )
    with listing:
        review(counted, label)
    show_warnings(words.warnings(counted))


def show_curve(track: Track, figures: Figures, key: str) -> None:
    if not track.hours:
        return
    st.plotly_chart(curve_figure(track, figures), config=QUIET)
    wanted = remembered(
        st.number_input,
        "False alarms an hour that you can bear",
        key=f"{key}.rate",
        default=float(track.scan.alarms_per_hour or math.ceil(FEWEST_EXPECTED / track.hours)),
        min_value=0.001,
        step=1.0,
        format="%g",
    )
    st.markdown(for_markdown(words.advice(track, wanted)))


def downloads(scan: Scan, counted: Counted) -> None:
    """The download buttons. The clips are of the class on show, and the tables have every class."""
    false = sum(each.is_right is False for each in counted.detections)
    with st.container(horizontal=True):
        download_button(
            f"Hard negatives ({false:,})",
            partial(negatives_zip, counted),
            "hard-negatives.zip",
            key="scan-negatives",
            disabled=not false,
            help="The false alarms as clips, in a folder that audit and train read.",
        )
        for title, suffix in _FILES.items():
            if suffix != ".txt" or len(scan.recordings) == 1:
                make = partial(_export, scan, counted.threshold, suffix)
                download_button(title, make, f"scan{suffix}", key=f"scan-{title}", type="tertiary")


def _export(scan: Scan, threshold: float, suffix: str) -> bytes:
    return EXPORTS[suffix](Counted.of(scan, threshold))


st.title("How often does it cry wolf, and at what?", anchor=False)
inputs, stored = choose_inputs(), list(SCANS.paths(current_owner()))
form = start_fold(
    "Scan your own recordings", FORM, inputs, is_first=not (stored or is_running(ScanRequest.job))
)
if form.open:
    with form, showing_errors():
        scan_form(inputs)
with st.container():
    follow_latest(ScanRequest.job, "Scan")
with st.container(), showing_errors():
    with (top := st.container(horizontal=True)):
        chosen = choose_result(SCANS.heading, stored, {EXAMPLE: "Example: listening for “little”"})
    show(chosen or EXAMPLE, top)
await_answers()
