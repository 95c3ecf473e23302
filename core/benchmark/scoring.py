"""One clip of a run as a unit: all its curves and their figures.

The paper's methods share their queries. Only faithfulness and the tests of events take further ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..ask.asker import Asker
from ..audio.clip import Clip
from ..audio.loudness import levels
from ..audio.regions import Region
from ..edits.segments import Segments
from ..explain.events import Event, Findings, curve_events
from ..explain.explainer import explain_clip
from ..explain.explanation import Explanation
from ..explain.fitting import Scored, fit, score_masks
from ..explain.masks import fill_numbered
from ..explain.settings import AUTO, MIN_QUERIES, Settings
from ..explain.task import Task, with_findings
from ..explain.truth import IGNORED, INSIDE, event_f1, roc_auc, segment_labels, time_iou
from ..models.classifier import Classifier
from ..models.target import Target, TargetChoice
from ..progress import Progress, no_progress
from ..units import Unit
from .plan import Plan
from .result import MASKED_SHARES, TRIMS, ScoredClip, Scores, query_counts


@dataclass(frozen=True)
class LabelledClip:
    """A clip, what is to be explained in it, and where that really is."""

    clip: Clip
    model: Classifier
    target: Target
    truth: Sequence[Region]


def clip_unit(
    labelled: LabelledClip, plan: Plan, noise_std: float | None, cache: Path, is_local: bool
) -> Unit[ScoredClip]:
    """The work of scoring one clip. It is saved in `cache`, since the forests take seconds to refit."""
    spec, clip = labelled.model.spec, labelled.clip
    settings = [plan.settings(method, fill, noise_std) for method in plan.methods for fill in plan.fills]
    names = [clip.name, spec.source, spec.labels]  # they are part of each explanation
    identity = [clip.digest, names, labelled.target, labelled.truth, settings, plan.refits]
    work = partial(_score_clip, labelled, plan, noise_std, cache if is_local else None)
    return Asker(labelled.model, cache).unit(ScoredClip, work, identity, clip)


def trimmed_labels(truth: Sequence[Region], segments: Segments, seconds: float) -> np.ndarray:
    """The segments' labels, with only the first `seconds` of each event inside and its rest ignored."""
    starts = [Region(region.start, min(region.end, region.start + seconds)) for region in truth]
    whole = segment_labels(truth, segments)
    return np.where((whole == INSIDE) & (segment_labels(starts, segments) != INSIDE), IGNORED, whole)


def without_top(importance: np.ndarray, share: float) -> np.ndarray:
    """The mask that hides the most important `share` of the segments, and at least one."""
    hidden = np.argsort(-importance, kind="stable")[: math.ceil(round(share * len(importance), 9))]
    return ~np.isin(np.arange(len(importance)), hidden)


def adaptive_result(
    labelled: LabelledClip,
    settings: Settings,
    choice: TargetChoice,
    tables: Path | None = None,
    progress: Progress = no_progress,
) -> Explanation:
    """Explain with `auto`, and put its curve on the common segments, as it may have chosen finer ones."""
    heard, model = labelled.model.heard(labelled.clip), labelled.model
    result = explain_clip(
        heard, model, settings, target=choice, tables=tables, progress=progress, frequency=False
    )
    segments = Segments.of(len(heard.samples), heard.rate, settings.segment_seconds)
    curve = segments.means(result.importance, result.segments)
    return replace(
        result, segments=segments, importance=curve, signed=curve, clip_digest=labelled.clip.digest
    )


