"""A stress test on show: the verdict, each failure to hear, the curves, and another model beside it."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

import pandas as pd
import streamlit as st

from core.jobs.inventory import numbered, saved_at, title_of
from core.report.escape import for_markdown
from core.report.stress import classifier, recognizer
from core.report.stress.exports import EXPORTS
from core.report.stress.figures import Series, bars_figure, curves_figure, paired_series
from core.report.tiles import Tile
from core.stress.baseline import compare, pair_up
from core.stress.files import AnyStress, kind_of, load_stress
from core.stress.request import StressRequest
from core.stress.result import HEADING, RECORDED, STRESSES, Stress, mark_expected
from core.stress.speech import SpeechStressRequest
from core.stress.speech_result import SPEECH_STRESSES, SpeechStress

from ..comparison import show_comparison
from ..download import download_button
from ..jobs import follow_latest, is_running
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..results import choose_result
from ..tiles import QUIET, show_tiles
from .form import STARTED, WANTED_BASELINE, stress_form

_EXAMPLES = {
    RECORDED / "mood-cough.json": "Example: the demo's Clever Hans",
    RECORDED / "mood.json": "Example: the demo's clean model",
    RECORDED / "recognizer.json": "Example: wav2vec2, a speech recognizer",
}
_JOBS = (StressRequest.job, SpeechStressRequest.job)
_FAILURES_LISTED, _OTHERS_LISTED = 200, 30

Failures = Mapping[str, Callable[[], list[Tile]]]


def stress_view() -> None:
    if st.session_state.pop(STARTED, False):
        st.session_state["stress_form"] = False
    form = st.expander(
        "Stress your own model", icon=":material/play_circle:", key="stress_form", on_change="rerun"
    )
    progress, owner = st.container(), current_owner()
    stored = [*STRESSES.paths(owner), *SPEECH_STRESSES.paths(owner)]
    path, shown = choose_result(HEADING, stored, _EXAMPLES), None
    assert path
    with showing_errors():  # a damaged file must not take the form with it
        shown = _opened(path, saved_at(path))
    if form.open:
        with form, showing_errors():
            stress_form(shown, path, is_busy=any(map(is_running, _JOBS)))
    with progress:
        for job in _JOBS:
            follow_latest(job, HEADING)
    if shown:
        _show(shown, path, stored)


@lru_cache(maxsize=8)
def _opened(path: Path, changed_at: float) -> AnyStress:
    """Load a stress test once, because the object caches its alignments and counts."""
    return load_stress(path)


def _show(stress: AnyStress, path: Path, stored: Sequence[Path]) -> None:
    if isinstance(stress, Stress):
        headline, support = classifier.headline(stress), classifier.support(stress)
        views = {"Flips": partial(_flips, stress, path), "Curves": partial(_flip_curves, stress)}
    else:
        headline, support = recognizer.headline(stress), recognizer.support(stress)
        views = {
            "Failures": partial(_failures, stress, path),
            "Curves": partial(_wer_curves, stress),
            "Words and speakers": partial(_words_and_speakers, stress),
        }
    views["Compare"] = partial(_compare, stress, path, stored)
    st.subheader(for_markdown(headline), anchor=False)
    st.markdown(
        ":blue-badge[Recorded earlier] :orange-badge[Synthetic] " * (path in _EXAMPLES)
        + for_markdown(support)
    )
    is_repeat = _repeated(path, stored) is not None
    tabs = st.tabs(
        list(views), default="Compare" if is_repeat else None, key=f"stress_tab {path}", on_change="rerun"
    )
    for tab, show in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab, showing_errors():
                show()
    show_warnings(stress.notes)
    st.caption(for_markdown(stress.reading))
    if isinstance(stress, Stress) and stress.skipped:
        with st.expander(f"Skipped: {len(stress.skipped):,}"):
            st.dataframe(pd.DataFrame(stress.skipped.items(), columns=["File", "Why"]), hide_index=True)
    with st.container(horizontal=True):
        for label, suffix in (("Report", ".html"), ("JSON", ".json"), ("CSV", ".csv")):
            download_button(label, partial(EXPORTS[suffix], stress), f"stress{suffix}", key=f"stress{suffix}")
        if isinstance(stress, SpeechStress) and stress.errors[0].failures:
            make = partial(recognizer.regression_zip, stress)
            download_button("Regression set", make, "regression-set.zip", key="stress.zip")


def _repeated(path: Path, stored: Sequence[Path]) -> Path | None:
    """The test that this one repeats, if it is the one that was just run."""
    baseline: Path | None = st.session_state.get(WANTED_BASELINE)
    return baseline if baseline != path and path == max(stored, key=saved_at, default=None) else None


def _flips(stress: Stress, path: Path) -> None:
    worst = [each.condition for each in classifier.worst_of_each_edit(stress)]

    def failures(edit: str) -> Failures:
        flips = stress.flips(at for at, each in enumerate(stress.conditions) if each.edit == edit)
        flips = flips[:_FAILURES_LISTED]
        titles = reversed(numbered(classifier.flip_title(stress, *flip) for flip in reversed(flips)))
        return {
            t: partial(classifier.flip_tiles, stress, *flip) for t, flip in zip(titles, flips, strict=True)
        }

    listening, bars = st.columns([5, 4], gap="large")
    with listening:
        _listen(stress, path, [each.edit for each in worst], failures, "flip")
    figure = bars_figure({"": classifier.series(stress)}, worst, classifier.FLIPPED)
    bars.plotly_chart(figure, config=QUIET, key="stress_bars")
    bars.caption("Each edit at its worst level, with 95% intervals.")


def _failures(stress: SpeechStress, path: Path) -> None:
    worst = [each.condition for each in recognizer.worst_of_each_edit(stress)]

    def failures(edit: str) -> Failures:
        found = [
            (recognizer.failure_title(stress, case, number), case)
            for number, errors in enumerate(stress.errors)
            for case in errors.failures
            if stress.conditions[case.column].edit == edit
        ]
        return {
            title: partial(recognizer.failure_tiles, stress, case) for title, case in found[:_FAILURES_LISTED]
        }

    listening, bars = st.columns([5, 4], gap="large")
    with listening:
        _listen(stress, path, [each.edit for each in worst], failures, "failure")
    bars.plotly_chart(
        bars_figure(recognizer.series(stress), worst, recognizer.WER), config=QUIET, key="stress_bars"
    )
    bars.caption(
        for_markdown(f"Each edit at its worst level for {stress.heard[0].recognizer}, with 95% intervals.")
    )


def _listen(
    stress: AnyStress, path: Path, edits: list[str], failures: Callable[[str], Failures], what: str
) -> None:
    with st.container(horizontal=True):
        edit = st.selectbox("Edit", edits, key=f"stress_edit {path}", width=130, label_visibility="collapsed")
        if edit is None:
            return
        found = failures(edit)
        title = st.selectbox(
            f"The {what} to hear",
            list(found),
            key=f"stress_failure {path} {edit}",
            placeholder=f"There is no {what} under this edit",
            disabled=not found,
            label_visibility="collapsed",
        )
    if title:
        with showing_errors():
            show_tiles(found[title](), columns=2)
    if len(found) == _FAILURES_LISTED:
        st.caption(f"These are the first {_FAILURES_LISTED}. The CSV has them all.")
    if path not in _EXAMPLES:
        _expected_button(stress, path, edit)


def _expected_button(stress: AnyStress, path: Path, edit: str) -> None:
    """Draw the control that marks an edit as expected.

    It is a button because a button holds no state, so a tab opened earlier cannot restore an old mark.
    """
    is_set = edit in stress.expected

    def change() -> None:
        with showing_errors():
            mark_expected(kind_of(stress), path, edit, is_expected=not is_set)

    st.button(
        for_markdown(f"✓ “{edit}” is expected to matter" if is_set else f"Mark “{edit}” as expected"),
        key=f"stress_expected {edit} {is_set}",
        help="An edit that is expected to matter never fails a comparison with a baseline.",
        type="primary" if is_set else "secondary",
        on_click=change,
    )


def _flip_curves(stress: Stress) -> None:
    measure = classifier.FLIPPED
    if any(each.truth for each in stress.clips):
        options = [classifier.FLIPPED, classifier.WRONG]
        measure = st.radio(
            "Show", options, horizontal=True, key="stress_measure", label_visibility="collapsed"
        )
    edits = [each.condition.edit for each in classifier.worst_of_each_edit(stress)]
    _curves(classifier.class_series(stress, measure), edits, measure)
    st.caption(for_markdown(classifier.classes_caption(stress)))
    st.dataframe(classifier.condition_table(stress), hide_index=True)


def _wer_curves(stress: SpeechStress) -> None:
    edits = [each.condition.edit for each in recognizer.worst_of_each_edit(stress)]
    _curves(recognizer.series(stress), edits, recognizer.WER)
    st.caption(
        "“None” is the rate on all the recordings with no edit. "
        "The table compares each condition with the unedited versions of the recordings that it was tried on."
    )
    st.dataframe(recognizer.condition_table(stress), hide_index=True)


def _curves(series: Mapping[str, Series], edits: Sequence[str], measure: str) -> None:
    if edits:
        figure = curves_figure(series, edits, measure, columns=3 if len(edits) <= 6 else 4)
        st.plotly_chart(figure, config=QUIET, key="stress_curves")


def _words_and_speakers(stress: SpeechStress) -> None:
    names, number = [each.recognizer for each in stress.heard], 0
    if len(names) > 1:
        number = names.index(
            st.radio("Of", names, format_func=for_markdown, horizontal=True, label_visibility="collapsed")
        )
    st.markdown("**The words that break first**, under the conditions that do the least harm")
    st.dataframe(recognizer.word_table(stress, number), hide_index=True)
    if stress.speakers:
        st.markdown("**By speaker**, with the one who loses most first")
        st.dataframe(recognizer.speaker_table(stress, number), hide_index=True)
    else:
        st.caption("The recordings name no more than one speaker.")


def _compare(stress: AnyStress, path: Path, stored: Sequence[Path]) -> None:
    kind = kind_of(stress)
    own = sorted((each for each in stored if each.parent.name == kind.folder), key=saved_at, reverse=True)
    own = own[:_OTHERS_LISTED]
    titles = dict(zip(own, numbered(title_of(HEADING, each) for each in own), strict=True))
    titles |= {each: t for each, t in _EXAMPLES.items() if kind_of(_opened(each, saved_at(each))) is kind}
    titles.pop(path, None)
    options, wanted = list(titles), _repeated(path, stored)
    if path in _EXAMPLES and wanted not in options:
        wanted = next((each for each in options if each in _EXAMPLES), None)
    chosen = st.selectbox(
        "The baseline: an earlier test on the same clips",
        options,
        options.index(wanted) if wanted in options else None,
        titles.__getitem__,
        key=f"stress_baseline {path} {len(options)}",
        placeholder="Choose a test" if options else "Run a test with another model first",
    )
    if not chosen:
        return
    baseline = _opened(chosen, saved_at(chosen))
    names = [
        each.name if isinstance(each, Stress) else each.heard[0].recognizer for each in (baseline, stress)
    ]
    show_comparison(compare(baseline, stress), *names)
    paired = pair_up(baseline, stress)[0]
    edits, series = paired_series(paired, f"Baseline: {names[0]}", f"Now: {names[1]}")
    _curves(series, edits, paired.measure[0].upper() + paired.measure[1:])
    st.caption(f"On the {len(paired.sizes):,} clips that both tests have, with the largest loss first.")
