"""A clip taken apart with no model: its sound, the pauses that hold its background, and its edges.

Levels are relative to the clip's own, so that what is measured passes between loud and quiet clips.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_dilation, label, maximum
from scipy.signal.windows import hann

from ...audio.clip import Clip
from ...audio.loudness import audible_span, sounding_level
from .spectra import decibels, mel_bands, relative_powers

_FLOOR_SHARE, _LOWEST_DB = 0.1, -80
_LEAST_DEPTH_DB = 8  # from the sound down to its floor. Any shallower, and the sound fills the clip
_PAUSE_SHARE, _PAUSE_DB = 0.4, (6, 12)  # of that depth: how far above the floor a pause may rise
_GUARD_FRAMES, _FEWEST_FRAMES = 2, 4
_DEEP_DB, _UNLIKE_DB = 20, 4  # pauses under the sound, or apart from it in shape
_LOUD_DB, _FAR_FRAMES = -10, 12
_APART_FRAMES, _FAINT_DB = 4, -8


@dataclass(frozen=True)
class Parts:
    """A clip with its sound, pauses and edges, each worked out when it is first needed."""

    clip: Clip

    @cached_property
    def level(self) -> float:
        return sounding_level(self.clip)

    def at_level(self, samples: np.ndarray) -> np.ndarray:
        """Edited samples, made as loud as the clip again, so that the edit is not also one of gain."""
        edited = replace(self.clip, samples=samples)
        return edited.samples * (self.level / sounding_level(edited))

    @property
    def powers(self) -> np.ndarray:
        return relative_powers(self.clip)

    @cached_property
    def envelope(self) -> np.ndarray:
        return np.maximum(decibels(self.powers.sum(axis=1)), _LOWEST_DB)

    @cached_property
    def depth(self) -> float:
        """How many decibels the clip's floor lies below its sound."""
        return -float(np.quantile(self.envelope, _FLOOR_SHARE))

    @cached_property
    def pauses(self) -> np.ndarray:
        """The frames clear of any event. There are none if the sound fills the clip."""
        frames = np.flatnonzero(~binary_dilation(self._is_event, iterations=_GUARD_FRAMES))
        return frames if self.depth >= _LEAST_DEPTH_DB and len(frames) >= _FEWEST_FRAMES else frames[:0]

    @cached_property
    def behind(self) -> np.ndarray:
        """The frames of the background: the pauses, and faint events that stand apart, such as ticks."""
        if not self.has_background:
            return self.pauses
        numbers, count = label(binary_dilation(self._is_event, iterations=_APART_FRAMES))
        is_faint = maximum(self.envelope, numbers, np.arange(count + 1)) < _FAINT_DB
        return np.union1d(self.pauses, np.flatnonzero(is_faint[numbers]))

    @property
    def _is_event(self) -> np.ndarray:
        return self.envelope > -self.depth + np.clip(_PAUSE_SHARE * self.depth, *_PAUSE_DB)

    @property
    def has_background(self) -> bool:
        return len(self.pauses) > 0

    @cached_property
    def has_pauses(self) -> bool:
        """Whether its pauses hold something other than its sound. The lulls in rain are still rain."""
        if not self.has_background:
            return False
        spectra = 10 ** (np.array([self.background_spectrum, self.sound_spectrum]) / 10)
        unlikeness = np.diff(decibels(mel_bands(spectra, self.clip.rate, 24)), axis=0).std()
        return bool(self.depth >= _DEEP_DB or unlikeness >= _UNLIKE_DB)

    @cached_property
    def sound_spectrum(self) -> np.ndarray:
        """The spectrum of the loud frames, in decibels."""
        return decibels(self.powers[self.envelope >= min(_LOUD_DB, self.envelope.max())].mean(axis=0))

    @cached_property
    def pause_spectrum(self) -> np.ndarray:
        """The spectrum of the pauses in decibels, or of silence if there are none."""
        return self._spectrum_of(self.pauses)

    @cached_property
    def background_spectrum(self) -> np.ndarray:
        """The spectrum of the pauses and the faint events, in decibels."""
        return self._spectrum_of(self.behind)

    def _spectrum_of(self, frames: np.ndarray) -> np.ndarray:
        return decibels(self.powers[frames].sum(axis=0) / max(1, len(frames)))

    @property
    def background_level(self) -> float:
        powers = self.powers[self.behind].sum(axis=1)
        return float(decibels(powers.mean())) if self.has_background else -self.depth

    @property
    def pause_level(self) -> float:
        return float(np.median(self.envelope[self.pauses])) if self.has_background else -self.depth

    @property
    def unsteadiness(self) -> float:
        """By how many decibels the background's upper bands waver. For a steady noise it is about 2."""
        if not self.has_background:
            return 0.0
        bands = decibels(mel_bands(self.powers[self.pauses], self.clip.rate, 16))
        return float(np.median(bands[:, 4:].std(axis=0)))

    def background(self, length: int) -> np.ndarray:
        """The background by itself: its frames, faded into each other and repeated, or else silence."""
        if not self.has_background:
            return np.zeros(length)
        size = 2 * (self.powers.shape[1] - 1)
        frames = sliding_window_view(self.clip.samples, size)[:: size // 2]
        # The pauses hold only the lulls of music or voices, so all that is far from the main sound is taken.
        is_main = binary_dilation(self.envelope > self.envelope.max() + _LOUD_DB, iterations=_FAR_FRAMES)
        taken = np.union1d(self.behind, np.flatnonzero(~is_main))
        faded = frames[np.resize(taken, 2 * length // size + 2)] * hann(size, sym=False)
        return (faded[:-1, size // 2 :] + faded[1:, : size // 2]).ravel()[:length] / self.level

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The samples before the first sound, from there to the last, and after that."""
        span = audible_span(self.clip)
        start, end = (round(each * self.clip.rate) for each in (span.start, span.end))
        return self.clip.samples[:start], self.clip.samples[start:end], self.clip.samples[end:]

    @property
    def edge_seconds(self) -> float:
        return self.clip.seconds - len(self.edges[1]) / self.clip.rate


def known_median(values: Iterable[float]) -> float:
    """The median of the values that are not NaN. With none, it is NaN too."""
    known = [each for each in values if not np.isnan(each)]
    return float(np.median(known)) if known else np.nan
