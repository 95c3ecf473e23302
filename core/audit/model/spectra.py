"""Spectra of clips: measuring them, filtering by them, and telling which stretches sound alike."""

from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...audio.clip import Clip
from ...audio.loudness import sounding_level
from ...audio.regions import Region
from ...audio.spectrogram import framed_power, hz_at

T = TypeVar("T")

FAINTEST_POWER = 1e-14
FRAME_SECONDS = 0.032
_BANDS = 40
_FRAMES, _STRIDE = 12, 3  # of a window, and between windows
_FLOOR = 1e-4  # of the clip's level, in power
_SOUNDING = 0.01  # of the loudest window, in power
_MOST_KNOWN, _NEAREST = 4000, 3


def per_clip(measure: Callable[[Clip], T]) -> Callable[[Clip], T]:
    """Remembers a result for as long as its clip lives. Every test of a class reads the same clips."""
    known: WeakKeyDictionary[Clip, T] = WeakKeyDictionary()

    @wraps(measure)
    def remembering(clip: Clip) -> T:
        if clip not in known:
            known[clip] = measure(clip)
        return known[clip]

    return remembering


def frame_powers(clip: Clip, seconds: float) -> np.ndarray:
    """A clip's power as (frames, bins), at half overlap. A frame's bins sum to its mean square."""
    size = 2 * round(seconds * clip.rate / 2)
    samples = np.pad(clip.samples, (0, max(0, size - len(clip.samples))))
    return framed_power(samples, size, size // 2) * np.float32(2 / size)


@per_clip
def relative_powers(clip: Clip) -> np.ndarray:
    """The powers of a clip's short frames, as shares of its own level."""
    return frame_powers(clip, FRAME_SECONDS) / sounding_level(clip) ** 2


def frequencies(clip: Clip, bins: int) -> np.ndarray:
    return np.linspace(0, clip.rate / 2, bins)


def filtered(samples: np.ndarray, rate: int, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The samples under a `gain` for each frequency. Padding keeps the end from ringing into the start."""
    size = fft.next_fast_len(len(samples) + rate // 4, real=True)
    return fft.irfft(fft.rfft(samples, size) * gain(fft.rfftfreq(size, 1 / rate)), size)[: len(samples)]


def decibels(power: np.ndarray | float) -> np.ndarray:
    return 10 * np.log10(power + FAINTEST_POWER)


def mel_bands(powers: np.ndarray, rate: int, bands: int) -> np.ndarray:
    """Powers as (..., bands) in place of (..., bins), summed in triangles along the frequency maps' axis."""
    return powers @ _triangles(rate, powers.shape[-1], min(bands, powers.shape[-1] // 4))


def in_hertz(hz: float) -> str:
    """A frequency in words, to two figures."""
    rounded = float(f"{hz:.2g}")
    return f"{rounded / 1000:g} kHz" if rounded >= 1000 else f"{rounded:g} Hz"


class Likeness:
    """Describes 0.2 s windows by how they depart from `usual` clips, so that a rare sound stands out.

    It owes nothing to the model, so it cannot share the model's blind spots.
    """

    def __init__(self, usual: Iterable[Clip]) -> None:
        from sklearn.covariance import ledoit_wolf  # here, since a stress test imports this module

        described = [_windows(clip)[1] for clip in usual]
        windows = np.concatenate(described)
        self._centre = windows.mean(axis=0)
        spreads, axes = np.linalg.eigh(ledoit_wolf(windows)[0])
        self._whitening = axes / np.sqrt(spreads.clip(0) + 1e-3)
        known = np.concatenate([each[_is_sounding(each)] for each in described])
        self._known = (known[:: len(known) // _MOST_KNOWN + 1] - self._centre) @ self._whitening

    def of(self, clip: Clip, where: Region) -> np.ndarray:
        """A unit vector for one stretch."""
        times, windows = self.described(clip)
        distances = np.abs(times - (where.start + where.end) / 2)
        mean = windows[distances <= max(distances.min(), (where.end - where.start) / 2 - 0.05)].mean(axis=0)
        return mean / (np.linalg.norm(mean) or 1)

    def novelty(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each window that sounds, and how far it is from the nearest few usual ones."""
        times, windows = _windows(clip)
        kept = _is_sounding(windows)
        from sklearn.metrics import euclidean_distances

        distances = euclidean_distances((windows[kept] - self._centre) @ self._whitening, self._known)
        return times[kept], np.sort(distances, axis=1)[:, :_NEAREST].mean(axis=1) + 1e-6

    def described(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each window, and its vector."""
        times, windows = _windows(clip)
        return times, (windows - self._centre) @ self._whitening


@per_clip
def _windows(clip: Clip) -> tuple[np.ndarray, np.ndarray]:
    """Each window's middle, and the mean and spread of each of its bands."""
    bands = np.log(mel_bands(relative_powers(clip), clip.rate, _BANDS) + _FLOOR)
    windows = sliding_window_view(bands, min(_FRAMES, len(bands)), axis=0)[::_STRIDE]
    times = (np.arange(len(windows)) * _STRIDE + (windows.shape[2] + 1) / 2) * FRAME_SECONDS / 2
    return times, np.hstack([windows.mean(axis=2), windows.std(axis=2)])


def _is_sounding(windows: np.ndarray) -> np.ndarray:
    level = np.exp(windows[:, : windows.shape[1] // 2] + windows[:, windows.shape[1] // 2 :]).sum(axis=1)
    return level >= _SOUNDING * level.max()


@cache
def _triangles(rate: int, bins: int, bands: int) -> np.ndarray:
    """The weights of the mel bands, as (bins, bands)."""
    corners = hz_at(np.linspace(0, 1, bands + 2), rate)
    hertz = np.linspace(0, rate / 2, bins)
    return np.array([np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(bands)]).T
