"""Which parts of a mixture the model's answer rests on.

Non-negative matrix factorization splits the spectrogram into parts, each a spectrum with a level in time.
They take the place of segments: random masks hide some, and a surrogate is fitted to the scores.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...audio.clip import Clip
from ...audio.spectrogram import Grid
from ...edits.lifting import removable
from ...models.target import sigmoid
from ..settings import Settings
from ..surrogates import SURROGATES

PARTS = 18
_KEPT_SHARE = 0.65
_UPDATES = 80
_TINY = 1e-9
# Log-odds that a part belongs to the sound, fitted on the overlap task's development mixtures.
_BASE, _FOR_EFFECT, _FOR_RHYTHM, _FOR_TIMING = -2.2, 0.5, 1.2, 1.8
_DECISIVE_SHARE, _DECISIVE_SLOPE = 0.65, 6.0


@dataclass(frozen=True, eq=False)
class Mixture:
    """The `frames` of a clip that masks may change. The rest stays as it is."""

    clip: Clip
    frames: range

    @property
    def grid(self) -> Grid:
        return Grid(self.clip.rate)

    @cached_property
    def power(self) -> np.ndarray:
        return self.grid.power(self.clip.samples, self.frames)

    def keeping(self, shares: np.ndarray) -> np.ndarray:
        """The samples, with so much of each cell (frames, bands)."""
        hidden = self._spectrum * ((1 - shares).astype(np.float32) @ self.grid.band_weights)
        where, sound = self.grid.waveform(hidden, self.frames, len(self.clip.samples))
        samples = self.clip.samples.copy()
        samples[where] -= sound
        return samples

    @cached_property
    def _spectrum(self) -> np.ndarray:
        return self.grid.spectrum(removable(self.clip), self.frames)


@dataclass(frozen=True, eq=False)
class Remix:
    """The edit that keeps so much of each of a mixture's cells."""

    mixture: Mixture
    shares: np.ndarray

    @property
    def key(self) -> str:
        return f"remix {self.mixture.frames} {hashlib.sha256(self.shares.tobytes()).hexdigest()}"

    def render(self, clip: Clip) -> Clip:
        return Clip(self.mixture.keeping(self.shares), clip.rate)


@dataclass(frozen=True, eq=False)
class Parts:
    """`levels` (frames, parts) times `spectra` (parts, bands) approximates the mixture."""

    mixture: Mixture
    levels: np.ndarray
    spectra: np.ndarray

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """How much of each cell is left if each part is scaled by its weight."""
        return (self.levels * weights.astype(np.float32)) @ self.spectra / self._total

    def loudness(self) -> np.ndarray:
        """Each part's amplitude over time, of shape (parts, frames)."""
        return (self.levels * ((np.sqrt(self.mixture.power) / self._total) @ self.spectra.T)).T

    @cached_property
    def _total(self) -> np.ndarray:
        return self.levels @ self.spectra


def split(mixture: Mixture, rng: np.random.Generator) -> Parts:
    """Lee and Seung's updates for the Kullback-Leibler divergence, with a floor so that no cell is orphaned.

    Loud bands are partly evened out first, or a quiet sound would get no part of its own.
    """
    power = mixture.power / (mixture.power.mean() or 1)
    heard = np.sqrt(power / np.sqrt(power.mean(axis=0) + 1e-4))
    heard = (heard / (heard.mean() or 1) + _TINY).astype(np.float32)
    spectra = (rng.uniform(0.5, 1.5, (PARTS, heard.shape[1])) * heard.mean(axis=0)).astype(np.float32)
    levels = (rng.uniform(0.5, 1.5, (len(heard), PARTS)) / PARTS).astype(np.float32)
    for _ in range(_UPDATES):
        levels = np.maximum(levels * ((heard / (levels @ spectra)) @ spectra.T) / spectra.sum(axis=1), _TINY)
        spectra *= levels.T @ (heard / (levels @ spectra)) / levels.sum(axis=0)[:, None]
        spectra = np.maximum(spectra, _TINY)
    return Parts(mixture, levels, spectra)


def random_masks(count: int, rng: np.random.Generator) -> np.ndarray:
    """Every part is hidden equally often."""
    return np.stack([rng.permutation(count) < round(_KEPT_SHARE * count) for _ in range(PARTS)], axis=1)


def effects_of(masks: np.ndarray, scores: np.ndarray, whole: float, settings: Settings) -> np.ndarray:
    """What each part adds to the score, by the method's own surrogate. `auto` takes least squares."""
    return SURROGATES.get(settings.method, SURROGATES["lr"])(masks, scores, whole, settings.seed).signed()


def membership(parts: Parts, effects: np.ndarray, is_near: np.ndarray) -> np.ndarray:
    """The chance that each part belongs to the sound that the model responds to.

    A faint harmonic hardly moves the score by itself. So it also counts that a part rises and falls with
    those that do, and that it sounds in the frames that are near the events in time, more than elsewhere.
    """
    loudness = parts.loudness()
    effect = effects / effects.max() if effects.max() > 0 else np.zeros(PARTS)
    if not effect.any():  # as when any one part will do. The search of the bands takes over
        return np.ones(PARTS)
    centred = loudness - loudness.mean(axis=1, keepdims=True)
    together = effect.clip(0) @ centred
    rhythm = centred @ together / (np.linalg.norm(centred, axis=1) * np.linalg.norm(together) + _TINY)
    timing = np.zeros(PARTS)
    if 0 < is_near.sum() < len(is_near):
        near, far = loudness[:, is_near].mean(axis=1), loudness[:, ~is_near].mean(axis=1)
        timing = (near - far) / (near + far + _TINY)
    odds = _BASE + _FOR_EFFECT * np.tanh(3 * effect) + _FOR_RHYTHM * rhythm + _FOR_TIMING * timing
    return sigmoid(np.maximum(odds, _DECISIVE_SLOPE * (effect - _DECISIVE_SHARE)))
