"""A project as it is stored and changed.

Each change reads the stored project, alters one thing and writes it back under a lock, so that two tabs, or
a tab and a job, never undo each other.
"""

import string
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import pandas as pd

from ..corpora.sentences import LOOKED_UP, Blank, Sentences, text_key
from ..errors import EarmarkError
from ..recognition.sources import SENTENCE_IDS, TRANSCRIPTS, SentenceIds, Source
from ..recognition.transcribing import TranscribeRequest
from ..requests import Context
from ..storage.choices import stored_choices
from ..storage.documents import Body, Format, from_plain, to_plain
from ..storage.files import digest_of, locked
from ..storage.workspace import owner_folder
from ..tables.sheet import clean
from .example import TEXTS
from .project import Batch, Mark, Project, Role, Script, Table
from .ranking import RANKINGS


@dataclass(frozen=True)
class _Transcription:
    model: str
    speaker: str
    recordings: tuple[str, ...]


@dataclass(frozen=True)
class _TranscriptionJob:
    request: _Transcription


_FIRST_KEY = str.maketrans(dict.fromkeys(string.punctuation + "“”–—…", " ") | dict.fromkeys("'‘’", ""))
# What release 0.1.0 left, as far as a project is made from it.
_TRANSCRIPTIONS = Format("request", 1, _TranscriptionJob)


def _with_new_keys(body: Body, _: int) -> Body:
    """Upgrade version 1, whose sentences' keys had no symbols, and whose default language was English."""
    project = from_plain(body, Project)
    sources = [project.texts, project.ids_file and Source(project.ids_file), *project.sources("results")]
    keys: dict[str, dict[str, str]] = {}  # by the old key and the id
    for table in filter(None, map(_readable_texts, [*filter(None, sources), Source(str(TEXTS))])):
        for key, text, words in zip(table.values("id"), table.values("text"), table.keys, strict=True):
            old = " ".join(text.casefold().translate(_FIRST_KEY).split()) or text
            keys.setdefault(old, {}).setdefault(key, words)

    def now(old: str) -> list[str]:
        return list(keys.get(old, {"": old}).values())

    for marks in (project.pinned, project.excluded):
        marks[:] = [Mark(m.id, keys.get(m.words, {}).get(m.id, now(m.words)[0])) for m in marks]
    for script in project.scripts:
        script |= {why: sorted({new for old in olds for new in now(old)}) for why, olds in script.items()}
    project.tables = [replace(t, language="") if t.language == "en" else t for t in project.tables]
    return to_plain(project)


_PROJECTS = Format("project", 2, Project, upgrade=_with_new_keys)


