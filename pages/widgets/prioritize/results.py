"""What the recorded results say: rates, missed words, groups, a second recognizer, and each sentence."""

import math
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from core.audio.codec import encode_audio, load_audio
from core.corpora.recordings import cut_row, find_audio
from core.errors import EarmarkError
from core.prioritize import example
from core.prioritize.findings import Comparison, Findings, compare, group_columns, wer_by
from core.report.escape import for_markdown
from core.report.prioritize_figures import group_rates
from core.report.script import results_csv

from ..memory import recall, remembered
from ..messages import show_warnings, showing_errors
from ..routes import publish
from .files import rival_input
from .loading import Loaded, load
from .paging import counted, one_page, search
from .project import Project
from .sentence_list import Row, aligned_words, sentence_list

_TOP = 100
_BARS, _CHART_PIXELS = 200, 360
_TABLE_ROWS, _TABLE_PIXELS = 8, 318

# Findings are kept between reruns and hash by identity, so they are their own cache key.
_wer_by = lru_cache(maxsize=8)(wer_by)
_compare = lru_cache(maxsize=4)(compare)


def results_tab(project: Project, loaded: Loaded) -> None:
    if loaded.findings is None:
        st.info("No results yet. Record a script and bring its results back, and they are examined here.")
        return
    findings = _with_purposes(loaded.key, project.purposes, loaded.findings)
    _headline(loaded, findings)
    show_warnings(findings.cautions)
    missed, confused = st.columns(2, gap="large")
    missed.subheader("Most-missed words", anchor=False)
    _table(missed, findings.missed_words, {"word": "Word", "missed": "Times missed", "said": "Times said"})
    confused.subheader("Confusions", anchor=False)
    named = findings.confusions.head(_TOP).replace("", "(nothing)")
    _table(confused, named, {"said": "Said", "heard": "Heard", "count": "Times"})
    groups, rival = st.columns(2, gap="large")
    with groups:
        _groups(findings)
    with rival, showing_errors():
        _rival(project, loaded, findings)
    _sentences(project, loaded, findings)


def _headline(loaded: Loaded, findings: Findings) -> None:
    rates = findings.rates
    with st.container(horizontal=True, vertical_alignment="center"):
        st.metric("Word error rate", f"{rates.wer:.1%}", help="All errors over all reference words.")
        st.metric("Character error rate", f"{rates.cer:.1%}")
        st.metric("Sentences", f"{len(findings.results):,}")
        st.metric("Word errors", f"{rates.errors:,}")
        data = partial(results_csv, findings.results)
        st.download_button("Results as CSV", data, "results.csv", "text/csv", icon=":material/download:")
    st.caption(
        f"{rates.substitutions:,} misheard, {rates.deletions:,} dropped and {rates.insertions:,} inserted, "
        f"of {rates.words:,} words, after the {loaded.normalizer} normalizer. "
        f"With case and punctuation counted, the word error rate is {findings.raw_wer:.1%}."
    )
    purposes = findings.results.rows.get("purpose")
    if purposes is not None and purposes.isin(["ranked", "pinned"]).any():
        fair = _wer_by(findings, "purpose").dropna(subset="wer").query("group in ['control', 'seed']")
        figures = [
            f"{row.wer:.1%} on the random {row.group} ({row.sentences:,})" for row in fair.itertuples()
        ]
        advice = (
            f"Fair figures: {', '.join(figures)}." if figures else "Record a random control for a fair one."
        )
        st.info(
            f"Some of these sentences were chosen to fail, so this rate overstates the product's. {advice}"
        )


def _table(place: Any, rows: pd.DataFrame, titles: dict[str, str]) -> None:
    height = _TABLE_PIXELS if len(rows) > _TABLE_ROWS else "auto"
    place.dataframe(rows.head(_TOP).rename(columns=titles), hide_index=True, height=height)


def _groups(findings: Findings) -> None:
    st.subheader("Word error rate by group", anchor=False)
    if not (columns := group_columns(findings.results)):
        st.caption(
            "Add a column to the results, such as speaker, accent or microphone, to compare its groups."
        )
        return
    column = remembered(st.selectbox, "Column", key="prioritize_by", default=columns[0], options=columns)
    groups = _wer_by(findings, column)
    figure = group_rates(groups.head(_BARS), findings.rates.wer or 0.0)
    with st.container(
        height=_CHART_PIXELS if figure.layout.height > _CHART_PIXELS else "content", border=False
    ):
        st.plotly_chart(figure, key="prioritize_groups", config={"displayModeBar": False})
    st.caption(
        (f"The worst {_BARS} of {len(groups):,} groups; earmark wer --by lists all. " * (len(groups) > _BARS))
        + "Each group is followed by its number of sentences. From five, whiskers give a 95% interval."
    )


