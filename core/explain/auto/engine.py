"""`auto` on any clip. A long recording's windows are each scored once, and the best few are searched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...ask.windows import USUAL_WINDOW, Timeline
from ...audio.clip import Clip
from ...audio.regions import Region
from ...edits.masks import Fill
from ...errors import EarmarkError
from ...models.target import Target
from ..detections import stretch_at
from ..events import CONTEXT_QUERIES, curve_events, find_events, runs_of
from ..explanation import Explanation
from ..settings import MIN_QUERIES
from ..task import Task, with_findings
from ..versions import fill_of
from .masking import Masker, usual_queries
from .whole import explain_whole, search_in_time

_PASSES, _ALWAYS_SEARCHED = 13, 3  # over the recording, and stretches
_SHORTEST_STRETCH = 2.0
_WORTH_SEARCHING, _COARSE_HEIGHT = 0.1, 0.2  # of the best window's weight
# Each test of an event makes a masked copy of the recording, which a model with state must hear whole.
_SECONDS_TESTED, _SECONDS_TESTED_WITH_STATE, _FEWEST_TESTED = 20 * 3600, 3600, 4
_MOST_ROUNDS = 3


def passes(task: Task) -> float:
    if not task.is_long:
        return usual_queries(task.heard.seconds, task.settings)
    searched = _ALWAYS_SEARCHED * usual_queries(USUAL_WINDOW, task.settings) * USUAL_WINDOW
    return 2 + min(searched / task.heard.seconds, _PASSES)


def explain(task: Task) -> Explanation:
    return _explain_long(task, task.timeline) if task.is_long and task.timeline else explain_whole(task)


def with_events(task: Task, result: Explanation) -> Explanation:
    fill = fill_of(result)
    return with_findings(
        result, curve_events(result.importance, result.segments, task.target, task.ask(fill), fill)
    )


def _explain_long(task: Task, timeline: Timeline) -> Explanation:
    target, ticks, limit = task.target, task.segments.ticks, task.settings.queries
    if limit < 2 * MIN_QUERIES:
        raise EarmarkError(f"A long recording needs at least {2 * MIN_QUERIES} queries.")
    scores = target.score(timeline.logits)
    weights = _weights(target, scores)
    curve = _least_of(weights, timeline, task) * _COARSE_HEIGHT
    chosen, searched, dips = np.zeros(len(ticks), bool), np.zeros(len(ticks), bool), list[slice]()
    runs: list[Masker] = []
    for window in np.argsort(-scores, kind="stable").tolist():
        span = _stretch(timeline, window, task)
        middle = int((timeline.starts[window] + timeline.ends[window]) / 2 / ticks.seconds)
        spent, is_said = sum(run.queries for run in runs), target.says(timeline.logits[window])
        is_affordable = spent * (span.stop - span.start) < _PASSES * len(ticks) and is_said
        if weights[window] < _WORTH_SEARCHING or spent + MIN_QUERIES > limit // 2:
            break
        if len(runs) >= _ALWAYS_SEARCHED and not is_affordable:
            break
        own = slice(*(int(each[window] / ticks.seconds) for each in (timeline.starts, timeline.ends)))
        if chosen[own].any() or (searched[own].all() if is_said else searched[middle]):
            continue
        excerpt = Clip(task.heard.samples[span.start * ticks.length : span.stop * ticks.length], ticks.rate)
        settings = replace(task.settings, queries=limit // 2 - spent, crops=False)
        part = Task(excerpt, task.asker, settings, replace(task.choice, label=target.index), task.progress)
        runs.append(run := Masker(part, runs[0].fill if runs else None))
        found = search_in_time(run)
        shape = weights[window] * found.curve / (np.abs(found.curve).max() or 1)
        curve[span] = np.where(searched[span], np.maximum(curve[span], shape), shape)
        chosen[span] |= found.chosen
        searched[span] = True
        dips += [slice(span.start + each.start, span.start + each.stop) for each in found.dips]
        if task.preview:
            task.preview(_result(task, timeline, curve, runs))
    result = _result(task, timeline, curve, runs)
    if not task.events:
        return result
    fill, before = runs[0].fill, task.asker.queries
    whole = _with_what_is_left(task, chosen, fill, timeline) if target.says(result.logits) else chosen
    seconds = _SECONDS_TESTED_WITH_STATE if task.model.frame_samples else _SECONDS_TESTED
    most = min(
        max(_FEWEST_TESTED, int(seconds / task.heard.seconds / 2)),
        (limit - result.queries - CONTEXT_QUERIES - 5) // 2,
    )
    tested = sorted(runs_of(whole), key=lambda run: -curve[run].max())[:most]
    dips = [each for each in dips if not whole[each].any()][: most - len(tested)]
    findings = find_events(tested, ticks, target, task.ask(fill), fill, dips)
    note = (
        f"The model also gives {target.quoted} elsewhere in the recording, where the curve is only coarse. "
        "Explain a detection by itself to see it in detail."
    )
    return replace(
        with_findings(result, findings),
        queries=result.queries + task.asker.queries - before,
        passes=round(task.asker.passes(task.heard), 2),
        warnings=result.warnings + (note,) * bool((whole & ~searched).any()),
    )


def _weights(target: Target, scores: np.ndarray) -> np.ndarray:
    """How sure each window is beside the best one, or a plain number's place between lowest and highest."""
    if target.kind == "number":
        return 1 - (scores.max() - scores) / (np.ptp(scores) or 1)
    sureness = np.logaddexp(0, scores) + np.finfo(float).tiny  # unlike a probability, it never saturates
    return sureness / sureness.max()


