"""Asking a recognizer about versions of one clip. Each answer serves every word, and is never asked twice."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from time import perf_counter

import numpy as np

from ...audio.clip import Clip
from ...audio.loudness import sounding
from ...audio.regions import Region
from ...edits.segments import Segments
from ...errors import EarmarkError
from ...models.recognizer import FunctionRecognizer, NamedRecognizer
from ...models.target import WordTarget
from ...storage.documents import Cache, to_plain
from ...storage.files import digest_of
from ...text.normalize import DEFAULT_NORMALIZER, RULES_VERSION
from .result import SEGMENT_SECONDS, Trial, target_of
from .sounds import Sound
from .transcript import Transcript, Word, words_of

_SOUNDING_DB, _PAUSE_SECONDS = 30, 0.15
_DROPPED_WORD_SECONDS = 0.2


@dataclass(frozen=True)
class Answer:
    """Each word's score for a sound, and its transcript. Either is None if it was not needed or available."""

    scores: list[float] | None
    text: str | None


@dataclass
class _Table:
    """The clip's own transcript, its letters' times, a pass's seconds, and the answers by sound."""

    text: str
    times: list[list[float]]
    seconds: float
    answers: dict[str, Answer] = field(default_factory=dict)


_TABLES: Cache[_Table] = Cache("word-answers", _Table)


class Listener:
    """Answers are saved under `tables`, if the recognizer has an identity. `passes` counts the new ones."""

    def __init__(
        self,
        clip: Clip,
        recognizer: NamedRecognizer,
        reference: str | None = None,
        normalizer: str = DEFAULT_NORMALIZER,
        tables: Path | None = None,
    ) -> None:
        self.clip, self.recognizer, self.passes = clip.at_rate(recognizer.rate), recognizer, 0
        self.segments = Segments.of(len(self.clip.samples), self.clip.rate, SEGMENT_SECONDS)
        self._odds = None
        if not isinstance(recognizer.loaded, FunctionRecognizer):
            from .odds import odds_of  # imports torch

            self._odds = odds_of(recognizer)
        key = digest_of(
            [_TABLES.name, RULES_VERSION, clip.digest, recognizer.fingerprint, reference, normalizer]
        )
        self._path = tables / f"{key}.json" if tables and recognizer.fingerprint else None
        self._table = (self._path and _TABLES.load(self._path)) or self._first_hearing()
        self._times = np.array(self._table.times).reshape(-1, 2)
        words = map(self._timed, words_of(self._table.text, reference, normalizer))
        self.transcript = Transcript(self._table.text, reference, tuple(words), normalizer, bool(self._odds))

    @property
    def pass_seconds(self) -> float:
        return self._table.seconds

    def knows(self, sound: Sound) -> bool:
        return _key(sound) in self._table.answers

    def hear(self, sound: Sound, *, write: bool = False) -> Answer:
        """With `write`, the answer is sure to have a text."""
        known = self._table.answers.get(key := _key(sound))
        if known and (known.text is not None or not write):
            return known
        clip, is_untouched = sound.render(self.clip), sound == Sound(self.segments)
        scores, text = None, self.transcript.text if is_untouched else None
        if self._odds and sound.keeps_time:
            self.passes += 1
            found, written = self._odds.hear(
                clip, self.transcript, self._times, write=write and not is_untouched
            )
            scores, text = found.tolist(), written if text is None else text
        elif text is None:
            self.passes += 1
            text = self.recognizer(clip)
        answer = self._table.answers[key] = Answer(scores, text and " ".join(text.split()))
        return answer

    def scores(self, sounds: Sequence[Sound], position: int) -> np.ndarray:
        """One word's score for each sound.

        If the recognizer gives only text, it is 1 if the word is written, -1 if it is put right, or else 0.
        """
        word, transcript = self.transcript.words[position], self.transcript

        def score(answer: Answer) -> float:
            if answer.scores is not None:
                return answer.scores[position]
            text = answer.text or ""
            return -1 if transcript.is_restored(word, text) else transcript.is_written(word, text)

        return np.array([score(self.hear(sound)) for sound in sounds], dtype=float)

    def outputs(self, sound: Sound, position: int) -> np.ndarray:
        """The two outputs that a `WordTarget` reads: the word's score, and whether it is written."""
        text = self.hear(sound, write=True).text or ""
        is_written = self.transcript.is_written(self.transcript.words[position], text)
        return np.r_[self.scores([sound], position), is_written]

    def target(self, position: int) -> WordTarget:
        return target_of(self.transcript, position)

    def trial(self, sound: Sound, position: int) -> Trial:
        word, transcript = self.transcript.words[position], self.transcript
        text = self.hear(sound, write=True).text or ""
        has_value = sound.keeps_time or not transcript.has_odds
        value = self.target(position).value(self.outputs(sound, position)) if has_value else None
        return Trial(
            sound, text, value, transcript.is_written(word, text), transcript.is_restored(word, text)
        )

    def save(self) -> None:
        if self._path and self.passes:
            with suppress(EarmarkError):  # it would only have saved time
                _TABLES.save(self._table, self._path)

    def _first_hearing(self) -> _Table:
        started = perf_counter()
        text = " ".join(self.recognizer(self.clip).split())
        times = []
        if self._odds and text:
            started = perf_counter()  # a network's first pass is slower than the rest
            times = self._odds.letter_times(self.clip, text).tolist()
        self.passes += 1 + bool(times)
        return _Table(text, times, perf_counter() - started)

    def _timed(self, word: Word) -> Word:
        """The word with its time. A dropped word is placed in the gap between its neighbours."""
        (first, last), times, seconds = word.letters, self._times, self.clip.seconds
        if not self._odds:
            return word
        if word.heard:
            start, end = times[first, 0], times[last - 1, 1]
        else:
            later = (at for at in range(first, len(times)) if self._table.text[at].isalnum())
            start, end = times[first - 1, 1] if first else 0, next((times[at, 0] for at in later), seconds)
            missing = max(0, _DROPPED_WORD_SECONDS - (end - start)) / 2
            start, end = max(start - missing, 0), min(end + missing, seconds)
        # An alignment gives a pause to the word beside it.
        if inside := [each for each in self._sounding if each.start < end and each.end > start]:
            start, end = max(start, inside[0].start), min(end, inside[-1].end)
        return replace(word, time=Region(round(float(start), 3), round(float(max(start, end)), 3)))

    @cached_property
    def _sounding(self) -> list[Region]:
        return sounding(self.clip, within_db=_SOUNDING_DB, pause_seconds=_PAUSE_SECONDS)


def _key(sound: Sound) -> str:
    return digest_of(to_plain(sound))
