"""The audio behind a row, and recordings matched to sentences by their file names."""

import glob
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..audio.clip import Clip
from ..audio.codec import AUDIO_SUFFIXES
from ..errors import EarmarkError
from ..storage.text import storable
from ..tables.sheet import Sheet, clean, first_few
from .local import audio_files, passed_over
from .sentences import Sentences, read_texts
from .speech_folders import is_corpus

Recording = tuple[Path, str]  # a file, and its speaker or ""


def read_recordings(
    source: Path | Sheet, texts: Sentences | None = None, *, columns: Mapping[str, str] | None = None
) -> Sentences:
    """Rows with `audio`, from a corpus, a table with paths, or audio files named by the ids of `texts`."""
    if isinstance(source, Path) and source.suffix.lower() in AUDIO_SUFFIXES and not source.is_dir():
        return match_recordings([(source.absolute(), "")], texts)
    if isinstance(source, Path) and source.is_dir() and (texts is not None or not is_corpus(source)):
        recordings = _list_recordings(source.absolute())
        used = [*(file for file, _ in recordings), *([source / texts.name] if texts else [])]
        found = match_recordings(recordings, texts).noting(*passed_over(source, used))
        return found if texts is None else found.noting(*_unrecorded(texts, found))
    if texts is not None:
        raise EarmarkError(f"With a list of sentences, name a folder of recordings, not {source.name}.")
    listed = read_texts(source, columns=columns)
    if "audio" not in listed.rows:
        raise EarmarkError(
            f"{listed.name} names no audio files. Add an audio column, or name a folder of recordings "
            f"and give {listed.name} as their script (--texts)."
        )
    return listed


def match_recordings(recordings: Sequence[Recording], texts: Sentences | None) -> Sentences:
    """A row for each file whose name is a sentence's id. Without `texts`, each file gets an empty text."""
    files = pd.DataFrame(
        [(clean(f.stem), str(storable(f)), who) for f, who in recordings], columns=["id", "audio", "speaker"]
    )
    rows, notes = files.assign(text=""), []
    if texts is not None:
        ids = texts.rows["id"].tolist()
        spelling = {key.casefold(): key for key in ids} | {key: key for key in ids}
        files["id"] = [spelling.get(stem) or spelling.get(stem.casefold()) for stem in files["id"]]
        strays = [Path(file).name for file in files["audio"][files["id"].isna()]]
        if len(strays) == len(files):
            raise EarmarkError(
                f"No recording is named after an id in {texts.name}: found {first_few(strays)}. "
                f"Name each like {ids[0]}.wav."
            )
        notes = [f"Left out, as no id in {texts.name} has the name: {first_few(strays)}."] if strays else []
        known = texts.rows.drop(columns=["audio", "offset", "speaker", "recognizer"], errors="ignore")
        rows = files.dropna().merge(known, on="id")
    if len(twice := rows[rows.duplicated(["id", "speaker"], keep=False)]):
        raise EarmarkError(
            f"Several recordings share an id: {first_few([Path(file).name for file in twice['audio']])}. "
            "Keep one take of each, or give each speaker a folder."
        )
    rows = rows if rows["speaker"].ne("").any() else rows.drop(columns="speaker")
    return Sentences("recordings", rows.assign(duration=np.nan), tuple(notes))


def cut_row(clip: Clip, row: Mapping[str, Any]) -> Clip:
    """The row's stretch of its file: all of it, unless the row has an offset."""
    if math.isnan(offset := row.get("offset", math.nan)):
        return clip
    end = None if math.isnan(row["duration"]) else round((offset + row["duration"]) * clip.rate)
    return replace(clip, samples=clip.samples[round(offset * clip.rate) : end])


def find_audio(named: str) -> Path:
    """Find a row's audio file under any audio suffix, since copies of a corpus are often re-encoded."""
    if not named:
        raise EarmarkError("No audio file is named.")
    if named.endswith("|"):
        raise EarmarkError("Its wav.scp entry is a shell command, which Earmark does not run. List files.")
    path = Path(named)
    if path.is_file():
        return path
    siblings = sorted(path.parent.glob(f"{glob.escape(path.stem)}.*"))
    return next((f for f in siblings if f.stem == path.stem and f.suffix.lower() in AUDIO_SUFFIXES), path)


def _unrecorded(texts: Sentences, found: Sentences) -> list[str]:
    absent = texts.rows["id"][~texts.rows["id"].isin(found.rows["id"])].tolist()
    counted = f"{len(absent):,} of the {len(texts):,} sentences in {texts.name}"
    return [f"No recording for {counted}: {first_few(absent)}."] if absent else []


def _list_recordings(folder: Path) -> list[Recording]:
    if not (files := audio_files(folder)):
        raise EarmarkError(f"There are no audio files in {folder}.")
    return [(file, "/".join(file.parent.relative_to(folder).parts)) for file in files]