def _least_of(values: np.ndarray, timeline: Timeline, task: Task) -> np.ndarray:
    """For each tick, the least value of the windows that hold it, since they would all hear a sound there."""
    ticks = task.segments.ticks
    least, ends = np.full(len(ticks), values.max()), np.c_[timeline.starts, timeline.ends] / ticks.seconds
    for value, (start, stop) in zip(values, ends.round().astype(int).tolist(), strict=True):
        least[start:stop] = np.minimum(least[start:stop], value)
    return least


def _stretch(timeline: Timeline, window: int, task: Task) -> slice:
    """The ticks to search for a window: itself, or a few seconds around a short one."""
    ticks, start, end = task.segments.ticks, timeline.starts[window], timeline.ends[window]
    if (length := timeline.ends[0] - timeline.starts[0]) < _SHORTEST_STRETCH:
        length = min(USUAL_WINDOW, task.model.spec.max_seconds or USUAL_WINDOW)
        # From a window's start, so that the model hears the same windows as in the whole recording.
        start = timeline.starts[min(window, timeline.starts.searchsorted((start + end - length) / 2))]
    first = round(max(0, min(start, task.heard.seconds - length)) / ticks.seconds)
    return slice(first, min(first + round(length / ticks.seconds), len(ticks)))


def _with_what_is_left(task: Task, chosen: np.ndarray, fill: Fill, timeline: Timeline) -> np.ndarray:
    """Add whole stretches in which the model still gives its answer once the `chosen` ticks are masked."""
    ticks = task.segments.ticks
    for attempt in range(_MOST_ROUNDS):
        left = task.asker.timeline(task.mask(~chosen, fill).render(task.heard)) or timeline
        if not (is_said := task.target.says(left.logits)).any() or is_said.all():
            break
        windows = (Region(*ends) for ends in np.c_[left.starts, left.ends][is_said].tolist())
        chosen = chosen | (ticks.covered_by(windows) if attempt else _least_of(is_said * 1.0, left, task) > 0)
    return chosen


def _result(task: Task, timeline: Timeline, curve: np.ndarray, runs: Sequence[Masker]) -> Explanation:
    scores, ticks = task.target.score(timeline.logits), task.segments.ticks
    importance = task.segments.means(curve * (np.ptp(scores) or 1), ticks)
    return replace(
        task.flat_result(1 + sum(run.queries for run in runs), half=False),
        importance=importance,
        signed=importance,
        passes=round(task.asker.passes(task.heard), 2),
        tick_length=ticks.length,
        window=stretch_at(timeline, int(scores.argmax())),
    )
