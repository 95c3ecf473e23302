"""A stress test on show: the verdict, each failure to hear, the curves, and another model beside it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import pandas as pd
import streamlit as st

from core.corpora.sounds import content_of
from core.errors import EarmarkError
from core.jobs.inventory import numbered, saved_at, title_of
from core.report.escape import for_markdown
from core.report.stress import figures, tables, wording
from core.report.stress.exports import EXPORTS, regression_zip
from core.storage.workspace import ASSETS
from core.stress.baseline import compare, pair_up
from core.stress.files import HEADING, RECORDED, SPEECH_STRESSES, STRESSES, load_stress, mark_expected
from core.stress.request import StressRequest
from core.stress.result import Stress, Tried

from ..comparison import show_comparison
from ..download import download_button
from ..explain.opening import explain_now
from ..explain.spoken import open_words
from ..jobs import follow_latest, is_running
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..recognizer_picker import recognizer_now
from ..results import choose_result
from ..set_picker import MOODS, VOICES
from ..sidebar import choose_inputs, start_fold
from ..tiles import QUIET, show_tiles
from .form import FORM, WANTED_BASELINE, stress_form

_EXAMPLES = {
    RECORDED / "mood-cough.json": "Example: the demo's Clever Hans",
    RECORDED / "mood.json": "Example: the demo's clean model",
    RECORDED / "recognizer.json": "Example: wav2vec2, a speech recognizer",
}
_FAILURES_LISTED, _OTHERS_LISTED = 200, 30


def stress_view() -> None:
    chosen, owner = choose_inputs(MOODS, with_classes=True, spoken_example=VOICES), current_owner()
    stored, is_busy = [*STRESSES.paths(owner), *SPEECH_STRESSES.paths(owner)], is_running(StressRequest.job)
    form = start_fold("Stress your own model", FORM, chosen, is_first=not (stored or is_busy))
    progress = st.container()
    path, shown = choose_result(HEADING, stored, _EXAMPLES), None
    assert path
    with showing_errors():  # a damaged file must not take the form with it
        shown = _opened(path, content_of(path))
    if form.open:
        with form, showing_errors():
            stress_form(chosen, shown, path, is_busy=is_busy)
    with progress:
        follow_latest(StressRequest.job, HEADING)
    if shown:
        _show(shown, path, stored)


@lru_cache(maxsize=8)
def _opened(path: Path, content: str) -> Stress:
    """Load a stress test once, because the object caches its alignments and counts."""
    return load_stress(path)


@lru_cache(maxsize=4 * _OTHERS_LISTED)
def _kind(path: Path, changed_at: float) -> str | None:
    with suppress(EarmarkError):
        return load_stress(path).kind
    return None


def _show(stress: Stress, path: Path, stored: Sequence[Path]) -> None:
    headline, support = wording.verdict(stress)
    first = {"class": "Flips", "number": "Changes", "words": "Failures"}[stress.kind]
    views = {first: partial(_failures, stress, path), "Curves": partial(_curves, stress)}
    if stress.kind == "words":
        views["Words and speakers"] = partial(_words_and_speakers, stress)
    if stress.kind != "number":
        views["Compare"] = partial(_compare, stress, path, stored)
    st.subheader(for_markdown(headline), anchor=False)
    badges = ":blue-badge[Recorded earlier] :orange-badge[Synthetic] " * (path in _EXAMPLES)
    if badges := badges + ":gray-badge[Against its own clean transcripts]" * (not stress.has_references):
        st.markdown(badges)
    is_repeat = _repeated(path, stored) is not None and "Compare" in views
    tabs = st.tabs(
        list(views), default="Compare" if is_repeat else None, key=f"stress_tab {path}", on_change="rerun"
    )
    for tab, show in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab, showing_errors():
                show()
    show_warnings(stress.notes)
    with st.expander("The figures behind this"):
        st.markdown(for_markdown(support))
        st.caption(for_markdown(stress.reading))
    if stress.skipped:
        with st.expander(f"Skipped: {len(stress.skipped):,}"):
            st.dataframe(pd.DataFrame(stress.skipped.items(), columns=["File", "Why"]), hide_index=True)
    with st.container(horizontal=True):
        for label, suffix in (("Report", ".html"), ("JSON", ".json"), ("CSV", ".csv")):
            download_button(label, partial(EXPORTS[suffix], stress), f"stress{suffix}", key=f"stress{suffix}")
        if stress.kind == "words" and stress.failures:
            make = partial(regression_zip, stress)
            download_button("Regression set", make, "regression-set.zip", key="stress.zip")


def _repeated(path: Path, stored: Sequence[Path]) -> Path | None:
    """The test that this one repeats, if it is the one that was just run."""
    baseline: Path | None = st.session_state.get(WANTED_BASELINE)
    return baseline if baseline != path and path == max(stored, key=saved_at, default=None) else None


def _failures(stress: Stress, path: Path) -> None:
    worst = [each.condition for each in tables.worst_of_each_edit(stress)]
    listening, bars = st.columns([5, 4], gap="large")
    figure = figures.bars_figure(figures.chart_of(stress, by_class=False), worst)
    bars.plotly_chart(figure, config=QUIET, key="stress_bars")
    whose = f" for {stress.name}" * bool(stress.second)
    bars.caption(for_markdown(f"Each edit at its worst level{whose}, with 95% intervals."))
    with listening:
        _listen(stress, path, [each.edit for each in worst])


def _listen(stress: Stress, path: Path, edits: list[str]) -> None:
    what = {"class": "flip", "number": "change", "words": "failure"}[stress.kind]
    with st.container(horizontal=True):
        edit = st.selectbox("Edit", edits, key=f"stress_edit {path}", width=130, label_visibility="collapsed")
        if edit is None:
            return
        failures = wording.failures_of(stress, edit)[:_FAILURES_LISTED]
        titles = numbered(wording.failure_title(stress, *each) for each in reversed(failures))[::-1]
        title = st.selectbox(
            f"The {what} to hear",
            titles,
            key=f"stress_failure {path} {edit}",
            placeholder=f"There is no {what} under this edit",
            disabled=not titles,
            label_visibility="collapsed",
        )
    if title:
        with showing_errors():
            show_tiles(wording.failure_tiles(stress, *failures[titles.index(title)]), columns=2)
    if len(titles) == _FAILURES_LISTED:
        st.caption(f"These are the first {_FAILURES_LISTED}. The CSV has them all.")
    with st.container(horizontal=True), showing_errors():
        if title and st.button(f"Explain this {what}", icon=":material/search:"):
            _explain(*failures[titles.index(title)])
        if path not in _EXAMPLES and stress.kind != "number":
            _expected_button(stress, path, edit)


def _explain(test: Stress, tried: Tried, column: int) -> None:
    """Open the edited clip on Explain, on what the model then said."""
    name = f"{Path(tried.name).stem}, {test.conditions[column].about}.wav"
    clip, original = replace(test.before_and_after(tried, column)[1], name=name), ASSETS / tried.file
    if test.kind == "words":
        open_words(clip, tried.truth, test.normalizer, recognizer_now(test.model.source), original)
    answer = (tried.said(column) or tried.untouched).answer
    target = answer if answer in (test.model.labels or ()) else tried.watched
    explain_now(clip, test.model, target, test.threshold, made_from=original)


def _expected_button(stress: Stress, path: Path, edit: str) -> None:
    """Draw the control that marks an edit as expected.

    It is a button because a button holds no state, so a tab opened earlier cannot restore an old mark.
    """
    is_set = edit in stress.expected

    def change() -> None:
        with showing_errors():
            mark_expected(path, edit, is_expected=not is_set)

    st.button(
        for_markdown(f"✓ “{edit}” is expected to matter" if is_set else f"Mark “{edit}” as expected"),
        key=f"stress_expected {edit} {is_set}",
        help="An edit that is expected to matter never fails a comparison with a baseline.",
        type="primary" if is_set else "secondary",
        on_click=change,
    )


def _curves(stress: Stress) -> None:
    counts_wrong = False
    if stress.kind == "class" and any(each.truth for each in stress.clips):
        options = [figures.FLIPPED, figures.WRONG]
        shown = st.radio("Show", options, horizontal=True, key="stress_measure", label_visibility="collapsed")
        counts_wrong = shown == figures.WRONG
    _draw(figures.chart_of(stress, counts_wrong=counts_wrong))
    caption = "Bars are 95% intervals."
    if stress.kind == "words":
        caption += " “None” is all the clean recordings, and the table's “Clean” is those that were tried."
    elif (count := len(stress.classes)) > 1:
        grouped = "their label" if stress.is_labelled else "the model's answer for the untouched clip"
        some = f" These are the {tables.CLASSES_SHOWN} of {count} classes that are hit hardest."
        caption += f" Clips are grouped by {grouped}." + some * (count > tables.CLASSES_SHOWN)
    st.caption(caption)
    st.dataframe(tables.condition_table(stress), hide_index=True)


def _draw(chart: figures.Chart) -> None:
    if chart.edits:
        st.plotly_chart(figures.curves_figure(chart), config=QUIET, key="stress_curves")


def _words_and_speakers(stress: Stress) -> None:
    tests = {for_markdown(each.name): each for each in stress.tests}
    name = (
        st.radio("Of", list(tests), horizontal=True, label_visibility="collapsed") if stress.second else None
    )
    found = tables.word_tables(tests[name] if name else stress)
    for title, table in found.items():
        st.markdown(f"**{title}**")
        st.dataframe(table, hide_index=True)
    if not found:
        st.caption("No word broke.")


def _compare(stress: Stress, path: Path, stored: Sequence[Path]) -> None:
    newest = sorted(stored, key=saved_at, reverse=True)[:_OTHERS_LISTED]
    titles = dict(zip(newest, numbered(title_of(HEADING, each) for each in newest), strict=True)) | _EXAMPLES
    titles = {each: title for each, title in titles.items() if _kind(each, saved_at(each)) == stress.kind}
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
    baseline = _opened(chosen, content_of(chosen))
    show_comparison(compare(baseline, stress), baseline.name, stress.name)
    paired = pair_up(baseline, stress)[0]
    _draw(figures.paired_chart(paired, f"Baseline: {baseline.name}", f"Now: {stress.name}"))
    clips = "one clip" if len(paired.sizes) == 1 else f"{len(paired.sizes):,} clips"
    st.caption(f"On the {clips} that both tests have, with the largest loss first.")
