"""Scoring explanations in time and frequency: a map against known sources, and boxes against given ones.

Maps are compared on coarse cells of 100 ms by 16 mel bands, whatever grid made them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.metrics import average_precision_score

from core.audio.clip import Clip
from core.audio.regions import Region
from core.audio.spectrogram import Grid, height_of
from core.explain.explanation import Explanation

BANDS = 16
_TINY = 1e-12


@dataclass(frozen=True)
class Scoresheet:
    """The coarse cells of a clip at the model's rate. Maps on them have the shape (steps, BANDS)."""

    clip: Clip
    seconds: float = 0.1

    @property
    def grid(self) -> Grid:
        return Grid(self.clip.rate)

    @property
    def frames(self) -> range:
        return self.grid.frames_over(0, len(self.clip.samples))

    @property
    def steps(self) -> int:
        return int(np.ceil(round(self.clip.seconds / self.seconds, 6)))

    @cached_property
    def power(self) -> np.ndarray:
        """The clip's power on the fine grid."""
        return self.grid.power(self.clip.samples, self.frames)

    @cached_property
    def cell_of(self) -> tuple[np.ndarray, np.ndarray]:
        """The step of each fine frame, and the coarse band of each fine one."""
        steps = self.grid.seconds(self.frames) // self.seconds
        bands = height_of(self.grid.band_hz, self.clip.rate) * BANDS
        return steps.astype(int).clip(0, self.steps - 1), bands.astype(int).clip(0, BANDS - 1)

    def summed(self, fine: np.ndarray) -> np.ndarray:
        total = np.zeros((self.steps, BANDS))
        np.add.at(total, np.ix_(*self.cell_of), fine)
        return total

    def louder(self, event: np.ndarray) -> np.ndarray:
        """True where the `event`'s samples are louder than the rest of the clip."""
        own, other = (self.grid.power(each, self.frames) for each in (event, self.clip.samples - event))
        return self.summed(own) > self.summed(other)

    def inside(self, boxes: Sequence[Region]) -> np.ndarray:
        """True where a cell's centre lies in a box."""
        times, heights = (np.arange(self.steps) + 0.5) * self.seconds, (np.arange(BANDS) + 0.5) / BANDS
        covered = np.zeros((self.steps, BANDS), bool)
        for box in boxes:
            low, high = height_of(np.array(box.band or (0, self.clip.rate / 2)), self.clip.rate)
            covered[np.ix_((times >= box.start) & (times < box.end), (heights >= low) & (heights < high))] = 1
        return covered

    def map_of(self, result: Explanation) -> np.ndarray:
        """The share of each cell's energy that the map gives to the sound, or else the curve."""
        if result.frequency is None:
            middles = (np.arange(self.steps) + 0.5) * self.seconds
            at = result.segments.edges[1:-1].searchsorted(middles, "right")
            return np.tile(result.importance[at, None], BANDS)
        shares = np.zeros_like(self.power)
        for tile in result.frequency.tiles:
            shares[tile.first - self.frames.start :][: tile.count] = tile.values
        return self.summed(shares * self.power) / (self.summed(self.power) + _TINY)

    def energy(self) -> np.ndarray:
        """Decibels above each band's median: a map that never asks the model."""
        level = 10 * np.log10(self.summed(self.power) + _TINY)
        return level - np.median(level, axis=0)


def average_precision(truth: np.ndarray, values: np.ndarray) -> float:
    return float(average_precision_score(truth.ravel(), values.ravel()))


def sdr(source: np.ndarray, estimate: np.ndarray) -> float:
    """The source's energy over that of all that differs from it, in decibels. Silence gets 0."""
    return float(10 * np.log10(np.sum(source**2) / (np.sum((source - estimate) ** 2) + _TINY)))


def overlap(one: Region, other: Region) -> float:
    """The intersection of two boxes over their union, in seconds and hertz."""
    assert one.band and other.band
    seconds = max(0.0, min(one.end, other.end) - max(one.start, other.start))
    shared = seconds * max(0.0, min(one.band[1], other.band[1]) - max(one.band[0], other.band[0]))
    areas = sum((each.end - each.start) * float(np.ptp(each.band or 0)) for each in (one, other))
    return shared / (areas - shared + _TINY)
