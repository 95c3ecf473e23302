"""Setting up a recognizer's stress test: its recordings, their sentences, and the pairs that it tries."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..ask.answer import Answer
from ..ask.asker import Asker, Outcome, transcripts_folder
from ..audio.clip import Clip
from ..errors import EarmarkError
from ..models.recognizer import recognizer_of
from ..models.sources import short_name
from ..models.spec import ModelSpec
from ..models.spoken_language import language_warnings, normalizer_of
from ..recognition.sources import Source
from ..recognition.transcribing import TranscribeRequest
from ..recognition.wer import ErrorAnalysis
from ..requests import Context
from ..text.language import require_language
from ..text.normalize import DEFAULT_NORMALIZER, named_language
from .conditions import SPEECH_EDITS, Condition
from .files import SET_TABLE
from .listing import Entry, Listing
from .options import StressOptions, StressPlan
from .result import Case, Said, Stress, Tried
from .run import run

_SECONDS_IN = {"s": 1, "min": 60, "h": 3600}


class RecognizerSetup:
    """A recognizer's test, as pairs of a recording and a condition. A budget or baseline leaves some out."""

    def __init__(self, request: StressOptions, baseline: Stress | None) -> None:
        self.request, self.baseline, self.sweep = request, baseline, request.edits.resolve(SPEECH_EDITS)
        source = request.recordings or ()
        title = source.name if isinstance(source, Source) else "your files"
        if isinstance(source, Source) and not request.texts and Path(source.path, SET_TABLE).is_file():
            source = replace(source, path=str(Path(source.path, SET_TABLE)))
        self.listed = TranscribeRequest(source, request.texts).recordings()
        every = [
            Entry(
                r["id"], r["audio"], r.get("speaker", ""), r["text"], r.get("offset", math.nan), r["duration"]
            )
            for r in self.listed.rows.to_dict("records")
        ]
        earlier = {each.digest: each.name for each in baseline.clips} if baseline else {}
        self.listing = Listing(title, every, list(self.listed.notes)).sample(
            request.most_clips, request.seed, earlier, evenly=False
        )
        self.rules, texts = request.normalizer or DEFAULT_NORMALIZER, [e.text for e in self.listing.entries]
        self.models = [
            recognizer_of(each, language=named_language(self.rules)) for each in request.recognizers
        ]
        for each in self.models:
            self.rules = normalizer_of(each, self.rules, self.listed.name, texts)
        self.has_references = any(texts)
        self.askers = [Asker(each, transcripts_folder()) for each in self.models]
        # Without sentences of their own, both tests must be scored against the same words.
        self.texts = {c.digest: c.truth for c in baseline.clips} if baseline and not any(texts) else {}
        # Only a plan, a budget or a baseline needs the recordings decoded before they are tried.
        self.is_whole = not (baseline or request.budget)

    @cached_property
    def rows(self) -> list[Tried]:
        return [self._with_text(tried) for tried, _ in self.listing.read(self.models[0].rate)]

    @cached_property
    def is_tried(self) -> np.ndarray:
        """For each recording and condition, whether that pair is tried."""
        return self._those_of(self.baseline) if self.baseline else self._within_budget()

    def _seconds(self, conditions: np.ndarray | int) -> float:
        """The audio to be heard, if each recording is tried clean and under so many conditions."""
        return float(np.sum(np.array([each.seconds for each in self.rows]) * (conditions + 1)))

    def plan(self) -> StressPlan:
        (clips, conditions), pairs = self.is_tried.shape, int(self.is_tried.sum())
        seconds = self._time_for(self._seconds(self.is_tried.sum(axis=1)))
        return StressPlan(clips, conditions, (clips + pairs) * len(self.models), seconds)

    def run(self, context: Context) -> Stress:
        tests = [self._test(number, context) for number in range(len(self.models))]
        heard = [{_place(each): each for each in test.clips} for test in tests]
        # Where nobody says what was said, the first recognizer's clean transcript stands for it.
        truths = {
            place: each.truth if self.has_references or each.digest in self.texts else each.untouched.answer
            for place, each in heard[0].items()
            if place in heard[-1]
        }
        baseline = self.baseline
        first, *others = (
            replace(
                test,
                clips=[replace(own[place], truth=truth) for place, truth in truths.items()],
                normalizer=self.rules,
                has_references=self.has_references and (not baseline or baseline.has_references),
            )
            for test, own in zip(tests, heard, strict=True)
        )
        require_language(self.listed.name, list(truths.values()), self.rules)
        if not any(first.aligned(each).words for each in first.clips):
            raise EarmarkError("There are no words in these recordings' sentences, so none can break.")
        table = self.listed.rows.iloc[: len(truths)].assign(text=list(truths.values()), hypothesis="")
        notes = [note for each in self.models for note in language_warnings(each)]
        notes += ErrorAnalysis(replace(self.listed, rows=table), self.rules).cautions
        share = None
        if baseline.share if baseline else not (self.is_whole or self.is_tried.all()):
            share = round(self._seconds(self.is_tried.sum(axis=1)) / self._seconds(len(first.conditions)), 4)
        return replace(
            first,
            second=others[0] if others else None,
            share=share,
            cases=_cases_of(baseline, first) if baseline else (),
            skipped=tests[-1].skipped | first.skipped,
            notes=list(dict.fromkeys([*first.notes, *tests[-1].notes, *notes])),
        )

    def _test(self, number: int, context: Context) -> Stress:
        names, model = [short_name(each.source) for each in self.models], self.models[number]
        name = names[number] + f" ({number + 1})" * (len(set(names)) < len(names))
        spec = ModelSpec(name, sample_rate=model.rate, fingerprint=model.fingerprint)
        pairs = () if self.is_whole else zip(self.rows, self.is_tried, strict=True)
        columns = {_place(row): np.flatnonzero(own).tolist() for row, own in pairs}
        usual = range(len(self.sweep.conditions) * self.is_whole)
        asked = (
            (self._with_text(tried), clip, columns.get(_place(tried), usual))
            for tried, clip in self.listing.read(model.rate)
        )
        return run(
            self.askers[number], spec, _read, asked, self.listing, self.sweep, self.request.seed, context
        )

    def _with_text(self, tried: Tried) -> Tried:
        return replace(tried, truth=self.texts.get(tried.digest, tried.truth))

    def _time_for(self, audio_seconds: float) -> float:
        clip: Clip = next(self.listing.read(self.models[0].rate))[1]
        return sum(asker.cost(clip, audio_seconds / clip.seconds).seconds for asker in self.askers)

    def _those_of(self, baseline: Stress) -> np.ndarray:
        old = {
            (each.digest, each.truth, condition.identity)
            for each in baseline.clips
            for condition, said in zip(baseline.conditions, each.edited, strict=True)
            if said
        }
        is_tried = [
            [(r.digest, r.truth, c.identity) in old for c in self.sweep.conditions] for r in self.rows
        ]
        if not np.any(is_tried):
            raise EarmarkError(
                "The baseline tried none of these recordings under these conditions, so there is nothing to "
                "compare. Recordings are paired by their sound and their sentence."
            )
        return np.array(is_tried)

    def _within_budget(self) -> np.ndarray:
        (amount, unit), seconds = self.request.spending, np.array([each.seconds for each in self.rows])
        clean, full = self._seconds(0), self._seconds(len(self.sweep.conditions))
        share = amount / 100 if unit == "%" else amount * _SECONDS_IN[unit] / self._time_for(full)
        own, left = clean / full, math.inf if share >= 1 else share * full - clean
        if not (is_tried := harshest_first(self.sweep.conditions, seconds, left, self.request.seed)).any():
            raise EarmarkError(
                f"The budget is {share:.0%} of the full sweep, and the clean recordings alone take "
                f"{own:.0%}, so no condition can be tried. Raise it, or take a sample (--clips)."
            )
        return is_tried


