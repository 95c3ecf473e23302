"""Recordings into results."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.recordings import cut_row, find_audio
from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..models.recognizer import Recognizer
from ..models.transcripts import transcript_unit
from ..progress import Progress, no_progress
from ..units import IN_PROCESS, Failed, Pool, Unit, run_units, unless_hopeless


def transcribe(
    recordings: Sentences,
    recognizer: Recognizer,
    *,
    refresh: bool = False,
    pool: Pool = IN_PROCESS,
    progress: Progress = no_progress,
) -> Sentences:
    """Adds `hypothesis` and the measured `duration`. Unreadable audio is left out, each with a note."""
    read: list[dict[str, Any]] = []
    rows, notes = [], list[str]()

    def units() -> Iterator[Unit[str]]:
        for row, clip in readable_rows(recordings, notes, "Transcribing", progress):
            read.append(row)
            yield transcript_unit(recognizer, clip, refresh=refresh)

    for number, heard in enumerate(unless_hopeless(run_units(units(), pool))):
        if isinstance(heard, Failed):
            notes.append(f"Left out {read[number]['id']!r}. {heard.error}")
        else:
            rows.append(read[number] | {"hypothesis": heard})
    if not rows:
        raise EarmarkError(f"None of the {len(recordings):,} recordings could be read. {notes[0]}")
    return replace(recordings, rows=pd.DataFrame(rows)).noting(*dict.fromkeys(notes))


def readable_rows(
    recordings: Sentences, notes: list[str], stage: str = "", progress: Progress = no_progress
) -> Iterator[tuple[dict[str, Any], Clip]]:
    """Each row with its true `audio` and `duration`, and its clip. The others are added to `notes`."""
    load: Callable[..., Clip] = lru_cache(maxsize=1)(load_audio)  # segments of one file come together
    for done, row in enumerate(recordings.rows.to_dict("records")):
        progress(stage, done, len(recordings))
        try:
            path = find_audio(row["audio"])
            clip = cut_row(load(path), row)
        except EarmarkError as error:
            notes.append(f"Left out {row['id']!r}. {error}")
            continue
        notes.extend(clip.notes)
        yield row | {"audio": str(path), "duration": round(clip.seconds, 3)}, clip
