"""How a class differs from the others in a factor, whether that is suspicious, and what else it accounts for.

No model is asked here. Both audits and balancing share these rules.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.stats import mannwhitneyu

from ..audio.clip import MIN_SAMPLES, Clip
from .data.result import MARGIN
from .factors import Factor, Measure
from .model.parts import Parts, known_median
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
        """The contrast of those clips that have such a measure."""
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

    @property
    def auc(self) -> float:
        """How often the measure tells one of the class's clips from one of the others."""
        own, others = self.amounts()
        auc = mannwhitneyu(own, others, method="asymptotic").statistic / (len(own) * len(others))
        return float(max(auc, 1 - auc) if self.gap.size == 1 else auc)

    def given(self, factor: Factor, host: Parts, donor: Parts, *, keeps_length: bool) -> Clip:
        """The host with the donor's amount of the factor."""
        if factor.shift:
            change = value_of(self.measure, donor) - value_of(self.measure, host)
            samples = factor.shift(host, np.nan_to_num(self.share(change)) * self.gap)
        else:
            assert factor.give
            samples = factor.give(host, donor)
        length = len(host.clip.samples) if keeps_length else max(len(samples), MIN_SAMPLES)
        samples = np.pad(samples[:length], (0, max(0, length - len(samples))), "symmetric")
        return replace(host.clip, samples=samples)


def are_of_one_length(clips: Iterable[Parts]) -> bool:
    """Whether all have the same length, in which case the model may take no other."""
    return len({len(each.clip.samples) for each in clips}) == 1


def is_suspicious(
    factor: Factor, donors: Sequence[Parts], own: Sequence[Parts], others: Sequence[Parts]
) -> bool:
    """The one rule: the class differs in the same way where its own sound is not, enough to tell it.

    The `donors` were picked for differing, as some clips always do. So all its `own` clips must differ too.
    """
    if not factor.outside:
        return False
    outside, of_all = (Contrast.of(factor.outside, each, others) for each in (donors, own))
    whole = Contrast.of(factor.measure, donors, others)
    # A class's own sound has a colour too, so a filter need only show in it, and not be most of it.
    shared = outside.share(whole.gap) if factor.shift else whole.share(outside.gap)
    known = ((outside.own, donors), (of_all.own, own), (outside.others, others))
    return (
        all(len(rows) >= max(2, HALF * len(clips)) for rows, clips in known)
        and min(outside.auc, of_all.auc + MARGIN) >= factor.bar
        and outside.size >= HALF * factor.least
        and shared >= HALF
    )


def accounts_for(pairs: Sequence[tuple[Parts, Parts]], other: Contrast, *, of_one_class: bool) -> bool:
    """Whether evening out what sets these pairs apart would take away half of another difference.

    What one class has, another class lacks, so between classes the difference may go either way.
    """
    moved = other.moved(pairs)
    return (moved if of_one_class else abs(moved)) >= HALF


def twins(count: int, explains: Callable[[int, int], bool]) -> dict[int, int]:
    """The cause of each finding that another stands for, both by number.

    Hiss adds treble, but treble is no hiss, so hiss is the cause. If each explains the other, the first is.
    """
    explains, left, heads = cache(explains), list(range(count)), dict[int, int]()
    while left:
        causes = (a for a in left if not any(explains(b, a) and not explains(a, b) for b in left if b != a))
        left.remove(head := next(causes, left[0]))
        heads |= {each: head for each in left if explains(head, each)}
        left = [each for each in left if each not in heads]
    return heads
