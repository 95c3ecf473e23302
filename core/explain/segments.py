"""The grid that masks and importance share. A mask is a boolean row: True where a segment is kept."""

import math
from dataclasses import dataclass

import numpy as np

from ..audio.regions import Region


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

    @property
    def edges(self) -> np.ndarray:
        """In seconds, one more than there are segments."""
        return np.minimum(np.arange(len(self) + 1) * self.length, self.samples) / self.rate

    def regions(self, chosen: np.ndarray) -> list[Region]:
        """Each run of True as a stretch of time."""
        changes = self.edges[np.flatnonzero(np.diff(chosen, prepend=False, append=False))]
        return [Region(float(start), float(end)) for start, end in changes.reshape(-1, 2)]

    def touched_by(self, start: float, end: float) -> np.ndarray:
        slack = 1e-9
        return (self.edges[1:] > start + slack) & (self.edges[:-1] < end - slack)
