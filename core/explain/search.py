"""The one search: a hierarchical group test, on any row of cells, such as moments, bands or parts.

A group that matters is split in two, and each half is scored without the other. That measures each half
twice: beside its sibling, and in its sibling's absence. A half is followed further in whichever of the two it
mattered more, so it is found whether the model needs both halves or would make do with either. Groups that
hardly matter are never split, which is what makes the search cheap. Nothing in it is random.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..models.target import Target, sigmoid

# The target's score for each mask, in which True keeps a cell.
Score = Callable[[Sequence[np.ndarray]], np.ndarray]
# Where to split the cells from `start` up to `stop`, or None. The mask marks the cells found idle so far.
Split = Callable[[int, int, np.ndarray], int | None]

_WORTH_SPLITTING = (0.12, 0.3)  # of the range: twice the noise, within these bounds
_IDLE = 0.01  # of the range, in the score's own units
_SOFTNESS = 2.0  # log-odds: a probability itself would saturate too soon to tell strong evidence apart
_SIZE_POWER = 0.35  # between effects that add up (1) and effects that saturate (0)
_FAINTEST, _LEAST_SIZE = 0.01, 0.008  # what even no effect, and even the shortest group, count for


@dataclass(frozen=True)
class Range:
    """The scores that a search moves between: `low` with its cells masked, and `high` with them kept.

    Changes count most near the `tipping` score, where the answer changes. Without one they count evenly.
    `noise` is how far the score moves for no reason. A quantized model's zeros hide weak evidence, so unless
    it `is_exact`, no cell is called idle.
    """

    low: float
    high: float
    tipping: float | None = None
    noise: float = 0.0
    is_exact: bool = True

    @classmethod
    def of(cls, target: Target, low: float, high: float, noise: float = 0.0, step: float = 0.0) -> "Range":
        """For a target's scores. `step` is that of a quantized model."""
        tipping = None if target.kind == "number" else math.log(target.threshold / (1 - target.threshold))
        return cls(low, high, tipping, noise, is_exact=not step)

    def share(self, score: float) -> float:
        """A score on a scale from 0 at `low` to 1 at `high`."""
        scores = np.array([self.low, self.high, score])
        if self.tipping is not None:
            scores = sigmoid((scores - np.clip(self.tipping, *sorted(scores[:2]))) / _SOFTNESS)
        return float((scores[2] - scores[0]) / (scores[1] - scores[0]))


@dataclass(frozen=True, eq=False)
class Group:
    """A run of cells. Added to the mask `context`, they move the score from `low` to `high`."""

    start: int
    stop: int
    context: np.ndarray
    low: float
    high: float
    value: float = 1.0

    def cells(self, start: int | None = None, stop: int | None = None) -> np.ndarray:
        mask = np.zeros(len(self.context), bool)
        mask[self.start if start is None else start : stop or self.stop] = True
        return mask


