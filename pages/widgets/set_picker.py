"""Choosing a set of clips, once for every page, and saying how its labels are read."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from core.audio.codec import AUDIO_SUFFIXES
from core.audio.labels import LABEL_SUFFIXES, read_label_set
from core.audio.regions import Region
from core.corpora.clip_set import ClipSource
from core.corpora.clip_table import TABLE_SUFFIXES
from core.corpora.speech_folders import is_corpus
from core.errors import EarmarkError
from core.jobs.inventory import numbered
from core.jobs.launch import launch
from core.models.yamnet import YAMNET
from core.recognition.sources import Source
from core.storage.files import digest_of, visible_files
from core.storage.sets import MOST_BYTES, MOST_FILES, is_archive, store_set, stored_sets
from core.storage.uploads import list_uploads, store_upload
from core.storage.workspace import ASSETS

from .memory import amend, fold, memorize, recall, remembered
from .model_picker import follow_audio
from .owner import current_owner
from .uploader import uploader

_MOST_LISTED = 20_000
_LIMITS = (
    f"One clip, many, or a folder as a zip file of up to {MOST_FILES:,} files and {MOST_BYTES / 10**9:g} GB "
    "unpacked. Subfolders or a metadata.csv give the classes. A larger folder is named when Earmark is "
    "started: `earmark app --data FOLDER`."
)


@dataclass(frozen=True)
class NamedSet:
    """A folder of clips as the pages offer it, with the `model` that suits it until the user picks one."""

    folder: Path
    title: str
    model: str = YAMNET

    @property
    def key(self) -> str:
        """What is chosen about a set is kept under this, so that it never applies to another."""
        return f"set.{digest_of(str(self.folder))}"

    @property
    def is_example(self) -> bool:
        return self in EXAMPLES

    def files(self, suffixes: Sequence[str] = AUDIO_SUFFIXES) -> dict[str, str]:
        """The path of each of its files of some kinds, with its name within the set."""
        return _files(self.folder, tuple(suffixes), self.folder.stat().st_mtime_ns)


DEMO_CLIPS = NamedSet(ASSETS / "clips", "Demo clips")
MOODS = NamedSet(ASSETS / "clever-hans" / "clips", "Synthetic moods", "mood-cough")
VOICES = NamedSet(ASSETS / "prioritize" / "audio", "Synthetic sentences")
EXAMPLES = (DEMO_CLIPS, MOODS, VOICES)


def offered_sets(*examples: NamedSet) -> dict[str, NamedSet]:
    """The sets by their folders: those named at the start, the examples, and uploads, newest first."""
    owner = current_owner()
    named = {path: path.name for path in map(Path, [*launch().data, *recall("sets.folders", [])])}
    uploaded = stored_sets(owner) | {path.parent: path.name for path in list_uploads(owner, "clips")}
    titles = {folder: title for folder, title in named.items() if folder.is_dir()}
    titles |= {each.folder: each.title for each in examples} | uploaded
    known = {each.folder: each for each in examples}
    return {
        str(folder): known.get(folder) or NamedSet(folder, title)
        for folder, title in zip(titles, numbered(titles.values()), strict=True)
    }


def chosen_set(*examples: NamedSet) -> NamedSet | None:
    sets = offered_sets(*examples)
    return sets.get(recall(_key())) or next(iter(sets.values()), None)


def choose_set(chosen: NamedSet) -> None:
    memorize(_key(), str(chosen.folder))


def set_holding(path: Path) -> NamedSet | None:
    """The chosen set if a file is in it, or else the first that has it."""
    sets = (chosen_set(*EXAMPLES), *offered_sets(*EXAMPLES).values())
    return next((each for each in sets if each and path.is_relative_to(each.folder)), None)


def pick_set(*examples: NamedSet) -> NamedSet | None:
    """Draw the choice among the user's sets and the `examples` that suit this page."""
    sets = offered_sets(*examples)

    def follow() -> None:
        chosen = sets.get(recall(_key()))
        follow_audio(chosen.model if chosen and chosen.is_example else None)

    return _pick("Audio", _key(), sets, default=next(iter(sets), None), after_change=follow)


def pick_other_set(label: str, key: str) -> str | None:
    """The folder of a set that has a lesser role, such as that of negatives."""
    chosen = _pick(label, key, offered_sets(), default=None)
    return str(chosen.folder) if chosen else None


def set_uploader() -> None:
    """What is uploaded becomes a set, which is then the chosen one."""
    uploader("Or upload clips, or a zip", "audio", _receive, several=True, help=_LIMITS)


def keep_clip(name: str, data: bytes) -> None:
    """Store one clip, as a set of its own, and choose that."""
    _take(store_upload(current_owner(), "clips", name, data))


def pick_source(chosen: NamedSet) -> ClipSource:
    """Draw how the set's classes are read, for a set in which the usual names do not tell."""

    def typed(label: str, name: str, placeholder: str = "Found by its name") -> str | None:
        key = f"{chosen.key}.{name}"
        return remembered(st.text_input, label, key=key, default="", placeholder=placeholder).strip() or None

    with fold("How to read these clips", "set_reading"):
        st.caption("A subfolder for each class, or a table such as metadata.csv with columns file and label.")
        table = _pick_table(chosen, "Table", "table", placeholder="Automatic")
        file, label, speaker = (typed(f"The column of {e}", e) for e in ("file names", "classes", "speakers"))
        names = typed("A pattern for the files' names", "names", "{label}_{speaker}_*")
    return ClipSource(str(chosen.folder), table, file, label, speaker, names=names)


