"""A clip's mel spectrogram as a picture, low frequencies at the bottom."""

import io

import numpy as np
from PIL import Image

from ...audio.clip import Clip

_BANDS, _MOST_COLUMNS, _RANGE_DB = 128, 2400, 80
_WINDOW_SECONDS, _HOP_SECONDS = 0.04, 0.004
_QUIETEST_PEAK = 1e-2  # or near-silence would be drawn as loud
# Pale for quiet and dark for loud: a single hue leaves colour to the curves.
_SHADES = ("#F4F6F8", "#C3CEDA", "#66809E", "#1B3352", "#050C17")


def height_of(hz: np.ndarray, rate: int) -> np.ndarray:
    """Where a frequency lies in the picture, from 0 to 1."""
    return np.log1p(hz / 700) / np.log1p(rate / 2 / 700)


def spectrogram_png(clip: Clip) -> bytes:
    bands = _mel_power(clip)
    decibels = 10 * np.log10(bands / max(bands.max(), _QUIETEST_PEAK) + 1e-12)
    picture = Image.fromarray(np.clip(255 * (1 + decibels[::-1] / _RANGE_DB), 0, 255).astype(np.uint8))
    picture.putpalette(_palette())
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()


def _mel_power(clip: Clip) -> np.ndarray:
    """(bands, columns). A column is the mean of its frames, so a long clip takes little memory.

    Not librosa's `stft`, which compiles for many seconds after a fresh install.
    """
    from librosa.filters import mel

    size = 2 ** int(np.ceil(np.log2(_WINDOW_SECONDS * clip.rate)))
    hop = int(np.clip(len(clip.samples) // _MOST_COLUMNS, _HOP_SECONDS * clip.rate, size // 2))
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(clip.samples, size // 2), size)[::hop]
    edges = np.linspace(0, len(frames), min(len(frames), _MOST_COLUMNS) + 1).round().astype(int)
    columns, window = np.split(frames, edges[1:-1]), np.hanning(size)
    power = np.stack([np.mean(np.abs(np.fft.rfft(each * window)) ** 2, axis=0) for each in columns], axis=1)
    return mel(sr=clip.rate, n_fft=size, n_mels=min(_BANDS, size // 8), htk=True) @ power


def _palette() -> bytes:
    shades = np.array([list(bytes.fromhex(shade[1:])) for shade in _SHADES])
    positions = np.linspace(0, len(shades) - 1, 256)
    channels = [np.interp(positions, np.arange(len(shades)), channel) for channel in shades.T]
    return np.stack(channels, axis=1).astype(np.uint8).tobytes()
