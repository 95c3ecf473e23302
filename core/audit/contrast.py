"""How a class differs from the others in a factor, whether that is suspicious, and what else it accounts for.

No model is asked here. Both audits and balancing share these rules.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from ..audio.clip import Clip
from .factors import Factor, Measure
from .model.parts import Parts, known_median, separation
from .model.spectra import per_clip

HALF = 0.5  # of a difference, for something else to account for it
PAIRS_MEASURED = 5


@per_clip
def _known(_: Clip) -> dict[Measure, np.ndarray]:
    return {}


def value_of(measure: Measure, parts: Parts) -> np.ndarray:
    """A clip's measure as a row, which is remembered while the clip lives."""
    if measure not in (known := _known(parts.clip)):
        known[measure] = np.atleast_1d(measure(parts)).astype(float)
    return known[measure]


def _rows(values: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([each for each in values if np.isfinite(each).all()])


@dataclass(frozen=True, eq=False)
class Contrast:
    """A measure of a class's `own` clips and of the `others`, as (clips, values).

    It uses medians, so that a cue in one of the other classes does not show as its lack in this one.
    """

    measure: Measure
    own: np.ndarray
    others: np.ndarray

    @classmethod
    def of(cls, measure: Measure, own: Iterable[Parts], others: Iterable[Parts]) -> "Contrast":
        """Clips that have no such measure are left out."""
        return cls(measure, *(_rows(value_of(measure, each) for each in side) for side in (own, others)))

    @cached_property
    def gap(self) -> np.ndarray:
        if not (len(self.own) and len(self.others)):
            return np.zeros(1)
        return np.median(self.own, axis=0) - np.median(self.others, axis=0)

    @property
    def size(self) -> float:
        return float(np.sqrt(np.mean(self.gap**2)))

    def share(self, change: np.ndarray) -> float:
        """How much of the gap a change in the measure covers."""
        return float(np.mean(change * self.gap)) / self.size**2 if self.size else 0.0

    def moved(self, pairs: Sequence[tuple[Parts, Parts]]) -> float:
        """How much of the gap lies between the two clips of these pairs."""
        changes = (value_of(self.measure, one) - value_of(self.measure, other) for one, other in pairs)
        return float(np.nan_to_num(known_median(map(self.share, changes))))

    def amounts(self) -> tuple[list[float], list[float]]:
        """One number for each clip. A spectrum's is how far it lies towards the class, by the other clips."""
        if min(len(self.own), len(self.others)) < 2:
            return [], []
        if self.gap.size == 1:
            return self.own.ravel().tolist(), self.others.ravel().tolist()

        def towards(side: np.ndarray, rest: np.ndarray) -> np.ndarray:
            fellows = np.array([np.median(np.delete(side, row, axis=0), axis=0) for row in range(len(side))])
            distances = (
                np.mean((side - to) ** 2, axis=1) ** 0.5 for to in (np.median(rest, axis=0), fellows)
            )
            return np.subtract(*distances)

        return towards(self.own, self.others).tolist(), (-towards(self.others, self.own)).tolist()

    def given(self, factor: Factor, host: Parts, donor: Parts) -> np.ndarray:
        """The host's samples with the donor's amount of the factor."""
        if factor.shift:
            change = value_of(self.measure, donor) - value_of(self.measure, host)
            return factor.shift(host, np.nan_to_num(self.share(change)) * self.gap)
        assert factor.give
        return factor.give(host, donor)


def is_suspicious(factor: Factor, own: Sequence[Parts], others: Sequence[Parts]) -> bool:
    """The one rule: the class differs in the same way where its own sound is not, enough to tell it."""
    if not factor.outside:
        return False
    whole, outside = (Contrast.of(each, own, others) for each in (factor.measure, factor.outside))
    if len(outside.own) < max(2, HALF * len(own)) or len(outside.others) < max(2, HALF * len(others)):
        return False
    auc = separation(*outside.amounts())
    tells = (max(auc, 1 - auc) if outside.gap.size == 1 else auc) >= factor.bar
    return tells and outside.size >= HALF * factor.least and whole.share(outside.gap) >= HALF


def accounts_for(pairs: Sequence[tuple[Parts, Parts]], other: Contrast, *, of_one_class: bool) -> bool:
    """Whether evening out what sets these pairs apart would take away half of another difference.

    What one class has, another class lacks, so between classes the difference may go either way.
    """
    moved = other.moved(pairs)
    return (moved if of_one_class else abs(moved)) >= HALF


def twins(count: int, explains: Callable[[int, int], bool]) -> dict[int, int]:
    """For each finding that another stands for, by number, that one's number.

    Hiss adds treble, but treble is no hiss, so hiss is the cause. If each explains the other, the first is.
    """
    explains, left, heads = cache(explains), list(range(count)), dict[int, int]()
    while left:
        causes = (a for a in left if not any(explains(b, a) and not explains(a, b) for b in left if b != a))
        left.remove(head := next(causes, left[0]))
        heads |= {each: head for each in left if explains(head, each)}
        left = [each for each in left if each not in heads]
    return heads
