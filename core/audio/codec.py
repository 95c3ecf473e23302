"""Audio files to Clips, and samples to audio files."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soundfile

from ..errors import EarmarkError
from .clip import Clip

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".m4a", ".webm", ".opus", ".aac", ".aiff", ".mp4")
MAX_SECONDS = 3600
MAX_SAMPLES = 200_000_000  # a channel. It binds only above 55 kHz
# Only containers that hold their own audio: FFmpeg's playlist formats would open other files and URLs.
_CONTAINERS = "wav,w64,flac,ogg,mp3,mov,matroska,webm,aac,aiff,caf,au,nistsphere"
_CANCELLED_BELOW = 0.2  # of the energy that the loudest channel alone would leave in the mix


def load_audio(path: str | Path) -> Clip:
    """Read an audio file of any common format, rate, depth or channel count as a mono Clip."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            return _decode(file, path.name)
    except OSError as error:
        raise EarmarkError(f"Cannot open the audio file {path}: {error.strerror}. Check the path.") from error


def decode_audio(data: bytes, *, name: str) -> Clip:
    """As `load_audio`, for a file's bytes."""
    return _decode(io.BytesIO(data), name)


def encode_audio(samples: np.ndarray, rate: int, *, container: str = "WAV", subtype: str = "PCM_16") -> bytes:
    """Never scales the level. Integer formats clip peaks above 1, where they would otherwise wrap."""
    buffer = io.BytesIO()
    bounded = samples if subtype == "FLOAT" else np.clip(samples, -1, 1)
    soundfile.write(buffer, bounded, rate, format=container, subtype=subtype)
    return buffer.getvalue()


def _decode(file: BinaryIO, name: str) -> Clip:
    advice = "Export it again as wav, flac, ogg, mp3, m4a or webm."
    try:
        with av.open(file, "r", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore") as media:
            if not media.streams.audio:
                raise EarmarkError(f"{name} has no sound track. {advice}")
            return _mix_down(media, name)
    except (av.FFmpegError, OSError, ValueError) as error:
        raise EarmarkError(
            f"{name} cannot be read as audio: it is empty, damaged or something else. {advice}"
        ) from error


def _mix_down(media: av.container.InputContainer, name: str) -> Clip:
    stream = media.streams.audio[0]
    stated_seconds = (media.duration or 0) / av.time_base
    _refuse_if_long(stated_seconds, stream.rate, name)
    blocks: list[np.ndarray] = []
    notes: list[str] = []
    rate, length, channel_energy = stream.rate, 0, 0.0
    try:
        for rate, channels in _float_blocks(media):
            blocks.append(channels.mean(axis=1))
            channel_energy += float(np.square(channels).sum(axis=0).max())
            length += len(channels)
            _refuse_if_long(length / rate, rate, name)
    except av.FFmpegError:
        if not blocks:
            raise
        notes.append(f"{name} is damaged or cut off. Only its first {length / rate:.2f} s could be read.")
    if not stream.channels:
        raise ValueError("FFmpeg guessed the format from the name alone")
    samples = np.concatenate(blocks) if blocks else np.zeros(0, np.float32)
    if float(samples @ samples) < _CANCELLED_BELOW * channel_energy / stream.channels**2:
        notes.append(f"The channels of {name} cancel when mixed to mono. Export one channel instead.")
    return Clip(samples, rate, name, tuple(notes))


def _float_blocks(media: av.container.InputContainer) -> Iterator[tuple[int, np.ndarray]]:
    """Each decoded frame's rate, and its samples with shape (samples, channels)."""
    to_float = av.AudioResampler(format="flt")
    for frame in media.decode(audio=0):
        for block in to_float.resample(frame):
            yield block.rate, block.to_ndarray().reshape(block.samples, -1)


def _refuse_if_long(seconds: float, rate: int, name: str) -> None:
    if seconds > MAX_SECONDS:
        raise EarmarkError(
            f"{name} is longer than the limit of {MAX_SECONDS // 60} minutes. Cut it into parts."
        )
    if seconds * rate > MAX_SAMPLES:
        raise EarmarkError(
            f"At {rate:,} Hz, the limit is {MAX_SAMPLES / rate / 60:.0f} minutes, and {name} is longer. "
            "Cut it into parts, or lower its rate."
        )
