"""`auto` on a long recording: score every window once, then explain the best few."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, log_expit

from ...audio.clip import Clip
from ...audio.regions import Region
from ...errors import EarmarkError
from ...models.classifier import Classifier
from ...models.scores import log_odds
from ...progress import Progress
from ..explanation import Explanation
from ..fitting import class_to_explain
from ..settings import MIN_QUERIES, Settings
from ..windows import Windows
from .whole import explain_whole, usual_queries

_PASSES = 13  # over the recording, for the windows explained. The scan takes two more
_ALWAYS_ALLOWED = 3  # windows
_WORTH_EXPLAINING = 0.1  # of the best window's probability


@dataclass(frozen=True)
class Allowance:
    """At most so many `windows` are explained, with so many `queries` each."""

    windows: int
    queries: int


def allowance(windows: Windows, settings: Settings) -> Allowance:
    left = settings.queries - len(windows)
    if left < MIN_QUERIES:
        raise EarmarkError(
            f"This recording is scanned in {len(windows):,} windows, so it needs at least "
            f"{len(windows) + MIN_QUERIES:,} queries, not {settings.queries:,}."
        )
    one = replace(windows.segments, samples=windows.width * windows.segments.length)
    each = min(left, usual_queries(one, settings))
    by_time = _PASSES * len(windows.segments) // (each * windows.width)
    return Allowance(min(max(by_time, _ALWAYS_ALLOWED), left // each, len(windows)), each)


def explain_in_windows(
    clip: Clip,
    windows: Windows,
    model: Classifier,
    settings: Settings,
    target: str | int | None,
    tables: Path | None,
    progress: Progress,
    preview: Callable[[Explanation], None],
) -> Explanation:
    allowed = allowance(windows, settings)
    logits = windows.logits(model, progress)
    target = class_to_explain(logits.max(axis=0), model, target)
    scores = log_odds(logits, target, multi_label=model.multi_label)
    chosen = _best_apart(windows, scores)[: allowed.windows]
    parts: dict[int, Explanation] = {}

    def report(stage: str, done: int, total: int) -> None:
        progress(stage, len(parts) * allowed.queries + done, len(chosen) * allowed.queries)

    each = replace(settings, queries=allowed.queries)
    for number in chosen:
        parts[number] = explain_whole(
            windows.excerpt(number), model, each, target, tables, report, lambda _: None
        )
        preview(result := _joined(clip, windows, scores, parts, settings))
    return result


def _best_apart(windows: Windows, scores: np.ndarray) -> list[int]:
    """Best first, leaving out those that mostly repeat a better one."""
    covered, chosen = np.zeros(len(windows.segments), bool), []
    order = np.argsort(-scores, kind="stable")
    for number in order[_weights(scores)[order] >= _WORTH_EXPLAINING].tolist():
        span = windows.span(number)
        if not covered[span].all() and (scores[number] > 0 or not covered[span].any()):
            chosen.append(number)
            covered[span] = True
    return chosen


def _weights(scores: np.ndarray) -> np.ndarray:
    """Each window's probability, over the best one's."""
    return np.exp(log_expit(scores) - log_expit(scores.max()))


def _joined(
    clip: Clip, windows: Windows, scores: np.ndarray, parts: dict[int, Explanation], settings: Settings
) -> Explanation:
    """A window counts in proportion to its probability. One not explained is flat, at a typical height.

    None peaks above the best one: evidence that is spread out makes a lower curve than a sharp false alarm.
    """
    first, best = next(iter(parts.items()))
    weights = _weights(scores)
    coarse = np.full(len(windows.segments), np.inf)
    for number, weight in enumerate(weights):
        coarse[windows.span(number)] = np.minimum(coarse[windows.span(number)], weight)
    importance = coarse * best.importance.clip(0).mean()
    is_explained = np.zeros(len(coarse), bool)
    sureness = np.logaddexp(0, scores)  # like the log-odds, which keep rising where probability cannot
    for number, part in reversed(parts.items()):
        curve = weights[number] * part.importance
        ceiling = best.importance.max() * sureness[number] / sureness[first]
        importance[windows.span(number)] = curve * (ceiling / curve.max() if curve.max() > ceiling > 0 else 1)
        is_explained[windows.span(number)] = True
    span = windows.span(first)
    window = Region(*windows.segments.edges[[span.start, span.stop]].tolist())
    heard = (number for number in range(len(windows)) if expit(scores[number]) > 0.5)
    left_out = sum(not is_explained[windows.span(number)].all() for number in heard)
    trust = best.trust and replace(
        best.trust,
        moments=tuple(
            replace(each, start=each.start + window.start, end=each.end + window.start)
            for each in best.trust.moments
        ),
    )
    return replace(
        best,
        clip_name=clip.name,
        clip_digest=clip.digest,
        settings=settings,
        segments=windows.segments,
        importance=importance,
        signed=importance,
        queries=len(windows) + sum(part.queries for part in parts.values()),
        warnings=(*windows.clip.notes, *best.warnings, *_unexplained(left_out, best.target)),
        trust=trust,
        masks=(),
        window=window,
    )


def _unexplained(count: int, target: str) -> list[str]:
    note = (
        f"The model also hears “{target}” in {count:,} more of the windows, where the curve is only coarse. "
        "Cut out a stretch to explain it in detail."
    )
    return [note] if count else []
