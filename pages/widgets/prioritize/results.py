"""What the recorded results say: rates, missed words, groups, a second recognizer, and each sentence."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.audio.clip import Clip
from core.audio.codec import encode_audio, load_audio
from core.corpora.recordings import cut_row, find_audio
from core.errors import EarmarkError
from core.models.recognizer import DEFAULT_RECOGNIZER
from core.prioritize import example
from core.prioritize.project import Role
from core.recognition.wer import ErrorAnalysis, compare, group_columns, wer_by
from core.report import wer_text
from core.report.escape import for_markdown
from core.report.prioritize_figures import group_rates
from core.report.script import results_csv
from core.tables.sheet import count_of
from core.text.normalize import normalizer_title

from ..download import download_button
from ..explain.spoken import open_error
from ..memory import recall, remembered
from ..messages import show_warnings, showing_errors
from ..recognizer_picker import recognizer_named
from ..routes import publish
from .files import show_merges, tables_input
from .loading import OpenProject
from .sentence_list import Row, aligned_words, one_page, search, sentence_list

_ABOUT_PLAY = " To play a recording, its id must match, and its speaker too where several people read it."
_CLICKED = "prioritize_error_clicked"
_TOP = 100
_BARS, _CHART_PIXELS = 200, 360
_TABLE_ROWS, _TABLE_PIXELS = 8, 318

# An analysis is kept between reruns and hashes by identity, so it is its own cache key.
_wer_by = lru_cache(maxsize=8)(wer_by)
_compare = lru_cache(maxsize=4)(compare)
_selection_bias = lru_cache(maxsize=4)(wer_text.selection_bias)


def results_tab(opened: OpenProject, normalizer: str) -> None:
    if (analysis := opened.analysis(normalizer)) is None:
        st.info("No results yet. Record a script and bring its results back, and they are examined here.")
        return
    _headline(analysis)
    show_warnings(analysis.cautions)
    missed, confused = st.columns(2, gap="large")
    missed.subheader("Most-missed words", anchor=False)
    titles = {"word": "Word", "missed": "Times missed", "said": "Times said"}
    _table(missed, analysis.missed_words.head(_TOP).rename(columns=titles))
    confused.subheader("Confusions", anchor=False)
    titles = {"said": "Said", "heard": "Heard", "count": "Times"}
    _table(confused, analysis.confusions.head(_TOP).replace("", "(nothing)").rename(columns=titles))
    groups, rival = st.columns(2, gap="large")
    second = opened.analysis(analysis.normalizer, "rival")
    names = _recognizer(opened, "results"), _recognizer(opened, "rival")
    with rival, showing_errors():
        _rival(opened, analysis, second, names)
    with groups:
        column = _groups(analysis)
    if column:
        _table(
            st.container(key="prioritize_group_table"),
            wer_text.groups_table(_wer_by(analysis, column, second), column, names),
        )
    _sentences(opened, analysis)


def _headline(analysis: ErrorAnalysis) -> None:
    rates = analysis.rates
    with st.container(horizontal=True, vertical_alignment="center"):
        st.metric("Word error rate", f"{analysis.wer:.1%}", help="All errors over all reference words.")
        st.metric("Character error rate", f"{rates.cer:.1%}")
        about = "A reading is one sentence, read by one speaker and heard by one recognizer."
        st.metric("Readings", f"{len(analysis.results):,}", help=about)
        st.metric("Word errors", f"{rates.errors:,}")
        download_button(
            "Results as CSV",
            partial(results_csv, analysis.results),
            "results.csv",
            key="prioritize_results_csv",
        )
    raw = f" With case and punctuation counted, the word error rate is {analysis.raw_wer:.1%}."
    st.caption(
        f"{rates.substitutions:,} misheard, {rates.deletions:,} dropped and {rates.insertions:,} inserted, "
        f"of {rates.words:,} words, "
        + (
            "exactly as written."
            if (rules := normalizer_title(analysis.normalizer)) == "none"
            else f"after the {rules} normalizer.{raw}"
        )
    )
    if bias := _selection_bias(analysis):
        st.info(bias)


def _table(place: DeltaGenerator, rows: pd.DataFrame) -> None:
    place.dataframe(rows, hide_index=True, height=_TABLE_PIXELS if len(rows) > _TABLE_ROWS else "auto")


def _groups(analysis: ErrorAnalysis) -> str | None:
    """Draw the word error rate of each group, and return the column that defines the groups."""
    st.subheader("Word error rate by group", anchor=False)
    if not (columns := group_columns(analysis.results)):
        st.caption("Name the speakers, or add a column such as accent or microphone, to compare its groups.")
        return None
    column = remembered(st.selectbox, "Column", key="prioritize_by", default=columns[0], options=columns)
    groups = _wer_by(analysis, column, None)
    figure = group_rates(groups.head(_BARS), analysis.wer)
    with st.container(
        height=_CHART_PIXELS if figure.layout.height > _CHART_PIXELS else "content", border=False
    ):
        st.plotly_chart(figure, key="prioritize_groups", config={"displayModeBar": False})
    st.caption(
        (f"The worst {_BARS} of {len(groups):,} groups. The table has all. " * (len(groups) > _BARS))
        + "The number after a group counts its readings. Groups of five or more have a 95% interval."
    )
    return column


def _recognizer(opened: OpenProject, role: Role) -> str:
    results, sources = opened.results(role), opened.sources(role)
    if len(names := set(results.values("recognizer")) if results else set()) == 1 and all(names):
        return names.pop()
    if role == "results":
        return example.RESULTS.stem if opened.is_example else "Your results"
    return Path(sources[0].path).stem if len(sources) == 1 else "The other recognizer"


def _rival(
    opened: OpenProject, first: ErrorAnalysis, second: ErrorAnalysis | None, names: tuple[str, str]
) -> None:
    st.subheader("Against a second recognizer", anchor=False)
    if not opened.is_example:
        tables_input(opened, "Another recognizer's results for the same recordings", "rival", "rival")
        show_merges(opened, "rival")
    if second is None:
        return
    paired = _compare(first, second)
    verdict, figures = wer_text.comparison_verdict(paired, for_markdown(names[1]))
    st.markdown(f"**{verdict}** {figures}")
    with st.container(horizontal=True):
        st.metric(for_markdown(names[0]), f"{paired.first_wer:.1%}")
        st.metric(for_markdown(names[1]), f"{paired.second_wer:.1%}")
    is_notable = paired.unmatched and not opened.is_example
    st.caption(
        f"Word error rates on the {count_of(paired.sentences, 'recording')} that both transcribed. "
        f"The first did better on {paired.first_better:,} and the second on {paired.second_better:,}."
        + (
            f" Left out, as they have no clear partner in the other table: {paired.unmatched:,}."
            if is_notable
            else ""
        )
    )


def _sentences(opened: OpenProject, analysis: ErrorAnalysis) -> None:
    def note(action: str, key: str) -> None:
        st.session_state[_CLICKED] = action, key  # a callback cannot change the page

    st.subheader("Said and heard", anchor=False)
    rows = analysis.results.rows.assign(errors_found=analysis.counts[:, 0])
    rows = search(rows, ["text", "hypothesis", "id"], key="prioritize_result_search")
    is_unplayable = opened.project.batches and not all(analysis.results.values("audio"))
    st.caption(
        "Most errors first. What was said stands above what was heard, as they are scored."
        + " Click an error to see why it happened." * any(analysis.results.values("audio"))
        + (_ABOUT_PLAY if is_unplayable else "")
    )
    listing = st.container()
    ordered = rows.sort_values("errors_found", ascending=False, kind="stable")
    page = one_page(
        ordered, [id(analysis), recall("prioritize_result_search")], "reading", key="prioritize_result_page"
    )
    lines = [
        _line(row) | {"words": aligned_words(analysis.alignments[at], str(at) if row.get("audio") else None)}
        for at, row in page.to_dict("index").items()
    ]
    with listing:
        sentence_list(lines, key="prioritize_results", headings=["Errors", "Said, and heard"], on_action=note)
    if clicked := st.session_state.pop(_CLICKED, None):
        _explain(opened, analysis, *clicked)


def _explain(opened: OpenProject, analysis: ErrorAnalysis, action: str, key: str) -> None:
    at, start, end = map(int, action.split())
    rows = analysis.results.rows.iloc[at : at + 1].to_dict("records")
    for row in (
        each for each in rows if each["id"] == key and each.get("audio")
    ):  # the list may have changed
        made_by = [table.model for table in opened.project.tables if table.model]
        model = (
            DEFAULT_RECOGNIZER if opened.is_example else recognizer_named(row.get("recognizer", ""), made_by)
        )
        open_error(_clip_of(row), row["text"], row["hypothesis"], (start, end), analysis.normalizer, model)


def _clip_of(row: dict[str, Any]) -> Clip:
    return cut_row(load_audio(find_audio(row["audio"])), row)


def _line(row: dict[str, Any]) -> Row:
    about = " · ".join(
        filter(None, (row["id"], row.get("speaker"), row.get("recognizer"), row["text"][:300]))
    )
    line = {"id": row["id"], "lead": row["errors_found"], "about": about}
    if row.get("audio"):
        identity = [row["audio"], str(row.get("offset")), str(row["duration"])]
        line["audio"] = publish(identity, partial(_wave, row), "audio/wav")
    return line


def _wave(row: dict[str, Any]) -> bytes:
    try:
        clip = _clip_of(row)
    except EarmarkError:
        return b""  # the button then says that there is no audio
    return encode_audio(clip.samples, clip.rate)
