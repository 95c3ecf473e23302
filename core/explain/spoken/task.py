"""A clip whose words are to be explained: its transcript, and the askers that give each word's score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from ...ask.answer import Change
from ...ask.asker import Asker
from ...ask.transcript import Transcript, words_of
from ...audio.clip import Clip
from ...edits.effects import Effect
from ...edits.masks import Masked
from ...edits.segments import Segments
from ...models.recognizer import FunctionRecognizer, NamedRecognizer
from ...text.normalize import DEFAULT_NORMALIZER
from .result import SEGMENT_SECONDS, Trial

Sound = TypeVar("Sound", bound=Masked | Effect)


@dataclass(frozen=True)
class WordTask:
    """Each answer serves every word of the `transcript`. The `clip` is at the recognizer's rate.

    `aligner` gave the transcript. `asker` gives the words' scores and what is written. `skimmer` may leave
    out what is written, where that saves time. For a recognizer that gives only text, all three are one.
    """

    clip: Clip
    recognizer: NamedRecognizer
    transcript: Transcript
    aligner: Asker
    asker: Asker
    skimmer: Asker

    @classmethod
    def of(
        cls,
        clip: Clip,
        recognizer: NamedRecognizer,
        reference: str | None = None,
        normalizer: str = DEFAULT_NORMALIZER,
        folder: Path | None = None,
    ) -> Self:
        """Transcribe the clip. Answers are saved under `folder`."""
        clip, ears = clip.at_rate(recognizer.rate), None
        if not isinstance(recognizer.loaded, FunctionRecognizer):
            from ...ask.odds import word_ears  # imports torch

            ears = word_ears(recognizer)
        aligner = asker = skimmer = Asker(recognizer, folder, ears=ears)
        first = aligner.answer(clip)
        text = first.text or ""
        transcript = Transcript(text, reference, words_of(text, reference, normalizer), normalizer)
        if ears:
            transcript = replace(transcript.timed(first.rows, clip), has_odds=True)
            ears = ears.scoring(clip, transcript, first.rows)
            asker = skimmer = Asker(recognizer, folder, ears=ears)
            if ears.odds.writes_slowly:
                skimmer = Asker(recognizer, folder, ears=replace(ears, writes=False))
        return cls(clip, recognizer, transcript, aligner, asker, skimmer)

    @property
    def segments(self) -> Segments:
        return Segments.of(len(self.clip.samples), self.clip.rate, SEGMENT_SECONDS)

    @property
    def queries(self) -> int:
        """How many sounds the recognizer has been asked about in this run."""
        return sum(each.queries for each in {self.aligner, self.asker, self.skimmer})

    def without(self, hidden: np.ndarray) -> Masked:
        return Masked.keeping(~hidden, self.segments)

    def outputs(self, asker: Asker, edits: Sequence[Change], position: int) -> np.ndarray:
        """What a `WordTarget` reads, of shape (edits, 2): the word's score, and whether it is written.

        Where there is only text, the score is 1 if the word is written, -1 if it is put right, or else 0.
        """
        transcript, word, found = self.transcript, self.transcript.words[position], []
        for answer in (asker.answer(self.clip, edit) for edit in edits):
            is_written = transcript.is_written(word, text := answer.text or "")
            by_text = -1 if transcript.is_restored(word, text) else is_written
            found.append([answer.rows[0, position] if answer.rows.size else by_text, is_written])
        return np.array(found, float)

    def trial(self, sound: Sound, position: int) -> Trial[Sound]:
        transcript, answer = self.transcript, self.asker.answer(self.clip, sound)
        (outputs,), text = self.outputs(self.asker, [sound], position), answer.text or ""
        has_value = answer.rows.size or not transcript.has_odds
        value = transcript.target(position).value(outputs) if has_value else None
        is_restored = transcript.is_restored(transcript.words[position], text)
        return Trial(sound, text, value, bool(outputs[1]), is_restored)
