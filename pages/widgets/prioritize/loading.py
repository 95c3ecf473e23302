"""The open project, and its files read once, so that a click costs little."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import ParamSpec

import streamlit as st

from core.corpora.sentences import Sentences, UnclearBlanks
from core.errors import EarmarkError
from core.prioritize import example
from core.prioritize.project import Batch, Project, Role, Script, with_purposes, with_recordings
from core.prioritize.project_file import ProjectFile
from core.prioritize.ranking import Candidates
from core.recognition.readings import merge_results
from core.recognition.sources import Source, with_sentence_ids
from core.recognition.wer import ErrorAnalysis, analyse
from core.storage.files import digest_of

from ..messages import showing_errors
from ..owner import current_owner
from ..recognizer_picker import chosen_language

P = ParamSpec("P")

LANGUAGE = "prioritize_language"
MAX_TEXTS = 250_000
MAX_RESULTS = 50_000


@dataclass(frozen=True)
class OpenProject:
    """`project` is as it was stored when this run began. Every change goes through `file`."""

    file: ProjectFile
    project: Project

    @property
    def is_example(self) -> bool:
        return self.file.name == "example"

    @property
    def language(self) -> str | None:
        return None if self.is_example else chosen_language(LANGUAGE)

    @cached_property
    def texts(self) -> Source | None:
        """The candidate sentences, or None if there are none or they cannot be read.

        Their row on the page says why.
        """
        source = self.project.texts
        return source if source and _is_readable(lambda: texts_of(source)) else None

    @property
    def is_sound(self) -> bool:
        """Whether there are sentences, and every file reads without an error or a note."""
        sources = self.sources("results")
        if self.texts is None or len(sources) < len(self.project.sources("results")):
            return False
        return not (texts_of(self.texts).notes or any(results_of(each, self.texts).notes for each in sources))

    def sources(self, role: Role) -> tuple[Source, ...]:
        """The tables that can be read."""
        sources = self.project.sources(role)
        return tuple(each for each in sources if _is_readable(results_of, each, self.texts))

    def has_unclear_blanks(self, source: Source) -> bool:
        return isinstance(_results(_stamp(source, self.texts), source, self.texts), UnclearBlanks)

    def results(self, role: Role = "results") -> Sentences | None:
        sources = self.sources(role)
        return _merged(_stamp(self.texts, *sources), sources, self.texts)

    def candidates(self, normalizer: str, *, keep_recorded: bool) -> Candidates | None:
        if self.texts is None:
            return None
        stamp = _stamp(self.texts, *self.sources("results"))
        return _candidates(stamp, normalizer, keep_recorded, texts_of(self.texts), self.results())

    def analysis(self, normalizer: str, role: Role = "results") -> ErrorAnalysis | None:
        """The errors in the results, with each reading's purpose and recording where those are known."""
        if (results := self.results(role)) is None:
            return None
        stamp, texts = _stamp(self.texts, *self.sources(role)), texts_of(self.texts) if self.texts else None
        extras = digest_of([self.project.scripts, list(map(vars, self.project.batches))])
        plain = _aligned(stamp, normalizer, results)
        return _labelled(
            (stamp, normalizer, extras), plain, texts, self.project.scripts, self.project.batches
        )


def open_project(name: str) -> OpenProject | None:
    """Open a project. If its file is damaged, show a button that starts again, and return None."""
    file = ProjectFile(current_owner(), name)
    with showing_errors():
        project = file.load()
        return OpenProject(file, example.with_example(project) if name == "example" else project)
    st.button("Set it aside and start again", on_click=guarded(file.reset))
    return None


def guarded(change: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> Callable[[], None]:
    """A widget's callback that makes this change, or says why it could not."""

    def callback() -> None:
        with showing_errors():
            change(*args, **kwargs)

    return callback


def texts_of(source: Source) -> Sentences:
    return _or_raise(_texts(source.stamp, source))


def results_of(source: Source, texts: Source | None) -> Sentences:
    return _or_raise(_results(_stamp(source, texts), source, texts))


# Failures are cached too: a large file that cannot be used would be read again at every click.
@st.cache_resource(max_entries=4, show_spinner="Reading the sentences")
def _texts(stamp: str, _source: Source) -> Sentences | EarmarkError:
    try:
        return _within(MAX_TEXTS, _source.read_texts())
    except EarmarkError as error:
        return error.with_traceback(None)


@st.cache_resource(max_entries=64, show_spinner="Reading the results")
def _results(stamp: str, _source: Source, _texts: Source | None) -> Sentences | EarmarkError:
    try:
        texts = texts_of(_texts) if _texts else None
        return with_sentence_ids(_within(MAX_RESULTS, _source.read_results(texts)), texts)
    except EarmarkError as error:
        return error.with_traceback(None)


@st.cache_resource(max_entries=8, show_spinner=False)
def _merged(stamp: str, _sources: tuple[Source, ...], _texts: Source | None) -> Sentences | None:
    return merge_results([results_of(source, _texts) for source in _sources])


@st.cache_resource(max_entries=4, show_spinner=False)
def _candidates(
    stamp: str, normalizer: str, keep_recorded: bool, _texts: Sentences, _results: Sentences | None
) -> Candidates:
    return Candidates(_texts, _results, normalizer, keep_recorded)


@st.cache_resource(max_entries=8, show_spinner=False)
def _aligned(stamp: str, normalizer: str, _results: Sentences) -> ErrorAnalysis:
    return analyse(_results, normalizer)


@st.cache_resource(max_entries=8, show_spinner=False)
def _labelled(
    key: tuple[str, ...],
    _plain: ErrorAnalysis,
    _texts: Sentences | None,
    _scripts: list[Script],
    _batches: list[Batch],
) -> ErrorAnalysis:
    results = with_purposes(_plain.results, _texts, _scripts)
    return _plain.with_columns_of(with_recordings(results, _texts, _batches))


def _within(limit: int, table: Sentences) -> Sentences:
    if len(table) > limit:
        raise EarmarkError(
            f"{table.name} has {len(table):,} rows, and this page takes {limit:,}. "
            "The commands earmark rank, wer and study take a million."
        )
    return table


def _or_raise(table: Sentences | EarmarkError) -> Sentences:
    if isinstance(table, EarmarkError):
        raise copy(table)
    return table


def _is_readable(read: Callable[P, Sentences], *args: P.args, **kwargs: P.kwargs) -> bool:
    try:
        read(*args, **kwargs)
    except EarmarkError:
        return False
    return True


def _stamp(*sources: Source | None) -> str:
    return digest_of([source and source.stamp for source in sources])
