"""A recognizer's stress test: recordings replayed under the shared edits, all of them or within a budget."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import chain, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..ask.asker import Asker, transcripts_folder
from ..audio.clip import Clip
from ..audio.codec import load_audio
from ..corpora.recordings import cut_row, find_audio
from ..corpora.sentences import Sentences
from ..corpora.sounds import content_of, rows_with_sounds
from ..edits.effects import EDITS
from ..errors import EarmarkError
from ..models.recognizer import NamedRecognizer, recognizer_of
from ..models.sources import short_name
from ..models.spoken_language import language_warnings, normalizer_of
from ..progress import Counting
from ..recognition.sources import Source
from ..recognition.transcribing import TranscribeRequest, readable_rows
from ..recognition.wer import ErrorAnalysis
from ..requests import Context
from ..storage.documents import ResultKind
from ..text.align import Alignment, align
from ..text.language import require_language
from ..text.normalize import DEFAULT_NORMALIZER, are_same_rules, named_language, normalizer_for
from ..units import Failed, unless_hopeless
from .conditions import EditChoice, Sweep, stored_path
from .order import Pair, spend
from .request import MOST_CLIPS, StressPlan
from .result import SOUNDS_KEPT, packed, sound_key, store_with_marks
from .speech_result import SPEECH_STRESSES, Case, Heard, Recording, SpeechStress, broken_words

if TYPE_CHECKING:
    Model = str | Callable[..., Any]
    Earlier = Path | SpeechStress
else:
    Model, Earlier = str, Path

# The harshest levels at which a stronger recognizer still understood other recordings, and one milder.
SPEECH_LEVELS = {
    "noise": (15, 10),
    "reverb": (0.6, 1),
    "phone": (7000, 3400),
    "codec": (8, 6),
    "clipping": (12, 20),
    "speed": (35, 50),
}
SPEECH_EDITS = {name: EDITS[name].at(levels) for name, levels in SPEECH_LEVELS.items()}
SET_TABLE, SET_BASELINE = "recordings.csv", "baseline.json"
_BUDGET = re.compile(r"(\d+\.?\d*|\.\d+)\s*(%|s|min|h)")
_SECONDS_IN = {"s": 1, "min": 60, "h": 3600}


@dataclass(frozen=True)
class SpeechStressRequest:
    """Replay recordings to one recognizer or two. `texts` has the sentences of files that are named by id.

    `budget` is a share of the full sweep ("20%") or the recognizers' time ("10min"), clean pass included.
    Given a `baseline`, it tries the pairs that that one tried. `most_recordings` takes a random sample.
    """

    recordings: Source | tuple[str, ...]
    recognizers: tuple[Model, ...]
    texts: Source | None = None
    edits: EditChoice = field(default_factory=EditChoice)
    budget: str | None = None
    normalizer: str | None = None
    most_recordings: int | None = None
    seed: int = 0
    baseline: Earlier | None = None

    job: ClassVar[str] = "speech-stress"
    result_kind: ClassVar[ResultKind[SpeechStress]] = SPEECH_STRESSES

    def __post_init__(self) -> None:
        if not 1 <= len(self.recognizers) <= 2:
            raise EarmarkError(f"Name one recognizer or two, not {len(self.recognizers)}.")
        if self.most_recordings is not None and self.most_recordings < 1:
            raise EarmarkError(f"A sample needs at least one recording, not {self.most_recordings}.")
        if self.budget is not None:
            _parse_budget(self.budget)
            if self.baseline:
                raise EarmarkError("A baseline already says which pairs to try, so it takes no budget.")

    def run(self, context: Context) -> SpeechStress:
        request, baseline = self.completed()
        context.progress("Reading the recordings", 0, 1)
        listed, sweep = request.listed(baseline), request.edits.resolve(SPEECH_EDITS)
        context.progress("Loading the recognizer", 0, 1)
        stress = _Run(request, request.loaded(), sweep, context).result(listed, baseline)
        return store_with_marks(SPEECH_STRESSES, stress, context.owner)

    def listed(self, baseline: SpeechStress | None = None) -> Sentences:
        source = self.recordings
        if (
            isinstance(source, Source)
            and not self.texts
            and (table := Path(source.path, SET_TABLE)).is_file()
        ):
            source = replace(source, path=str(table))
        listed = TranscribeRequest(source, self.texts).recordings()
        if baseline:
            listed = _those_of(baseline, listed)
        elif self.most_recordings and self.most_recordings < len(listed):
            listed = listed.noting(
                f"This is a random sample of {self.most_recordings:,} of the {len(listed):,} recordings."
            )
            sounds = list(map(cache(lambda name: content_of(Path(name))), listed.rows["audio"]))
            drawn = np.random.default_rng(self.seed).permutation(np.argsort(sounds, kind="stable"))
            listed = listed.where(np.isin(np.arange(len(listed)), drawn[: self.most_recordings]))
        if len(listed) > MOST_CLIPS:
            raise EarmarkError(
                f"There are more than the limit of {MOST_CLIPS:,} recordings. Take a sample (--clips)."
            )
        return listed

    def loaded(self) -> list[NamedRecognizer]:
        language = named_language(self.normalizer or DEFAULT_NORMALIZER)
        return [recognizer_of(each, language=language) for each in self.recognizers]

    def completed(self) -> tuple["SpeechStressRequest", SpeechStress | None]:
        """The request with what it leaves open taken from its baseline, and that baseline."""
        baseline = SPEECH_STRESSES.load(self.baseline) if isinstance(self.baseline, Path) else self.baseline
        if not baseline:
            return self, None
        if len(self.recognizers) > 1:
            raise EarmarkError("A baseline is compared with one recognizer. Name only the new one.")
        if self.normalizer and not are_same_rules(self.normalizer, baseline.normalizer):
            raise EarmarkError(
                f"The baseline compared words under {baseline.normalizer!r}. Use the same rules."
            )
        edits = self.edits.or_those_of(baseline.conditions, baseline.noise)
        return replace(
            self, edits=edits, normalizer=self.normalizer or baseline.normalizer, seed=baseline.seed
        ), baseline


@dataclass(frozen=True)
class PlanSpeechStress:
    """What a recognizer's stress test would cost. It times the recognizers on one recording."""

    about: SpeechStressRequest
    model: str = ""  # which picks the worker that answers

    def run(self, context: Context) -> StressPlan:
        about, baseline = self.about.completed()
        listed, conditions = about.listed(baseline), about.edits.resolve(SPEECH_EDITS).conditions
        notes: list[str] = []
        if not (first := next(readable_rows(listed, notes), None)):
            raise EarmarkError(f"None of the {len(listed):,} recordings could be read. {notes[0]}")
        passes = len(listed) * (len(conditions) + 1)
        audio = listed.rows["duration"].fillna(first[1].seconds).sum() * (len(conditions) + 1)
        seconds = float(audio * _pace(about.loaded(), first[1]))
        share = _share(about.budget, lambda: seconds, len(conditions))
        if baseline:
            share = min(1.0, (len(listed) + len(baseline.errors[0].edited)) / passes)
        passes = round(share * passes) * len(self.about.recognizers)
        return StressPlan(len(listed), len(conditions), passes, share * seconds)


