"""Which stretches sound alike. It owes nothing to the model, so it cannot share the model's blind spots."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.covariance import ledoit_wolf

from ...audio.clip import Clip
from ...audio.loudness import sounding_level
from ...audio.regions import Region
from .spectra import frame_powers

_BANDS, _FRAME_SECONDS = 40, 0.032
_FRAMES, _STRIDE = 12, 3  # of a window, and between windows
_FLOOR = 1e-4  # of the clip's level, in power


class Likeness:
    """Describes 0.2 s windows by how they depart from `usual` clips, so that a rare sound stands out."""

    def __init__(self, usual: Iterable[Clip]) -> None:
        windows = np.concatenate([_windows(clip)[1] for clip in usual])
        self._centre = windows.mean(axis=0)
        spreads, axes = np.linalg.eigh(ledoit_wolf(windows)[0])
        self._whitening = axes / np.sqrt(spreads.clip(0) + 1e-3)

    def of(self, clip: Clip, where: Region) -> np.ndarray:
        """A unit vector for one stretch."""
        times, windows = self._described(clip)
        distances = np.abs(times - (where.start + where.end) / 2)
        mean = windows[distances <= max(distances.min(), (where.end - where.start) / 2 - 0.05)].mean(axis=0)
        return mean / (np.linalg.norm(mean) or 1)

    def best_match(self, clip: Clip, vector: np.ndarray, seconds: float) -> tuple[float, Region]:
        """How well the best stretch of this length matches, and where it is."""
        times, windows = self._described(clip)
        count = int(np.clip(np.sum(times - times[0] < seconds - 0.1), 1, len(times)))
        matches = np.convolve(windows @ vector, np.ones(count) / count, "valid")
        middle = float(times[matches.argmax() :][:count].mean())
        start = max(0.0, min(middle - seconds / 2, clip.seconds - seconds))
        return float(matches.max()), Region(start, min(start + seconds, clip.seconds))

    def _described(self, clip: Clip) -> tuple[np.ndarray, np.ndarray]:
        times, windows = _windows(clip)
        return times, (windows - self._centre) @ self._whitening


def _windows(clip: Clip) -> tuple[np.ndarray, np.ndarray]:
    """Each window's middle, and the mean and spread of each of its bands."""
    powers = frame_powers(clip, _FRAME_SECONDS) / sounding_level(clip) ** 2
    bands = np.log(powers @ _filters(clip.rate, powers.shape[1]) + _FLOOR)
    windows = sliding_window_view(bands, min(_FRAMES, len(bands)), axis=0)[::_STRIDE]
    times = (np.arange(len(windows)) * _STRIDE + (windows.shape[2] + 1) / 2) * _FRAME_SECONDS / 2
    return times, np.hstack([windows.mean(axis=2), windows.std(axis=2)])


@cache
def _filters(rate: int, bins: int) -> np.ndarray:
    from librosa.filters import mel

    return mel(sr=rate, n_fft=2 * (bins - 1), n_mels=min(_BANDS, bins // 4), htk=True, norm=None).T
