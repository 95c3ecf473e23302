"""A clip's spectrogram as a picture, and a map to lay over it. Low frequencies are at the bottom."""

import io

import numpy as np
from PIL import Image

from ...audio.clip import Clip
from ...audio.spectrogram import ULTRASONIC_RATE, hz_at
from ...explain.frequency.map import FrequencyMap
from ..palette import IMPORTANCE

_ROWS, _MOST_COLUMNS, _RANGE_DB = 256, 2400, 80
_WINDOW_SECONDS, _ULTRASONIC_WINDOW_SECONDS, _HOPS_A_WINDOW = 0.04, 0.002, 10
_QUIETEST_PEAK = 1e-2  # or near-silence would be drawn as loud
# Pale for quiet and dark for loud: a single hue leaves colour to the curves.
_SHADES = ("#F4F6F8", "#C3CEDA", "#66809E", "#1B3352", "#050C17")
_MAP_RANGE_DB, _MAP_OPACITY, _MAP_SHARES = 60, 0.95, (0.15, 0.55)


def spectrogram_png(clip: Clip, beside: Clip | None = None) -> bytes:
    """A spectrogram's picture. A part of a mixture is shaded on the scale of the mixture `beside` it."""
    rows = _power(clip)
    peak = max((_power(beside) if beside else rows).max(), _QUIETEST_PEAK)
    decibels = 10 * np.log10(rows / peak + 1e-12)
    picture = Image.fromarray(np.clip(255 * (1 + decibels[::-1] / _RANGE_DB), 0, 255).astype(np.uint8))
    picture.putpalette(_palette())
    return _png(picture)


def map_png(found: FrequencyMap, clip: Clip) -> bytes:
    """The map, over the whole of a `clip` at its rate. It fades where there is hardly any sound to mark."""
    grid = found.grid
    frames = -(-len(clip.samples) // grid.hop)
    opacity = np.zeros((min(frames, _MOST_COLUMNS), len(grid.band_hz)), np.float32)
    for tile in found.tiles:
        power = tile.values * grid.power(clip.samples, tile.frames)
        decibels = 10 * np.log10(power / (power.max() or 1) + 1e-12)
        columns = (np.array(tile.frames) * len(opacity) // frames).clip(0, len(opacity) - 1)
        shade = np.interp(tile.values, _MAP_SHARES, (0, 1))
        np.maximum.at(opacity, columns, shade * np.sqrt(np.clip(1 + decibels / _MAP_RANGE_DB, 0, 1)))
    rows = np.stack([np.interp(_row_hz(clip.rate)[1:-1], grid.band_hz, column) for column in opacity], axis=1)
    picture = Image.new("RGBA", rows.shape[::-1], IMPORTANCE)
    picture.putalpha(Image.fromarray((255 * _MAP_OPACITY * rows[::-1]).astype(np.uint8)))
    return _png(picture)


def _png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()


def _row_hz(rate: int) -> np.ndarray:
    """The centre of each row, and of one more on either side."""
    return hz_at((np.arange(-1, _ROWS + 1) + 0.5) / _ROWS, rate)


def _power(clip: Clip) -> np.ndarray:
    """The power (rows, columns). A column is the mean of its frames, so a long clip takes little memory.

    Not librosa's `stft`, which compiles for many seconds after a fresh install.
    """
    window_samples = clip.rate * (
        _ULTRASONIC_WINDOW_SECONDS if clip.rate > ULTRASONIC_RATE else _WINDOW_SECONDS
    )
    size = 2 ** int(np.ceil(np.log2(window_samples)))
    hop = int(np.clip(len(clip.samples) // _MOST_COLUMNS, max(1, window_samples / _HOPS_A_WINDOW), size // 2))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(clip.samples, size // 2), size)[::hop]
    edges = np.linspace(0, len(frames), min(len(frames), _MOST_COLUMNS) + 1).round().astype(int)
    columns, window = np.split(frames, edges[1:-1]), np.hanning(size)
    power = np.stack([np.mean(np.abs(np.fft.rfft(each * window)) ** 2, axis=0) for each in columns], axis=1)
    centres, bin_hz = _row_hz(clip.rate)[:, None], clip.rate / size
    reach = np.maximum((centres[2:] - centres[:-2]) / 2, bin_hz)
    weights = np.maximum(1 - np.abs(np.arange(len(power)) * bin_hz - centres[1:-1]) / reach, 0)
    return weights / weights.sum(axis=1, keepdims=True) @ power / bin_hz


def _palette() -> bytes:
    shades = np.array([list(bytes.fromhex(shade[1:])) for shade in _SHADES])
    positions = np.linspace(0, len(shades) - 1, 256)
    channels = [np.interp(positions, np.arange(len(shades)), channel) for channel in shades.T]
    return np.stack(channels, axis=1).astype(np.uint8).tobytes()