def harshest_first(
    conditions: Sequence[Condition], seconds: np.ndarray, budget: float, seed: int
) -> np.ndarray:
    """Which pairs (recordings, conditions) fit in `budget` seconds of audio.

    Each edit's harshest level comes first, and every recording is tried before any is repeated. Learning
    the order from the results so far found no more broken words than chance explains.
    """
    harshest = {each.direction: each.step for each in conditions}
    milder = np.array([harshest[each.direction] - each.step for each in conditions])
    is_tried = np.zeros((len(seconds), len(conditions)), bool)
    rows = np.random.default_rng(seed).permutation(len(seconds))
    for columns in (np.flatnonzero(milder == steps) for steps in np.unique(milder)):
        for turn, place in np.ndindex(len(columns), len(rows)):
            if seconds[row := rows[place]] <= budget + 1e-9:
                is_tried[row, columns[(turn + place) % len(columns)]] = True
                budget -= seconds[row]
    return is_tried


def _read(tried: Tried, untouched: Answer) -> tuple[str, Callable[[Outcome], Said | None]]:
    """A recognizer's `Reader`. A failure counts as an empty transcript."""
    return "", lambda answer: Said((isinstance(answer, Answer) and answer.text) or "")


def _place(tried: Tried) -> tuple[str, str, str]:
    return tried.name, tried.file, tried.digest


def _cases_of(baseline: Stress, now: Stress) -> tuple[Case, ...]:
    """The baseline's cases, by their rows and columns in this test."""
    rows = {(each.digest, each.truth): row for row, each in enumerate(now.clips)}
    columns = {each.identity: column for column, each in enumerate(now.conditions)}
    return tuple(
        Case(rows[sound], columns[condition], case.words)
        for case in baseline.cases
        if (sound := (baseline.clips[case.row].digest, baseline.clips[case.row].truth)) in rows
        if (condition := baseline.conditions[case.column].identity) in columns
    )
