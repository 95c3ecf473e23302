"""Cutting a clip where its sound changes, so that masks follow the sounds and not a clock.

Nothing here asks the model. Positions are in ticks: the fine grid, of about 1 ms, that `auto` masks on.
"""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from ...audio.spectrogram import framed_power
from ...edits.segments import Segments

_HOP_SECONDS, _FEWEST_FRAMES, _HOPS_A_WINDOW = 0.01, 200, 2.5
_BANDS, _RANGE = 32, 16.0  # the range is of log power: 70 dB
_PIECES_A_SECOND, _FEWEST_PIECES = 4.8, 12
_LONGEST_PIECE, _LARGEST_SHARE = 0.35, 1 / 8
_CHANCE = 6  # times the usual difference between one frame and the next
_FRAMES_COMPARED = 6  # on each side of an edge
_SPLIT_FRAMES, _SPLIT_BANDS, _FEWEST_SAMPLES = 48, 8, 4
_CLEAR_CHANGE = 30.0  # a log likelihood ratio that steady noise does not reach
_ALIKE = 1.5  # a difference between spectra, in log power, at which two pieces count a third as alike
_REACH, _EDGE_COST = 1.6, 0.33  # in usual pieces
_QUIETEST_SHARE = 0.15
_MOST_WEIGHT = 3  # a band of more bins is surer, but a tone's bins are not independent


@dataclass(frozen=True, eq=False)
class Pieces:
    """Stretches of steady sound, between `edges`. `spectra` (pieces, bands) is their mean log power.

    `contrasts` says how much the sound changes at each inner edge.
    """

    edges: np.ndarray
    spectra: np.ndarray
    contrasts: np.ndarray

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.edges)

    @property
    def weights(self) -> np.ndarray:
        """Their lengths, but a very short piece still counts for something."""
        return self.lengths + self.lengths.mean() / 6

    @property
    def middles(self) -> np.ndarray:
        return (self.edges[:-1] + self.edges[1:]) / 2

    def spread(self, values: np.ndarray) -> np.ndarray:
        """From a value for each piece to one for each tick."""
        return np.repeat(values, self.lengths, axis=-1)

    def means(self, curve: np.ndarray) -> np.ndarray:
        return np.add.reduceat(curve, self.edges[:-1]) / self.lengths

    def best_cut(self, start: int, stop: int) -> int | None:
        """The edge that parts a stretch most evenly into two unlike sounds. None within one piece."""
        first, last = int(self.edges.searchsorted(start, "right")) - 1, int(self.edges.searchsorted(stop))
        if last - first < 2:
            return None
        lengths = self.lengths[first:last, None].astype(float)
        sizes, sums = lengths.cumsum(axis=0), (self.spectra[first:last] * lengths).cumsum(axis=0)
        before, after = sizes[:-1], sizes[-1] - sizes[:-1]
        unlike = (
            _distance(sums[:-1] / before, (sums[-1] - sums[:-1]) / after) + self.contrasts[first : last - 1]
        )
        return int(self.edges[first + 1 + np.argmax((unlike + 1e-9) * (before * after)[:, 0])])

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        """Average each piece with those that are near and sound alike, since one sound is several pieces."""
        apart = np.abs(self.middles[:, None] - self.middles) / (_REACH * self.lengths.mean())
        weights = np.exp(-apart - _distance(self.spectra[:, None], self.spectra) / _ALIKE) * self.weights
        np.fill_diagonal(weights, np.maximum(self.weights, self.weights.mean()))  # or a click would drown
        return weights @ values / weights.sum(axis=1)

    def prominence(self) -> np.ndarray:
        """How far each piece stands above the clip's background, from 0 towards 1."""
        quiet = np.quantile(self.spectra, _QUIETEST_SHARE, axis=0)
        above = _distance(np.maximum(self.spectra, quiet), quiet)
        return above / (above + 1)

    def joined(self, gains: np.ndarray) -> np.ndarray:
        """The pieces whose `gains` times length add up to most, less a cost for each edge (by Viterbi).

        An edge is cheap where the sound changes, so events snap to onsets and bridge a weak moment within.
        """
        cost, usual = _EDGE_COST * self.lengths.mean(), np.median(self.contrasts) if len(self) > 1 else 0
        weighed = gains * self.weights
        outside, inside, came_from = 0.0, weighed[0] - cost / 2, []
        for gain, edge in zip(weighed[1:], cost * np.exp(-self.contrasts / (usual or 1)), strict=True):
            came_from.append((inside - edge > outside, inside >= outside - edge))
            outside, inside = max(outside, inside - edge), max(inside, outside - edge) + gain
        path = [inside - cost / 2 > outside]
        for options in reversed(came_from):
            path.append(options[int(path[-1])])
        return np.array(path[::-1], bool) if any(path) else gains > 0


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean((first - second) ** 2, axis=-1))


