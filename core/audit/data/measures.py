"""What is measured of each file: things that should say nothing of its label, and a fingerprint."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import av
import numpy as np
from scipy.ndimage import median_filter, minimum_filter1d, uniform_filter1d, zoom

from ...audio.clip import Clip
from ...audio.codec import decode_audio
from ...errors import EarmarkError
from ...progress import Progress
from ..factors import FACTORS
from ..model.classes import LONGEST_SECONDS
from ..model.parts import Parts
from ..model.spectra import FRAME_SECONDS, decibels, mel_bands
from .result import STRAY

Value = float | str | list[float] | None

_PRINT_BANDS, _PRINT_STEPS, _PRINT_RANGE_DB = 16, 33, 35
PRINT_SIZE = (_PRINT_BANDS - 1) * (_PRINT_STEPS - 1)
_LONG_ENOUGH, _ELSEWHERE = 1.0, 0.32  # seconds: of sound, and from a moment to the rest of it
_OF_THE_FILE = ("length", "clipping", "zeros")  # factors that resampling or a cut would change


@dataclass(frozen=True)
class Measured:
    """What is known of one file. `digest` names its samples, and `fingerprint` the recording in any format.

    Only a clip in the sample has `values`, by check. `stray_at` has the time of each stray value.
    """

    digest: str
    fingerprint: str
    values: dict[str, Value]
    stray_at: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()
    is_silent: bool = False


def measure_files(
    files: Sequence[tuple[str, bytes]], rate: int, in_full: bool, progress: Progress
) -> list[Measured | str]:
    """Each file's measures, or why it cannot be read. Unless `in_full`, only fingerprints are taken."""
    rows: list[Measured | str] = []
    for name, data in files:
        progress("Measuring", len(rows), len(files))
        try:
            rows.append(_measured(decode_audio(data, name=name), data, rate, in_full))
        except EarmarkError as error:
            rows.append(str(error))
    return rows


def as_measured(clip: Clip, rate: int) -> Clip:
    return replace(clip, samples=clip.between(0, LONGEST_SECONDS)).at_rate(rate)


def _measured(whole: Clip, data: bytes, rate: int, in_full: bool) -> Measured:
    parts = Parts(as_measured(whole, rate))
    if (is_silent := not np.ptp(whole.samples)) or not in_full:
        return Measured(whole.digest, _fingerprint(parts), {}, notes=whole.notes, is_silent=is_silent)
    (strays, times), file = _strays(parts), Parts(whole)
    values: dict[str, Value] = {"rate": f"{whole.rate:,} Hz", "codec": _format_of(data)}
    for key, factor in FACTORS.items():
        if factor.outside:
            value = np.round(factor.outside(file if key in _OF_THE_FILE else parts), 6)
            values[key] = value.tolist() if np.isfinite(value).all() else None
    values[STRAY] = strays if whole.seconds - parts.edge_seconds >= _LONG_ENOUGH else None
    return Measured(whole.digest, _fingerprint(parts), values, times, whole.notes)


def _strays(parts: Parts) -> tuple[list[float], tuple[float, ...]]:
    """The decibels by which the strongest moment beats the rest in each line and band, and its time.

    A class's own sound comes again and again, which leaves no such gap. A clip of one word has no rest.
    """
    fine, broad = (decibels(mel_bands(parts.powers, parts.clip.rate, count) + 1e-5) for count in (64, 12))
    lines = uniform_filter1d(fine - median_filter(fine, (1, 9)), 3, axis=0)[:, fine.shape[1] // 5 :]
    tracks = np.hstack([lines, minimum_filter1d(lines, 6, axis=0), minimum_filter1d(broad, 5, axis=0)])
    times = (np.arange(len(tracks)) + 1) * FRAME_SECONDS / 2
    peaks = times[tracks.argmax(axis=0)]
    rest = np.where(np.abs(times[:, None] - peaks) > _ELSEWHERE, tracks, tracks.min(axis=0))
    return (tracks.max(axis=0) - rest.max(axis=0)).round(1).tolist(), tuple(peaks.round(2).tolist())


def _format_of(data: bytes) -> str:
    with av.open(io.BytesIO(data), "r", metadata_errors="ignore") as media:
        stream = media.streams.audio[0]
        channels = {1: "mono", 2: "stereo"}.get(stream.channels, f"{stream.channels} channels")
        return f"{stream.codec_context.codec.canonical_name}, {channels}"


def _fingerprint(parts: Parts) -> str:
    """How the balance of neighbouring bands changes from step to step of the clip's audible span."""
    lead, sound, _ = map(len, parts.edges)
    hop = parts.powers.shape[1] - 1
    frames = parts.powers[min(lead // hop, len(parts.powers) - 1) :][: max(1, sound // hop)]
    bands = mel_bands(frames, parts.clip.rate, _PRINT_BANDS + 4)[:, :_PRINT_BANDS]  # codecs cut the top
    energy = np.cumsum(np.pad(bands, ((1, 0), (0, _PRINT_BANDS - bands.shape[1]))), axis=0)
    steps = decibels(
        np.diff(zoom(energy, ((_PRINT_STEPS + 1) / len(energy), 1), order=1, mode="nearest"), axis=0).clip(0)
    )
    change = np.diff(np.diff(np.maximum(steps, steps.max() - _PRINT_RANGE_DB), axis=0), axis=1)
    scaled = 127 * change / (np.abs(change).max() or 1)
    return base64.b64encode(scaled.round().astype(np.int8).tobytes()).decode()