def _rival(project: Project, loaded: Loaded, findings: Findings) -> None:
    st.subheader("Against a second recognizer", anchor=False)
    if not (project.is_example or rival_input(project)) or project.rival is None:
        return
    second = load(project.texts, [project.rival], loaded.normalizer)
    assert second.findings
    paired = _compare(findings, second.findings)
    ours = example.RESULTS.stem if project.is_example else "Your results"
    theirs = for_markdown(Path(project.rival["path"]).stem)
    st.markdown(_verdict(paired, theirs))
    with st.container(horizontal=True):
        st.metric(ours, f"{paired.first_wer:.1%}")
        st.metric(theirs, f"{paired.second_wer:.1%}")
    is_notable = paired.unmatched and not project.is_example
    unmatched = f" Left out, for being in only one table: {paired.unmatched:,}." if is_notable else ""
    st.caption(
        f"Word error rates on the {counted(paired.sentences, 'recording')} that both transcribed. "
        f"The first did better on {paired.first_better:,} and the second on {paired.second_better:,}."
        + unmatched
    )


def _verdict(paired: Comparison, second: str) -> str:
    if paired.low is None or paired.high is None:
        return "**Too few shared sentences to tell them apart.**"
    interval = f"95% interval {100 * paired.low:+.1f} to {100 * paired.high:+.1f}"
    if paired.low <= 0 <= paired.high:
        return f"**No clear winner.** The second is {100 * paired.difference:+.1f} points off ({interval})."
    side = "fewer" if paired.difference < 0 else "more"
    return f"**{second} makes {side} errors**: {100 * paired.difference:+.1f} points ({interval})."


def _sentences(project: Project, loaded: Loaded, findings: Findings) -> None:
    st.subheader("Said and heard", anchor=False)
    rows = findings.results.rows.assign(errors_found=findings.counts[:, 0])
    rows = search(rows, ["text", "hypothesis", "id"], key="prioritize_result_search")
    st.caption("Most errors first. What was said stands above what was heard, both normalized.")
    listing = st.container()
    ordered = rows.sort_values("errors_found", ascending=False, kind="stable")
    page = one_page(ordered, [loaded.key, recall("prioritize_result_search")], key="prioritize_result_page")
    lines = [_line(project, findings, position, row) for position, row in page.to_dict("index").items()]
    with listing:
        sentence_list(lines, key="prioritize_results", headings=["Errors", "Said, and heard"])


def _line(project: Project, findings: Findings, position: int, row: dict[str, Any]) -> Row:
    about = " · ".join(filter(None, (row["id"], row.get("speaker"), row["text"][:300])))
    line = {"id": row["id"], "lead": row["errors_found"], "about": about}
    uploaded = {Path(file).stem: file for file in project.recordings}
    file = str(example.AUDIO / f"{row['id']}.ogg") if project.is_example else uploaded.get(row["id"])
    if file := row.get("audio") or file:
        row = row if row.get("audio") else row | {"offset": math.nan}
        identity = [file, str(row.get("offset")), str(row["duration"])]
        line["audio"] = publish(identity, partial(_wave, file, row), "audio/wav")
    return line | {"words": aligned_words(findings.alignments[position])}


def _wave(file: str, row: dict[str, Any]) -> bytes:
    try:
        clip = cut_row(load_audio(find_audio(file)), row)
    except EarmarkError:
        return b""  # the button then says that there is no audio
    return encode_audio(clip.samples, clip.rate)


@st.cache_resource(max_entries=8, show_spinner=False)
def _with_purposes(key: str, purposes: dict[str, str], _findings: Findings) -> Findings:
    """Results come back without the script's purpose column, so it is restored from the download."""
    rows = _findings.results.rows
    known = rows["id"].map(purposes).fillna("")
    if _findings.results.numbered or known.eq("").all():
        return _findings
    stated = rows["purpose"].where(rows["purpose"] != "", known) if "purpose" in rows else known
    return replace(_findings, results=replace(_findings.results, rows=rows.assign(purpose=stated)))
