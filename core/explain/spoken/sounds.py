"""The versions of a clip that a recognizer is given: masked, without a band, or slightly changed."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...audio.clip import Clip
from ...audio.regions import Region
from ...edits.effects import Effect
from ...edits.lifting import Lift
from ...edits.masks import Masked
from ...edits.segments import Segments

_BAND_STARTS_HZ = (0, 500, 1000, 2000, 4000)
SMALL_CHANGES = (
    *(("gain", 6), ("gain", -12), ("denoise", 12), ("speed", -10), ("speed", 10)),
    *(("pitch", -1), ("pitch", 1), ("pad", 0.5)),
)


@dataclass(frozen=True)
class Sound(Masked):
    """A version of a clip. Its `spans` are silenced, or with a `stop_band` (in Hz) lose only that band.

    A `change`, which is an edit's name and level, takes the place of any spans.
    """

    stop_band: tuple[int, int] | None = None
    change: tuple[str, float] | None = None

    @classmethod
    def without(
        cls, hidden: np.ndarray, segments: Segments, stop_band: tuple[int, int] | None = None
    ) -> "Sound":
        return cls(segments, tuple(segments.regions(hidden)), stop_band=stop_band)

    @property
    def keeps_time(self) -> bool:
        return self.change is None or Effect(*self.change).keeps_time

    @property
    def wording(self) -> str:
        """Its change in words, such as “6 dB louder”."""
        return Effect(*self.change).wording if self.change else ""

    def render(self, clip: Clip) -> Clip:
        whole = clip.at_rate(self.segments.rate)
        if self.change:
            return Effect(*self.change).render(whole)
        if self.stop_band:
            boxes = tuple(Region(each.start, each.end, "", *self.stop_band) for each in self.spans)
            return replace(whole, samples=Lift(solo=False, boxes=boxes).applied_to(whole))
        # `Masked` would give the same samples, but it imports torch, which is slow.
        hidden = self.segments.covered_by(self.spans).repeat(self.segments.length)[: len(whole.samples)]
        return replace(whole, samples=np.where(hidden, 0, whole.samples))


def bands_of(rate: int) -> list[tuple[int, int]]:
    edges = [*(edge for edge in _BAND_STARTS_HZ if edge < rate / 2), rate // 2]
    return list(pairwise(edges))
