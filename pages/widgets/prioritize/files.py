"""Bringing in the user's sentences, tables of results and recordings."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.corpora.sentences import Sentences
from core.corpora.speech_folders import is_corpus
from core.jobs.workers import workers
from core.models.recognizer import SUGGESTED_RECOGNIZERS
from core.prioritize.project import Batch, Role, Table
from core.prioritize.project_file import TranscribeProjectRequest
from core.recognition.sources import Source
from core.report.escape import for_markdown
from core.storage.files import digest_of
from core.storage.sets import is_archive, store_set
from core.storage.uploads import store_upload
from core.tables.sheet import count_of, first_few

from ..jobs import follow_latest, is_running
from ..memory import remembered
from ..messages import show_warnings, showing_errors
from ..owner import current_owner
from ..recognizer_picker import check_recognizer, pick_recognizer
from ..set_picker import NamedSet, offered_sets
from ..uploader import uploader
from .loading import OpenProject, guarded, results_of, texts_of

_TEXT_ROLES = {"text": "Sentence", "id": "Id", "duration": "Duration (seconds)"}
_RESULT_ROLES = {"text": "What was said", "hypothesis": "What was heard", "id": "Id", "speaker": "Speaker"}
_USES = {"results": "Results to learn from", "rival": "A second recognizer to compare"}
_BLANKS = {"unrecorded": "Not recorded yet", "missed": "Recorded, and the recognizer heard nothing"}
_MOST_NOTES = 10


def texts_input(opened: OpenProject) -> None:
    file, source = opened.file, opened.project.texts
    label = "One sentence a line, or CSV, TSV, xlsx, a NeMo manifest, Kaldi's text, or a zipped corpus"

    def receive(paths: list[Path]) -> None:
        file.use_texts(store_set(current_owner(), paths) if is_archive(paths[0]) else paths[0])

    uploader(label, "sentences", receive)
    if source is None:
        _paste_input(file.use_texts)
        corpora = (each for each in offered_sets().values() if is_corpus(each.folder))
        label = "Or a corpus: Kaldi, Common Voice, L2-ARCTIC or CMU ARCTIC"
        _set_input(label, "prioritize_corpus", corpora, lambda chosen: file.use_texts(chosen.folder))
        return
    row, texts = _file_row(source, lambda: texts_of(source))
    _columns_input(row, opened, source, _TEXT_ROLES, "texts")
    row.button("Remove", key="prioritize_remove_texts", on_click=guarded(file.remove_texts, source.path))
    if texts and "id" not in texts.titles and source.ids_file and not texts.numbered:
        about = "Scripts and recordings that use the earlier ids will then name other sentences."
        st.button("Number them by line instead", on_click=guarded(file.number_afresh), help=about)


def tables_input(opened: OpenProject, label: str, kind: str, role: Role = "results") -> None:
    """An uploader of tables of results, and a row for each table that the project has in this role."""
    file = opened.file
    uploader(
        label,
        kind,
        lambda paths: file.add_tables(*(Table(Source(str(p)), role) for p in paths)),
        several=True,
    )
    for table in (each for each in opened.project.tables if each.role == role):
        source = table.source
        row, results = _file_row(source, lambda: results_of(source, opened.texts))  # noqa: B023 (called at once)
        if not table.batch:
            if results and "speaker" not in results.titles and file.name != "study":
                _speaker_input(row, opened, table.key, source.speaker or "")
            _columns_input(row, opened, source, _RESULT_ROLES, table.key)
        row.button(
            "Remove", key=f"prioritize_remove_{table.key}", on_click=guarded(file.remove_table, table.key)
        )
        if opened.has_unclear_blanks(source) or source.blank:
            _blank_input(opened, source, table.key)


def show_merges(opened: OpenProject, role: Role = "results") -> None:
    """Show the notes on how readings that appear in more than one table were merged."""
    if merged := opened.results(role):
        own = {note for source in opened.sources(role) for note in results_of(source, opened.texts).notes}
        show_warnings(note for note in merged.notes if note not in own)


def recordings_input(opened: OpenProject) -> None:
    project = opened.project
    label = "Audio files, each named by its sentence's id. Add one speaker's at a time"
    uploader(label, "recordings", opened.file.add_recordings, several=True)

    def add(chosen: NamedSet) -> None:
        opened.file.add_recordings(list(map(Path, chosen.files())))

    _set_input("Or one of your sets", "prioritize_set", offered_sets().values(), add)
    for batch in project.batches:
        _batch_row(opened, batch)
    if not project.batches:
        return
    model = pick_recognizer()
    role = remembered(
        st.radio,
        "Use its output as",
        key="prioritize_use",
        default="results",
        options=list(_USES),
        format_func=_USES.get,
        horizontal=True,
    )
    if not (
        waiting := sum(len(batch.files) for batch in project.untranscribed(model, role, opened.language))
    ):
        st.caption("This recognizer has transcribed them all.")
        return
    needs = "" if opened.texts else "Add the candidate sentences first: their ids name the recordings."
    st.caption(
        f"A small recognizer takes up to a second for each short recording. "
        f"{SUGGESTED_RECOGNIZERS.get(model, '')} {needs}"
    )
    is_blocked = is_running(TranscribeProjectRequest.job) or opened.texts is None
    if st.button(
        f"Transcribe {count_of(waiting, 'recording')}",
        key="prioritize_transcribe",
        type="primary",
        disabled=is_blocked,
    ):
        with showing_errors():
            check_recognizer(model)
            workers().start(
                current_owner(), TranscribeProjectRequest(opened.file.name, model, role, opened.language)
            )
            st.rerun()


def follow_transcription() -> None:
    follow_latest(TranscribeProjectRequest.job, "Recordings")


def _batch_row(opened: OpenProject, batch: Batch) -> None:
    row = st.container(horizontal=True, vertical_alignment="center")
    names = for_markdown(first_few([Path(file).name for file in batch.files]))
    row.markdown(f":material/mic: **{count_of(len(batch.files), 'recording')}**", width="stretch", help=names)
    _speaker_input(row, opened, batch.key, batch.speaker)
    row.button(
        "Remove",
        key=f"prioritize_remove_{batch.key}",
        on_click=guarded(opened.file.remove_recordings, batch.key),
    )
    if gone := [Path(file).name for file in batch.files if not Path(file).exists()]:
        show_warnings([f"Deleted since, so they can be neither played nor transcribed: {first_few(gone)}."])


def _speaker_input(row: DeltaGenerator, opened: OpenProject, key: str, speaker: str) -> None:
    # The stored name is in the key, so that a name given in another tab shows here.
    widget = f"prioritize_speaker_{key}_{digest_of(speaker)}"
    row.text_input(
        "Speaker",
        speaker,
        key=widget,
        max_chars=100,
        placeholder="Speaker",
        label_visibility="collapsed",
        width=130,
        on_change=guarded(lambda: opened.file.name_speaker(key, st.session_state[widget])),
    )


def _blank_input(opened: OpenProject, source: Source, key: str) -> None:
    widget = f"prioritize_blank_{key}_{source.blank}"
    st.radio(
        "Rows with no hypothesis",
        list(_BLANKS),
        index=list(_BLANKS).index(source.blank) if source.blank else None,
        key=widget,
        format_func=_BLANKS.__getitem__,
        on_change=guarded(lambda: opened.file.explain_blanks(source.path, st.session_state[widget])),
    )


def _paste_input(use: Callable[[Path], None]) -> None:
    def store() -> None:
        if (pasted := st.session_state["prioritize_pasted"]).strip():
            use(store_upload(current_owner(), "sentences", "pasted.txt", pasted.encode()))

    with st.form("prioritize_paste", border=False):
        st.text_area("Or paste them, one a line", key="prioritize_pasted", height=90)
        st.form_submit_button("Use these", on_click=guarded(store))


def _set_input(label: str, key: str, sets: Iterable[NamedSet], use: Callable[[NamedSet], None]) -> None:
    """Draw a box that takes in one of these sets, and then empties itself."""
    by_title = {each.title: each for each in sets}

    def choose() -> None:
        chosen, st.session_state[key] = by_title.get(st.session_state[key]), None
        if chosen:
            use(chosen)

    if by_title:
        st.selectbox(label, by_title, None, key=key, on_change=guarded(choose))


def _file_row(source: Source, read: Callable[[], Sentences]) -> tuple[DeltaGenerator, Sentences | None]:
    """Draw a file's row. Returns the row, to which buttons can be added, and the table if it can be read."""
    row, table = st.container(horizontal=True, vertical_alignment="center"), None
    with showing_errors():
        table = read()
        more = len(table.notes) - _MOST_NOTES
        show_warnings([*table.notes[:_MOST_NOTES], *[f"There are {more:,} more such notes."] * (more > 0)])
    name, count = (table.name, f" · {count_of(len(table), 'row')}") if table else (source.name, "")
    count += f" · {for_markdown(source.speaker)}" if source.speaker else ""
    row.markdown(f":material/description: **{for_markdown(name)}**{count}", width="stretch")
    return row, table


