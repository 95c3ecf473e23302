"""Recordings into results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..ask.asker import Asker, transcripts_folder
from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.recordings import cut_row, find_audio, match_recordings
from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..models.recognizer import DEFAULT_RECOGNIZER, NamedRecognizer, recognizer_of
from ..models.sources import short_name
from ..models.spoken_language import is_set_to_english, language_warnings
from ..progress import Progress, no_progress
from ..requests import Context
from ..text.language import require_language
from ..text.normalize import DEFAULT_NORMALIZER
from ..units import IN_PROCESS, Failed, Pool, unless_hopeless
from .sources import TRANSCRIPTS, Source, Transcripts

Row = dict[str, Any]
if TYPE_CHECKING:
    Audio = Source | tuple[str, ...] | tuple[Clip, ...]
    Model = str | Callable[..., Any]
else:
    Audio, Model = Source | tuple[str, ...], str


@dataclass(frozen=True)
class TranscribeRequest:
    """Transcribes `audio`, which is a source or one `speaker`'s files. `texts` has the ids that name them."""

    audio: Audio
    texts: Source | None = None
    model: Model = DEFAULT_RECOGNIZER
    speaker: str = ""
    language: str | None = None
    full_precision: bool = False
    refresh: bool = False

    def recordings(self) -> Sentences:
        texts = self.texts.read_texts() if self.texts else None
        if isinstance(self.audio, Source):
            found = self.audio.read_recordings(texts)
        elif not self.audio:
            raise EarmarkError("There are no recordings to transcribe.")
        elif clips := self._clips():
            if texts:
                raise EarmarkError("Sentences are matched to files by name. Score arrays with `wer` instead.")
            rows = {
                "id": [clip.name for clip in clips],
                "text": "",
                "duration": [clip.seconds for clip in clips],
            }
            found = Sentences("recordings", pd.DataFrame(rows))
        else:
            found = match_recordings([(Path(str(file)), self.speaker) for file in self.audio], texts)
        return replace(found, notes=(*(texts.notes if texts else ()), *found.notes))

    def run(self, context: Context) -> Transcripts:
        recordings, recognizer = self.recordings(), self._recognizer(context)
        if not self.language and is_set_to_english(recognizer):
            require_language(recordings.name, recordings.values("text"), DEFAULT_NORMALIZER)
        heard = transcribe(
            recordings,
            recognizer,
            clips=self._clips(),
            refresh=self.refresh,
            pool=context.pool,
            progress=context.progress,
        )
        name, notes = short_name(recognizer.source), (*language_warnings(recognizer), *heard.notes)
        transcripts = Transcripts(name, heard.rows.assign(recognizer=name), notes)
        TRANSCRIPTS.store(transcripts, context.owner)
        return transcripts

    def _clips(self) -> list[Clip]:
        return (
            [] if isinstance(self.audio, Source) else [each for each in self.audio if isinstance(each, Clip)]
        )

    def _recognizer(self, context: Context) -> NamedRecognizer:
        context.progress("Loading the recognizer", 0, 1)
        return recognizer_of(self.model, language=self.language, full_precision=self.full_precision)


def transcribe(
    recordings: Sentences,
    recognizer: NamedRecognizer,
    *,
    clips: Sequence[Clip] = (),
    refresh: bool = False,
    pool: Pool = IN_PROCESS,
    progress: Progress = no_progress,
) -> Sentences:
    """The rows with `hypothesis` and the measured `duration`. Unreadable audio is left out, with a note.

    `clips` are the rows' audio, where that is not in files.
    """
    read: list[Row] = []
    rows, notes = [], list[str]()
    readable: Iterable[tuple[Row, Clip]] = readable_rows(recordings, notes, "Transcribing", progress)
    if clips:
        readable = zip(recordings.rows.to_dict("records"), clips, strict=True)

    def sounds() -> Iterator[Clip]:
        for row, clip in readable:
            read.append(row)
            yield clip

    asker = Asker(recognizer, transcripts_folder())
    if refresh:
        asker.forget()
    for number, heard in enumerate(unless_hopeless(asker.transcripts(sounds(), pool))):
        if isinstance(heard, Failed):
            notes.append(f"Left out {read[number]['id']!r}. {heard.error}")
        else:
            rows.append(read[number] | {"hypothesis": heard})
    if not rows:
        raise EarmarkError(f"None of the {len(recordings):,} recordings could be read. {notes[0]}")
    return replace(recordings, rows=pd.DataFrame(rows)).noting(*dict.fromkeys(notes))


def readable_rows(
    recordings: Sentences, notes: list[str], stage: str = "", progress: Progress = no_progress
) -> Iterator[tuple[Row, Clip]]:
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
