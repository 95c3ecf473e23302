"""Recordings into results."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import pandas as pd

from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.recordings import cut_row, find_audio
from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..models.recognizer import Recognizer
from ..models.transcripts import cached_transcript
from ..progress import Progress, no_progress


def transcribe(
    recordings: Sentences, recognizer: Recognizer, *, refresh: bool = False, progress: Progress = no_progress
) -> Sentences:
    """Adds `hypothesis` and the measured `duration`. Unreadable audio is left out, each with a note."""
    load: Callable[..., Clip] = lru_cache(maxsize=1)(load_audio)  # segments of one file come together
    rows, notes = [], []
    for done, row in enumerate(recordings.rows.to_dict("records")):
        progress("Transcribing", done, len(recordings))
        try:
            path = find_audio(row["audio"])
            clip = cut_row(load(path), row)
        except EarmarkError as error:
            notes.append(f"Left out {row['id']!r}. {error}")
            continue
        notes += clip.notes
        heard = cached_transcript(recognizer, clip, refresh=refresh)
        rows.append(row | {"audio": str(path), "duration": round(clip.seconds, 3), "hypothesis": heard})
    if not rows:
        raise EarmarkError(f"None of the {len(recordings):,} recordings could be read. {notes[0]}")
    return replace(recordings, rows=pd.DataFrame(rows)).noting(*dict.fromkeys(notes))