def _score_clip(
    labelled: LabelledClip, plan: Plan, noise_std: float | None, tables: Path | None, progress: Progress
) -> ScoredClip:
    clip, model, total = labelled.clip, labelled.model, plan.random_masks
    choice = TargetChoice(labelled.target.index, threshold=plan.threshold)
    scores, explanations, scorers = list[Scores](), list[Explanation](), list[Scorer]()
    asker = Asker(model, tables)

    def report(fills_done: int, stage: str, done: int, _: int) -> None:
        progress(stage, min(fills_done * plan.queries + done, total), total)

    for at, fill in enumerate(plan.fills):
        task = Task(clip, asker, plan.settings("rf", fill, noise_std), choice, partial(report, at))
        scorers.append(scorer := Scorer(labelled, task))
        scored = score_masks(task) if plan.paper_methods else None
        for method in plan.paper_methods:
            assert scored
            report(at + 1, "Querying the model", 0, 0)
            own = replace(task, settings=replace(task.settings, method=method))
            fitted = fit(own, scored, final=True)
            explanations.append(with_findings(fitted, scorer.findings(fitted.importance)))
            found = scorer.scores(method, fitted.importance, explanations[-1].events)
            scores.append(scorer.with_refits(found, own, scored) if plan.refits else found)
        loudness = levels(task.heard.samples, task.segments.length)
        chance = np.random.default_rng([plan.seed, int(clip.digest, 16)]).random(len(loudness))
        scores += [scorer.scores("loudness", loudness), scorer.scores("random", chance)]
    for method in (each for each in plan.methods if each not in plan.paper_methods):
        settings = plan.settings(method, AUTO)
        result = adaptive_result(labelled, settings, choice, tables, partial(report, len(plan.fills)))
        explanations.append(result)
        scores += [scorer.scores(method, result.importance, result.events) for scorer in scorers]
    return ScoredClip(clip.name, (), labelled.truth, loudness.tolist(), scores, explanations)


@dataclass(frozen=True)
class Scorer:
    """Scores any curve. Its faithfulness and events are taken under the fill of the task's settings."""

    labelled: LabelledClip
    task: Task

    def findings(self, importance: np.ndarray) -> Findings:
        """Test a curve's peaks on the model. The baselines get the same help as any explainer."""
        task, fill = self.task, fill_numbered(self.task.settings)
        return curve_events(importance, task.segments, self.labelled.target, task.ask(fill), fill)

    def with_events(self, scores: Scores, events: Sequence[Event]) -> Scores:
        end, found = self.task.segments.edges[-1], [each for each in events if each.role != "against"]
        truth = [replace(each, end=min(each.end, end)) for each in self.labelled.truth if each.start < end]
        return replace(scores, iou=time_iou(found, truth), f1=event_f1(found, truth))

    def scores(self, method: str, importance: np.ndarray, events: Sequence[Event] | None = None) -> Scores:
        truth, segments = self.labelled.truth, self.task.segments
        trimmed = [roc_auc(trimmed_labels(truth, segments, seconds), importance) for seconds in TRIMS]
        scores = Scores(
            method, self.task.settings.fill, self._auc(importance), self._drops(importance), trimmed
        )
        return self.with_events(scores, self.findings(importance).events if events is None else events)

    def with_refits(self, scores: Scores, task: Task, scored: Scored) -> Scores:
        """Refits to the masks of each p and d alone, and to the first few queries."""

        def auc_from(which: slice) -> float:
            return self._auc(fit(task, scored.only(which), final=False).importance)

        cells, count = len(task.settings.p) * len(task.settings.d), len(scored.scores)
        grid = [auc_from(slice(cell, None, cells)) for cell in range(cells) if count >= cells * MIN_QUERIES]
        fewer = [auc_from(slice(some)) for some in query_counts(count)[:-1]]
        return replace(scores, grid=grid, by_queries=[*fewer, scores.auc])

    def _auc(self, importance: np.ndarray) -> float:
        auc = roc_auc(segment_labels(self.labelled.truth, self.task.segments), importance)
        assert auc is not None, "selection lets no such clip through"
        return auc

    def _drops(self, importance: np.ndarray) -> list[float]:
        masks = [np.ones(len(importance), bool), *(without_top(importance, share) for share in MASKED_SHARES)]
        untouched, *scores = self.labelled.target.score(
            self.task.ask(fill_numbered(self.task.settings))(masks)
        )
        return [float(untouched - score) for score in scores]
