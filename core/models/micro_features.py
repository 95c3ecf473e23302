"""TensorFlow's micro front end, which micro_speech and microWakeWord listen through.

It computes in 16-bit integers, and its rounding decides the quiet bands, so every step rounds as it does.
The package pymicro-features has only a step of 10 ms; the tests hold this to it.
"""

from functools import cache

import numpy as np

from .classifier import Memory

RATE, WINDOW = 16_000, 480
_FFT, _LOWEST_HZ, _HIGHEST_HZ = 512, 125, 7500
_ONE = 2**15 - 1
# Two pairs of mel weights lie so near a half that builds of the library round them either way. This gives
# those of pymicro-features, microWakeWord's own build, with glibc 2.36.
_FLOAT32_ERROR = 3e-7
_CACHED = 2**16  # samples to transform at once, so that they stay in the processor's cache
_UNIT = 25.6  # by which its makers divide the integers for training


def micro_features(waveforms: np.ndarray, bands: int, hop: int, rate: int, memory: Memory) -> np.ndarray:
    """The features (rows, frames, bands) of samples (rows, samples). `memory` has the estimate of noise."""
    if rate != RATE:
        raise ValueError(f"it takes {RATE} Hz, not {rate}")
    levels, noise = _band_levels(waveforms, bands, hop), memory.get("noise", 0)
    pace = np.resize([int(0.025 * 2**14), int(0.06 * 2**14)], bands)
    floors, pull, kept = np.empty_like(levels), (levels << 10) * pace, 2**14 - pace
    for frame in range(levels.shape[1]):
        floors[:, frame] = noise = (pull[:, frame] + noise * kept) >> 14
    memory["noise"] = noise
    above = np.maximum(((levels << 10) - floors) >> 10, (levels * int(0.05 * 2**14)) >> 14)
    ratio = (above * _gain(floors)) >> 6
    return _log(np.where(ratio < 2**13, ratio**2 >> 20, (ratio >> 6) - 64) << 3) / _UNIT


def _band_levels(waveforms: np.ndarray, bands: int, hop: int) -> np.ndarray:
    samples = np.clip(np.round(waveforms * 2**15), -(2**15), _ONE).astype(np.int32)
    # In float32, which decides how one of the window's values rounds.
    angles = np.float32(2 * np.pi) / WINDOW * (np.arange(WINDOW, dtype=np.float32) + 0.5)
    hann = np.floor(2**11 * (1 - np.cos(angles.astype(float)).astype(np.float32)) + 0.5).astype(np.int32)
    frames = (np.lib.stride_tricks.sliding_window_view(samples, WINDOW, axis=1)[:, ::hop] * hann) >> 12
    # Each frame is raised to full scale for the transform, and its levels are lowered again.
    shift = 15 - _bits(np.minimum(np.abs(frames).max(axis=2, keepdims=True), _ONE))
    padded = np.zeros((*frames.shape[:2], _FFT))
    padded[..., :WINDOW] = frames << shift
    blocks = np.array_split(padded.reshape(-1, _FFT), padded.size // _CACHED + 1)
    spectrum = np.vstack([_real_fft(block) for block in blocks])
    energy = (spectrum.real**2 + spectrum.imag**2) @ _mel_weights(bands)
    return np.round(np.sqrt(energy)).astype(np.int64).reshape(*frames.shape[:2], bands) >> shift


def _real_fft(frames: np.ndarray) -> np.ndarray:
    """Bins 1 to 255, from a complex transform of half the length."""
    half = _FFT // 2
    packed = _times(_fft(frames.view(complex).T.copy()), _ONE // 2)
    up, down = packed[1 : half // 2 + 1], packed[: half // 2 - 1 : -1].conj()
    turned = _times(up - down, _turns(np.arange(1, half // 2 + 1)[:, None] / _FFT + 0.25))
    both = np.vstack([(up + down + turned)[:-1], (up + down - turned).conj()[::-1]])
    return np.floor(both.view(float) / 2).view(complex).T


def _fft(values: np.ndarray) -> np.ndarray:
    """A radix-4 transform along the first axis, which divides by 4 at each stage lest it overflow."""
    if (size := len(values)) == 1:
        return values
    parts = _times(_fft(values.reshape(size // 4, -1)), _ONE // 4).reshape(size // 4, 4, -1)
    angles = np.arange(size // 4)[:, None] / size
    a, b, c, d = parts[:, 0], *(_times(parts[:, part], _turns(part * angles)) for part in (1, 2, 3))
    even, odd, both, across = a + c, a - c, b + d, 1j * (b - d)
    return np.vstack([even + both, odd - across, even - both, odd + across])


def _turns(fractions: np.ndarray) -> np.ndarray:
    return np.floor((_ONE * np.exp(-2j * np.pi * fractions)).view(float) + 0.5).view(complex)


def _times(values: np.ndarray, factor: np.ndarray | int) -> np.ndarray:
    """A product with a fraction of 15 bits, rounded. Floats hold these integers exactly."""
    product = (values * (factor / 2**15)).view(float)
    product += 0.5
    return np.floor(product, out=product).view(complex)


@cache
def _mel_weights(bands: int) -> np.ndarray:
    hertz = np.arange(1, _FFT // 2) * RATE / _FFT * (1 - _FLOAT32_ERROR)
    return np.round(2**12 * mel_triangles(hertz, _LOWEST_HZ, _HIGHEST_HZ, bands))


def mel_triangles(hertz: np.ndarray, low_hz: float, high_hz: float, bands: int) -> np.ndarray:
    """TensorFlow's filter bank (frequencies, bands), whose slopes are straight in mels."""
    low, high, *mels = np.log1p(np.r_[low_hz, high_hz, hertz] / 700)
    place = (np.array(mels) - low) / (high - low) * (bands + 1)
    return np.maximum(0, 1 - np.abs(place[:, None] - np.arange(1, bands + 1)))


def _gain(noise: np.ndarray) -> np.ndarray:
    """A gain that falls as the noise rises, read from a parabola through three points of each octave."""

    def exact(level: np.ndarray) -> np.ndarray:
        return np.minimum(2**21 * (level / 2**7 + 80) ** -0.95 + 0.5, _ONE).astype(np.int64)

    bits = _bits(noise)
    first, middle, last = (exact(share * 2.0 ** np.arange(-1, 33)) for share in (1, 1.5, 2))
    slope = 4 * (middle - first) - (last - first)
    bend, along = (last - first - slope)[bits], ((noise << 11) >> bits) & 1023
    return first[bits] + (((((bend * along) >> 5) + (slope[bits] << 5)) * along + 2**14) >> 15)


def _log(values: np.ndarray) -> np.ndarray:
    """64 times the natural logarithm, from a table of 128 steps in each octave."""
    values = np.maximum(values, 1)
    octave, steps = _bits(values) - 1, np.arange(130) / 128
    table = np.round(2**16 * (np.log2(1 + steps) - steps)).astype(np.int64)
    along = ((values << 16) >> octave) - 2**16
    low, high = table[along >> 9], table[(along >> 9) + 1]
    binary = (octave << 16) + along + low + (((high - low) * (along & 511)) >> 16)
    natural = (round(2**16 * np.log(2)) * binary + 2**15) >> 16
    return ((natural << 6) + 2**15) >> 16


def _bits(values: np.ndarray) -> np.ndarray:
    return np.frexp(values)[1].astype(np.int64)
