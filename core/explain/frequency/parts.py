"""Which parts of a mixture the model's answer rests on.

Non-negative matrix factorization splits the spectrogram into parts, each a spectrum with a level in time.
They take the place of moments in the one search, in a row in which neighbours rise and fall together.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...audio.clip import Clip
from ...audio.spectrogram import Grid
from ...edits.lifting import removable
from ..search import Range, Score, Search

PARTS = 18
SPLITS = 13
_UPDATES = 80
_TINY = 1e-9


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


def sound_map(parts: Parts, score: Score, span: Range, is_near: np.ndarray) -> np.ndarray:
    """How much of each cell belongs to the sound that the model responds to. `score` takes such shares.

    A faint harmonic hardly moves the score by itself. So a part also counts if it rises and falls with those
    that do, and if it is louder in the frames that are near the events in time than elsewhere.
    """
    from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
    from scipy.spatial.distance import squareform

    loudness = parts.loudness()
    tree = linkage(loudness / (np.linalg.norm(loudness, axis=1, keepdims=True) + _TINY), "ward")
    order = leaves_list(tree)
    gaps, places = squareform(cophenet(tree))[order[:-1], order[1:]], np.argsort(order)

    def widest_gap(start: int, stop: int, _: np.ndarray) -> int | None:
        return start + 1 + int(gaps[start : stop - 1].argmax()) if stop - start > 1 else None

    search = Search.of(
        PARTS, lambda masks: score([parts.shares(each[places]) for each in masks]), widest_gap, span
    )
    list(search.steps(SPLITS, lambda: 2 * PARTS))
    centred = loudness - loudness.mean(axis=1, keepdims=True)
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + _TINY)
    alike = np.maximum(unit @ unit.T, np.eye(PARTS))
    weights = np.sqrt(alike @ search.values[places] / alike.sum(axis=1)) * ~search.idle[places]
    if 0 < is_near.sum() < len(is_near):
        near, far = loudness[:, is_near].mean(axis=1), loudness[:, ~is_near].mean(axis=1)
        weights *= (near / (near + far + _TINY)) ** 2
    return parts.shares(weights / (weights.max() or 1))
