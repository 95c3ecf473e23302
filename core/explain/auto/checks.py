"""Putting a finished curve to the test."""

import math
from collections.abc import Iterator

import numpy as np

from ..peaks import peak_runs
from ..segments import Segments
from ..trust import Check, Moment, Role
from .oracle import Oracle

_SHARES, _RANDOM_PLACES = (0.1, 0.2, 0.4), 2
_MOST_FOR, _MOST_AGAINST = 5, 1
_NOTABLE = 0.1  # of the score's whole change
CHECK_QUERIES = 2 * (len(_SHARES) * (1 + _RANDOM_PLACES) + _MOST_FOR + _MOST_AGAINST)


def against_random(
    oracle: Oracle, curve: np.ndarray, noise_seed: int, rng: np.random.Generator
) -> tuple[Check, Check]:
    """Deletion and insertion. Random masks are the curve's own, moved: scattered ones would hurt more."""
    ranks = np.argsort(np.argsort(-curve, kind="stable"))
    top = np.array([ranks < math.ceil(share * len(curve)) for share in _SHARES])
    moved = np.array([np.roll(mask, rng.integers(1, len(curve))) for mask in top.repeat(_RANDOM_PLACES, 0)])

    def check(own: np.ndarray, random: np.ndarray) -> Check:
        return Check(float(oracle(own, noise_seed).mean()), float(oracle(random, noise_seed).mean()))

    return check(~top, ~moved), check(top, moved)


def moments(oracle: Oracle, curve: np.ndarray, segments: Segments, noise_seed: int) -> Iterator[Moment]:
    """Each peak and the deepest dip, masked and then kept alone. A dip counts only if masking it helps."""
    untouched, blank = oracle.untouched(), oracle.blank(noise_seed)
    for run in [*peak_runs(curve, _MOST_FOR), *peak_runs((-curve).clip(0), _MOST_AGAINST)]:
        inside = np.zeros(len(curve), bool)
        inside[run] = True
        without, alone = oracle([~inside, inside], noise_seed).tolist()
        start, end = segments.edges[[run.start, run.stop]].tolist()
        if curve[run.start] > 0:
            yield Moment(start, end, _role(untouched, blank, without, alone), without, alone)
        elif without - untouched > _NOTABLE * abs(untouched - blank):
            yield Moment(start, end, "against", without, alone)


def _role(untouched: float, blank: float, without: float, alone: float) -> Role:
    """The bar is 50%, or where masking cannot cross that, half of what masking can take away."""
    if blank >= untouched:
        return "helps"
    bar = 0.0 if blank < 0 < untouched else (blank + untouched) / 2
    if without < bar:
        return "necessary and enough" if alone > bar else "necessary"
    return "enough" if alone > bar else "helps"
