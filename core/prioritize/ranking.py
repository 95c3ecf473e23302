"""The one way from candidate sentences and results to a recording script.

`RankRequest.run` does it all. A page keeps the `Candidates`, on which `RankRequest.plan` costs little.
"""

import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from ..corpora.sentences import Sentences
from ..errors import EarmarkError
from ..progress import Progress
from ..recognition.readings import sentences_read
from ..recognition.sources import Source, read_all_results, store_if_possible
from ..recognition.wer import ErrorAnalysis
from ..requests import Context
from ..storage.documents import Cache, ResultKind
from ..storage.files import digest_of
from ..storage.workspace import owner_folder
from ..tables.sheet import count_of, first_few
from ..text.language import require_language
from ..text.normalize import DEFAULT_NORMALIZER, language_of
from .auto import RiskModel, fit_risk_model
from .methods import METHODS, find_method, fit_aligned, language_cautions
from .plan import CHOSEN_PURPOSES, Choices, Plan, Scores, avoid_repeats, draw_seed, make_plan, speech_seconds
from .ranker import Training

_BATCH = 10_000
_QUICK_UP_TO = 3000  # sentences, for a method that trains no network
_REMEMBERED = 8


@dataclass(frozen=True, eq=False)
class Ranking:
    """A script as it went to the studio: later results would rank the sentences anew.

    `name` is the list that it was drawn from, and `rows` are those of `Plan.script`.
    """

    name: str
    rows: pd.DataFrame = field(repr=False)
    method: str = ""
    settings: str = field(default="", repr=False)
    candidates: int = 0
    already_recorded: int = 0
    minutes: float = 0.0
    expected_errors: float = 0.0
    expected_at_random: float = 0.0
    warnings: tuple[str, ...] = field(default=(), repr=False)

    @property
    def key(self) -> str:
        return digest_of([self.name, self.method, self.settings, self.rows.to_csv()])

    @property
    def title(self) -> str:
        count = count_of(len(self.rows), "sentence")
        return " · ".join(filter(None, [f"{count} from {self.name}", self.settings]))


RANKINGS = ResultKind("ranking", 1, Ranking, heading="Ranking", folder="rankings")
_SCORES: Cache[Scores] = Cache("ranking-scores", Scores)
_METHODS_VERSION = 3  # part of the scores' key: raise it when a method or the bundled prior changes


