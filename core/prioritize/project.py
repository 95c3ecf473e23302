"""What a user has given a page: sentences, results, recordings, pins, exclusions and downloaded scripts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..corpora.sentences import Sentences
from ..recognition.readings import sentences_read
from ..recognition.sources import Source
from ..storage.files import digest_of
from ..tables.sheet import clean
from .plan import RANDOM_PURPOSES

Role = Literal["results", "rival"]  # to learn from, or a second recognizer's to compare with
Script = dict[str, list[str]]  # the sentences of a script that was taken away, as `text_key`s by purpose


@dataclass(frozen=True)
class Mark:
    """A pinned or excluded sentence. It follows its `words` (a `text_key`) when the list is replaced."""

    id: str
    words: str


@dataclass(frozen=True)
class Batch:
    """One speaker's recordings, named by their sentences' ids: those in `ids_file`, or the current ones."""

    key: str
    files: tuple[str, ...]
    speaker: str = ""
    ids_file: str = ""


@dataclass(frozen=True)
class Table:
    """A table of results. If Earmark made it, `model` heard the `batch` with that key, in `language`."""

    source: Source
    role: Role = "results"
    batch: str = ""
    model: str = ""
    language: str = ""

    @property
    def key(self) -> str:
        return digest_of([self.source.path, self.role, self.batch])


@dataclass
class Project:
    """A page's files and choices. `ids_file` has the ids of every sentence that was ever on the list."""

    texts: Source | None = None
    ids_file: str = ""
    tables: list[Table] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    pinned: list[Mark] = field(default_factory=list)
    excluded: list[Mark] = field(default_factory=list)
    scripts: list[Script] = field(default_factory=list)

    def sources(self, role: Role) -> tuple[Source, ...]:
        return tuple(table.source for table in self.tables if table.role == role)

    def untranscribed(self, model: str, role: Role, language: str | None = None) -> list[Batch]:
        wanted = (model, role, language or "")
        done = {table.batch for table in self.tables if (table.model, table.role, table.language) == wanted}
        return [batch for batch in self.batches if batch.key not in done]


def marked_ids(marks: Sequence[Mark], texts: Sentences) -> dict[Mark, str]:
    """The id that each marked sentence has in this list, if it is there."""
    wanted = {mark.words for mark in marks}
    ids: defaultdict[str, list[str]] = defaultdict(list)
    for key, words in zip(texts.values("id"), texts.keys, strict=True) if marks else ():
        if words in wanted:
            ids[words].append(key)
    found = {mark: mark.id for mark in marks if mark.id in ids[mark.words]}
    for mark in (mark for mark in marks if mark not in found):
        if free := [key for key in ids[mark.words] if key not in found.values()]:
            found[mark] = free[0]
    # A mark of release 0.1.0 has no words if its list could not be read.
    return found | {m: m.id for m in marks if not m.words and texts.rows["id"].eq(m.id).any()}


def with_purposes(results: Sentences, texts: Sentences | None, scripts: Sequence[Script]) -> Sentences:
    """Add why each sentence was recorded, unless its table says so.

    Many scripts are downloaded and never recorded, so only those that are needed to account for the results
    count. A sentence that is in both a random sample and a ranked script counts for the sample, which would
    otherwise lose its hardest sentences. But if under half of the rest of that sample came back, the sample
    is taken as not recorded.
    """
    if not scripts:
        return results
    words = results.keys
    if texts:
        found = zip(sentences_read(results, texts), words, strict=True)
        words = [texts.keys[read[0]] if read else key for read, key in found]
    recorded, used = set(words), _scripts_read(set(words), scripts)
    chosen = {
        key: purpose
        for script in used
        for purpose in script.keys() - RANDOM_PURPOSES
        for key in script[purpose]
    }
    purposes = dict(chosen)
    for purpose, sample in ((each, set(script.get(each, []))) for script in used for each in RANDOM_PURPOSES):
        if 2 * len((rest := sample - chosen.keys()) & recorded) >= len(rest) or rest == sample:
            purposes |= dict.fromkeys(sample, purpose)
    column = [
        stated or purposes.get(key, "") for stated, key in zip(results.values("purpose"), words, strict=True)
    ]
    return replace(results, rows=results.rows.assign(purpose=column)) if any(column) else results


def with_recordings(results: Sentences, texts: Sentences | None, batches: Sequence[Batch]) -> Sentences:
    """The results, in which one that names no `audio` gets the one recording that must be of it, if any."""
    files: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for batch in batches:
        for file in batch.files:
            files[clean(Path(file).stem).casefold()].append((batch.speaker.casefold(), file))
    if not files:
        return results
    ids, speakers = ([cell.casefold() for cell in results.values(each)] for each in ("id", "speaker"))
    readers = Counter(key for key, *_ in set(zip(ids, speakers, results.keys, strict=True)))
    known = [key.casefold() for key in texts.values("id")] if texts else []
    read, listed = sentences_read(results, texts) if texts else [], set(known)

    def recording(at: int) -> str:
        key, speaker = ids[at], speakers[at]
        if key in listed and not (read[at] and known[read[at][0]] == key):
            return ""  # the file is named after another sentence
        if speaker and (takes := [file for who, file in files[key] if who == speaker]):
            return takes[-1]
        if len(set(files[key])) == readers[key] == 1 and not (speaker and files[key][0][0]):
            return files[key][0][1]
        return ""

    rows = results.rows.assign(audio=[own or recording(at) for at, own in enumerate(results.values("audio"))])
    if "offset" in rows:  # it belongs to the file that the row itself names
        rows["offset"] = rows["offset"].where(list(map(bool, results.values("audio"))))
    return replace(results, rows=rows)


def _scripts_read(recorded: set[str], scripts: Sequence[Script]) -> list[Script]:
    """Find the scripts that were recorded, by repeatedly taking the one most like the remaining results."""
    sentences = [{key for keys in script.values() for key in keys} for script in scripts]
    left, used = set(recorded), []
    while likeness := {
        at: len(each & recorded) / len(each) * len(each & left)
        for at, each in enumerate(sentences)
        if each & left
    }:
        best = max(likeness, key=likeness.__getitem__)
        used.append(scripts[best])
        left -= sentences[best]
    return used
