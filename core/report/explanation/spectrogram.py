"""A clip's mel spectrogram as a picture, low frequencies at the bottom."""

import io

import numpy as np

from ...audio.clip import Clip

_BANDS, _MOST_FRAMES, _RANGE_DB = 128, 2400, 80
_WINDOW_SECONDS, _HOP_SECONDS = 0.04, 0.004
# Pale for quiet and dark for loud: a single hue leaves colour to the curves.
_SHADES = ("#F4F6F8", "#C3CEDA", "#66809E", "#1B3352", "#050C17")


def height_of(hz: np.ndarray, rate: int) -> np.ndarray:
    """Where a frequency lies in the picture, from 0 to 1."""
    return np.log1p(hz / 700) / np.log1p(rate / 2 / 700)


def spectrogram_png(clip: Clip) -> bytes:
    import librosa  # takes seconds
    from PIL import Image

    size = 2 ** int(np.ceil(np.log2(_WINDOW_SECONDS * clip.rate)))
    hop = max(round(_HOP_SECONDS * clip.rate), len(clip.samples) // _MOST_FRAMES)
    samples = np.pad(clip.samples, (0, max(0, size - len(clip.samples))))
    power = np.abs(librosa.stft(samples, n_fft=size, hop_length=hop))[:, : len(clip.samples) // hop + 1] ** 2
    bands = librosa.filters.mel(sr=clip.rate, n_fft=size, n_mels=min(_BANDS, size // 8), htk=True) @ power
    decibels = librosa.power_to_db(bands, ref=max(bands.max(), 1e-2), top_db=None)
    picture = Image.fromarray(np.clip(255 * (1 + decibels[::-1] / _RANGE_DB), 0, 255).astype(np.uint8))
    picture.putpalette(_palette())
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    return buffer.getvalue()


def _palette() -> bytes:
    shades = np.array([list(bytes.fromhex(shade[1:])) for shade in _SHADES])
    positions = np.linspace(0, len(shades) - 1, 256)
    channels = [np.interp(positions, np.arange(len(shades)), channel) for channel in shades.T]
    return np.stack(channels, axis=1).astype(np.uint8).tobytes()
