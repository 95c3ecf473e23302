"""Where sentences, results and recordings come from, as plain data that any process reads the same way."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import get_args

import pandas as pd

from ..corpora.recordings import read_recordings
from ..corpora.sentence_files import pages_of
from ..corpora.sentences import (
    Blank,
    Sentences,
    read_results,
    read_sheet,
    read_texts,
    require_offsets,
    text_key,
)
from ..errors import EarmarkError
from ..requests import Context
from ..storage.documents import Format, R, ResultKind
from ..storage.files import digest_of
from ..storage.sets import SETS
from ..storage.workspace import LOCAL_OWNER, workspace
from ..tables.sheet import Sheet, make_sheet
from .readings import merge_results, sentences_read

_STORED_FORMAT = re.compile(rb'\{\s*"format":\s*"earmark\.([\w-]+)"')


@dataclass(frozen=True, eq=False)
class Transcripts:
    """What a recognizer heard. `rows` are as in `Sentences`, with `hypothesis`."""

    model: str
    rows: pd.DataFrame = field(repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)

    @property
    def key(self) -> str:
        return digest_of([self.model, self.rows.to_csv()])

    @property
    def title(self) -> str:
        ids, speakers = self.results.values("id"), set(self.results.values("speaker")) - {""}
        who = f" by {next(iter(speakers)) if len(speakers) == 1 else f'{len(speakers):,} speakers'}"
        what = ids[0] if len(ids) == 1 else f"{len(ids):,} recordings ({ids[0]} to {ids[-1]})"
        return f"{self.model} on {what}{who * bool(speakers)}"

    @property
    def results(self) -> Sentences:
        times = dict.fromkeys(self.rows.columns.intersection(["duration", "offset"]), float)
        return Sentences(f"{self.model}'s transcripts", self.rows.astype(times), self.notes)


@dataclass(frozen=True)
class SentenceIds:
    """The ids that sentences had, which scripts, recordings and results go on using."""

    name: str
    ids: list[str]
    texts: list[str]


class _TranscriptsKind(ResultKind[Transcripts]):
    def load(self, path: Path) -> Transcripts:
        """Open stored transcripts, or the CSV file named after the recognizer that release 0.1.0 left."""
        return (
            Transcripts(path.stem, read_results(path, blank="missed").rows)
            if path.suffix == ".csv"
            else super().load(path)
        )


TRANSCRIPTS = _TranscriptsKind(
    "transcripts", 1, Transcripts, "Transcripts", "transcripts", earlier=("jobs/transcribe/*/*.csv",)
)
SENTENCE_IDS = Format("sentence-ids", 1, SentenceIds)


@dataclass(frozen=True)
class Source:
    """A file or a corpus folder, or the `cells` of a table in memory, for which `path` is only a name.

    `columns` are picked by role. `speaker` is every row's. `ids_file` holds `SentenceIds`: a list without ids
    takes them from there, and results without references look them up there. `blank` is what a blank
    hypothesis means, and `page` picks one of a workbook's sheets.
    """

    path: str
    columns: dict[str, str] = field(default_factory=dict)
    speaker: str | None = None
    ids_file: str = ""
    cells: dict[str, list[str]] | None = field(default=None, repr=False)
    blank: Blank | None = None
    page: str | None = None

    def __post_init__(self) -> None:
        if self.blank not in (None, *get_args(Blank)):
            raise EarmarkError(f"A blank hypothesis is missed or unrecorded, not {self.blank!r}.")

    @property
    def name(self) -> str:
        path = Path(self.path)
        is_stored = path.parent.name == TRANSCRIPTS.folder and path.is_relative_to(workspace())
        return "A table of transcripts" if is_stored else path.name

    @property
    def stamp(self) -> str:
        """A key that changes when this source does, or a file behind it."""
        path, changes = Path(self.path), []
        with suppress(OSError, ValueError):
            files = [*path.glob("*"), *path.glob("*/text"), *path.glob("etc/*")] if path.is_dir() else [path]
            changes = [(stat.st_mtime_ns, stat.st_size) for stat in map(Path.stat, files)]
        return digest_of([vars(self), sorted(changes)])

    def header(self) -> Sequence[str]:
        """The columns to pick from. A file that cannot be read has none, and says why when it is used."""
        with suppress(EarmarkError):
            table = self._table()
            return (table if isinstance(table, Sheet) else read_sheet(table, self.page)).header
        return []

    def pages(self) -> list[str]:
        with suppress(EarmarkError):
            return pages_of(Path(self.path))
        return []

    def read_texts(self) -> Sentences:
        texts = self._with_safe_audio(read_texts(self._table(), columns=self.columns, page=self.page))
        if texts.numbered and self.ids_file:
            return _with_earlier_ids(texts, SENTENCE_IDS.load(Path(self.ids_file)))
        return texts

    def read_results(self, texts: Sentences | None = None) -> Sentences:
        """Read results. A table of only ids and hypotheses takes its references from `texts`."""
        if self.ids_file:
            texts = Source(self.ids_file).read_texts()
        results = self._with_safe_audio(
            read_results(self._table(), columns=self.columns, texts=texts, blank=self.blank, page=self.page)
        )
        if self.speaker is None:
            return results
        return replace(results, rows=results.rows.assign(speaker=self.speaker))

    def read_recordings(self, texts: Sentences | None = None) -> Sentences:
        """Read recordings. `texts` are the sentences of those that are named by their ids."""
        found = read_recordings(self._table(), texts, columns=self.columns)
        return require_offsets(self._with_safe_audio(found))

    def _table(self) -> Path | Sheet:
        if self.cells is not None:
            return _sheet(self.path, self.cells)
        path = Path(self.path)
        if path.is_relative_to(workspace() / "owners") and not path.exists():
            raise EarmarkError(f"{self.name} has been deleted. Remove it here, or add it again.")
        stored = _stored_format(path)
        if stored == TRANSCRIPTS.name:
            transcripts = TRANSCRIPTS.load(path)
            cells = transcripts.rows.astype(object).fillna("").astype(str).to_dict("list")
            return replace(_sheet(transcripts.results.name, cells), notes=transcripts.notes)
        if stored == SENTENCE_IDS.name:
            earlier = SENTENCE_IDS.load(path)
            return _sheet(earlier.name, {"id": earlier.ids, "text": earlier.texts})
        return path

    def _with_safe_audio(self, table: Sentences) -> Sentences:
        """The rows, with the audio paths that an upload cannot use left blank.

        An upload has lost the folder that its relative paths start from, unless it came in a set.
        Its other paths are on the user's machine, and must not open files on a shared server.
        """
        owners, path = workspace() / "owners", Path(self.path)
        inside = path.relative_to(owners).parts if path.is_relative_to(owners) else ()
        if "audio" not in table.rows or inside[1:2] != ("uploads",):
            return table
        audio = table.rows["audio"]
        lost = audio.str.startswith(str(owners)) | (inside[0] != LOCAL_OWNER)
        if path.is_dir() or inside[2] == SETS:
            lost &= ~audio.map(os.path.normpath).str.startswith(f"{owners.joinpath(*inside[:4])}{os.sep}")
        return replace(table, rows=table.rows.assign(audio=audio.mask(lost, "")))


def store_if_possible(kind: ResultKind[R], result: R, context: Context) -> tuple[str, ...]:
    """Store a result, or give a warning. A caller outside a job has it anyway, and needs no workspace."""
    try:
        kind.store(result, context.owner)
    except EarmarkError as error:
        if context.folder:
            raise
        return (f"This will not be on the Saved page. {error}",)
    return ()


def read_all_results(sources: Sequence[Source], texts: Sentences | None) -> Sentences | None:
    return merge_results([with_sentence_ids(each.read_results(texts), texts) for each in sources])


def with_sentence_ids(results: Sentences, texts: Sentences | None) -> Sentences:
    """The results, with their sentences' ids if they have none, lest a row's number pass for one."""
    if not results.numbered:
        return results
    known = texts.values("id") if texts else []
    found = sentences_read(results, texts) if texts else [[] for _ in results.keys]
    ids = pd.Series([known[each[0]] if len(each) == 1 else "" for each in found])
    is_unclear = ids.eq("") | results.rows.filter(["speaker", "recognizer"]).assign(id=ids).duplicated(
        keep=False
    )
    return replace(results, rows=results.rows.assign(id=ids.mask(is_unclear, "row " + results.rows["id"])))


def _with_earlier_ids(texts: Sentences, earlier: SentenceIds) -> Sentences:
    held: defaultdict[str, deque[str]] = defaultdict(deque)
    for key, text in zip(earlier.ids, earlier.texts, strict=True):
        held[text_key(text)].append(key)
    numbers = (int(key) for key in earlier.ids if re.fullmatch("[0-9]{1,15}", key))
    unused = count(max(numbers, default=0) + 1)
    ids = [held[words].popleft() if held[words] else str(next(unused)) for words in texts.keys]
    if ids == texts.values("id"):
        return texts
    return replace(texts, rows=texts.rows.assign(id=ids), numbered=False).noting(
        f"{texts.name} has no ids. Its sentences keep those that they had before, and new ones get new "
        "numbers, so an id is not a line number."
    )


def _sheet(name: str, cells: dict[str, list[str]]) -> Sheet:
    return make_sheet(name, list(cells), enumerate(zip(*cells.values(), strict=True), 1))


def _stored_format(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.suffix.lower() == ".json":
            with path.open("rb") as file:
                return match[1].decode() if (match := _STORED_FORMAT.match(file.read(100))) else ""
    return ""
