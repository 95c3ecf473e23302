"""Lifting sounds out of a mixture: a box that someone drew, or the soft mask of an event."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..audio.clip import Clip
from ..audio.regions import Region
from ..audio.spectrogram import Cells, Grid
from .segments import Span

# A sharp edge would click in time, and ring in frequency.
_EDGE_FRAMES, _EDGE_BINS = 0.5, 4
_FLOOR = 3e-5  # of the clip's level: 90 dB down


@dataclass(frozen=True)
class Lift:
    """An edit that keeps only the `sounds` and `boxes` if `solo`, or else the rest. A box needs no band."""

    solo: bool
    sounds: tuple[Cells, ...] = ()
    boxes: tuple[Region, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.solo} {[(each.first, each.data) for each in self.sounds]} {self.boxes}"

    def applied_to(self, clip: Clip) -> np.ndarray:
        """Edit a `clip` at the model's rate. What is kept whole comes back as the very same samples."""
        grid, whole = Grid(clip.rate), removable(clip)
        rest = whole.copy()
        for sound in self.sounds:  # no two share a cell
            where, lifted = masked_by(sound.values, sound.frames, whole, grid)
            rest[where] -= lifted
        for box in self.boxes:  # each from what the last one left, since they may overlap
            where, lifted = _within(box, rest, grid)
            rest[where] -= lifted
        return clip.samples - (rest if self.solo else whole - rest)


def lift_of(events: Sequence[tuple[Span, Cells | None]], solo: bool) -> Lift:
    """The lift of these events' sounds. An event that has none is taken at every frequency."""
    boxes = tuple(Region(event.start, event.end) for event, sound in events if not sound)
    return Lift(solo, tuple(sound for _, sound in events if sound), boxes)


def removable(clip: Clip) -> np.ndarray:
    """All of the clip but an inaudible hiss, which stays since many models fail on digital silence."""
    hiss = np.random.default_rng(0).standard_normal(len(clip.samples), np.float32)
    return clip.samples - _FLOOR * clip.samples.std() * hiss


def masked_by(shares: np.ndarray, frames: range, samples: np.ndarray, grid: Grid) -> tuple[slice, np.ndarray]:
    """The sound that has these `shares` (frames, bands) of each cell, and where in the clip it lies."""
    return grid.waveform(grid.spectrum(samples, frames) * (shares @ grid.band_weights), frames, len(samples))


def _within(box: Region, samples: np.ndarray, grid: Grid) -> tuple[slice, np.ndarray]:
    """The sound in a box, which fades around its edges so that a narrow one loses nothing at its centre."""
    first, last = (min(round(time * grid.rate), len(samples)) for time in (box.start, box.end))
    if first == last:
        return slice(0, 0), samples[:0]
    frames, fade = grid.frames_over(first, last), min(_EDGE_FRAMES * grid.hop, last - first)
    if box.band and (box.band[0] > 0 or box.band[1] < grid.rate / 2):
        gains = _gate(grid.bin_hz, *box.band, _EDGE_BINS * grid.bin_hz[1], grid.rate / 2)
        where, sound = grid.waveform(grid.spectrum(samples, frames) * gains, frames, len(samples))
    else:
        where = slice(max(0, first - grid.hop), min(last + grid.hop, len(samples)))
        sound = samples[where]
    return where, sound * _gate(np.arange(where.start, where.stop), first, last, fade, len(samples))


def _gate(at: np.ndarray, low: float, high: float, fade: float, limit: float) -> np.ndarray:
    """1 from `low` to `high` and 0 elsewhere, with raised cosines between. The scale's ends need none."""
    low, high = low if low > 0 else -np.inf, high if high < limit else np.inf
    margin = max(0.0, fade - (high - low)) / 2
    inside = np.minimum(at - low, high - at) + margin
    return (0.5 + 0.5 * np.sin(np.pi * np.clip(inside / fade, -0.5, 0.5))).astype(np.float32)
