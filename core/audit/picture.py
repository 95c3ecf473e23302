"""A finding's evidence as plain data: each class's values, and the range that sets one class apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, count

import numpy as np

_CUTS_TRIED = 40


@dataclass(frozen=True)
class Picture:
    """The evidence by class: the clips' `numbers` along an `axis`, or how many have each of some `words`."""

    axis: str
    numbers: dict[str, list[float]] = field(default_factory=dict)
    words: dict[str, dict[str, int]] = field(default_factory=dict)


def range_line(own: Sequence[float], others: Sequence[float], unit: str) -> str:
    """The range that holds most of the class and least of the others. Equal medians could hide it."""
    distinct = np.unique(np.round([*own, *others], 6))
    at = np.unique(np.searchsorted(distinct, np.quantile([*own, *others], np.linspace(0, 1, _CUTS_TRIED))))
    places = {place for each in at.tolist() for place in (each, each + 1) if 0 < place < len(distinct)}
    cuts = [-np.inf, *(_round_between(*distinct[place - 1 : place + 1]) for place in sorted(places)), np.inf]
    below = {cut: np.array([np.mean(np.less(side, cut)) for side in (own, others)]) for cut in cuts}
    # A range with two ends must be clearly better than one with one.
    low, high = max(
        combinations(cuts, 2),
        key=lambda ends: (below[ends[1]] - below[ends[0]]) @ [1, -1] + 0.05 * np.isinf(ends).sum(),
    )
    if np.isinf([low, high]).all():
        return ""
    ours, theirs = below[high] - below[low]
    where = (
        f"under {high:g}" if np.isinf(low) else f"over {low:g}" if np.isinf(high) else f"{low:g} to {high:g}"
    )
    return f"It is {where} {unit} in {ours:.0%} of the class's clips, and in {theirs:.0%} of the others."


def _round_between(low: float, high: float) -> float:
    rounded = (round(float(low + high) / 2, digits) for digits in count())
    return next(each for each in rounded if low < each < high) + 0.0  # which is never -0
