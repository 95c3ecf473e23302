"""The explainers of Bolaños et al. (2025): random masks, and a surrogate fitted to their scores."""

import time
from dataclasses import dataclass, replace

import numpy as np

from ..edits.masks import Masked
from ..units import Failed
from .events import curve_events
from .explanation import Explanation
from .masks import fill_numbered, random_mask
from .settings import MIN_QUERIES
from .surrogates import SURROGATES
from .task import Task, not_repeatable, why_constant, with_findings

_UNTOUCHED_REPEATS, _PRECISION_TRIALS = 3, 8
_PREVIEW_SECONDS = 0.8
_QUERYING_PER_PREVIEW = 8  # so that previews take a ninth of the run at most
_SAMPLED_FOR_COST = 50
_NOTABLE_JITTER = 0.1  # of the scores' spread
_NO_FIT, _POOR_FIT = 0.1, 0.3


@dataclass(frozen=True, eq=False)
class Scored:
    """Random `masks` (queries, segments) with their `scores`, and the untouched clip's score a few times."""

    masks: np.ndarray
    scores: np.ndarray
    repeats: np.ndarray
    is_half: bool

    def only(self, which: slice) -> "Scored":
        return replace(self, masks=self.masks[which], scores=self.scores[which])


def passes(task: Task) -> float:
    """Saved answers are the start of a run, so a sample of its masks tells how far it got."""
    sample = np.linspace(0, task.settings.queries - 1, _SAMPLED_FOR_COST).astype(int).tolist()
    masks = [random_mask(task.segments, task.settings, index) for index in sample]
    return task.settings.queries * task.asker.unsaved(task.heard, masks) / len(masks)


def explain(task: Task) -> Explanation:
    scored = score_masks(task)
    task.progress("Fitting the curve", 0, 1)
    result = fit(task, scored, final=True)
    return with_events(task, result) if task.events else result


def score_masks(task: Task) -> Scored:
    asker, count, target = task.asker, task.settings.queries, task.target
    task.progress("Querying the model", 0, count)
    masks = [random_mask(task.segments, task.settings, index) for index in range(count)]
    is_half = asker.half_agrees(task.heard, masks[-_PRECISION_TRIALS:], target)
    repeats = task.repeated(_UNTOUCHED_REPEATS)
    if is_half:  # so that the fit's anchor has the same offset as its masks
        repeats += (
            target.score(asker.outputs(task.heard, [Masked(task.segments)], target, half=True)) - repeats[0]
        )
    scored = Scored(np.stack([each.kept for each in masks]), np.zeros(count), repeats, is_half)
    next_preview = time.monotonic() + _PREVIEW_SECONDS
    for done, answer in enumerate(asker.answers(task.heard, masks, half=is_half), 1):
        if isinstance(answer, Failed):
            raise answer.error
        scored.scores[done - 1] = target.score(asker.row(answer, target))
        task.progress("Querying the model", done, count)
        if task.preview and done > 2 * MIN_QUERIES and (started := time.monotonic()) > next_preview:
            task.preview(fit(task, scored.only(slice(done)), final=False))
            now = time.monotonic()
            next_preview = now + max(_PREVIEW_SECONDS, _QUERYING_PER_PREVIEW * (now - started))
    return scored


def with_events(task: Task, result: Explanation) -> Explanation:
    fill = fill_numbered(result.settings)
    return with_findings(
        result, curve_events(result.importance, result.segments, task.target, task.ask(fill), fill)
    )


def fit(task: Task, scored: Scored, *, final: bool) -> Explanation:
    """Fit a curve. Only a `final` fit is judged on held-out queries, and has signed values."""
    masks, scores, repeats = scored.masks, scored.scores, scored.repeats
    flat = task.flat_result(len(repeats) + len(scores), half=scored.is_half)
    if task.is_constant(scores):
        why = why_constant(
            task.heard, task.model.spec, even_untouched=task.is_constant(np.r_[repeats, scores])
        )
        return replace(flat, warnings=(*flat.warnings, why))
    surrogate = SURROGATES[task.settings.method](masks, scores, float(repeats.mean()), task.settings.seed)
    if not final:
        return replace(flat, importance=surrogate.importance)
    fidelity = float(1 - np.mean((scores - surrogate.held_out()) ** 2) / scores.var())
    is_meaningful, warnings = _judge_fit(task, repeats, scores, fidelity)
    judged = replace(flat, fidelity=fidelity, warnings=(*flat.warnings, *warnings))
    return (
        replace(judged, importance=surrogate.importance, signed=surrogate.signed())
        if is_meaningful
        else judged
    )


def _judge_fit(
    task: Task, repeats: np.ndarray, scores: np.ndarray, fidelity: float
) -> tuple[bool, list[str]]:
    """Whether the curve is worth showing, and why to doubt it. `repeats` all score the untouched clip."""
    jitter = np.ptp(repeats)
    if fidelity < _NO_FIT and not task.is_constant(repeats) and jitter > _NOTABLE_JITTER**2 * scores.std():
        return False, [
            f"{not_repeatable(jitter)} No segment stands out from that noise, so the curve is flat."
        ]
    warnings = [not_repeatable(jitter)] if jitter > _NOTABLE_JITTER * scores.std() else []
    if fidelity < _POOR_FIT:
        warnings.append(
            f"This curve barely predicts the scores of unseen masks (R² {max(fidelity, -1):.2f}). "
            "Do not rely on it: try more queries, longer segments or another method."
        )
    return True, warnings
