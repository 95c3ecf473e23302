"""The grid that masks and importance share. A mask is a boolean row: True where a segment is kept."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ..audio.regions import Region

_SLACK_SECONDS = 1e-9
_TICK_SECONDS = 0.001


class Span(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...


@dataclass(frozen=True)
class Segments:
    """`samples` cut into pieces of `length` samples. The last may be shorter."""

    samples: int
    length: int
    rate: int

    @classmethod
    def of(cls, samples: int, rate: int, seconds: float) -> "Segments":
        return cls(samples, max(1, round(seconds * rate)), rate)

    def __len__(self) -> int:
        return math.ceil(self.samples / self.length)

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    @cached_property
    def edges(self) -> np.ndarray:
        """The segments' edges in seconds, of which there is one more than there are segments."""
        return np.minimum(np.arange(len(self) + 1) * self.length, self.samples) / self.rate

    @property
    def ticks(self) -> "Segments":
        """The grid that `auto` masks on: about 1 ms, with a whole number of them in each segment."""
        wanted = self.rate * _TICK_SECONDS
        small = [each for each in range(1, math.isqrt(self.length) + 1) if self.length % each == 0]
        divisors = [*small, *(self.length // each for each in small)]
        length = min(divisors, key=lambda each: (each > wanted * 3, abs(math.log(each / wanted))))
        return Segments(self.samples, length, self.rate)

    def means(self, curve: np.ndarray, grid: "Segments") -> np.ndarray:
        """A curve on another `grid` of the same clip, averaged over each of these segments."""
        if grid.length % self.length == 0:
            return curve.repeat(grid.length // self.length)[: len(self)]
        totals = np.interp(self.edges, grid.edges, np.r_[0, np.cumsum(curve * np.diff(grid.edges))])
        return (np.diff(totals) / np.diff(self.edges)).round(9)

    def regions(self, chosen: np.ndarray) -> list[Region]:
        """Each run of True as a stretch of time."""
        changes = self.edges[np.flatnonzero(np.diff(chosen, prepend=False, append=False))]
        return [Region(float(start), float(end)) for start, end in changes.reshape(-1, 2)]

    def covered_by(self, spans: Iterable[Span]) -> np.ndarray:
        """True for each segment that any of the spans touches."""
        edges, covered = self.edges, np.zeros(len(self), bool)
        for span in spans:
            first = edges[1:].searchsorted(span.start + _SLACK_SECONDS, "right")
            covered[first : edges[:-1].searchsorted(span.end - _SLACK_SECONDS)] = True
        return covered