@dataclass(frozen=True)
class ProjectFile:
    """One of an owner's stored projects, whose `name` is "own", "example" or "study"."""

    owner: str
    name: str

    @property
    def path(self) -> Path:
        return owner_folder(self.owner) / "projects" / f"{self.name}.json"

    def load(self) -> Project:
        if self.path.exists():
            return _PROJECTS.load(self.path)
        if (released := self._from_first_release()) != Project():
            with self._changing() as released:
                pass
        return released

    def reset(self) -> None:
        """Start an empty project. The old file is set aside, in case it was only damaged."""
        with locked(self.path):
            with suppress(FileNotFoundError):
                self.path.replace(self.path.with_suffix(".before-reset"))
            _PROJECTS.save(Project(), self.path)

    def use_texts(self, path: str | Path) -> None:
        """Replace the list of sentences.

        They keep their ids, pins and exclusions, and results keep theirs.
        """
        with self._changing() as project:
            self._retire_texts(project)
            is_same_name = project.texts and project.texts.name == Path(path).name
            texts = Source(str(path), page=project.texts.page if project.texts and is_same_name else None)
            if project.texts and is_same_name and set(project.texts.columns.values()) <= set(texts.header()):
                texts = replace(texts, columns=project.texts.columns)
            if not (project.tables or project.batches or _shares_sentences(texts, project.ids_file)):
                project.ids_file = ""
            project.texts = replace(texts, ids_file=project.ids_file)
            self._write_down_ids(project)  # now, since the file may be deleted before it is replaced

    def remove_texts(self, path: str) -> None:
        with self._changing() as project:
            if project.texts and project.texts.path == path:
                self._retire_texts(project)
                project.texts = None

    def number_afresh(self) -> None:
        with self._changing() as project:
            project.ids_file, project.texts = "", project.texts and replace(project.texts, ids_file="")

    def pick_column(self, path: str, role: str, column: str | None) -> None:
        def picked(source: Source) -> Source:
            columns = {each: title for each, title in (source.columns | {role: column}).items() if title}
            return replace(source, columns=columns)

        self._reread(path, picked)

    def explain_blanks(self, path: str, blank: Blank | None) -> None:
        self._reread(path, lambda source: replace(source, blank=blank))

    def pick_page(self, path: str, page: str | None) -> None:
        self._reread(path, lambda source: replace(source, page=page, columns={}))

    def _reread(self, path: str, change: Callable[[Source], Source]) -> None:
        def changed(source: Source) -> Source:
            return change(source) if source.path == path else source

        with self._changing() as project:
            project.texts = project.texts and changed(project.texts)
            project.tables = [replace(table, source=changed(table.source)) for table in project.tables]

    def add_tables(self, *tables: Table) -> None:
        """Add tables of results, leaving any that is there already as it is."""
        with self._changing() as project:
            present = {table.key for table in project.tables}
            project.tables += {table.key: table for table in tables if table.key not in present}.values()

    def remove_table(self, key: str) -> None:
        with self._changing() as project:
            project.tables = [table for table in project.tables if table.key != key]

    def add_recordings(self, paths: Sequence[Path]) -> None:
        with self._changing() as project:
            files = tuple(map(str, paths))
            if not any((batch.files, batch.speaker) == (files, "") for batch in project.batches):
                project.batches.append(Batch(uuid.uuid4().hex, files))

    def remove_recordings(self, key: str) -> None:
        """Remove a batch of recordings, but keep their transcripts."""
        with self._changing() as project:
            project.batches = [batch for batch in project.batches if batch.key != key]

    def name_speaker(self, key: str, speaker: str) -> None:
        """Name the speaker of a table, or of a batch of recordings and all its transcripts."""
        name = clean(speaker)
        with self._changing() as project:
            project.batches = [replace(b, speaker=name) if b.key == key else b for b in project.batches]
            project.tables = [
                replace(table, source=replace(table.source, speaker=name or ("" if table.batch else None)))
                if key in (table.key, table.batch)
                else table
                for table in project.tables
            ]

    def add_transcripts(self, table: Table) -> None:
        """Add a batch's transcripts, in place of any that this recognizer made of it in another language."""
        with self._changing() as project:
            speaker = next((b.speaker for b in project.batches if b.key == table.batch), None)
            project.tables = [
                each
                for each in project.tables
                if (each.batch, each.model, each.role) != (table.batch, table.model, table.role)
            ]
            project.tables.append(replace(table, source=replace(table.source, speaker=speaker)))

    def mark(self, marks: Collection[Mark], state: Literal["pinned", "excluded"] | None) -> None:
        """Pin or exclude sentences. With a `state` of None, they become neither."""
        with self._changing() as project:
            project.pinned = [each for each in project.pinned if each not in marks]
            project.excluded = [each for each in project.excluded if each not in marks]
            if state:
                getattr(project, state).extend(marks)

    def note_script(self, script: pd.DataFrame) -> None:
        """Remember a script's purposes, so that `with_purposes` can restore them when results come back."""
        with self._changing() as project:
            if (purposes := _by_purpose(script)) not in project.scripts:
                project.scripts.append(purposes)

    @contextmanager
    def _changing(self) -> Iterator[Project]:
        with locked(self.path):
            project = _PROJECTS.load(self.path) if self.path.exists() else self._from_first_release()
            yield project
            _PROJECTS.save(project, self.path)

    def _write_down_ids(self, project: Project) -> None:
        if not (texts := _readable_texts(project.texts)):
            return
        earlier = _readable_texts(Source(project.ids_file)) if project.ids_file else None
        known = {
            key: text
            for each in filter(None, (earlier, texts))
            for key, text in zip(each.values("id"), each.values("text"), strict=True)
        }
        path = self.path.parent / "sentence-ids" / f"{digest_of(list(known.items()))}.json"
        SENTENCE_IDS.save(SentenceIds(f"the earlier {texts.name}", list(known), list(known.values())), path)
        project.ids_file = str(path)

    def _retire_texts(self, project: Project) -> None:
        """Before the list is replaced, tie the tables and recordings that use its ids to a copy of it."""
        self._write_down_ids(project)
        if not (project.texts and (ids_file := project.ids_file)):
            return
        for at, table in enumerate(project.tables):
            with suppress(EarmarkError):
                tied = replace(table.source, ids_file=table.source.ids_file or ids_file)
                if replace(tied, blank="missed").read_results().titles["text"] == LOOKED_UP:
                    project.tables[at] = replace(table, source=tied)
        transcribed = {table.batch for table in project.tables}
        project.batches = [
            replace(batch, ids_file=batch.ids_file or ids_file) if batch.key in transcribed else batch
            for batch in project.batches
        ]

    def _from_first_release(self) -> Project:
        """Rebuild the project from release 0.1.0, which kept it among the pages' choices, by ids alone."""
        choices = stored_choices(self.owner)
        if self.name == "study":
            roles = {role: choices.get(f"study_column_{role}") for role in ("text", "hypothesis", "id")}
            columns = {role: title for role, title in roles.items() if title}
            return Project(tables=[Table(Source(path, columns)) for path in choices.get("study_paths", [])])
        old = choices.get(f"prioritize_project_{self.name}")
        return _from_old_choices(old, self.owner, is_example=self.name == "example") if old else Project()


