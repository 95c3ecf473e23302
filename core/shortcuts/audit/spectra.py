"""Spectra of clips, and filtering by them."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from ...audio.clip import Clip

FAINTEST_POWER = 1e-14


def frame_powers(clip: Clip, seconds: float) -> np.ndarray:
    """(frames, bins), at half overlap. A frame's bins sum to its mean square."""
    size = 2 * round(seconds * clip.rate / 2)
    samples = np.pad(clip.samples, (0, max(0, size - len(clip.samples))))
    window = signal.windows.hann(size, sym=False)
    spectra = fft.rfft(sliding_window_view(samples, size)[:: size // 2] * window)
    return np.abs(spectra) ** 2 * (2 / (size * np.square(window).sum()))


def frequencies(clip: Clip, bins: int) -> np.ndarray:
    return np.linspace(0, clip.rate / 2, bins)


def filtered(samples: np.ndarray, rate: int, gain: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`gain` is a function of hertz. The padding keeps the end from ringing into the start."""
    size = fft.next_fast_len(len(samples) + rate // 4, real=True)
    return fft.irfft(fft.rfft(samples, size) * gain(fft.rfftfreq(size, 1 / rate)), size)[: len(samples)]


def decibels(power: np.ndarray | float) -> np.ndarray:
    return 10 * np.log10(power + FAINTEST_POWER)