def pieces_of(samples: np.ndarray, ticks: Segments) -> Pieces:
    seconds = ticks.samples / ticks.rate
    hop = max(1, round(min(_HOP_SECONDS, seconds / _FEWEST_FRAMES) / ticks.seconds))
    frames = _log_spectra(samples, ticks.rate, hop * ticks.length)
    starts = _merged(frames, max(_FEWEST_PIECES, round(_PIECES_A_SECOND * seconds)))
    longest = max(1.0, min(_LONGEST_PIECE, seconds * _LARGEST_SHARE) / (hop * ticks.seconds))
    starts = np.concatenate(
        [
            np.linspace(start, stop, math.ceil((stop - start) / longest), endpoint=False).astype(int)
            for start, stop in zip(starts, [*starts[1:], len(frames)], strict=True)
        ]
    )
    edges = _at_changes(samples, ticks, np.unique(starts) * hop, hop)
    starts, firsts = np.unique(
        np.minimum(np.round(edges / hop).astype(int), len(frames) - 1), return_index=True
    )
    spectra = np.add.reduceat(frames, starts) / np.diff(starts, append=len(frames))[:, None]
    steps = (
        frames[max(0, at - _FRAMES_COMPARED) : at].mean(axis=0) - frames[at:][:_FRAMES_COMPARED].mean(axis=0)
        for at in starts[1:]
    )
    contrasts = np.array([np.sqrt(np.mean(step**2)) for step in steps])
    return Pieces(np.r_[edges[firsts], len(ticks)], spectra, contrasts)


def clearest_change(samples: np.ndarray, ticks: Segments, start: int, stop: int) -> int | None:
    """The tick where a stretch's spectrum changes most, or None if it is steady.

    Its frames are shorter in a shorter stretch, so asking again within a part finds an edge more exactly.
    """
    hop = max(math.ceil(_FEWEST_SAMPLES / ticks.length), (stop - start) // _SPLIT_FRAMES)
    stretch, size = samples[start * ticks.length : stop * ticks.length].astype(float), hop * ticks.length
    if (count := len(stretch) // size) < 2 or not stretch.any():
        return None
    power = np.abs(np.fft.rfft(stretch[: count * size].reshape(count, size))) ** 2
    bands = np.unique(np.linspace(0, power.shape[1], _SPLIT_BANDS, endpoint=False).astype(int))
    weight, power = min(power.shape[1] / len(bands), _MOST_WEIGHT), np.add.reduceat(power, bands, axis=1)
    power += power.mean() * math.exp(-_RANGE) + np.finfo(np.float32).tiny
    before, counts = power.cumsum(axis=0)[:-1], np.arange(1, count)[:, None]
    after = power[::-1].cumsum(axis=0)[::-1][1:]
    gains = (
        count * np.log(power.mean(axis=0))
        - counts * np.log(before / counts)
        - (count - counts) * np.log(after / (count - counts))
    ).sum(axis=1)
    return start + hop * (int(gains.argmax()) + 1) if weight * gains.max() > _CLEAR_CHANGE else None


def _at_changes(samples: np.ndarray, ticks: Segments, edges: np.ndarray, hop: int) -> np.ndarray:
    """Frames blur an onset into a piece of its own. Both of its edges then move to the onset itself."""
    reach = hop + math.ceil(hop / 4)
    moved = (
        clearest_change(samples, ticks, max(0, edge - reach), min(len(ticks), edge + reach)) or edge
        for edge in edges[1:].tolist()
    )
    return np.unique([0, *moved])


def _log_spectra(samples: np.ndarray, rate: int, hop: int) -> np.ndarray:
    """(frames, bands), on a mel-like scale. Frame n is centred on the nth run of `hop` samples."""
    size, count = max(_FEWEST_SAMPLES, round(_HOPS_A_WINDOW * hop)), math.ceil(len(samples) / hop)
    padded = np.pad(samples, ((size - hop) // 2, size), "symmetric")
    power = framed_power(padded, size, hop)[:count]
    hertz = np.geomspace(700, 700 + rate / 2, _BANDS, endpoint=False) - 700
    bands = np.unique((hertz * size / rate).astype(int))
    levels = np.log(np.add.reduceat(power, bands, axis=1) + np.finfo(np.float32).tiny, dtype=float)
    return np.maximum(levels, levels.max() - _RANGE)


def _merged(frames: np.ndarray, count: int) -> np.ndarray:
    """Ward's clustering of neighbours in time. It gives the first frame of each of at most `count` clusters.

    It goes on below that count while neighbours differ no more than steady noise does by chance.
    """
    sums, sizes = frames.copy(), [1] * len(frames)
    previous = list(range(-1, len(frames)))

    def pair(left: int) -> tuple[float, int, int, int]:
        right = left + sizes[left]
        gap = sums[left] / sizes[left] - sums[right] / sizes[right]
        return float(gap @ gap) / (1 / sizes[left] + 1 / sizes[right]), sizes[left], sizes[right], left

    heap, clusters = sorted(map(pair, range(len(frames) - 1))), len(frames)
    by_chance = _CHANCE * heap[len(heap) // 2][0] if heap else 0
    while clusters > count or (heap and heap[0][0] <= by_chance):
        _, left_size, right_size, left = heapq.heappop(heap)
        right = left + left_size
        if (sizes[left], sizes[right]) != (left_size, right_size):
            continue  # one of them has been merged since
        sums[left] += sums[right]
        sizes[left], sizes[right], clusters = left_size + right_size, 0, clusters - 1
        if (following := left + sizes[left]) < len(frames):
            previous[following] = left
            heapq.heappush(heap, pair(left))
        if left:
            heapq.heappush(heap, pair(previous[left]))
    return np.flatnonzero(sizes)
