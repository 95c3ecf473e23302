"""Every figure for one clip. All but faithfulness come from its query tables, at no further query."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..audio.clip import Clip
from ..audio.loudness import levels
from ..audio.regions import Region
from ..explain.explanation import Explanation
from ..explain.fitting import Fitter
from ..explain.masks import UNTOUCHED_REPEATS, Query, planned_queries
from ..explain.querying import Querier
from ..explain.segments import Segments
from ..explain.settings import MIN_QUERIES, Settings
from ..explain.truth import IGNORED, INSIDE, roc_auc, segment_labels
from ..models.classifier import Classifier
from ..models.scores import log_odds
from .scores import MASKED_SHARES, TRIMS, Scores, query_counts


@dataclass(frozen=True)
class Subject:
    clip: Clip
    model: Classifier
    target: int
    truth: Sequence[Region]


def measure(
    subject: Subject,
    settings: Settings,
    methods: Sequence[str],
    tables: Path | None,
    on_queries: Callable[[int], None],
) -> tuple[list[Scores], list[Explanation]]:
    """For the paper's `methods`, which share the fill and queries of `settings`, and for the baselines."""
    querier = Querier(subject.clip, subject.model, settings, tables)
    queries = planned_queries(len(querier.segments), settings)
    if methods:
        with closing(querier.fill_table(queries)) as scoring:
            for done in scoring:
                on_queries(max(0, done - UNTOUCHED_REPEATS))
    scorer = _Scorer(subject, querier, queries, settings)
    scores, explanations = [], []
    for method in methods:
        on_queries(settings.queries)
        fitter = Fitter(
            subject.clip, subject.model, replace(settings, method=method), subject.target, querier
        )
        explanations.append(fitter.fit(queries, final=True))
        scores.append(scorer.with_subsets(scorer.scores(method, explanations[-1].importance), fitter))
    rng = np.random.default_rng([settings.seed, int(subject.clip.digest, 16)])
    scores.append(scorer.scores("loudness", levels(querier.clip.samples, querier.segments.length)))
    scores.append(scorer.scores("random", rng.random(len(querier.segments))))
    return scores, explanations


def measure_curve(subject: Subject, result: Explanation, settings: Settings, tables: Path | None) -> Scores:
    """A curve that was made in its own way. Its faithfulness is taken under the fill of `settings`."""
    querier = Querier(subject.clip, subject.model, settings, tables)
    scorer = _Scorer(subject, querier, [Query(np.ones(len(querier.segments), bool))], settings)
    return scorer.scores(result.settings.method, result.importance)


def trimmed_labels(truth: Sequence[Region], segments: Segments, seconds: float) -> np.ndarray:
    """Only the first `seconds` of each event stay inside. The rest of it is ignored."""
    starts = [Region(region.start, min(region.end, region.start + seconds)) for region in truth]
    whole = segment_labels(truth, segments)
    return np.where((whole == INSIDE) & (segment_labels(starts, segments) != INSIDE), IGNORED, whole)


def without_top(importance: np.ndarray, share: float) -> np.ndarray:
    """The mask that hides the most important `share` of the segments, and at least one."""
    hidden = np.argsort(-importance, kind="stable")[: math.ceil(round(share * len(importance), 9))]
    return ~np.isin(np.arange(len(importance)), hidden)


@dataclass(frozen=True)
class _Scorer:
    subject: Subject
    querier: Querier
    queries: list[Query]
    settings: Settings

    def scores(self, method: str, importance: np.ndarray) -> Scores:
        truth, segments = self.subject.truth, self.querier.segments
        trimmed = [roc_auc(trimmed_labels(truth, segments, seconds), importance) for seconds in TRIMS]
        return Scores(method, self.settings.fill, self._auc(importance), self._drops(importance), trimmed)

    def with_subsets(self, scores: Scores, fitter: Fitter) -> Scores:
        """Refits to the masks of each p and d alone, and to the first few queries."""
        untouched, masked = self.queries[:UNTOUCHED_REPEATS], self.queries[UNTOUCHED_REPEATS:]

        def auc_from(subset: list[Query]) -> float:
            return self._auc(fitter.fit(untouched + subset, final=False).importance)

        cells = len(self.settings.p) * len(self.settings.d)
        grid = [auc_from(masked[cell::cells]) for cell in range(cells) if len(masked) >= cells * MIN_QUERIES]
        fewer = [auc_from(masked[:count]) for count in query_counts(len(masked))[:-1]]
        return replace(scores, grid=grid, by_queries=[*fewer, scores.auc])

    def _auc(self, importance: np.ndarray) -> float:
        auc = roc_auc(segment_labels(self.subject.truth, self.querier.segments), importance)
        assert auc is not None, "selection lets no such clip through"
        return auc

    def _drops(self, importance: np.ndarray) -> list[float]:
        queries = [self.queries[0], *(Query(without_top(importance, share)) for share in MASKED_SHARES)]
        list(self.querier.fill_table(queries))
        logits = self.querier.table.logits(queries)
        untouched, *masked = log_odds(logits, self.subject.target, multi_label=self.subject.model.multi_label)
        return [float(untouched - score) for score in masked]
