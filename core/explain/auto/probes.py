"""Ways to measure what stretches of a clip do to the score.

Masks and curves have a value for each tick. Effects are in the score's units, which for a class are
log-odds, and are above 0 for evidence in its favour.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...edits.masks import CUT, SILENCE, Fill, Masked
from ..task import Task
from .pieces import Pieces

_JUMP = 0.2  # of the whole change in the score: less is not worth splitting
_BACKGROUND_SHARE, _LOWEST_SHARE, _MOSTLY_EVIDENCE = 0.3, 0.05, 1.5


class Oracle:
    """The model as `auto` sees it: masks in, scores out, within a budget.

    `asked` holds each distinct query so far, in order. `spare` of the budget is kept for later steps.
    `refusals` counts the times that the model failed on a shortened clip.
    """

    def __init__(self, task: Task, budget: int) -> None:
        self.ticks, self.budget, self.spare, self.refusals = len(task.segments.ticks), budget, 0, 0
        self.asked: dict[str, Masked] = {}
        self._task, self.half = task, False

    @property
    def used(self) -> int:
        return len(self.asked) + self.refusals

    @property
    def left(self) -> int:
        return max(0, self.budget - self.spare - self.used)

    def __call__(self, masks: Iterable[np.ndarray], fill: Fill) -> np.ndarray:
        task = self._task
        if not (edits := [task.mask(kept, fill) for kept in masks]):
            return np.zeros(0)
        task.progress("Querying the model", self.used, max(self.used + len(edits), min(self.budget, 100)))
        outputs = task.asker.outputs(task.heard, edits, task.target, half=self.half)
        self.asked |= {each.key: each for each in edits}
        return task.target.score(outputs)

    def untouched(self) -> float:
        return float(self([np.ones(self.ticks, bool)], SILENCE)[0])

    def blank(self, fill: Fill) -> float:
        """With everything masked."""
        return float(self([np.zeros(self.ticks, bool)], fill)[0])

    def only(self, start: int, stop: int) -> np.ndarray:
        mask = np.zeros(self.ticks, bool)
        mask[max(0, start) : stop] = True
        return mask


@dataclass(frozen=True, eq=False)
class Sweep:
    """A window of `width` ticks was put at each of `starts`, with those `effects`."""

    ticks: int
    starts: np.ndarray
    width: int
    effects: np.ndarray

    def curve(self, windows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The mean effect of the windows that hold each tick."""
        totals, counts = np.zeros(self.ticks), np.zeros(self.ticks)
        for start, effect in zip(self.starts[windows], self.effects[windows], strict=True):
            totals[start : start + self.width] += effect
            counts[start : start + self.width] += 1
        return totals / np.maximum(counts, 1)

    @property
    def stability(self) -> float:
        """The correlation of the even and the odd windows' curves, with the Spearman-Brown correction."""
        # Only one window holds each end of the clip, so both halves get those two.
        count = len(self.starts)
        halves = (np.union1d(np.arange(first, count, 2), [0, count - 1]) for first in (0, 1))
        between = max(0.0, correlation(*map(self.curve, halves)))
        return 2 * between / (1 + between)


def window_starts(ticks: int, width: int, count: int) -> np.ndarray:
    return np.unique(np.linspace(0, ticks - width, count).round().astype(int))


def crops(oracle: Oracle, width: int, count: int) -> Sweep:
    """Each window as a short clip of its own, which needs no fill and costs only its own length.

    A crop's score has no baseline, so it is measured from that of the clip's duller crops.
    """
    starts = window_starts(oracle.ticks, width, count)
    scores = oracle((oracle.only(start, start + width) for start in starts), CUT)
    lowest, dull = np.quantile(scores, [_LOWEST_SHARE, _BACKGROUND_SHARE])
    is_mostly_evidence = dull - lowest > _MOSTLY_EVIDENCE * (scores.max() - dull)
    return Sweep(oracle.ticks, starts, width, scores - (lowest if is_mostly_evidence else dull))


def kept_and_dropped(oracle: Oracle, width: int, count: int, fill: Fill) -> Sweep:
    """Each window in the whole clip. Keeping it finds what is enough, and dropping it what is necessary."""
    starts = window_starts(oracle.ticks, width, count)
    masks = [oracle.only(start, start + width) for start in starts]
    # Any sound out of context can score below the bare fill, so that is no evidence against the class.
    kept = np.maximum(oracle(masks, fill) - oracle.blank(fill), 0)
    dropped = oracle.untouched() - oracle((~mask for mask in masks), fill)
    return Sweep(oracle.ticks, starts, width, kept + dropped)


def marginal(oracle: Oracle, context: np.ndarray, parts: Sequence[np.ndarray], fill: Fill) -> np.ndarray:
    """The score with each part less the score without it, while the rest is masked as `context` has it."""
    return oracle((context | part for part in parts), fill) - oracle(
        (context & ~part for part in parts), fill
    )


def tipping_points(oracle: Oracle, pieces: Pieces, order: np.ndarray, fill: Fill) -> np.ndarray:
    """Brings the pieces back in `order`, and bisects to where the score jumps. It gives each one's effect.

    This finds what sweeps cannot: cues that are neither needed nor enough, such as any two of three.
    """
    effects, turns = np.zeros(len(pieces)), np.argsort(order)
    blank, untouched = oracle.blank(fill), oracle.untouched()
    pending = [(0, len(pieces), blank, untouched)]
    while pending:
        low, high, before, after = pending.pop()
        if high - low == 1 or abs(after - before) < _JUMP * abs(untouched - blank) or not oracle.left:
            effects[order[low:high]] = (after - before) / (high - low)
            continue
        middle = (low + high) // 2
        (score,) = oracle([pieces.spread(turns < middle)], fill)
        pending += [(low, middle, before, score), (middle, high, score, after)]
    return effects


def partners(oracle: Oracle, pieces: Pieces, chosen: np.ndarray, fill: Fill, least: float) -> np.ndarray:
    """What each other piece adds to the `chosen` ones, where bisection finds that it is over `least`.

    Of two cues that are both needed, crops may show only one.
    """
    effects, pending = np.zeros(len(pieces)), [np.flatnonzero(~chosen)]
    while pending and oracle.left >= 2:
        group = pending.pop()
        part = pieces.spread(np.isin(np.arange(len(pieces)), group))
        if (effect := marginal(oracle, pieces.spread(chosen), [part], fill)[0]) > least:
            if len(group) == 1:
                effects[group] = effect
            else:
                pending += np.array_split(group, 2)
    return effects


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """0 if either is flat."""
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or np.inf))
