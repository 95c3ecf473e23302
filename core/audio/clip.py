"""The Clip: mono float32 samples at a known rate."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import soxr

from ..errors import EarmarkError

MIN_SAMPLES = 400
_NOTABLE_LOSS = 0.25


@dataclass(frozen=True, eq=False)
class Clip:
    """Mono audio. `samples` has shape (samples,), nominally within ±1, and `notes` are warnings about it."""

    samples: np.ndarray
    rate: int
    name: str = "clip"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples)
        if samples.ndim != 1:
            raise EarmarkError(f"{self.name} must be mono, of shape (samples,), not {samples.shape}.")
        if samples.dtype.kind != "f":
            raise EarmarkError(f"{self.name} must hold floats within ±1, not {samples.dtype}.")
        if self.rate <= 0:
            raise EarmarkError(f"{self.name} has a sample rate of {self.rate}; it must be positive.")
        if len(samples) < MIN_SAMPLES:
            raise EarmarkError(
                f"{self.name} is too short: {len(samples)} samples at {self.rate} Hz, "
                f"and at least {MIN_SAMPLES} are needed. Use a longer recording."
            )
        if not np.isfinite(samples).all():
            raise EarmarkError(f"{self.name} holds NaN or infinite samples. Export it again from its source.")
        object.__setattr__(self, "samples", np.ascontiguousarray(samples, dtype=np.float32))

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    @cached_property
    def digest(self) -> str:
        """A hash of the rate and the samples, which does not depend on the file's name."""
        return digest_of_sound(self.rate, [self.samples])

    def between(self, start: float, end: float) -> np.ndarray:
        """The samples from one time to another, as far as the clip goes."""
        return self.samples[max(0, round(start * self.rate)) : round(end * self.rate)]

    def at_rate(self, rate: int) -> "Clip":
        """The clip as a model at `rate` hears it, with a note if that loses much of it."""
        if rate == self.rate:
            return self
        samples = soxr.resample(self.samples, self.rate, rate)
        notes = self.notes
        power = float(np.mean(np.square(self.samples)))
        if rate < self.rate and power > 0 and len(samples):
            lost = 1 - float(np.mean(np.square(samples))) / power
            if lost > _NOTABLE_LOSS:
                notes += (
                    f"{lost:.0%} of the clip's energy lies above {rate / 2000:g} kHz, "
                    f"which a {rate / 1000:g} kHz model cannot hear.",
                )
        return replace(self, samples=samples, rate=rate, notes=notes)


def digest_of_sound(rate: int, blocks: Iterable[np.ndarray]) -> str:
    """The digest of the clip that these float32 blocks would make."""
    content = hashlib.sha256(str(rate).encode())
    for block in blocks:
        content.update(np.ascontiguousarray(block).data)
    return content.hexdigest()[:24]