class Search:
    """`values` has each cell's importance, of at most 1. The `idle` cells plainly did nothing.

    Cells count alike unless they have `sizes`, such as their energy.
    """

    def __init__(
        self,
        groups: Sequence[Group],
        score: Score,
        split: Split,
        span: Range,
        sizes: np.ndarray | None = None,
    ) -> None:
        self._score, self._split, self._span = score, split, span
        self._sizes = np.r_[0, np.cumsum(np.ones(len(groups[0].context)) if sizes is None else sizes)]
        self._waiting, self._dismissed = list(groups), list[Group]()
        self._nearly: Group | None = None
        self.values, self.idle = np.zeros(len(groups[0].context)), np.zeros(len(groups[0].context), bool)
        self._least = np.clip(2 * (1 - span.share(span.high - span.noise)), *_WORTH_SPLITTING)
        for each in groups:
            self.values[each.start : each.stop] = each.value

    @classmethod
    def of(
        cls, cells: int, score: Score, split: Split, span: Range, sizes: np.ndarray | None = None
    ) -> "Search":
        """A search of the whole row, from all masked to all kept."""
        return cls([Group(0, cells, np.zeros(cells, bool), span.low, span.high)], score, split, span, sizes)

    def steps(self, splits: float, left: Callable[[], int]) -> Iterator[None]:
        """Split the weightiest group at each step, while two of the queries are `left`.

        It stops after so many `splits`, of which one that rules a half out counts as half.
        """
        while splits > 0 and left() >= 2:
            if found := self._next():
                dismissed = len(self._dismissed)
                self._divide(*found)
                splits -= 0.5 if len(self._dismissed) > dismissed else 1
                yield
            elif left() <= len(self._dismissed) or not self._revived():
                break

    def _effect(self, group: Group) -> float:
        return self._span.share(group.high) - self._span.share(group.low)

    def _size(self, group: Group) -> float:
        return float((self._sizes[group.stop] - self._sizes[group.start]) / self._sizes[-1] + _LEAST_SIZE)

    def _next(self) -> tuple[Group, int] | None:
        """A weak group is still split if it borders an idle stretch, since it then holds an edge."""
        for each in sorted(self._waiting, key=lambda each: -self._effect(each) * self._size(each)):
            is_at_edge = self.idle[max(0, each.start - 1) : each.stop + 1].any()
            is_worth_it = is_at_edge or self._effect(each) > self._least
            if is_worth_it and (cut := self._split(each.start, each.stop, self.idle)):
                return each, cut
        return None

    def _divide(self, group: Group, cut: int) -> None:
        self._waiting.remove(group)
        ends = (group.start, cut), (cut, group.stop)
        masks = [group.cells(*each) for each in ends]
        scores = self._score([group.context | each for each in masks]).tolist()
        settings = [
            (
                Group(*own, group.context, group.low, score),
                Group(*own, group.context | other_mask, other_score, group.high),
            )
            for own, score, other_mask, other_score in zip(
                ends, scores, masks[::-1], scores[::-1], strict=True
            )
        ]
        # A half inherits its group's value, less as far as it is weaker than its sibling.
        strengths = [
            max(np.mean(list(map(self._effect, pair))), _FAINTEST) / self._size(pair[0]) ** _SIZE_POWER
            for pair in settings
        ]
        is_idle = [self._span.is_exact and all(map(self._is_unmoved, pair)) for pair in settings]
        for pair, strength, idle in zip(settings, strengths, is_idle, strict=True):
            best = max(pair, key=self._effect)
            half = replace(best, value=group.value * strength / max(strengths))
            self.values[half.start : half.stop], self.idle[half.start : half.stop] = (
                half.value * (not idle),
                idle,
            )
            (self._dismissed if idle else self._waiting).append(half)
        if not any(is_idle) and self._is_unmoved(settings[0][0]) and self._is_unmoved(settings[1][0]):
            self._nearly = settings[0][1]

    def _is_unmoved(self, group: Group) -> bool:
        return abs(group.high - group.low) < _IDLE * abs(self._span.high - self._span.low)

    def _revived(self) -> bool:
        """Try the idle groups again where the answer is one cue short, as when any two of three will do."""
        nearly, self._nearly = self._nearly, None
        if not (nearly and self._dismissed):
            return False
        (score,) = self._score([nearly.context | self.idle]).tolist()
        if self._effect(Group(0, 0, nearly.context, nearly.low, score)) <= self._least:
            return False
        for each in [each for each in self._dismissed if not nearly.context[each.start]]:
            (score,) = self._score([nearly.context | each.cells()]).tolist()
            again = Group(each.start, each.stop, nearly.context, nearly.low, score, nearly.value)
            if self._effect(again) > self._least:
                self._dismissed.remove(each)
                self._waiting.append(again)
                self.values[each.start : each.stop], self.idle[each.start : each.stop] = again.value, False
        return True
