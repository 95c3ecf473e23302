"""A project's files read once, and what is derived from them, so that a click costs little."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import streamlit as st

from core.corpora.sentences import Sentences, read_results
from core.errors import EarmarkError
from core.prioritize.auto import RiskModel, fit_risk_model
from core.prioritize.batches import merge_results
from core.prioritize.findings import Findings, examine
from core.prioritize.inputs import Source, load_texts
from core.prioritize.plan import cautions, not_yet_recorded
from core.prioritize.ranker import Training
from core.storage.files import digest_of
from core.storage.workspace import owner_folder

from ..owner import current_owner, is_shared

MAX_TEXTS = 250_000
MAX_RESULTS = 50_000


@dataclass(frozen=True, eq=False)
class Loaded:
    """`key` changes whenever a file or one of the two settings does."""

    key: str
    normalizer: str
    keep_recorded: bool
    texts: Sentences | None
    results: Sentences | None = field(repr=False)

    @cached_property
    def left(self) -> Sentences:
        assert self.texts is not None
        return self.texts if self.keep_recorded else not_yet_recorded(self.texts, self.results)

    @cached_property
    def cautions(self) -> list[str]:
        return cautions(self.left, self.results, self.normalizer)

    @cached_property
    def findings(self) -> Findings | None:
        return None if self.results is None else examine(self.results, self.normalizer)

    @cached_property
    def training(self) -> Training:
        return Training(self.findings.alignments if self.findings else [], normalizer=self.normalizer)

    @cached_property
    def risk(self) -> RiskModel:
        return fit_risk_model(self.training)


def load(texts: Source | None, results: list[Source], normalizer: str, keep_recorded: bool = False) -> Loaded:
    key = digest_of([_stamp(texts), [_stamp(each) for each in results], normalizer, keep_recorded])
    return _load(key, normalizer, keep_recorded, texts, results)


def texts_of(source: Source) -> Sentences:
    return _texts(_stamp(source), source)


def results_of(source: Source, texts: Source | None) -> Sentences:
    return _results(_stamp(source), _stamp(texts), source, texts)


@st.cache_resource(max_entries=8, show_spinner=False)
def _load(
    key: str, normalizer: str, keep_recorded: bool, _texts: Source | None, _results: list[Source]
) -> Loaded:
    merged = merge_results([results_of(source, _texts) for source in _results])
    return Loaded(key, normalizer, keep_recorded, texts_of(_texts) if _texts else None, merged)


@st.cache_resource(max_entries=4, show_spinner="Reading the sentences")
def _texts(stamp: str, _source: Source) -> Sentences:
    return _checked(load_texts(_source), _source, MAX_TEXTS)


@st.cache_resource(max_entries=32, show_spinner="Reading the results")
def _results(stamp: str, texts_stamp: str, _source: Source, _texts: Source | None) -> Sentences:
    texts = texts_of(_texts) if _texts else None
    return _checked(
        read_results(_source["path"], columns=_source["columns"], texts=texts), _source, MAX_RESULTS
    )


def _checked(sentences: Sentences, source: Source, limit: int) -> Sentences:
    if len(sentences) > limit:
        raise EarmarkError(
            f"{sentences.name} has {len(sentences):,} rows, and this page takes {limit:,}. "
            "The commands earmark rank and earmark wer take a million."
        )
    rows, uploads = sentences.rows, owner_folder(current_owner()) / "uploads"
    if "audio" not in rows or not Path(source["path"]).is_relative_to(uploads):
        return sentences
    # An upload has lost the folder that its relative paths start from. Its other paths are on the user's
    # machine, and must not open files on a shared server.
    lost = rows["audio"].str.startswith(str(uploads)) | is_shared()
    return replace(sentences, rows=rows.assign(audio=rows["audio"].mask(lost, "")))


def _stamp(source: Source | None) -> str:
    changed = 0
    if source:
        path = Path(source["path"])
        with suppress(OSError, ValueError):
            files = [*path.glob("*"), *path.glob("*/text"), *path.glob("etc/*")] if path.is_dir() else [path]
            changed = sum(file.stat().st_mtime_ns for file in files)
    return digest_of([source, changed])