def _columns_input(
    row: DeltaGenerator, opened: OpenProject, source: Source, roles: dict[str, str], key: str
) -> None:
    def pick(role: str, widget: str) -> None:
        opened.file.pick_column(source.path, role, st.session_state[widget])

    picker = row.popover("Columns", key=f"prioritize_columns_{key}", on_change="rerun")
    if not picker.open:
        return
    if len(pages := source.pages()) > 1:
        sheet = f"prioritize_sheet_{key}"
        st.session_state[sheet] = source.page if source.page in pages else None
        pick_page = guarded(lambda: opened.file.pick_page(source.path, st.session_state[sheet]))
        picker.selectbox(
            "Sheet", pages, index=None, key=sheet, placeholder="Found by its columns", on_change=pick_page
        )
    header = _header(source.stamp, source)
    for role, label in roles.items():
        widget, picked = f"prioritize_column_{key}_{role}", source.columns.get(role)
        st.session_state[widget] = picked if picked in header else None
        on_change = guarded(pick, role, widget)
        picker.selectbox(
            label, header, index=None, key=widget, placeholder="Found by its name", on_change=on_change
        )


@st.cache_data(max_entries=16, show_spinner=False)
def _header(stamp: str, _source: Source) -> Sequence[str]:
    return _source.header()
