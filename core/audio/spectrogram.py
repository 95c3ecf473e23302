"""Spectrograms: the power of a clip's frames, the grid that masks lie on, and values on it as stored."""

import base64
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

ULTRASONIC_RATE = 96_000  # from here up, a recording is made for what people cannot hear
_BANDS = 160
_OVERLAP = 4
_MEL_CORNER_HZ = 700.0
_LEVELS = 255


def framed_power(samples: np.ndarray, size: int, hop: int) -> np.ndarray:
    """The power (frames, bins) of each whole frame under a Hann window. White noise gives its variance."""
    window = np.hanning(size + 2)[1:-1].astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[::hop]
    return np.abs(np.fft.rfft(frames * window)) ** 2 / (window @ window)


def height_of(hz: np.ndarray | float, rate: int) -> np.ndarray:
    """Where a frequency lies from 0 to 1: on the mel scale, or nearly in proportion for ultrasound."""
    return np.log1p(np.asarray(hz) / corner_hz(rate)) / np.log1p(rate / 2 / corner_hz(rate))


def hz_at(height: np.ndarray | float, rate: int) -> np.ndarray:
    return corner_hz(rate) * np.expm1(np.asarray(height) * np.log1p(rate / 2 / corner_hz(rate)))


def corner_hz(rate: int) -> float:
    return _MEL_CORNER_HZ if rate <= ULTRASONIC_RATE else rate / 2


@dataclass(frozen=True)
class Grid:
    """A spectrogram's frames and bands. Frame `i` is centred on sample `i * hop`. The bands add up to 1.

    Stored cells lie on this grid, so a change to it needs a new version of the stored explanation.
    """

    rate: int

    @property
    def size(self) -> int:
        """A frame's samples: about 50 ms, to tell harmonics apart, but fewer for a bat's brief calls."""
        return 1024 if self.rate > ULTRASONIC_RATE else max(64, 2 ** round(np.log2(0.05 * self.rate)))

    @property
    def hop(self) -> int:
        return self.size // _OVERLAP

    @property
    def bin_hz(self) -> np.ndarray:
        return np.fft.rfftfreq(self.size, 1 / self.rate)

    @property
    def band_hz(self) -> np.ndarray:
        """Each band's centre."""
        return _bands(self)[0]

    @property
    def band_weights(self) -> np.ndarray:
        """Each bin's share in each band, of shape (bands, bins)."""
        return _bands(self)[1]

    def frames_over(self, first: int, last: int) -> range:
        """Every frame that holds any of the samples from `first` up to `last`."""
        return range(first // self.hop - 1, (last - 1) // self.hop + _OVERLAP - 1)

    def seconds(self, frames: range) -> np.ndarray:
        return np.array(frames) * self.hop / self.rate

    def spectrum(self, samples: np.ndarray, frames: range) -> np.ndarray:
        """The complex spectrum (frames, bins). Beyond its ends, the clip is taken to be silent."""
        padded = np.zeros((len(frames) - 1) * self.hop + self.size, np.float32)
        in_clip, in_frames = self._overlap(frames, len(samples))
        padded[in_frames] = samples[in_clip]
        cut = np.lib.stride_tricks.sliding_window_view(padded, self.size)[:: self.hop]
        return np.fft.rfft(cut * self._window)

    def waveform(self, spectrum: np.ndarray, frames: range, samples: int) -> tuple[slice, np.ndarray]:
        """The reverse of `spectrum`: where in a clip of so many `samples` the frames lie, and their sound.

        Each frame is faded in and out again, so that no mask can make a click.
        """
        pieces = np.fft.irfft(spectrum) * self._window / np.sum(self._window[:: self.hop] ** 2)
        summed = np.zeros((len(frames) + _OVERLAP - 1, self.hop), np.float32)
        for shift, piece in enumerate(np.split(pieces, _OVERLAP, axis=1)):
            summed[shift : shift + len(frames)] += piece
        in_clip, in_frames = self._overlap(frames, samples)
        return in_clip, summed.ravel()[in_frames]

    def power(self, samples: np.ndarray, frames: range) -> np.ndarray:
        """The power of each cell, of shape (frames, bands)."""
        return np.abs(self.spectrum(samples, frames)) ** 2 @ self.band_weights.T

    @property
    def _window(self) -> np.ndarray:
        return np.hanning(self.size + 1)[:-1].astype(np.float32)

    def _overlap(self, frames: range, samples: int) -> tuple[slice, slice]:
        start = frames.start * self.hop - self.size // 2
        first, last = np.clip([start, start + (len(frames) - 1) * self.hop + self.size], 0, samples).tolist()
        return slice(first, last), slice(first - start, last - start)


@lru_cache(maxsize=8)
def _bands(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    bins = np.arange(grid.size // 2 + 1)
    centres = np.unique((hz_at(np.linspace(0, 1, _BANDS), grid.rate) * grid.size / grid.rate).round())
    weights = np.stack([np.interp(bins, centres, row) for row in np.eye(len(centres))])
    return centres * grid.rate / grid.size, weights.astype(np.float32)


@dataclass(frozen=True)
class Cells:
    """Values from 0 to 1 on `count` frames of a grid, from the frame `first`: a byte each, deflated."""

    first: int
    count: int
    data: str

    def __post_init__(self) -> None:
        try:
            is_whole = self.count > 0 and self.values.size > 0
        except zlib.error:
            is_whole = False
        if not is_whole:
            raise ValueError("a map's cells cannot be read")

    @classmethod
    def of(cls, first: int, values: np.ndarray) -> Self:
        levels = (values.clip(0, 1) * _LEVELS).round().astype(np.uint8)
        return cls(first, len(values), base64.b64encode(zlib.compress(levels.tobytes())).decode())

    def __repr__(self) -> str:
        return f"<Cells of {self.count} frames from {self.first}, {zlib.crc32(self.data.encode()):08x}>"

    @property
    def frames(self) -> range:
        return range(self.first, self.first + self.count)

    @cached_property
    def values(self) -> np.ndarray:
        """The values, of shape (frames, bands)."""
        levels = np.frombuffer(zlib.decompress(base64.b64decode(self.data)), np.uint8)
        return levels.reshape(self.count, -1).astype(np.float32) / _LEVELS
