"""A mask as an edit: which parts of a clip are hidden, and what is heard in their place."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from ..audio.clip import MIN_SAMPLES, Clip
from ..audio.regions import Region
from ..audio.spectrogram import framed_power
from .lifting import Lift
from .segments import Segments

_NAMES = {"zeros": "silence", "background": "the clip's background", "cut": "nothing"}
_NOISE_LEVELS, _STEADY_LEVEL = (0.1, 1.0), 0.5
_NOISE_OFFSETS = 2**20
_FRAME_SECONDS, _QUIETEST_SHARE, _MOST_FRAMES = 0.024, 0.15, 4000
_LOOP_SECONDS = 10


@dataclass(frozen=True)
class Fill:
    """What replaces masked audio. `seed` picks the noise, so the same fill always sounds the same.

    `noise` is the paper's, whose level changes at every segment. The others are `auto`'s: `steady` is white
    noise, `background` is noise with the spectrum of the clip's quietest moments, and `cut` shortens the
    clip to what is kept. One stretch kept under `cut` is a crop.
    """

    kind: Literal["zeros", "noise", "steady", "background", "cut"] = "zeros"
    seed: int = 0

    @property
    def name(self) -> str:
        return _NAMES.get(self.kind, "noise")

    def in_place_of(self, what: str) -> str:
        """The start of a sentence about the clip with `what` masked."""
        if self == CUT:
            return f"With {what} cut out"
        return f"Without {what}" if self == SILENCE else f"With {self.name} in place of {what}"


SILENCE, CUT = Fill(), Fill("cut")


@dataclass(frozen=True)
class Masked:
    """A clip with every segment that the `spans` touch replaced by the `fill`, or with a `lift` applied.

    `noise_std` scales a noise fill, and is by default the clip's own deviation.
    """

    segments: Segments
    spans: tuple[Region, ...] = ()
    fill: Fill = SILENCE
    noise_std: float | None = None
    lift: Lift | None = None

    @classmethod
    def keeping(
        cls, kept: np.ndarray, segments: Segments, fill: Fill = SILENCE, noise_std: float | None = None
    ) -> "Masked":
        """The mask that keeps the segments which are True."""
        return cls(segments, tuple(segments.regions(~kept)), fill, noise_std)

    @cached_property
    def kept(self) -> np.ndarray:
        return ~self.segments.covered_by(self.spans)

    @cached_property
    def key(self) -> str:
        if self.lift:
            return f"{self.segments.samples} {self.lift.key}"
        return f"{self.segments} {self.fill} {self.noise_std} {self._hidden}" if self.spans else ""

    def render(self, clip: Clip) -> Clip:
        """The masked clip, at the grid's rate. Any tail beyond the grid stays as it is."""
        whole = clip.at_rate(self.segments.rate)
        if not (self.spans or self.lift):
            return whole
        heard, tail = np.split(whole.samples, [self.segments.samples])
        if self.lift:
            return replace(whole, samples=np.r_[self.lift.applied_to(Clip(heard, whole.rate)), tail])
        # With nothing kept, a cut would leave no clip, so that one is noise.
        if self.fill == CUT and self.kept.any():
            kept = np.r_[heard[self.kept.repeat(self.segments.length)[: len(heard)]], tail]
            return replace(whole, samples=np.pad(kept, (0, max(0, MIN_SAMPLES - len(kept)))))
        samples, filling = whole.samples.copy(), self._filling(whole)
        for start, stop in self._hidden:
            samples[start:stop] = 0 if filling is None else filling[start:stop]
        return replace(whole, samples=samples)

    @cached_property
    def _hidden(self) -> list[list[int]]:
        """The first and last sample of each hidden stretch."""
        changes = np.flatnonzero(np.diff(self.kept, prepend=True, append=True)) * self.segments.length
        return np.minimum(changes, self.segments.samples).reshape(-1, 2).tolist()

    def _filling(self, clip: Clip) -> np.ndarray | None:
        """A clip's length of the fill, or None for silence. Noise is Gaussian, with the clip's mean."""
        if self.fill == SILENCE:
            return None
        grid, sources = self.segments, _sources(clip, self.segments)
        if self.fill.kind == "background":
            return np.resize(np.roll(sources.background, -self.fill.seed), grid.samples)
        deviation, length = self.noise_std or sources.deviation, len(grid) * grid.length
        if self.fill.kind != "noise":
            noise = sources.white[self.fill.seed % _NOISE_OFFSETS :][:length]
            return noise * _STEADY_LEVEL * deviation + sources.mean
        rng = np.random.default_rng(self.fill.seed)
        noise = sources.white[int(rng.integers(_NOISE_OFFSETS)) :][:length].reshape(len(grid), -1)
        deviations = (rng.uniform(*_NOISE_LEVELS, (len(grid), 1)) * deviation).astype(np.float32)
        return (noise * deviations + sources.mean).ravel()


class _Sources:
    """What the fills of one clip are made from."""

    def __init__(self, clip: Clip, grid: Segments) -> None:
        self._samples, self._grid = clip.samples[: grid.samples], grid
        self.mean, self.deviation = float(self._samples.mean()), float(self._samples.std())

    @cached_property
    def white(self) -> np.ndarray:
        """One long noise, which each fill reads at its own offset, since drawing it anew is slow."""
        length = len(self._grid) * self._grid.length + _NOISE_OFFSETS
        return np.random.default_rng(0).standard_normal(length, np.float32)

    @cached_property
    def background(self) -> np.ndarray:
        """Steady noise with the spectrum of the clip's quietest frames. It loops without a seam."""
        samples, rate = self._samples, self._grid.rate
        size = int(np.clip(_FRAME_SECONDS * rate, 1, len(samples)))
        power = framed_power(samples, size, size * (len(samples) // size // _MOST_FRAMES + 1))
        levels = np.log(power + np.finfo(float).tiny).mean(axis=1)
        quiet = power[levels <= np.quantile(levels, _QUIETEST_SHARE)].mean(axis=0)
        length = min(len(samples), _LOOP_SECONDS * rate)
        gains = np.sqrt(np.interp(np.fft.rfftfreq(length), np.fft.rfftfreq(size), quiet))
        noise = np.fft.irfft(np.fft.rfft(np.random.default_rng(0).standard_normal(length)) * gains, length)
        return noise.astype(np.float32)


_sources = lru_cache(maxsize=2)(_Sources)
