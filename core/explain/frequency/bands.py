"""Which bands of a sound the model needs, by the same search that finds its moments.

Two sounds that start and stop together end up in the same parts, and a hum is in all of them. Only frequency
tells those apart.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ..events import runs_of
from ..search import Range, Score, Search

_NARROWEST = 3  # bands: a pure tone is as wide
_VALLEY, _PEAK = 10 ** (-20 / 10), 10 ** (6 / 10)
_NEGLIGIBLE = 0.002  # of a sound's energy
_LEVEL = 0.1
_APART = 1.5  # bands that lie half an octave apart are sounds of their own


def needed_bands(
    energy: np.ndarray, score: Score, span: Range, splits: int, left: Callable[[], int]
) -> np.ndarray:
    """True for each band that the model's answer rests on. `score` keeps only some bands of the sound."""

    def split(start: int, stop: int, _: np.ndarray) -> int | None:
        """In a valley, or else where a peak ends, or else in the middle."""
        own = energy[start:stop]
        if stop - start <= _NARROWEST or not own.any():
            return None
        peak = np.flatnonzero(own >= max(_VALLEY * own.max(), _PEAK * np.median(own)))
        rims = (
            (each for each in (peak[0] - 1, peak[-1] + 2) if 0 < each < len(own)) if len(peak) else iter(())
        )
        cut = _valley(own) or next(rims, None) or (len(own) >= 2 * _NARROWEST and len(own) // 2)
        return start + int(cut) if cut else None

    search = Search.of(len(energy), score, split, span, energy + np.finfo(float).tiny)
    list(search.steps(splits, left))
    return search.values > _LEVEL


def ranges_of(is_needed: np.ndarray, band_hz: np.ndarray) -> list[slice]:
    """The needed bands as ranges, each of which is one sound. Gaps between harmonics do not part them."""
    runs = runs_of(is_needed)
    cuts = [
        at
        for at, (low, high) in enumerate(pairwise(runs), 1)
        if band_hz[high.start] > _APART * band_hz[low.stop]
    ]
    return [slice(runs[a].start, runs[b - 1].stop) for a, b in pairwise([0, *cuts, len(runs)]) if b > a]


def sounding_bands(energy: np.ndarray) -> slice:
    """The bands without those at either end that hold next to none of the energy."""
    below = np.cumsum(energy, dtype=float) / energy.sum()
    first, last = below.searchsorted([_NEGLIGIBLE, 1 - _NEGLIGIBLE]).tolist()
    return slice(first, last + 1)


def _valley(energy: np.ndarray) -> int | None:
    """The band that lies deepest below the peaks on both sides of it, if it lies well below them."""
    peaks = np.minimum(np.maximum.accumulate(energy), np.maximum.accumulate(energy[::-1])[::-1])
    deep = np.flatnonzero(energy < _VALLEY * peaks)
    if not len(deep):
        return None
    beside_loudest = deep[peaks[deep] == peaks[deep].max()]
    return int(beside_loudest[len(beside_loudest) // 2])
