"""A SpeechStress: what one or two recognizers heard in each recording, clean and under each condition."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..audio.clip import Clip
from ..audio.recent import recent_clip
from ..errors import EarmarkError
from ..stats import ratio_interval
from ..storage.documents import ResultKind
from ..storage.files import digest_of
from ..storage.workspace import ASSETS
from ..text.align import Alignment, align
from .conditions import Condition, edited_again
from .result import HEADING, edits_in_words, sound_key, unchanged, unpacked


@dataclass(frozen=True)
class Recording:
    """`text` is what was said. With an `offset`, it is `seconds` of its `file` from there."""

    name: str
    speaker: str
    text: str
    file: str
    offset: float | None
    seconds: float
    digest: str

    def clip(self) -> Clip:
        """Raises EarmarkError if the file has moved or changed."""
        clip = recent_clip(ASSETS / self.file)
        if self.offset is not None:
            start = round(self.offset * clip.rate)
            clip = replace(clip, samples=clip.samples[start : start + round(self.seconds * clip.rate)])
        return unchanged(clip, self.digest)


@dataclass(frozen=True)
class Heard:
    """One recognizer's transcripts. `edited` is by recording and condition, with None where not tried."""

    recognizer: str
    fingerprint: str
    clean: list[str]
    edited: list[list[str | None]]


@dataclass(frozen=True)
class Case:
    """A recording's row, a condition's column, and the places of the reference's words that it broke."""

    row: int
    column: int
    words: tuple[int, ...]


@dataclass(frozen=True)
class Rate:
    """The WER under a condition and on the same `recordings` clean. Intervals are 95%, over recordings.

    `wer` and `clean_wer` are None without words, and an interval is None for under five recordings.
    """

    column: int
    condition: Condition
    recordings: int
    wer: float | None
    interval: tuple[float, float] | None
    clean_wer: float | None
    rise_interval: tuple[float, float] | None
    broken: int

    @property
    def rise(self) -> float:
        return (self.wer or 0) - (self.clean_wer or 0)


@dataclass(frozen=True)
class FrailWord:
    """A word that was right in `said` clean readings, and broke under some condition in `broken` of them.

    `breaks` counts every pair that broke it. `first` is the case under the least harmful condition, where it
    was `heard_as` something else, or dropped.
    """

    word: str
    said: int
    broken: int
    breaks: int
    first: Case
    heard_as: str


@dataclass(frozen=True, eq=False)
class Errors:
    """One recognizer's transcripts, aligned with the references."""

    conditions: Sequence[Condition]
    clean: list[Alignment]
    edited: dict[tuple[int, int], Alignment]

    @cached_property
    def words(self) -> np.ndarray:
        return np.array([each.words for each in self.clean])

    @cached_property
    def counts(self) -> np.ndarray:
        """Word errors (recordings, conditions + 1), with the clean ones last and NaN where not tried."""
        counts = np.full((len(self.clean), len(self.conditions) + 1), np.nan)
        counts[:, -1] = [each.errors for each in self.clean]
        for pair, alignment in self.edited.items():
            counts[pair] = alignment.errors
        return counts

    @property
    def clean_wer(self) -> float:
        return float(self.counts[:, -1].sum() / max(1, self.words.sum()))

    @cached_property
    def failures(self) -> list[Case]:
        """Every pair that breaks a word, mild conditions first."""
        cases = (Case(*pair, broken_words(self.clean[pair[0]], now)) for pair, now in self.edited.items())
        return sorted(
            (each for each in cases if each.words),
            key=lambda each: (self.conditions[each.column].step, -len(each.words), each.row, each.column),
        )

    @cached_property
    def broken(self) -> int:
        """Words of recordings that broke under at least one condition."""
        return len({(each.row, word) for each in self.failures for word in each.words})

    def rate(self, column: int, rows: Iterable[int] | None = None) -> Rate:
        chosen = np.arange(len(self.clean)) if rows is None else np.array(list(rows), dtype=int)
        chosen = chosen[~np.isnan(self.counts[chosen, column])]
        errors, clean = self.counts[chosen][:, [column, -1]].astype(int).T
        words = self.words[chosen]
        return Rate(
            column,
            self.conditions[column],
            len(chosen),
            float(errors.sum() / words.sum()) if words.any() else None,
            ratio_interval(errors, words),
            float(clean.sum() / words.sum()) if words.any() else None,
            ratio_interval(errors - clean, words),
            sum(len(broken_words(self.clean[row], self.edited[row, column])) for row in chosen.tolist()),
        )

    @cached_property
    def rates(self) -> list[Rate]:
        """The largest rise over the clean audio first. Conditions that were never tried come last."""
        rates = map(self.rate, range(len(self.conditions)))
        return sorted(rates, key=lambda each: (each.wer is None, -each.rise, each.condition.step))

    @cached_property
    def frail_words(self) -> list[FrailWord]:
        """The words that break first: under the conditions that break the fewest others, then most often."""
        said = Counter(
            token
            for each in self.clean
            for token, missed in zip(each.reference.tokens, each.missed, strict=True)
            if not missed
        )
        harm = {each.column: each.broken / max(1, each.recordings) for each in self.rates}
        breaks: dict[str, list[Case]] = defaultdict(list)
        for case in sorted(self.failures, key=lambda each: harm[each.column]):
            for place in case.words:
                breaks[self.clean[case.row].reference.tokens[place]].append(
                    Case(case.row, case.column, (place,))
                )
        found = [
            FrailWord(
                word,
                said[word],
                len({(c.row, c.words) for c in cases}),
                len(cases),
                cases[0],
                self._heard_as(cases[0]),
            )
            for word, cases in breaks.items()
        ]
        return sorted(found, key=lambda each: (harm[each.first.column], -each.breaks / each.said, each.word))

    def still_fails(self, case: Case) -> bool | None:
        """Whether any of a case's words is missed. None if it was not tried."""
        alignment = self.edited.get((case.row, case.column))
        return None if alignment is None else any(alignment.missed[word] for word in case.words)

    def _heard_as(self, case: Case) -> str:
        steps = [step for step in self.edited[case.row, case.column].steps if step.kind != "insert"]
        return steps[case.words[0]].hypothesis


