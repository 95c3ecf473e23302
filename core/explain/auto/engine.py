"""`auto` on any clip. A long recording's windows are each scored once, and the best few are explained."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...ask.asker import Asker
from ...errors import EarmarkError
from ...models.target import Target
from ..detections import stretch_at
from ..events import candidates, find_events, most_events, runs_of
from ..explanation import Explanation
from ..settings import MIN_QUERIES, Settings
from ..task import Task, with_findings
from ..versions import fill_of
from .whole import Explained, explain_whole, usual_passes, usual_queries
from .windows import Windows, windows_of

_PASSES = 13  # over the recording, for the windows explained. The scan takes two more
_ALWAYS_ALLOWED = 3  # windows
_FILLS_A_WINDOW = 0.8
_WORTH_EXPLAINING = 0.1  # of the best window's probability
_SPARED_FOR_EVENTS, _SPARE_A_WINDOW = 8, 90  # queries


@dataclass(frozen=True)
class _Allowance:
    """At most so many `windows` are explained, with so many `queries` each."""

    windows: int
    queries: int


def _allowance(windows: Windows, settings: Settings) -> _Allowance:
    left = settings.queries - len(windows)
    if left < MIN_QUERIES:
        raise EarmarkError(
            f"This recording is scanned in {len(windows):,} windows, so it needs at least "
            f"{len(windows) + MIN_QUERIES:,} queries, not {settings.queries:,}."
        )
    seconds = windows.width * windows.segments.seconds
    left = max(MIN_QUERIES, left - _SPARED_FOR_EVENTS)
    each = min(left, usual_queries(seconds, settings) + _SPARE_A_WINDOW)
    by_time = _PASSES * len(windows.segments) // (usual_passes(seconds, settings) * windows.width)
    return _Allowance(min(max(by_time, _ALWAYS_ALLOWED), left // each, len(windows)), each)


def passes(task: Task) -> float:
    if not (windows := windows_of(task.heard, task.model, task.settings.segment_seconds)):
        return usual_passes(task.heard.seconds, task.settings)
    each = usual_passes(windows.width * windows.segments.seconds, task.settings)
    return 1 + _allowance(windows, task.settings).windows * each / len(windows)


def explain(task: Task) -> Explanation:
    windows = windows_of(task.heard, task.model, task.settings.segment_seconds)
    return _explain_in_windows(task, windows) if windows else explain_whole(task).result


def with_events(task: Task, result: Explanation) -> Explanation:
    runs = [] if result.trust and result.trust.beats_random is False else candidates(result.importance)
    fill = fill_of(result)
    return with_findings(result, find_events(runs, result.segments, task.target, task.ask(fill), fill))


@lru_cache(maxsize=1)
def _scan(asker: Asker, windows: Windows, target: Target) -> np.ndarray:
    return np.stack([asker.logits(windows.excerpt(number), target) for number in range(len(windows))])


def _explain_in_windows(task: Task, windows: Windows) -> Explanation:
    allowed, target = _allowance(windows, task.settings), task.target
    chosen = _best_apart(windows, target, _scan(task.asker, windows, target))[: allowed.windows]
    parts: dict[int, Explained] = {}

    def report(stage: str, done: int, total: int) -> None:
        task.progress(stage, len(parts) * allowed.queries + done, len(chosen) * allowed.queries)

    settings, choice = (
        replace(task.settings, queries=allowed.queries),
        replace(task.choice, label=target.index),
    )
    for number in chosen:
        part = Task(windows.excerpt(number), task.asker, settings, choice, report, events=False)
        parts[number] = explain_whole(part, cuts=False)
        result = _joined(task, windows, target, {at: each.result for at, each in parts.items()})
        if task.preview:
            task.preview(result)
    return _with_events(task, windows, result, parts) if task.events else result


def _with_events(
    task: Task, windows: Windows, result: Explanation, parts: dict[int, Explained]
) -> Explanation:
    """Each event is tested on the whole recording, where another window may hear what it leaves."""
    ticks, each = result.masking_segments, windows.segments.length // result.masking_segments.length
    # Windows overlap, so two of them may each have found a part of one event.
    inside = np.zeros(len(ticks), bool)
    for number, part in parts.items():
        for run in part.runs:
            inside[windows.span(number).start * each :][run] = True
    covered = (sum(run.stop - run.start for run in part.runs) for part in parts.values())
    if not all(0 < count < _FILLS_A_WINDOW * windows.width * each for count in covered):
        # An event longer than a window fills it, or makes its curve level.
        is_heard = np.ones(len(windows.segments), bool)
        for number in np.flatnonzero(
            ~result.explained.says(_scan(task.asker, windows, task.target))
        ).tolist():
            is_heard[windows.span(number)] = False
        inside |= is_heard.repeat(each)[: len(inside)] & (not is_heard.all())
    heights = np.abs(result.importance).repeat(each)
    runs = sorted(runs_of(inside), key=lambda run: -heights[run].max())
    runs = runs[: most_events(task.settings.queries - result.queries)]
    fill, before = next(iter(parts.values())).fill, task.asker.queries
    found = find_events(runs, ticks, result.explained, task.ask(fill), fill)
    queries, passes = result.queries + task.asker.queries - before, round(task.asker.passes(task.heard), 2)
    return replace(with_findings(result, found), queries=queries, passes=passes)


def _best_apart(windows: Windows, target: Target, logits: np.ndarray) -> list[int]:
    """Best first. Those that overlap a better one come last, or are left out if they add nothing."""
    covered, chosen, later = np.zeros(len(windows.segments), bool), list[int](), list[int]()
    order, is_said = np.argsort(-target.score(logits), kind="stable"), target.says(logits)
    for number in order[_weights(target, logits)[order] >= _WORTH_EXPLAINING].tolist():
        span = windows.span(number)
        if not covered[span].all() and (is_said[number] or not covered[span].any()):
            (later if covered[span].any() else chosen).append(number)
            covered[span] = True
    return chosen + later


def _weights(target: Target, logits: np.ndarray) -> np.ndarray:
    """Each window's probability over the best one's, or a plain number's place between lowest and highest."""
    scores = target.score(logits)
    if target.kind == "number":
        return 1 - (scores.max() - scores) / (np.ptp(scores) or 1)
    return np.exp(np.logaddexp(0, -scores.max()) - np.logaddexp(0, -scores))


