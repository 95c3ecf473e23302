"""Narrowing a finding down to the band of frequencies that carries its effect."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...audio.clip import Clip
from ...audio.spectrogram import hz_at
from .pairs import Pair
from .result import Band
from .spectra import filtered

_STEPS = 16  # of the frequency maps' axis
_SEARCHED, _CHECKED = 3, 6  # pairs
_KEPT, _KEPT_IN_CHECK = 0.8, 0.6  # of the effect
_WIDEST = 0.7  # of the axis


def narrowed(
    pairs: Sequence[Pair], scores: np.ndarray, probabilities: Callable[[list[Clip]], np.ndarray]
) -> Band | None:
    """Gives the control only one band of what sets a pair apart, and moves the band's ends in by bisection.

    `scores` are each pair's, with and without. The band is sought on a few pairs and checked on others.
    """
    gaps = scores[:, 0] - scores[:, 1]
    clearest = [row for row in np.argsort(-gaps, kind="stable").tolist() if gaps[row] > 0]
    searched, checked = clearest[:_SEARCHED], clearest[_SEARCHED:][:_CHECKED]
    if len(checked) < 2:
        return None
    edges = hz_at(np.linspace(0, 1, _STEPS + 1), pairs[0].with_it.rate).round().tolist()

    def kept(rows: list[int], low: int, high: int) -> float:
        given = probabilities([_within(pairs[row], edges[low], edges[high]) for row in rows])
        return float(np.sum(given - scores[rows, 1]) / gaps[rows].sum())

    high = 1 + bisect_left(range(1, _STEPS), True, key=lambda step: kept(searched, 0, step) >= _KEPT)
    low = bisect_left(range(1, high), True, key=lambda step: kept(searched, step, high) < _KEPT)
    if high - low > _WIDEST * _STEPS or (share := kept(checked, low, high)) < _KEPT_IN_CHECK:
        return None
    return Band(edges[low], edges[high], share, len(checked))


def _within(pair: Pair, low: float, high: float) -> Clip:
    apart = pair.with_it.samples - pair.without.samples
    passed = filtered(apart, pair.with_it.rate, lambda hz: (hz >= low) & (hz <= high))
    return replace(pair.without, samples=pair.without.samples + passed)
