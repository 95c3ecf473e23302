"""`auto` on a clip that the model hears whole: the search in time, and the events that it leads to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ...edits.segments import Segments
from ..events import (
    CONTEXT_QUERIES,
    NOTABLE_PROBABILITY,
    THROUGHOUT,
    Check,
    Trust,
    completed,
    find_events,
    mask_of,
    runs_of,
)
from ..explanation import Explanation
from ..masks import number_of
from ..search import Group, Range, Search, Split
from ..settings import Settings
from ..task import Task, not_repeatable, why_constant, with_findings
from .masking import BACKGROUND, Masker, most_splits
from .pieces import clearest_change

# Events are where the curve is above this share of its peak. A model that sums over the clip gives a little
# to many sounds. One whose highest window decides does not, so there even a low curve is evidence.
_LEVEL, _LEVEL_OF_HIGHEST = 0.3, 0.1
_DULL_CROPS, _LEAST_WEIGHT = 0.25, 0.3
_CORE_LEVELS, _MOST_OF_THE_FALL = (0.7, 0.5), 0.8
_SWEPT, _SPLITS_AGAINST = 6, 3
_SPARED_FOR_EVENTS = 12  # queries
_NEAR_EDGE_SECONDS, _FINE_ENOUGH = 0.02, 0.1  # the latter is of an event's length
_REPEATS = 6
_MOST_NOISE = 0.1  # of the range. A model that follows the phase moves by more, and is not noisy for that
_FINER_SECONDS, _MOST_SEGMENTS = (0.02, 0.01, 0.005, 0.002, 0.001), 20_000


@dataclass(frozen=True, eq=False)
class Found:
    """A `curve` for each tick, the ticks `chosen` for events, and the `dips` that may count against."""

    curve: np.ndarray
    chosen: np.ndarray
    dips: Sequence[slice] = ()
    warnings: tuple[str, ...] = ()


def explain_whole(task: Task) -> Explanation:
    found = search_in_time(masker := Masker(task))
    if not task.events:
        return masker.result(found.curve)
    affordable = (masker.left - CONTEXT_QUERIES - 2) // 2
    runs = _fewer(runs_of(found.chosen), max(1, affordable))
    dips = found.dips[: max(0, affordable - len(runs))]
    findings = find_events(runs, masker.ticks, task.target, masker.ask, masker.fill, dips)
    trust = _trust(
        masker, masker.ticks.covered_by(each for each in findings.events if each.role != "against")
    )
    result = with_findings(replace(masker.result(found.curve), trust=trust), findings)
    return _on_finer_grid(replace(result, warnings=(*result.warnings, *found.warnings)), found.curve)


def search_in_time(masker: Masker) -> Found:
    task, target, whole, blank = masker.task, masker.task.target, masker.whole, masker.blank
    found = Found(np.zeros(len(masker.ticks)), ~masker.everything, warnings=masker.warnings)
    is_moved = not task.is_constant(np.array([whole, blank]))
    if masker.noise and not task.is_constant(masker.repeated(2)):
        why = not_repeatable(float(np.ptp(again := masker.repeated(_REPEATS))))
        if abs(again.mean() - blank) < 2 * np.ptp(again):
            return replace(
                found, warnings=(f"{why} Nothing stands out from that noise, so the curve is flat.",)
            )
        found = replace(found, warnings=(*found.warnings, why))
    masker.try_half()
    split, is_raised, is_number = _splitter(masker), is_moved and whole > blank, target.kind == "number"
    curve, chosen = _evidence(masker, split) if is_raised else (found.curve, found.chosen)
    # Near certainty, taking away what counts against the answer could change nothing that shows.
    has_room = is_number or target.value_at(whole) < 1 - NOTABLE_PROBABILITY
    for sign in [1] * (not is_raised) + [-1] * has_room:
        swept = _swept(masker, split, masker.everything if is_number else ~chosen, sign)
        is_found = np.abs(swept) > _LEVEL * np.abs(swept).max()
        curve = np.where(is_found, swept + curve * (not is_number), curve)
        chosen = np.where(is_found, sign > 0, chosen)
        found = replace(found, dips=runs_of(is_found) if sign < 0 else ())
    flat = () if curve.any() else (why_constant(task.heard, task.model.spec, even_untouched=True),)
    return Found(curve, chosen, found.dips, found.warnings + flat)


def _evidence(masker: Masker, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The curve of what raises the score above the blank clip's, and the ticks that form events."""
    task, pieces, target = masker.task, masker.pieces, masker.task.target
    low, high = masker.blank, masker.whole
    if masker.is_half:
        low, high = masker.rough([~masker.everything, masker.everything]).tolist()
    span = Range.of(target, low, high, masker.noise, task.model.step)
    search = Search.of(len(masker.ticks), masker.rough, split, span)

    weights = _weights(masker)

    def heights() -> np.ndarray:
        active = pieces.means(~search.idle * 1.0)
        own = pieces.smoothed(pieces.means(search.values)) / np.maximum(pieces.smoothed(active), 1e-9)
        own *= (active > 0) * weights
        return own / (own.max() or 1)

    def curve() -> np.ndarray:
        return pieces.spread(heights()) * ~search.idle * (masker.whole - masker.blank)

    def above(level: float) -> np.ndarray:
        return pieces.spread(pieces.joined(np.maximum(heights(), _firing(masker)) - level)) & ~search.idle

    spare = min(task.settings.queries // 3, _SPARED_FOR_EVENTS)
    for _ in search.steps(most_splits(task.heard.seconds), lambda: masker.left - spare):
        if task.preview:
            task.preview(masker.result(curve()))
    if task.model.spec.pooling == "max":
        chosen = above(_LEVEL_OF_HIGHEST)
    else:
        chosen = _tightened(masker, above(_LEVEL), [above(level) for level in _CORE_LEVELS])
    final = curve()
    return final, completed(chosen, final, target, masker.ask, min(5, masker.left - _SPARED_FOR_EVENTS // 2))


def _weights(masker: Masker) -> np.ndarray:
    """How likely each piece is to be evidence, which tells apart the pieces that the search left together."""
    pieces, target = masker.pieces, masker.task.target
    # Putting the background in place of the background changes nothing, whatever the scores suggest.
    weights = pieces.prominence() if masker.fill == BACKGROUND else np.ones(len(pieces))
    crops = masker.crops() if masker.is_said else None
    if crops is None or not target.says(crops).any():
        return weights  # the answer rests on more than an excerpt holds, as a count does
    scores = target.score(crops)
    above = pieces.smoothed(scores - np.quantile(scores, _DULL_CROPS)).clip(0)
    return weights * (_LEAST_WEIGHT + (1 - _LEAST_WEIGHT) * above / (above.max() or 1))


def _firing(masker: Masker) -> np.ndarray:
    """For each piece, how much of it the model itself marks, if its frames are finer than the pieces."""
    task, pieces = masker.task, masker.pieces
    timeline = task.timeline if task.model.spec.pooling == "max" else None
    if timeline is None or len(timeline) < len(pieces) or task.model.sliding:
        return np.zeros(len(pieces))
    frames = timeline.ends.searchsorted(masker.ticks.edges[:-1], "right").clip(max=len(timeline) - 1)
    return _LEVEL * pieces.means(task.target.says(timeline.logits)[frames] * 1.0)


def _tightened(masker: Masker, chosen: np.ndarray, cores: list[np.ndarray]) -> np.ndarray:
    """The narrowest of the `cores` whose masking does nearly all that masking the `chosen` ticks does.

    If those are the whole clip, which says nothing, it is enough for a core to take the answer away.
    """
    others = [mask_of([run], len(chosen)) for run in runs_of(chosen)]
    if masker.left < _SPARED_FOR_EVENTS + len(others):
        return chosen
    target, (whole, widest) = masker.task.target, masker.ask([masker.everything, ~chosen])

    def does_as_much(part: np.ndarray) -> bool:
        (without,) = masker.ask([~part])
        own, most = masker.whole - target.score([without, widest])
        if chosen.mean() > THROUGHOUT and target.says(whole) > target.says(without):
            return True
        return bool(own >= _MOST_OF_THE_FALL * most > 0 and not target.says(without))

    for core in cores:
        if core.mean() < 0.5 and does_as_much(core):
            # Of two cues that are both needed, either does as much as both.
            return np.any(
                [core, *(each for each in others if not core[each].any() and does_as_much(each))], axis=0
            )
    return chosen


def _swept(masker: Masker, split: Split, is_open: np.ndarray, sign: int) -> np.ndarray:
    """The effects of one sign on the untouched clip, from masking a few wide stretches one at a time."""
    task, size, target = masker.task, len(is_open), masker.task.target
    waiting, stretches, spare = (
        runs_of(is_open),
        list[slice](),
        2 * len(runs_of(~is_open)) + _SPARED_FOR_EVENTS,
    )
    while waiting:
        run = waiting.pop()
        if run.stop - run.start > 1.5 * size / _SWEPT and (
            cut := masker.pieces.best_cut(run.start, run.stop)
        ):
            waiting += [slice(run.start, cut), slice(cut, run.stop)]
        else:
            stretches.append(run)
    stretches = sorted(stretches, key=lambda run: run.start - run.stop)[
        : np.clip(masker.left - spare, 0, 2 * _SWEPT)
    ]
    contexts = [~mask_of([run], size) for run in stretches]
    whole, *without = masker.rough([masker.everything, *contexts]).tolist()
    effects = sign * (whole - np.array([whole, *without]))
    noise = min(masker.noise, _MOST_NOISE * abs(masker.whole - masker.blank))
    farthest = whole - sign * effects.max()
    is_shown = (
        target.kind == "number"
        or sign > 0
        or target.value_at(farthest) - target.value_at(whole) > NOTABLE_PROBABILITY
    )
    if effects.max() <= noise or task.is_constant(np.array([whole, farthest])) or not is_shown:
        return np.zeros(size)
    groups = [
        Group(run.start, run.stop, context, score, whole, effect / effects.max())
        for run, context, score, effect in zip(stretches, contexts, without, effects[1:], strict=True)
        if effect > _LEVEL * effects.max()
    ]
    search = Search(groups, masker.rough, split, Range(farthest, whole, is_exact=not task.model.step))
    list(search.steps(_SPLITS_AGAINST, lambda: masker.left - spare))
    return sign * effects.max() * search.values


def _splitter(masker: Masker) -> Split:
    """Groups are split between pieces. A piece itself is split only to find the edge of an event."""
    change = cache(partial(clearest_change, masker.task.heard.samples, masker.ticks))
    size, near = len(masker.ticks), max(2, round(_NEAR_EDGE_SECONDS / masker.ticks.seconds))

    def split(start: int, stop: int, idle: np.ndarray) -> int | None:
        if cut := masker.pieces.best_cut(start, stop):
            return cut
        event = next(run for run in runs_of(~idle) if run.start <= start < run.stop)
        edges = {start, stop} & {event.start, event.stop}
        if not (edges and idle.any()) or stop - start < max(2, _FINE_ENOUGH * (event.stop - event.start)):
            return None
        # A sound that starts and ends with the piece is left whole: a model may miss either half of it.
        is_loose = any(
            change(max(0, at - near), min(size, at + near)) is None for at in {start, stop} - {0, size}
        )
        return change(start, stop) or ((start + stop) // 2 if is_loose else None)

    return split


def _fewer(runs: list[slice], most: int) -> list[slice]:
    """At most so many runs, by joining those that are closest. Together they still hold all the evidence."""
    while len(runs) > most:
        at = min(range(1, len(runs)), key=lambda at: runs[at].start - runs[at - 1].stop)
        runs = [*runs[: at - 1], slice(runs[at - 1].start, runs[at].stop), *runs[at + 1 :]]
    return runs


def _trust(masker: Masker, inside: np.ndarray) -> Trust:
    moved, score, deletion, insertion = (
        np.roll(inside, len(inside) // 2),
        masker.task.target.score,
        None,
        None,
    )
    if inside.any() and not inside.all() and masker.left >= 2:
        deletion, insertion = (
            Check(*score(masker.ask(pair)).tolist()) for pair in ([~inside, ~moved], [inside, moved])
        )
    stability = 1 - masker.noise / (abs(masker.whole - masker.blank) or math.inf)
    return Trust(max(0.0, stability), deletion, insertion, number_of(masker.fill))


def _on_finer_grid(result: Explanation, curve: np.ndarray) -> Explanation:
    """Unless the user chose the segments, they are made short enough to show the strongest event."""
    ticks, strongest = result.masking_segments, next(iter(result.events), None)
    is_chosen = result.settings.segment_seconds != Settings.segment_seconds
    if is_chosen or not strongest or (half := (strongest.end - strongest.start) / 2) > _FINER_SECONDS[0]:
        return result
    seconds = next((each for each in _FINER_SECONDS if each <= half), _FINER_SECONDS[-1])
    each = max(1, round(seconds / ticks.seconds), math.ceil(len(ticks) / _MOST_SEGMENTS))
    segments = Segments(ticks.samples, each * ticks.length, ticks.rate)
    importance = segments.means(curve, ticks)
    return replace(result, segments=segments, importance=importance, signed=importance)