def chosen_normalizer(language: str | None, normalizer: str | None) -> str | None:
    """The normalizer that the options name. It is None if neither is given, so a baseline's can apply."""
    return normalizer_for(language, normalizer or DEFAULT_NORMALIZER) if language or normalizer else None


def _those_of(baseline: SpeechStress, listed: Sentences) -> Sentences:
    """The recordings whose sound the baseline has, or all if it has none of them."""
    load, rows = lru_cache(1)(load_audio), listed.rows.to_dict("records")
    found = rows_with_sounds(
        list(listed.rows["id"]),
        lambda at: cut_row(load(find_audio(rows[at]["audio"])), rows[at]).digest,
        {each.digest: each.name for each in baseline.recordings},
    )
    return listed.where(np.isin(np.arange(len(listed)), found)) if found else listed


def _parse_budget(text: str) -> tuple[float, str]:
    if not (match := _BUDGET.fullmatch(text.strip().lower())) or not float(match[1]):
        raise EarmarkError(
            f"Cannot read the budget {text!r}. Give a share of the full sweep (20%) or a time (10min)."
        )
    return float(match[1]), match[2]


def _share(budget: str | None, full_seconds: Callable[[], float], conditions: int) -> float:
    """The part of the full sweep that a budget pays for."""
    amount, unit = _parse_budget(budget or "100%")
    share = amount / 100 if unit == "%" else amount * _SECONDS_IN[unit] / full_seconds()
    if share <= (clean := 1 / (conditions + 1)):
        raise EarmarkError(
            f"The budget is {share:.0%} of the full sweep, and the clean recordings alone take {clean:.0%}. "
            "Raise it, or take a sample (--clips)."
        )
    return min(1.0, share)


def _pace(recognizers: Sequence[NamedRecognizer], clip: Clip) -> float:
    """The recognizers' seconds for a second of audio. The first call sets up kernels."""
    timings = []
    for _ in range(2):
        began = time.perf_counter()
        for recognizer in recognizers:
            recognizer(clip)
        timings.append(time.perf_counter() - began)
    return min(timings) / clip.seconds


