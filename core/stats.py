"""Intervals and tests, with a defined answer for samples that are too small or constant."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import scipy  # which loads scipy.stats, a second of work, only when that is used
from numpy.typing import ArrayLike

_FEWEST_TO_RESAMPLE = 6
_FEWEST_FOR_A_RATIO = 5
_RESAMPLES = 1000
_SWAPS, _ALL_SWAPS_UP_TO, _SWAPS_AT_ONCE = 2000, 11, 250
BY_CHANCE = 0.05


def permutation_p(observed: ArrayLike, highest: ArrayLike) -> np.ndarray:
    """The p-value of each `observed` statistic, allowing for all that were tried (Westfall and Young).

    `highest` has the largest of the statistics under each rearrangement of the data, the true one included.
    """
    ordered = np.sort(highest)
    return (len(ordered) - np.searchsorted(ordered, np.asarray(observed) - 1e-4)) / len(ordered)


def paired_p(differences: ArrayLike, groups: Sequence[np.ndarray] | None = None) -> np.ndarray:
    """`permutation_p` for sums of paired `differences` (pairs, columns) being above zero.

    If the sides are alike, each pair can be swapped. The result is (groups, columns), where each of `groups`
    lists some of the pairs. By default there is one group, of them all.
    """
    table = np.asarray(differences, dtype=float)
    changed = np.flatnonzero(table.any(axis=1))
    # In the order of their values, so that the order in which the pairs came decides nothing.
    member = np.array([np.isin(changed, rows) for rows in groups or [changed]])
    order = np.lexsort([*member, *table[changed].T])
    table, member = table[changed[order]], member[:, order]
    scaled = [(part := table[rows]) / np.maximum(np.linalg.norm(part, axis=0), 1e-12) for rows in member]
    if len(table) <= _ALL_SWAPS_UP_TO:
        swaps = np.array(list(product((1, -1), repeat=len(table))), dtype=np.int8)
    else:
        swaps = 2 * np.random.default_rng(0).integers(2, size=(_SWAPS, len(table)), dtype=np.int8) - 1
        swaps[0] = 1
    highest = [
        np.max([(signs[:, rows] @ part).max(axis=1) for rows, part in zip(member, scaled, strict=True)], 0)
        for signs in np.split(swaps, range(_SWAPS_AT_ONCE, len(swaps), _SWAPS_AT_ONCE))
    ]
    observed = np.array([each.sum(axis=0) for each in scaled])
    return np.where(observed > 0, permutation_p(observed, np.concatenate(highest)), 1.0)


def mean_interval(values: ArrayLike, *, seed: int = 0, resample: bool = True) -> tuple[float, float] | None:
    """A 95% interval for the mean: by bootstrap, or Student's for under six values. None for one."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return None
    if np.ptp(sample) == 0:
        return float(sample[0]), float(sample[0])
    if not resample or len(sample) < _FEWEST_TO_RESAMPLE:
        low, high = scipy.stats.ttest_1samp(sample, 0).confidence_interval()
    else:
        rng = np.random.default_rng(seed)
        low, high = scipy.stats.bootstrap(
            (sample,), np.mean, method="percentile", rng=rng
        ).confidence_interval
    return float(low), float(high)


def ratio_interval(
    numerators: ArrayLike, denominators: ArrayLike, *, seed: int = 0
) -> tuple[float, float] | None:
    """A 95% percentile bootstrap for one sum of counts over another, with the pairs resampled.

    None unless five denominators are above zero.
    """
    pairs = np.column_stack([np.asarray(numerators), np.asarray(denominators)])
    if np.count_nonzero(pairs[:, 1]) < _FEWEST_FOR_A_RATIO:
        return None
    # Equal pairs are interchangeable, so a resample costs the same for any size of table.
    kinds, repeats = np.unique(pairs, axis=0, return_counts=True)
    totals = np.random.default_rng(seed).multinomial(len(pairs), repeats / len(pairs), _RESAMPLES) @ kinds
    low, high = np.percentile(totals[:, 0] / np.maximum(totals[:, 1], 1), [2.5, 97.5])
    return float(low), float(high)


def count_interval(count: int) -> tuple[float, float]:
    """The exact 95% interval for the mean of a Poisson count."""
    low, high = scipy.special.gammaincinv([max(count, 1), count + 1], [0.025, 0.975]).tolist()
    return low * bool(count), high


def signed_rank_p(differences: ArrayLike) -> float:
    """Wilcoxon's two-sided p-value for paired differences. Ties are dropped, and all ties give 1."""
    unequal = np.asarray(differences, dtype=float)
    unequal = unequal[unequal != 0]
    # Left to choose, scipy tries every change of sign when a small sample has equal ranks, which is slow.
    method = "exact" if len(unequal) <= 50 else "asymptotic"
    return float(scipy.stats.wilcoxon(unequal, method=method).pvalue) if len(unequal) else 1.0


def rank_correlation(first: ArrayLike, second: ArrayLike) -> float | None:
    """Spearman's correlation, or None for fewer than three pairs or if either side is constant."""
    pairs = np.array([first, second], dtype=float)
    if pairs.shape[1] < 3 or not np.ptp(pairs, axis=1).all():
        return None
    return float(scipy.stats.spearmanr(*pairs).statistic)