def _joined(task: Task, windows: Windows, target: Target, parts: dict[int, Explanation]) -> Explanation:
    """A window counts in proportion to its probability. One not explained is flat, at a typical height.

    None peaks above the best one: evidence that is spread out makes a lower curve than a sharp false alarm.
    """
    first, best = next(iter(parts.items()))
    assert task.timeline is not None
    logits = _scan(task.asker, windows, task.target)
    weights = _weights(target, logits)
    coarse = np.full(len(windows.segments), np.inf)
    for number, weight in enumerate(weights):
        coarse[windows.span(number)] = np.minimum(coarse[windows.span(number)], weight)
    importance = coarse * best.importance.clip(0).mean()
    is_explained = np.zeros(len(coarse), bool)
    # Like the log-odds, which keep rising where probability cannot.
    sureness = weights if target.kind == "number" else np.logaddexp(0, target.score(logits))
    for number, part in reversed(parts.items()):
        curve = weights[number] * part.importance
        ceiling = best.importance.max() * sureness[number] / sureness[first]
        importance[windows.span(number)] = curve * (ceiling / curve.max() if curve.max() > ceiling > 0 else 1)
        is_explained[windows.span(number)] = True
    heard = np.flatnonzero(target.says(logits)).tolist()
    is_left_out = any(not is_explained[windows.span(number)].any() for number in heard)
    note = (
        f"The model also gives {target.quoted} elsewhere in the recording, where the curve is only coarse. "
        "Explain a detection by itself to see it in detail."
    )
    return replace(
        best,
        clip_name=task.clip.name,
        clip_digest=task.clip.digest,
        settings=task.settings,
        segments=windows.segments,
        importance=importance,
        signed=importance,
        queries=len(windows) + sum(part.queries for part in parts.values()),
        warnings=(*windows.clip.notes, *best.warnings, *([note] if is_left_out else [])),
        passes=round(task.asker.passes(task.heard), 2),
        masks=(),
        logits=target.best(task.untouched).astype(float),
        window=stretch_at(task.timeline, int(target.score(task.timeline.logits).argmax())),
    )