@dataclass(frozen=True, eq=False)
class Candidates:
    """The sentences on offer and the results so far, with all that is derived from them, each made once."""

    texts: Sentences
    results: Sentences | None = None
    normalizer: str = DEFAULT_NORMALIZER
    keep_recorded: bool = False

    def __post_init__(self) -> None:
        for table in filter(None, (self.texts, self.results)):
            require_language(table.name, table.values("text"), self.normalizer)

    @cached_property
    def left(self) -> Sentences:
        """The sentences to rank."""
        if self.keep_recorded or self.results is None:
            return self.texts
        recorded = [position for each in self._sentences_read for position in each]
        left = self.texts.where(~np.isin(np.arange(len(self.texts)), recorded))
        if not len(left):
            raise EarmarkError(
                f"Every sentence of {self.texts.name} already has a result, so none is left to rank. Add new "
                "sentences, or rank recorded ones too (under Settings, or --keep-recorded on the command "
                "line)."
            )
        return left

    @cached_property
    def analysis(self) -> ErrorAnalysis | None:
        return None if self.results is None else ErrorAnalysis(self.results, self.normalizer)

    @cached_property
    def training(self) -> Training:
        return Training(self.analysis.alignments if self.analysis else [], normalizer=self.normalizer)

    @cached_property
    def risk(self) -> RiskModel:
        """The model that gives the expected errors, whichever method ranks."""
        return fit_risk_model(self.training)

    @cached_property
    def cautions(self) -> list[str]:
        """Reasons to trust a ranking less."""
        return list(self._cautions())

    def score(self, method: str, seed: int, progress: Progress) -> Scores:
        progress("Learning from the results", 0, 1)
        training = replace(self.training, seed=seed, progress=progress)
        ranker = None if method == "auto" else fit_aligned(method, training)
        written = self.left.values("text")
        speech, _ = speech_seconds(written, self.left.rows["duration"].to_numpy(), training.language)
        expected = np.zeros(len(written))
        for start in range(0, len(written), _BATCH):
            progress("Scoring sentences", start, len(written))
            expected[start : start + _BATCH] = self.risk.expected_errors(written[start : start + _BATCH])
        return Scores(expected, speech, ranker(written, speech) if ranker else None)

    @cached_property
    def digest(self) -> str:
        """A hash of everything that the scores depend on."""
        pairs = self.results.pairs if self.results else []
        return digest_of([self.left.values("text"), self.left.values("duration"), pairs, self.normalizer])

    @cached_property
    def scored(self) -> dict[tuple[str, int], Scores]:
        """The latest few scores, by method and seed."""
        return {}

    @cached_property
    def plan(self) -> Callable[[Scores, Choices, bool, bool], Plan]:
        """A cached `plan(scores, choices, is_varied, is_shuffle)`, so that a page can ask at every click."""
        # A strong reference would make a cycle, which keeps large plans in memory after a page drops them.
        candidates = weakref.proxy(self)

        @lru_cache(_REMEMBERED)
        def varied(scores: Scores, choices: Choices) -> Scores:
            return avoid_repeats(candidates.left, scores, candidates.risk, choices)

        @lru_cache(_REMEMBERED // 2)
        def plan(scores: Scores, choices: Choices, is_varied: bool, is_shuffle: bool) -> Plan:
            # The budget and the control play no part in avoiding repeats, so they can change freely.
            scores = varied(scores, replace(choices, budget=None, control=0)) if is_varied else scores
            return make_plan(candidates.left, scores, choices, shuffled=is_shuffle)

        return plan

    @cached_property
    def _sentences_read(self) -> list[list[int]]:
        return sentences_read(self.results, self.texts) if self.results else []

    def _cautions(self) -> Iterator[str]:
        texts, results = self.left, self.results
        if repeats := len(texts) - len(set(texts.keys)):
            yield (
                f"Sentences in {texts.name} that repeat an earlier one: {repeats:,}. Every copy is ranked, "
                "but the copies can be moved down (--varied)."
            )
        if results is None or self.analysis is None:
            return
        if not self.analysis.rates.errors:
            yield "The results hold no errors, so they cannot say which words are hard for this recognizer."
        known, found = set(texts.values("id")), zip(results.values("id"), self._sentences_read, strict=True)
        if not results.numbered and (others := [key for key, read in found if key in known and not read]):
            yield (
                f"These ids have a result with other words than in {texts.name}, so their sentences count as "
                f"not yet recorded: {first_few(list(dict.fromkeys(others)))}."
            )


@dataclass(frozen=True)
class ScoreRequest:
    """The slow half of ranking. The page runs it as a job, whose scores `RankRequest.plan` then finds."""

    job: ClassVar[str] = "rank"
    texts: Source
    results: tuple[Source, ...] = ()
    method: str = "auto"
    normalizer: str = DEFAULT_NORMALIZER
    keep_recorded: bool = False
    seed: int = 0
    digest: str = ""  # the candidates', which tells a job from one on an earlier state of the same files

    def __post_init__(self) -> None:
        find_method(self.method)

    def read(self) -> Candidates:
        texts = self.texts.read_texts()
        return Candidates(texts, read_all_results(self.results, texts), self.normalizer, self.keep_recorded)

    def run(self, context: Context) -> None:
        context.progress("Reading the sentences", 0, 1)
        candidates = self.read()
        _SCORES.save(self.scores(candidates, context), self._path(candidates, context.owner))

    def is_quick(self, candidates: Candidates, owner: str) -> bool:
        """Whether `scores` takes a second or two at most."""
        is_small = not METHODS[self.method].slow and len(candidates.left) <= _QUICK_UP_TO
        return is_small or self._known(candidates, owner) is not None

    def scores(self, candidates: Candidates, context: Context) -> Scores:
        if (scores := self._known(candidates, context.owner)) is None:
            scores = self._remembered(candidates, candidates.score(self.method, self.seed, context.progress))
            if METHODS[self.method].slow:
                with suppress(EarmarkError):  # it would only have saved time
                    _SCORES.save(scores, self._path(candidates, context.owner))
        return scores

    def _known(self, candidates: Candidates, owner: str) -> Scores | None:
        if scores := candidates.scored.get((self.method, self.seed)):
            return scores
        scores = _SCORES.load(self._path(candidates, owner))
        return scores and self._remembered(candidates, scores)

    def _remembered(self, candidates: Candidates, scores: Scores) -> Scores:
        for earlier in list(candidates.scored)[:-_REMEMBERED]:
            candidates.scored.pop(earlier, None)
        candidates.scored[self.method, self.seed] = scores
        return scores

    def _path(self, candidates: Candidates, owner: str) -> Path:
        method = [self.method, _METHODS_VERSION, os.environ.get("EARMARK_BERT")]
        key = digest_of([candidates.digest, *method, self.seed])
        return owner_folder(owner) / "ranking-scores" / f"{key}.json"


@dataclass(frozen=True)
class RankRequest:
    """Ranks sentences and chooses a script. `varied` avoids repeating hard words and sentences."""

    scoring: ScoreRequest
    choices: Choices = field(default_factory=Choices)
    varied: bool = False

    @property
    def is_random(self) -> bool:
        """Whether the script is a fair sample, apart from any pins."""
        return self.scoring.method == "random" and not self.varied

    def run(self, context: Context) -> Ranking:
        candidates = self.scoring.read()
        _require_ids(candidates.texts, [*self.choices.pinned, *self.choices.excluded])
        ranking = self.ranking(candidates, self.plan(candidates, context))
        return replace(ranking, warnings=ranking.warnings + store_if_possible(RANKINGS, ranking, context))

    def plan(self, candidates: Candidates, context: Context) -> Plan:
        scores = self.scoring.scores(candidates, context)
        return candidates.plan(scores, self.choices, self.varied, self.is_random)

    def random_seed(self, candidates: Candidates, count: int) -> Ranking:
        """A random script, to record before there is anything to learn from."""
        choices, language = self.choices, language_of(candidates.normalizer)
        rows = draw_seed(
            candidates.left, count, excluded=choices.excluded, seed=choices.seed, language=language
        )
        return Ranking(
            candidates.texts.name, rows, "random", f"a random seed, drawn with seed {self.choices.seed}"
        )

    def warnings(self, candidates: Candidates, plan: Plan, results: Sentences | None) -> list[str]:
        """The warnings about the script, and not about its tables.

        `results` have their purposes, if known.
        """
        earlier = set(results.values("purpose")) if results else set()
        is_leftover = self.choices.control and earlier & set(CHOSEN_PURPOSES) and not candidates.keep_recorded
        leftover = "The control is drawn from what earlier scripts left, which is easier than the whole list."
        of_method = language_cautions(candidates.normalizer)
        return [*candidates.cautions, *of_method, *plan.notes, *[leftover] * bool(is_leftover)]

    def ranking(self, candidates: Candidates, plan: Plan) -> Ranking:
        results, recorded = candidates.results, len(candidates.texts) - len(candidates.left)
        warnings = [
            *candidates.texts.notes,
            *(results.notes if results else ()),
            *self.warnings(candidates, plan, results),
        ]
        if recorded:
            warnings.append(f"Left out {recorded:,} already in the results. --keep-recorded ranks them too.")
        return Ranking(
            candidates.texts.name,
            plan.script.reset_index(drop=True),
            self.scoring.method,
            self._settings(len(results or ())),
            len(candidates.left),
            recorded,
            plan.minutes,
            plan.expected_errors,
            plan.expected_at_random,
            tuple(warnings),
        )

    def _settings(self, results: int) -> str:
        """Describe the method, and any setting that is not at its default."""
        scoring, choices = self.scoring, self.choices
        parts = {
            METHODS[scoring.method].title: True,
            f"budget of {choices.budget}": choices.budget,
            f"after {results:,} results": results,
            "avoiding repeats": self.varied,
            f"{choices.control:,} as control": choices.control,
            f"{len(choices.pinned):,} pinned": choices.pinned,
            f"{len(choices.excluded):,} excluded": choices.excluded,
            f"{choices.cost.overhead:g} s overhead": choices.cost.overhead,
            f"{choices.cost.speakers:,} speakers": choices.cost.speakers > 1,
            f"normalizer {scoring.normalizer}": scoring.normalizer != DEFAULT_NORMALIZER,
            f"seed {scoring.seed}": scoring.seed,
        }
        return ", ".join(part for part, applies in parts.items() if applies)


def _require_ids(texts: Sentences, ids: Sequence[str]) -> None:
    if unknown := sorted(set(ids).difference(texts.values("id"))):
        raise EarmarkError(f"{texts.name} has no sentence with the id {first_few(list(map(repr, unknown)))}.")