@dataclass(frozen=True, eq=False)
class SpeechStress:
    """A recognizer's stress test. The full sweep is every recording under every condition.

    If a budget left pairs out, `share` is the part of the full sweep's audio that was tried. Edits were
    applied at `rate`. A regression set has `cases`, and tries only those. `expected` names the edits that
    never fail the gate. `unanswered` has the digests of the recordings on which the recognizer failed even
    when clean.
    """

    source: str
    conditions: list[Condition] = field(repr=False)
    recordings: list[Recording] = field(repr=False)
    heard: list[Heard] = field(repr=False)
    normalizer: str = "english"
    rate: int = 16_000
    seed: int = 0
    share: float | None = None
    has_references: bool = True
    noise: tuple[str, ...] = ()
    cases: tuple[Case, ...] = field(default=(), repr=False)
    sounds: dict[str, str] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)
    expected: tuple[str, ...] = ()
    unanswered: tuple[str, ...] = field(default=(), repr=False)
    noise_digest: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        rows = {len(part) for each in self.heard for part in (each.clean, each.edited)}
        columns = {len(cells) for each in self.heard for cells in each.edited}
        if not self.conditions or (rows, columns) != ({len(self.recordings)}, {len(self.conditions)}):
            raise EarmarkError("A stress test needs an entry for each recording under each condition.")
        if self.seed < 0:
            raise EarmarkError(f"The seed must be 0 or more, not {self.seed}.")
        for case in self.cases:
            if case.row not in range(len(self.recordings)) or case.column not in range(len(self.conditions)):
                raise EarmarkError("A case names a recording or a condition that the test does not have.")
            words = align(self.recordings[case.row].text, "", self.normalizer).words
            if not set(case.words) <= set(range(words)):
                raise EarmarkError("A case names a word that its sentence does not have.")

    @property
    def reading(self) -> str:
        return f"Edited at {self.rate / 1000:g} kHz, with words compared under the “{self.normalizer}” rules."

    @property
    def key(self) -> str:
        asked = [self.seed, self.normalizer, self.share, self.noise, [c.identity for c in self.conditions]]
        recordings = [[each.digest, each.text, each.speaker] for each in self.recordings]
        own = [at for at, each in enumerate(self.conditions) if each.is_own]  # which may be rewritten
        heard = [
            [h.recognizer, h.fingerprint, [row[at] for row in h.edited for at in own]] for h in self.heard
        ]
        return digest_of([heard, self.noise_digest, asked, recordings])

    @property
    def name(self) -> str:
        return " and ".join(each.recognizer for each in self.heard)

    @property
    def title(self) -> str:
        count = len(self.recordings)
        what = self.recordings[0].name if count == 1 else f"{count:,} recordings ({self.source})"
        budget = f", {self.share:.0%} of the sweep" if self.share and not self.cases else ""
        return f"{self.name} on {what}, under {edits_in_words(self.conditions)}{budget}"

    @cached_property
    def errors(self) -> list[Errors]:
        """The aligned transcripts of each recognizer."""
        return [self._aligned(each) for each in self.heard]

    @cached_property
    def speakers(self) -> dict[str, list[int]]:
        """Each speaker's rows. It is empty unless there are several speakers."""
        rows = defaultdict(list)
        for row, each in enumerate(self.recordings):
            rows[each.speaker or "(unknown)"].append(row)
        return dict(sorted(rows.items())) if len(rows) > 1 else {}

    def before_and_after(self, row: int, column: int) -> tuple[Clip, Clip]:
        clip = self.recordings[row].clip().at_rate(self.rate)
        if kept := self.sounds.get(sound_key(self.recordings[row].digest, column)):
            return clip, unpacked(kept)
        return clip, edited_again(clip, self.conditions[column], self.noise, self.noise_digest, self.seed)

    def _aligned(self, heard: Heard) -> Errors:
        texts = [each.text for each in self.recordings]
        clean = [align(*pair, self.normalizer) for pair in zip(texts, heard.clean, strict=True)]
        edited = {
            (row, column): clean[row]
            if text == heard.clean[row]
            else align(texts[row], text, self.normalizer)
            for row, cells in enumerate(heard.edited)
            for column, text in enumerate(cells)
            if text is not None
        }
        return Errors(self.conditions, clean, edited)


SPEECH_STRESSES = ResultKind("speech-stress", 2, SpeechStress, heading=HEADING, folder="speech-stress")


def broken_words(clean: Alignment, edited: Alignment) -> tuple[int, ...]:
    """The places of the reference's words that were right and are now missed."""
    pairs = zip(clean.missed, edited.missed, strict=True)
    return tuple(place for place, (was, now) in enumerate(pairs) if now and not was)