def pick_speech(chosen: NamedSet) -> tuple[Source, Source | None]:
    """A set's recordings, and the script that says what was said in them, unless they say so themselves."""
    folder, tables = Source(str(chosen.folder)), list(chosen.files(TABLE_SUFFIXES))
    if chosen == VOICES:
        return folder, Source(str(VOICES.folder.with_name("sentences.csv")))
    if is_corpus(chosen.folder):
        return folder, None
    likely = [each for each in tables if not each.endswith(".json")] or tables
    only = likely[0] if len(likely) == 1 else None
    about = "A table with the files' paths, or a script whose ids name the files."
    if not (table := _pick_table(chosen, "What was said", "script", only, placeholder="Unknown", help=about)):
        return folder, None
    names_files = table in tables and _names_files(table, Source(table).stamp)
    return (Source(table), None) if names_files else (folder, Source(table))


def pick_negatives(chosen: NamedSet) -> tuple[str, ...]:
    folder = pick_other_set("Negatives, which hold none of the classes", f"{chosen.key}.negatives")
    return (folder,) if folder else ()


def pick_label_files(chosen: NamedSet) -> list[str]:
    """The files that say when each sound happens.

    None counts until it is chosen, since a detector's own output often lies beside its recordings.
    """
    key, inside = f"{chosen.key}.truth", chosen.files(LABEL_SUFFIXES)

    def add(added: list[Path]) -> None:
        # A corrected file takes the place of its namesake.
        names = {path.name for path in added}
        amend(key, lambda held: [*(e for e in held if Path(e).name not in names), *map(str, added)], [])

    every = {str(chosen.folder): f"All {len(inside):,} in this set"} if len(inside) > 1 else {}
    titles = _with_uploads(every | inside, recall(key, []))
    options: dict[str, Any] = {"options": list(titles), "format_func": titles.get, "placeholder": "None"}
    files = remembered(st.multiselect, "Label files", key=key, default=[], **options)
    uploader("Or upload them: Audacity, Raven, TextGrid, RTTM or any table", "truth", add, several=True)
    return files


def truth_in_set(path: Path) -> list[Region]:
    """A recording's regions in the label files that were chosen for its set."""
    holder = set_holding(path)
    if not (holder and (files := recall(f"{holder.key}.truth"))):
        return []
    return _regions(tuple(holder.files()), tuple(files)).get(path, [])


@st.cache_resource(ttl=60, max_entries=4, show_spinner=False)
def _regions(recordings: tuple[str, ...], files: tuple[str, ...]) -> dict[Path, list[Region]]:
    return read_label_set(list(map(Path, recordings)), list(map(Path, files))).regions


def _key() -> str:
    return launch().memory_key("set")


def _pick(label: str, key: str, sets: dict[str, NamedSet], **settings: Any) -> NamedSet | None:
    titles = {folder: each.title for folder, each in sets.items()}
    options: dict[str, Any] = {"options": list(titles), "format_func": titles.get, "placeholder": "None"}
    return sets.get(remembered(st.selectbox, label, key=key, **options, **settings))


def _pick_table(chosen: NamedSet, label: str, role: str, default: str | None = None, **settings: Any) -> Any:
    key = f"{chosen.key}.{role}"
    tables = _with_uploads(chosen.files(TABLE_SUFFIXES), filter(None, [recall(key)]))
    options: dict[str, Any] = {"options": list(tables), "format_func": tables.get, **settings}
    table = remembered(st.selectbox, label, key=key, default=default, **options)
    uploader("Or upload that", role, lambda paths: memorize(key, str(paths[0])))
    return table


@st.cache_data(max_entries=16, show_spinner=False)
def _names_files(table: str, stamp: str) -> bool:
    return "audio" in Source(table).read_texts().rows


def _with_uploads(titles: dict[str, str], chosen: Iterable[str]) -> dict[str, str]:
    others = (path for path in chosen if path not in titles and Path(path).is_file())
    return titles | {path: f"{Path(path).name} (added)" for path in others}


def _receive(paths: list[Path]) -> None:
    try:
        if not any(is_archive(path) or path.suffix.lower() in AUDIO_SUFFIXES for path in paths):
            kinds = ", ".join(suffix[1:] for suffix in AUDIO_SUFFIXES)
            raise EarmarkError(f"{paths[0].name} is not audio. Upload a zip file, or any of {kinds}.")
        if paths[1:] or is_archive(paths[0]):
            _take(store_set(current_owner(), paths))
        else:
            kept = Path(*paths[0].parts[:-3], "clips", *paths[0].parts[-2:])
            kept.parent.mkdir(parents=True, exist_ok=True)
            _take(paths[0].replace(kept))
    finally:
        for path in paths:
            shutil.rmtree(path.parent, ignore_errors=True)


def _take(path: Path) -> None:
    """Choose a new set, or a single clip, whose set is its folder."""
    choose_set(new := NamedSet(path if path.is_dir() else path.parent, path.name))
    if path.is_file():
        memorize(f"{new.key}.clip", str(path))
    follow_audio(None)


@st.cache_resource(ttl=60, max_entries=32, show_spinner=False)
def _files(folder: Path, suffixes: tuple[str, ...], changed_at: int) -> dict[str, str]:
    paths = [path for path in visible_files(folder) if path.suffix.lower() in suffixes]
    if len(paths) > _MOST_LISTED:
        st.caption(f"Only the first {_MOST_LISTED:,} files of a set are listed.")
    return {str(path): path.relative_to(folder).as_posix() for path in paths[:_MOST_LISTED]}
