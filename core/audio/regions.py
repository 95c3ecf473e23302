"""Stretches of time, in seconds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import EarmarkError


@dataclass(frozen=True)
class Region:
    start: float
    end: float
    label: str = ""

    def __post_init__(self) -> None:
        if not (math.isfinite(self.start) and math.isfinite(self.end)) or self.start < 0:
            raise EarmarkError(f"Times must be seconds from 0 up, not {self.start:g} and {self.end:g}.")
        if self.end < self.start:
            raise EarmarkError(
                f"A region ends at {self.end:g} s, before it starts at {self.start:g} s. Swap them."
            )


def merged(regions: Iterable[Region]) -> list[Region]:
    """The time that they cover, in order and without overlap."""
    result: list[Region] = []
    for region in sorted(regions, key=lambda region: region.start):
        if result and region.start <= result[-1].end:
            result[-1] = Region(result[-1].start, max(result[-1].end, region.end))
        else:
            result.append(Region(region.start, region.end))
    return result