@dataclass
class _Run:
    request: SpeechStressRequest
    recognizers: list[NamedRecognizer]
    sweep: Sweep
    context: Context
    notes: list[str] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    clean: list[list[str]] = field(default_factory=list)  # by recording and recognizer
    edited: dict[Pair, list[str]] = field(default_factory=dict)
    broken: list[set[tuple[int, int]]] = field(default_factory=list)  # each recording's (recognizer, place)
    sounds: dict[str, str] = field(default_factory=dict)
    unanswered: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the first error under each edit

    def __post_init__(self) -> None:
        self.conditions = self.sweep.conditions
        self.normalizer = self.request.normalizer or DEFAULT_NORMALIZER
        self.rate = max(each.rate for each in self.recognizers)
        self.clip = lru_cache(1)(lambda row: self.recordings[row].clip().at_rate(self.rate))

    def result(self, listed: Sentences, baseline: SpeechStress | None) -> SpeechStress:
        has_references = any(listed.values("text"))
        for each in self.recognizers:
            self.normalizer = normalizer_of(each, self.normalizer, listed.name, listed.values("text"))
        self._hear_clean(listed, has_references)
        require_language(listed.name, [each.text for each in self.recordings], self.normalizer)
        if baseline and not has_references:
            self._take_references(baseline)
        seconds, width = np.array([each.seconds for each in self.recordings]), len(self.conditions)
        full = float(seconds.sum() * (width + 1))
        share = _share(self.request.budget, lambda: full * _pace(self.recognizers, self.clip(0)), width)
        shared = self._pairs_of(baseline) if baseline else {}
        if baseline and not shared:
            raise EarmarkError(
                "The baseline tried none of these recordings under these conditions, so there is nothing to "
                "compare. Recordings are paired by their sound and their sentence."
            )
        if share < 1:
            counter = Counting(self.context.progress, "Trying the likeliest pairs", 0)
            counter.total = round((share * full - seconds.sum()) / seconds.mean())
            whole = np.array(
                [sum(a.missed.count(False) for a in self._aligned(r, c)) for r, c in enumerate(self.clean)]
            )
            spend(
                self.conditions, whole, seconds, share * full - seconds.sum(), lambda p: self._try(p, counter)
            )
        else:
            pairs = sorted(set(shared.values())) if baseline else list(np.ndindex(len(seconds), width))
            self._try(pairs, Counting(self.context.progress, "Trying the conditions", len(pairs)))
        if not self.edited:
            raise EarmarkError(
                "The clean recordings use up the budget, so no condition could be tried. "
                "Raise it, or take a sample (--clips)."
            )
        self.notes += [
            f"Under “{edit}”, some recordings got no transcript, which counts as empty. {error}"
            for edit, error in self.failures.items()
        ]
        spent = float(seconds.sum() + sum(seconds[row] for row, _ in self.edited)) / full
        cases = [
            Case(*shared[each.row, each.column], each.words)
            for each in (baseline.cases if baseline else ())
            if (each.row, each.column) in shared
        ]
        return SpeechStress(
            source.name if isinstance(source := self.request.recordings, Source) else "your files",
            self.conditions,
            self.recordings,
            [self._heard_by(number) for number in range(len(self.recognizers))],
            self.normalizer,
            self.rate,
            self.request.seed,
            share=round(spent, 4) if share < 1 or (baseline and baseline.share) else None,
            has_references=has_references and (not baseline or baseline.has_references),
            noise=self.request.edits.noise,
            noise_digest=self.sweep.noise_digest,
            cases=tuple(cases),
            sounds=self.sounds,
            unanswered=tuple(self.unanswered),
            notes=list(dict.fromkeys([*listed.notes, *self._cautions(listed), *self.notes])),
        )

    def _hear_clean(self, listed: Sentences, has_references: bool) -> None:
        rows = deque[Recording]()

        def clips() -> Iterator[Clip]:
            for row, clip in readable_rows(
                listed, self.notes, "Hearing the clean audio", self.context.progress
            ):
                try:
                    resampled = clip.at_rate(self.rate)
                except EarmarkError as error:
                    self.notes.append(f"Left out {row['id']!r}. {error}")
                    continue
                offset = None if math.isnan(row.get("offset", math.nan)) else row["offset"]
                file, speaker = stored_path(Path(row["audio"]).absolute()), row.get("speaker", "")
                rows.append(
                    Recording(row["id"], speaker, row["text"], file, offset, clip.seconds, clip.digest)
                )
                yield resampled

        for texts in self._transcripts(clips(), lambda *_: None):
            recording = rows.popleft()
            if isinstance(texts, Failed):
                self.notes.append(f"Left out {recording.name!r}. {texts.error}")
                self.unanswered.append(recording.digest)
                continue
            self.recordings.append(recording if has_references else replace(recording, text=texts[0]))
            self.clean.append(texts)
            self.broken.append(set())
        if not self.recordings:
            raise EarmarkError(f"None of the {len(listed):,} recordings could be read. {self.notes[0]}")
        if not any(align(each.text, "", self.normalizer).words for each in self.recordings):
            raise EarmarkError("There are no words in these recordings' sentences, so none can break.")

    def _take_references(self, baseline: SpeechStress) -> None:
        """Without sentences of their own, both tests must be scored against the same words."""
        texts = {each.digest: each.text for each in baseline.recordings}
        self.recordings = [replace(each, text=texts.get(each.digest, each.text)) for each in self.recordings]

    def _pairs_of(self, baseline: SpeechStress) -> dict[Pair, Pair]:
        """Maps the row and column of each pair that the baseline tried to its row and column in this run."""
        rows = {(each.digest, each.text): row for row, each in enumerate(self.recordings)}
        columns = {each.identity: column for column, each in enumerate(self.conditions)}
        return {
            (at, place): (rows[recording.digest, recording.text], columns[condition.identity])
            for at, recording in enumerate(baseline.recordings)
            for place, condition in enumerate(baseline.conditions)
            if baseline.heard[0].edited[at][place] is not None
            if (recording.digest, recording.text) in rows and condition.identity in columns
        }

    def _try(self, pairs: Sequence[Pair], counter: Counting) -> list[int]:
        """Transcribes the pairs, and gives the number of words that each one broke for the first time."""

        def edited(row: int, column: int) -> Clip:
            return self.sweep.change(self.clip(row), self.conditions[column], self.request.seed).render(
                self.clip(row)
            )

        counts = []
        heard = self._transcripts((edited(*pair) for pair in pairs), counter.hold, may_all_fail=True)
        for (row, column), texts in zip(pairs, heard, strict=True):
            counter.done = min(counter.done + 1, counter.total)
            counter.hold()
            condition, known = self.conditions[column], len(self.broken[row])
            if isinstance(texts, Failed):
                self.failures.setdefault(condition.edit, str(texts.error))
            self.edited[row, column] = [""] * len(self.recognizers) if isinstance(texts, Failed) else texts
            both = zip(
                self._aligned(row, self.clean[row]), self._aligned(row, self.edited[row, column]), strict=True
            )
            broke = {(who, place) for who, pair in enumerate(both) for place in broken_words(*pair)}
            self.broken[row] |= broke
            counts.append(len(self.broken[row]) - known)
            if broke and condition.is_own and len(self.sounds) < SOUNDS_KEPT:
                self.sounds[sound_key(self.recordings[row].digest, column)] = packed(edited(row, column))
        return counts

    def _transcripts(
        self, clips: Iterator[Clip], hold: Callable[..., None], *, may_all_fail: bool = False
    ) -> Iterator[list[str] | Failed]:
        heard = (
            Asker(each, transcripts_folder()).transcripts(own, self.context.pool, hold)
            for each, own in zip(self.recognizers, tee(clips, len(self.recognizers)), strict=True)
        )
        results: Iterator[str | Failed] = chain.from_iterable(zip(*heard, strict=True))
        results = results if may_all_fail else unless_hopeless(results)
        for texts in zip(*[results] * len(self.recognizers), strict=True):
            failed = next((each for each in texts if isinstance(each, Failed)), None)
            yield failed or [each for each in texts if isinstance(each, str)]

    def _aligned(self, row: int, texts: Sequence[str]) -> list[Alignment]:
        return [align(self.recordings[row].text, text, self.normalizer) for text in texts]

    def _heard_by(self, number: int) -> Heard:
        names = [short_name(each.source) for each in self.recognizers]
        name = names[number] + f" ({number + 1})" * (len(set(names)) < len(names))
        edited = [
            [
                texts[number] if (texts := self.edited.get((row, at))) else None
                for at in range(len(self.conditions))
            ]
            for row in range(len(self.recordings))
        ]
        return Heard(
            name, self.recognizers[number].fingerprint, [each[number] for each in self.clean], edited
        )

    def _cautions(self, listed: Sentences) -> list[str]:
        texts = [each.text for each in self.recordings]
        rows = listed.rows.iloc[: len(texts)].assign(text=texts, hypothesis=[each[0] for each in self.clean])
        of_models = [note for each in self.recognizers for note in language_warnings(each)]
        return [*of_models, *ErrorAnalysis(replace(listed, rows=rows), self.normalizer).cautions]