@dataclass(frozen=True)
class TranscribeProjectRequest:
    """Transcribes the batches that `model` has not heard yet, and adds each to the project as it ends."""

    job: ClassVar[str] = "transcribe"
    project: str
    model: str
    role: Role = "results"
    language: str | None = None

    def run(self, context: Context) -> None:
        file, failures = ProjectFile(context.owner, self.project), []
        project = file.load()
        for batch in project.untranscribed(self.model, self.role, self.language):
            texts = Source(batch.ids_file) if batch.ids_file else project.texts
            request = TranscribeRequest(batch.files, texts, self.model, batch.speaker, self.language)
            try:
                request.recordings()
            except EarmarkError as error:  # a batch of misnamed files must not hold up the others
                failures.append(error)
                continue
            path = TRANSCRIPTS.path_of(request.run(context), context.owner)
            table = Table(Source(str(path)), self.role, batch.key, self.model, self.language or "")
            file.add_transcripts(table)
        if failures:
            raise failures[0]


def _by_purpose(script: pd.DataFrame) -> Script:
    return {str(purpose): sorted(map(text_key, rows["text"])) for purpose, rows in script.groupby("purpose")}


def _readable_texts(source: Source | None) -> Sentences | None:
    with suppress(EarmarkError):
        return source.read_texts() if source else None
    return None


def _shares_sentences(source: Source, ids_file: str) -> bool:
    """Whether a list shares a sentence with earlier ones. One that cannot be read yet is assumed to."""
    if not ids_file or not (earlier := _readable_texts(Source(ids_file))):
        return False
    return not (texts := _readable_texts(source)) or not set(earlier.keys).isdisjoint(texts.keys)


def _from_old_choices(old: dict[str, Any], owner: str, *, is_example: bool) -> Project:
    project = Project(from_plain(old.get("texts"), Source | None))
    texts = _readable_texts(Source(str(TEXTS)) if is_example else project.texts)
    words: dict[str, str] = {}
    if texts:  # the release numbered some lists whose ids are now found
        words = {str(number): key for number, key in enumerate(texts.keys, 1)}
        words |= zip(texts.values("id"), texts.keys, strict=True)
    project.pinned, project.excluded = (
        [Mark(key, words.get(key, "")) for key in old.get(state, [])] for state in ("pinned", "excluded")
    )
    # The saved scripts come first: among the choices, a later script overwrote the purposes of a seed.
    listed = "the example" if is_example else texts and texts.name
    for path in RANKINGS.paths(owner):
        with suppress(EarmarkError):
            if (ranking := RANKINGS.load(path)).name == listed and len(ranking.rows):
                project.scripts.append(_by_purpose(ranking.rows))
    if purposes := [(words[key], each) for key, each in old.get("purposes", {}).items() if key in words]:
        project.scripts.append(_by_purpose(pd.DataFrame(purposes, columns=["text", "purpose"])))
    project.tables = [Table(from_plain(each, Source)) for each in old.get("results", [])]
    project.tables += [Table(from_plain(each, Source), "rival") for each in [old.get("rival")] if each]
    waiting = list(old.get("recordings", []))
    for at, table in enumerate(project.tables):
        with suppress(EarmarkError):
            asked = _TRANSCRIPTIONS.load(Path(table.source.path).with_name("request.json")).request
            batch = Batch(digest_of([asked.recordings, asked.speaker]), asked.recordings, asked.speaker)
            project.tables[at] = replace(table, batch=batch.key, model=asked.model)
            if set(batch.files) <= set(old.get("recordings", [])) and batch not in project.batches:
                project.batches.append(batch)
                waiting = [file for file in waiting if file not in batch.files]
    project.batches += [Batch(digest_of(waiting), tuple(waiting))] * bool(waiting)
    return project
